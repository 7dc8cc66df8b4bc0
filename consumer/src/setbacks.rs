//! Messages that cannot be read, or are gone: stopping at them, skipping them, or forwarding them as dead letters.

use anyhow::{Context, Result, bail};
use cli::{No, Place, say, text::counted};
use transport::{Cause, Gap, Header, Message, ORIGIN_HEADER, Outgoing, Settings, TopicWriter};

use crate::args::{Job, OnError};
use crate::{destination::Destination, outcome::Setback};

/// Past this many, setbacks are only counted.
const MOST_TOLD: u64 = 20;

pub struct Setbacks<'a> {
    job: &'a Job,
    /// Opened for the first dead letter, so that a clean topic gets no dead-letter topic.
    dead_letters: Option<TopicWriter>,
    count: u64,
}

impl<'a> Setbacks<'a> {
    pub fn new(job: &'a Job) -> Self {
        Setbacks { job, dead_letters: None, count: 0 }
    }

    pub fn handle(
        &mut self,
        place: &Place,
        message: &Message,
        setback: &Setback,
        destination: &mut Destination,
    ) -> Result<()> {
        let Setback { id, origin, cause, remedy } = setback;
        destination.unreadable(place, *id, cause)?;
        match self.job.on_error {
            OnError::Stop => bail!(No(format!(
                "cannot read {place} (topic {}, partition {}, offset {}){origin}:\n  {cause}\n\
                 {remedy}, or get past it with --on-error skip or --on-error dead-letter.",
                self.job.topic,
                message.partition(),
                message.offset()
            ))),
            OnError::Skip => {}
            OnError::DeadLetter => {
                let headers = Vec::from_iter(message.headers());
                let letter = Outgoing { mark: 0, key: message.key(), value: message.value(), headers: &headers };
                self.forward(&letter, (message.partition(), message.offset()), cause)?
            }
        }
        self.count += 1;
        if self.count <= MOST_TOLD {
            destination.flush()?;
            say(&format!("cannot read {place}{origin}: {cause}"));
        }
        Ok(())
    }

    /// Returns if the consumer is to go on without these.
    pub fn miss(&mut self, gaps: &[Gap]) -> Result<()> {
        let topic = &self.job.topic;
        if self.job.on_error == OnError::Stop && !gaps.is_empty() {
            let has = |cause| gaps.iter().any(|gap| gap.cause == cause);
            let way_on = match &self.job.group {
                Some(_) if has(Cause::Refilled) => {
                    "To read them, move the group back with kafka-consumer-groups.sh.".to_owned()
                }
                Some(group) if !has(Cause::TopicMadeAgain) => {
                    let mut command = vec!["consumer", "--topic", topic, "--group", group, "--skip-gaps"];
                    if let Some(broker) = self.job.settings.get(Settings::BROKER) {
                        command.extend(["--bootstrap-server", broker]);
                    }
                    let command = shlex::try_join(command)?;
                    format!("To accept that and read nothing else, run with the same -X and -F: {command}")
                }
                _ => "Run this again to read what the topic holds now.".to_owned(),
            };
            let lines: Vec<String> = gaps.iter().map(|gap| gap.describe(topic)).collect();
            bail!(No(format!("messages are missing:\n  {}\n{way_on}", lines.join("\n  "))));
        }
        for gap in gaps {
            say(&format!("missing: {}", gap.describe(topic)));
            if self.job.on_error == OnError::DeadLetter {
                let empty = Outgoing { mark: 0, key: None, value: None, headers: &[] };
                self.forward(&empty, (gap.partition, gap.offset), &gap.describe(topic))?;
            }
        }
        Ok(())
    }

    fn forward(&mut self, letter: &Outgoing, (partition, offset): (i32, i64), cause: &str) -> Result<()> {
        let name = &self.job.dead_letter_topic;
        let writer = match &mut self.dead_letters {
            Some(writer) => writer,
            none => {
                // The broker took the original, so only the broker may call it too large.
                let mut settings = self.job.settings.clone();
                settings.set("message.max.bytes", "104857600");
                none.insert(TopicWriter::open(&settings, name, say)?)
            }
        };
        let (partition, offset) = (partition.to_string(), offset.to_string());
        let added = [
            ("dead-letter.reason", cause),
            (ORIGIN_HEADER, &self.job.topic),
            ("dead-letter.partition", &partition),
            ("dead-letter.offset", &offset),
        ];
        let added = added.map(|(name, value)| (name.as_bytes(), Some(value.as_bytes())));
        let headers: Vec<Header> = [letter.headers, &added].concat();
        let sent = writer.send(&Outgoing { headers: &headers, ..*letter });
        sent.with_context(|| format!("cannot forward {}[{partition}]@{offset} to {name}", self.job.topic))
    }

    /// Returns once the broker has acknowledged every dead letter.
    pub fn settle(&mut self) -> Result<()> {
        let flushed = self.dead_letters.as_mut().map_or(Ok(()), TopicWriter::flush);
        flushed.context("a dead letter was not delivered, so nothing more is committed")
    }

    pub fn report(&mut self) {
        let acknowledged = self.settle().is_ok();
        let messages = counted(self.count, "unreadable message");
        match self.job.on_error {
            _ if self.count == 0 => {}
            OnError::DeadLetter if !acknowledged => {}
            OnError::DeadLetter => say(&format!("forwarded {messages} to {}", self.job.dead_letter_topic)),
            _ => say(&format!("skipped {messages}")),
        }
    }
}
