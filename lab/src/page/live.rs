//! The live view's consumers: a real process for each version, and one more that shows messages as written.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use evolution::json::shortened;
use indexmap::IndexMap;
use schemas::Version;
use serde::Serialize;
use serde_json::value::RawValue;
use transport::{Event, Registry, frame::SchemaId, registry::context};

use crate::stack::Stack;

const KEPT_FOR_EACH: usize = 30;

pub struct Live {
    consumers: Vec<(&'static str, Child)>,
    feed: Arc<Mutex<Feed>>,
    subject: String,
    writer_names: HashMap<SchemaId, String>,
}

#[derive(Default)]
struct Feed {
    last: u64,
    /// Each consumer's latest lines, numbered across all of them.
    lines: HashMap<&'static str, VecDeque<(u64, String)>>,
}

#[derive(Serialize)]
pub struct Arrival {
    number: u64,
    /// A version's name, or nothing for the message as written.
    reader: &'static str,
    place: String,
    writer: Option<String>,
    /// Each name with its JSON as text, since a browser would round large numbers.
    fields: Vec<(String, String)>,
    error: Option<String>,
    defaulted: Vec<String>,
    dropped: Vec<String>,
}

#[derive(Serialize)]
pub struct News {
    arrivals: Vec<Arrival>,
    stopped: Vec<&'static str>,
}

fn lock(feed: &Mutex<Feed>) -> MutexGuard<'_, Feed> {
    feed.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Live {
    pub fn start(stack: &Stack, topic: &str) -> Result<Live> {
        let (subject, _) = context::of_topic(topic, None);
        let mut live = Live { consumers: Vec::new(), feed: Arc::default(), subject, writer_names: HashMap::new() };
        for reader in [""].into_iter().chain(Version::ALL.map(Version::name)) {
            let mut command = stack.command("consumer");
            command.args(["--topic", topic, "--output", "events", "--on-error", "skip"]);
            command.stdout(Stdio::piped()).stderr(Stdio::null());
            let mut child = command.args((!reader.is_empty()).then(|| format!("--schema={reader}"))).spawn()?;
            let (output, feed) = (child.stdout.take().context("the consumer has no output")?, live.feed.clone());
            live.consumers.push((reader, child));
            std::thread::spawn(move || {
                for line in BufReader::new(output).lines().map_while(Result::ok) {
                    let feed = &mut *lock(&feed);
                    feed.last += 1;
                    let lines = feed.lines.entry(reader).or_default();
                    lines.push_back((feed.last, line));
                    lines.drain(..lines.len().saturating_sub(KEPT_FOR_EACH));
                }
            });
        }
        Ok(live)
    }

    pub fn news(&mut self, after: u64, registry: &Registry) -> Result<News> {
        let mut lines = Vec::new();
        for (&reader, kept) in &lock(&self.feed).lines {
            let fresh = kept.iter().filter(|(number, _)| *number > after);
            lines.extend(fresh.map(|(number, line)| (*number, reader, line.clone())));
        }
        lines.sort();
        let arrivals = lines.iter().map(|(number, reader, line)| self.arrival(*number, reader, line, registry));
        let arrivals = arrivals.collect::<Result<_>>()?;
        let ended = self.consumers.iter_mut().filter_map(|(reader, child)| child.try_wait().ok()?.map(|_| *reader));
        Ok(News { arrivals, stopped: ended.collect() })
    }

    fn arrival(&mut self, number: u64, reader: &'static str, line: &str, registry: &Registry) -> Result<Arrival> {
        let Event { partition, offset, schema_id, value, error, defaulted, dropped, .. } = serde_json::from_str(line)?;
        if let Some(id) = schema_id.filter(|id| !self.writer_names.contains_key(id)) {
            let schema = registry.by_id(id, &self.subject)?.and_then(|entry| entry.schema.ok());
            self.writer_names.extend(schema.map(|schema| (id, format!("{} ({id})", sources::writer_name(&schema)))));
        }
        let writer = schema_id.and_then(|id| self.writer_names.get(&id).cloned());
        let (place, fields) = (format!("[{partition}]@{offset}"), value.as_deref().map(fields).unwrap_or_default());
        Ok(Arrival { number, reader, place, writer, fields, error, defaulted, dropped })
    }
}

fn fields(value: &RawValue) -> Vec<(String, String)> {
    let members = serde_json::from_str(value.get()).unwrap_or_else(|_| IndexMap::from([("value".to_owned(), value)]));
    members.into_iter().take(20).map(|(name, member)| (name, shortened(member.get(), 200))).collect()
}

impl Drop for Live {
    fn drop(&mut self) {
        for (_, child) in &mut self.consumers {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
