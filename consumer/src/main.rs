//! The consumer: Kafka in, one pinned reader schema, explained records out.

mod args;
mod destination;
mod setback;

use std::{process::ExitCode, sync::Arc};

use anyhow::Result;
use cli::{Key, Place, Record, say, signals};
use evolution::{Dialect, Encoder};
use transport::{Catalog, Event, Message, Registry, TopicReader, frame, registry::context};

use args::Args;
use destination::Destination;
use setback::{Setback, Setbacks};

fn main() -> ExitCode {
    cli::run(consume)
}

fn consume(args: Args) -> Result<bool> {
    // 1. Load the pinned schema. Every message is read as this version, whichever one wrote it.
    let pinned = args.load_schema()?;
    let destination = Destination::open(&args, pinned.as_deref())?;

    // 2. Connect to Kafka, and to the registry that knows the writers' schemas.
    let settings = args.settings()?;
    let topic = TopicReader::open(&settings, &args.topic, args.group.as_deref(), args.until(), say)?;
    let decoding = if args.raw {
        Decoding::Raw(pinned.map(|schema| Encoder::new(&schema, Dialect::Plain)))
    } else {
        let registry = Arc::new(Registry::new(&settings)?);
        registry.ping()?;
        let (of_values, of_keys) = context::of_topic(&args.topic, args.subject.as_deref());
        let values = Catalog::new(registry.clone(), of_values, Vec::from_iter(pinned), sources::writer_name);
        Decoding::Avro {
            values: Box::new(values),
            keys: Box::new(Catalog::new(registry, of_keys, Vec::new(), sources::writer_name)),
        }
    };

    // 3. Read. However that ends, what was handled is written out first and committed second.
    signals::listen(|| ())?;
    let mut consumer = Consumer { args: &args, topic, decoding, destination, setbacks: Setbacks::new(&args, settings) };
    let ended = consumer.read_all();
    let settled = consumer.settle(true);
    consumer.setbacks.report();
    ended.and(settled).map(|()| true)
}

enum Decoding {
    Avro {
        values: Box<Catalog>,
        keys: Box<Catalog>,
    },
    /// Text, which with a schema must be JSON that fits it.
    Raw(Option<Encoder>),
}

struct Consumer<'a> {
    args: &'a Args,
    topic: TopicReader,
    decoding: Decoding,
    destination: Destination,
    setbacks: Setbacks<'a>,
}

impl Consumer<'_> {
    fn read_all(&mut self) -> Result<()> {
        let mut left = self.args.max_messages.unwrap_or(usize::MAX);
        while left > 0 && !signals::stop_requested() {
            match self.topic.next_event()? {
                Event::Messages(batch) => {
                    for (message, id_header) in batch.with_id_headers().take(left) {
                        self.handle(message, id_header)?;
                        self.topic.handled(message);
                        left -= 1;
                    }
                    if let Decoding::Avro { values, .. } = &mut self.decoding {
                        values.forget_unknown();
                    }
                }
                // Nobody waits for a full buffer: what has come is shown now.
                Event::Idle => self.destination.flush()?,
                Event::Revoking => self.settle(false)?,
                Event::End => break,
            }
            if self.destination.is_due() {
                self.settle(false)?;
            }
        }
        Ok(())
    }

    /// The story of one message.
    #[inline(always)]
    fn handle(&mut self, message: &Message, id_header: Option<&[u8]>) -> Result<()> {
        let place = Place::Message { topic: &self.args.topic, message, key: self.key(message)? };
        let setback = match (&mut self.decoding, message.value()) {
            (_, None) => return self.destination.raw(&place, None),
            (Decoding::Raw(check), Some(text)) => match check.as_ref().map(|encoder| encoder.encode(text)) {
                Some(Err(misfit)) => Setback::misfit(&misfit),
                _ => return self.destination.raw(&place, Some(text)),
            },
            // The id at the front names the writer's schema. That is fetched once, and planned once against ours.
            (Decoding::Avro { values, .. }, Some(bytes)) => {
                match values.open(message, bytes, id_header)? {
                    Err(unopened) => Setback::unopened(unopened),
                    // The plan then takes the bytes straight to the output: reading, defaulting and dropping fields.
                    Ok(opened) => {
                        let (writer, prefix, body) = (opened.reading, opened.prefix, &*opened.body);
                        if opened.is_first {
                            self.destination.announce(writer)?;
                        }
                        let record =
                            Record { plan: &writer.plans[0], writer: &writer.name, id: Some(writer.id), prefix, body };
                        match self.destination.record(&place, &record)? {
                            Ok(()) => return Ok(()),
                            Err(unreadable) => Setback::unreadable(&record, &unreadable),
                        }
                    }
                }
            }
        };
        self.setbacks.handle(&place, message, &setback, &mut self.destination)
    }

    /// A key counts as Avro only if it decodes whole with a registered schema.
    #[inline]
    fn key(&mut self, message: &Message) -> Result<Key> {
        let (Decoding::Avro { keys, .. }, Some(bytes), true) =
            (&mut self.decoding, message.key(), self.destination.shows_keys())
        else {
            return Ok(Key::Plain);
        };
        let header = message.header(frame::KEY_HEADER);
        let opened = if frame::split(header.unwrap_or(bytes)).is_some() {
            keys.open(message, bytes, header)?.ok()
        } else {
            None
        };
        let decoded = opened
            .and_then(|key| Some((key.reading.id, key.reading.plans[0].to_json(&key.body, Dialect::Plain).ok()?)));
        Ok(decoded.map_or(Key::Plain, |(id, json)| Key::Avro { id, json }))
    }

    /// Makes everything handled so far safe, and only then commits it.
    fn settle(&mut self, is_last: bool) -> Result<()> {
        self.destination.settle()?;
        self.setbacks.settle()?;
        match self.topic.commit() {
            // The next commit covers these offsets too.
            Err(error) if !is_last => say(&format!("{error:#}")),
            committed => committed?,
        }
        Ok(())
    }
}
