//! Dead letters: copies of messages that were passed over, with headers that say where each was and why.

use anyhow::{Context, Result, ensure};

use crate::{Gap, Header, Message, Notify, Outgoing, Settings, TopicWriter, broker, timestamp};

pub const PREFIX: &str = "dead-letter.";
/// The topic that it came from.
pub const ORIGIN_HEADER: &str = "dead-letter.topic";
/// The original's timestamp. The letter has a new one, or retention could delete it at once.
pub const TIME_HEADER: &str = "dead-letter.timestamp";

pub struct DeadLetters {
    pub topic: String,
    origin: String,
    settings: Settings,
    notify: Notify,
    /// Opened for the first letter, so that a clean topic gets no dead-letter topic.
    writer: Option<TopicWriter>,
}

impl DeadLetters {
    /// By default they go to `ORIGIN-dead-letter`.
    pub fn new(settings: &Settings, origin: &str, topic: Option<&str>, notify: Notify) -> Result<DeadLetters> {
        let topic = topic.map_or_else(|| format!("{origin}-dead-letter"), String::from);
        ensure!(topic != origin, "dead letters would come round again. Give them another topic.");
        broker::check_name(&topic)?;
        TopicWriter::check(settings)?;
        // The broker took the original, so only the broker may call it too large.
        let mut settings = settings.clone();
        settings.set("message.max.bytes", "104857600");
        Ok(DeadLetters { topic, origin: origin.to_owned(), settings, notify, writer: None })
    }

    pub fn forward(&mut self, message: &Message, reason: &str) -> Result<()> {
        let (mut headers, time) = (Vec::from_iter(message.headers()), message.timestamp().map(timestamp::text));
        headers.push((TIME_HEADER.as_bytes(), time.as_deref().map(str::as_bytes)));
        let letter = Outgoing { key: message.key(), value: message.value(), headers: &headers, ..Outgoing::default() };
        self.send(&letter, (message.partition(), message.offset()), reason)
    }

    /// A letter with no key, no value and no time stands for messages that are gone.
    pub fn record(&mut self, gap: &Gap) -> Result<()> {
        self.send(&Outgoing::default(), (gap.partition, gap.offset), &gap.describe(&self.origin))
    }

    fn send(&mut self, letter: &Outgoing, (partition, offset): (i32, i64), reason: &str) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(TopicWriter::open(&self.settings, &self.topic, self.notify)?),
        };
        let (partition, offset) = (partition.to_string(), offset.to_string());
        let added = [
            ("dead-letter.reason", reason),
            (ORIGIN_HEADER, &self.origin),
            ("dead-letter.partition", &partition),
            ("dead-letter.offset", &offset),
        ];
        let added = added.map(|(name, value)| (name.as_bytes(), Some(value.as_bytes())));
        let headers: Vec<Header> = [letter.headers, &added].concat();
        let sent = writer.send(&Outgoing { headers: &headers, ..*letter });
        sent.with_context(|| format!("cannot forward {}[{partition}]@{offset} to {}", self.origin, self.topic))
    }

    /// Returns once the broker has acknowledged every letter.
    pub fn flush(&mut self) -> Result<()> {
        let flushed = self.writer.as_mut().map_or(Ok(()), TopicWriter::flush);
        flushed.context("a dead letter was not delivered, so nothing more is committed")
    }
}
