//! The live view's consumers: a real process for each version, and one more that shows messages as written.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use cli::text::data;
use evolution::json::shortened;
use indexmap::IndexMap;
use schemas::Version;
use serde::Serialize;
use serde_json::value::RawValue;
use transport::{Event, frame::SchemaId, registry::context, timestamp};

use super::{lock, running::Running, words::without_commands};
use crate::stack::Stack;

const MESSAGES_SHOWN: usize = 12;
const FIELDS_SHOWN: usize = 20;
const LONGEST_VALUE: usize = 200;

pub struct Live {
    stack: Arc<Stack>,
    topic: String,
    /// The one with no version comes first.
    consumers: Vec<Consumer>,
}

struct Consumer {
    version: Option<Version>,
    process: Running,
    latest: Arc<Mutex<Latest>>,
}

/// The last messages of each partition.
#[derive(Default)]
struct Latest {
    partitions: BTreeMap<i32, VecDeque<Reading>>,
    /// An offset has come again, so the topic is a new one. The registry may be too, with the same ids for other schemas.
    has_started_over: bool,
}

/// What one consumer made of one message.
#[derive(Clone, Serialize)]
struct Reading {
    partition: i32,
    offset: i64,
    /// Never before that of the partition's last message: a replay has old times, yet is new here.
    #[serde(skip)]
    time: Option<i64>,
    key: Option<String>,
    writer: Option<String>,
    is_tombstone: bool,
    /// Each name with its JSON as text, since a browser would round large numbers.
    fields: Vec<(String, String)>,
    fields_left_out: usize,
    error: Option<String>,
    /// Those of an unreadable message, as text if they are text.
    bytes: Option<String>,
    defaulted: Vec<String>,
    dropped: Vec<String>,
    misread: Vec<String>,
}

#[derive(Serialize)]
pub struct News {
    /// Newest first. Each has a reading from every consumer that has come to it.
    messages: Vec<Vec<Option<Reading>>>,
    trouble: Option<String>,
}

impl Live {
    pub fn start(stack: Arc<Stack>, topic: &str) -> Result<Live> {
        let versions = [None].into_iter().chain(Version::ALL.map(Some));
        let consumers = versions.map(|version| Consumer::start(&stack, topic, version)).collect::<Result<_>>()?;
        Ok(Live { stack, topic: topic.to_owned(), consumers })
    }

    pub fn stop(&mut self) {
        self.consumers.clear();
    }

    pub fn restart(&mut self) {
        for consumer in &mut self.consumers {
            consumer.process.stop();
            *lock(&consumer.latest) = Latest::default();
        }
    }

    pub fn news(&mut self) -> Result<News> {
        if self.consumers.iter().any(|consumer| lock(&consumer.latest).has_started_over) {
            self.restart();
        }
        let mut trouble = None;
        for consumer in &mut self.consumers {
            trouble = trouble.or(consumer.process.complaint().map(|why| format!("A consumer has stopped: {why}")));
            if consumer.process.may_try_again() {
                *consumer = Consumer::start(&self.stack, &self.topic, consumer.version)?;
            }
        }
        let all: Vec<_> = self.consumers.iter().map(|consumer| lock(&consumer.latest)).collect();
        let mut written: Vec<&Reading> =
            all.iter().take(1).flat_map(|latest| latest.partitions.values().flatten()).collect();
        written.sort_by_key(|reading| reading.time);
        let readings = |message: &&Reading| {
            let find = |latest: &Latest| {
                latest
                    .partitions
                    .get(&message.partition)?
                    .iter()
                    .find(|reading| reading.offset == message.offset)
                    .cloned()
            };
            all.iter().map(|latest| find(latest)).collect()
        };
        Ok(News { messages: written.iter().rev().take(MESSAGES_SHOWN).map(readings).collect(), trouble })
    }
}

impl Consumer {
    fn start(stack: &Arc<Stack>, topic: &str, version: Option<Version>) -> Result<Consumer> {
        let mut command = stack.command("consumer");
        command.args(["--topic", topic, "--output", "events", "--on-error", "skip"]);
        command.arg(format!("--offset=-{MESSAGES_SHOWN}"));
        command.args(version.map(|version| format!("--schema={}", version.name())));
        let (latest, (subject, _)) = (Arc::new(Mutex::new(Latest::default())), context::of_topic(topic, None));
        let (kept, stack, mut names) = (latest.clone(), stack.clone(), HashMap::new());
        let process = Running::start(command, move |event| {
            let id = event.schema_id.filter(|_| version.is_none());
            let writer = id.map(|id| names.entry(id).or_insert_with(|| writer_name(&stack, id, &subject)).clone());
            keep(&mut lock(&kept), Reading::of(event, writer));
        })?;
        Ok(Consumer { version, process, latest })
    }
}

fn writer_name(stack: &Stack, id: SchemaId, subject: &str) -> String {
    let schema = stack.registry.by_id(id, subject).ok().flatten().and_then(|entry| entry.schema.ok());
    schema.map_or(id.to_string(), |schema| format!("{} ({id})", sources::writer_name(&schema)))
}

fn keep(latest: &mut Latest, mut reading: Reading) {
    let partition = latest.partitions.entry(reading.partition).or_default();
    latest.has_started_over |= partition.back().is_some_and(|last| last.offset >= reading.offset);
    if let Some(last) = partition.back().filter(|last| last.time > reading.time) {
        reading.time = last.time;
    }
    partition.push_back(reading);
    partition.drain(..partition.len().saturating_sub(MESSAGES_SHOWN));
}

impl Reading {
    fn of(event: Event, writer: Option<String>) -> Reading {
        let short = |text: &str| shortened(text, LONGEST_VALUE);
        let bytes = |digits: String| short(&data(&hex::decode(digits).unwrap_or_default()));
        let value = event.value.as_deref().unwrap_or(RawValue::NULL);
        let members = serde_json::from_str(value.get()).unwrap_or_else(|_| IndexMap::from([(String::new(), value)]));
        Reading {
            partition: event.partition,
            offset: event.offset,
            time: event.timestamp.and_then(|time| timestamp::parse(time.get().as_bytes())),
            key: event.key.map(|key| short(key.get())).or(event.key_hex.map(bytes)),
            writer,
            is_tombstone: event.value.is_none() && event.schema_id.is_none() && event.error.is_none(),
            fields_left_out: members.len().saturating_sub(FIELDS_SHOWN),
            fields: members.into_iter().take(FIELDS_SHOWN).map(|(name, value)| (name, short(value.get()))).collect(),
            error: event.error.as_deref().map(without_commands),
            bytes: event.value_hex.map(bytes),
            defaulted: event.defaulted,
            dropped: event.dropped,
            misread: event.misread,
        }
    }
}
