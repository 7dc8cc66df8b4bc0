//! Messages that cannot be read: stopping at them, skipping them, or forwarding them as dead letters.

use anyhow::{Result, bail};
use cli::{No, Place, Record, say, text::counted};
use evolution::{Rejected, Unreadable};
use transport::{Header, Message, ORIGIN_HEADER, Outgoing, Settings, TopicWriter, Unopened, frame::SchemaId};

use crate::args::{Args, OnError};
use crate::destination::Destination;

/// Past this many, setbacks are only counted.
const MOST_TOLD: u64 = 20;
const PIN: &str = "Pin a schema that reads it";

pub struct Setback {
    id: Option<SchemaId>,
    /// Who wrote the message, if that is known.
    origin: String,
    cause: String,
    /// What would make it readable, as the start of a sentence.
    remedy: &'static str,
}

impl Setback {
    pub fn unopened(unopened: Unopened) -> Setback {
        let (cause, remedy) = match unopened {
            Unopened::NotAvro(cause) => (cause, "Only Avro is read. Show its bytes with --raw"),
            Unopened::UnknownSchema(cause) => (cause, "Check --registry-url"),
        };
        Setback { id: None, origin: String::new(), cause, remedy }
    }

    pub fn misfit(rejected: &Rejected) -> Setback {
        Setback { id: None, origin: String::new(), cause: rejected.to_string(), remedy: PIN }
    }

    pub fn unreadable(record: &Record, unreadable: &Unreadable) -> Setback {
        let origin = record.id.map_or(String::new(), |id| format!(", written as {} ({id})", record.writer));
        Setback { id: record.id, origin, cause: unreadable.to_string(), remedy: PIN }
    }
}

pub struct Setbacks<'a> {
    args: &'a Args,
    settings: Settings,
    /// Opened for the first dead letter, so that a clean topic gets no dead-letter topic.
    dead_letters: Option<TopicWriter>,
    count: u64,
}

impl<'a> Setbacks<'a> {
    pub fn new(args: &'a Args, settings: Settings) -> Self {
        Setbacks { args, settings, dead_letters: None, count: 0 }
    }

    #[cold]
    pub fn handle(
        &mut self,
        place: &Place,
        message: &Message,
        setback: &Setback,
        destination: &mut Destination,
    ) -> Result<()> {
        let Setback { id, origin, cause, remedy } = setback;
        destination.unreadable(place, *id, cause)?;
        match self.args.on_error {
            OnError::Stop => bail!(No(format!(
                "cannot read {place} (topic {}, partition {}, offset {}){origin}:\n  {cause}\n\
                 {remedy}, or get past it with --on-error skip or --on-error dead-letter.",
                self.args.topic,
                message.partition(),
                message.offset()
            ))),
            OnError::Skip => {}
            OnError::DeadLetter => self.forward(message, cause)?,
        }
        self.count += 1;
        if self.count <= MOST_TOLD {
            destination.flush()?;
            say(&format!("cannot read {place}{origin}: {cause}"));
        }
        Ok(())
    }

    fn dead_letter_topic(&self) -> String {
        self.args.dead_letter_topic.clone().unwrap_or(format!("{}-dead-letter", self.args.topic))
    }

    fn forward(&mut self, message: &Message, cause: &str) -> Result<()> {
        let name = self.dead_letter_topic();
        let writer = match &mut self.dead_letters {
            Some(writer) => writer,
            None if name == self.args.topic => bail!("dead letters would come round again. Give them another topic."),
            none => {
                // The broker took the original, so only the broker may call it too large.
                self.settings.set("message.max.bytes", "104857600");
                none.insert(TopicWriter::open(&self.settings, &name, Default::default(), say)?)
            }
        };
        let (partition, offset) = (message.partition().to_string(), message.offset().to_string());
        let added = [
            ("dead-letter.reason", cause),
            (ORIGIN_HEADER, &self.args.topic),
            ("dead-letter.partition", &partition),
            ("dead-letter.offset", &offset),
        ];
        let headers: Vec<Header> =
            message.headers().chain(added.map(|(name, value)| (name.as_bytes(), Some(value.as_bytes())))).collect();
        writer.send(&Outgoing { key: message.key(), value: message.value(), headers: &headers })
    }

    /// Returns once the broker has acknowledged every dead letter.
    pub fn settle(&mut self) -> Result<()> {
        self.dead_letters.as_mut().map_or(Ok(()), TopicWriter::flush)
    }

    pub fn report(&mut self) {
        let acknowledged = self.settle().is_ok();
        let messages = counted(self.count, "unreadable message");
        match self.args.on_error {
            _ if self.count == 0 => {}
            OnError::DeadLetter if !acknowledged => {}
            OnError::DeadLetter => say(&format!("forwarded {messages} to {}", self.dead_letter_topic())),
            _ => say(&format!("skipped {messages}")),
        }
    }
}
