//! The consumer: Kafka in, one pinned reader schema, explained records out.

mod args;
mod destination;
mod keys;
mod setback;

use std::time::{Duration, Instant};
use std::{process::ExitCode, sync::Arc};

use anyhow::{Context, Result};
use cli::{Key, Place, Record, say, signals, text::counted};
use evolution::{Dialect, Encoder};
use transport::{Catalog, Event, Message, Registry, TopicReader, Until, registry::context};

use args::Args;
use destination::Destination;
use keys::Keys;
use setback::{Setback, Setbacks};

/// How long a commit is tried when there will be no later one.
const LAST_CHANCE: Duration = Duration::from_secs(3);

fn main() -> ExitCode {
    cli::run(consume)
}

fn consume(args: Args) -> Result<bool> {
    if args.skip_gaps {
        return skip_gaps(&args);
    }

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
            keys: Box::new(Keys::new(Catalog::new(registry, of_keys, Vec::new(), sources::writer_name))),
        }
    };

    // 3. Read. However that ends, what was handled is written out first and committed second.
    signals::listen_with_deadline(|| ())?;
    let (patience, left) = (settings.patience(), args.max_messages.unwrap_or(usize::MAX));
    let setbacks = Setbacks::new(&args, settings);
    let mut consumer = Consumer { args: &args, topic, decoding, destination, setbacks, left, left_when_saved: left };
    let ended = consumer.read_all();
    let settled = consumer.settle(if consumer.left == 0 { patience } else { LAST_CHANCE });
    let outcome = ended.and(settled.flatten()).and_then(|()| consumer.name_last_gaps());
    consumer.setbacks.report();
    outcome.map(|()| true)
}

fn skip_gaps(args: &Args) -> Result<bool> {
    let mut settings = args.settings()?;
    // Otherwise an open transaction would make a partition seem to end early.
    settings.set("isolation.level", "read_uncommitted");
    let gaps = TopicReader::open(&settings, &args.topic, args.group.as_deref(), Until::End, say)?.skip_gaps()?;
    gaps.iter().for_each(|gap| say(&format!("missing: {}", gap.describe(&args.topic))));
    say(&format!("moved the group past {}", counted(gaps.len(), "gap")));
    Ok(true)
}

enum Decoding {
    Avro {
        values: Box<Catalog>,
        keys: Box<Keys>,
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
    /// How many more messages to read.
    left: usize,
    left_when_saved: usize,
}

impl Consumer<'_> {
    fn read_all(&mut self) -> Result<()> {
        let mut settled = Instant::now();
        while self.left > 0 && !signals::stop_requested() {
            match self.topic.next_event()? {
                Event::Messages(batch) => {
                    for (message, id_header) in batch.with_id_headers().take(self.left) {
                        self.handle(message, id_header)?;
                        self.topic.handled(message);
                        self.left -= 1;
                    }
                    if let Decoding::Avro { values, .. } = &mut self.decoding {
                        values.forget_unknown();
                    }
                }
                // Nobody waits for a full buffer: what has come is shown now.
                Event::Idle => self.destination.flush()?,
                Event::Settle => self.let_go()?,
                Event::Missing(gaps) => {
                    self.destination.flush()?;
                    self.setbacks.miss(&gaps)?;
                }
                Event::End if self.settle(LAST_CHANCE)?.is_ok() => break,
                Event::End => {}
            }
            if self.destination.is_due(settled) {
                // If this commit fails, the next one covers its offsets too.
                self.settle(Duration::ZERO)?.ok();
                settled = Instant::now();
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

    #[inline]
    fn key(&mut self, message: &Message) -> Result<Key> {
        match (&mut self.decoding, message.key()) {
            (Decoding::Avro { keys, .. }, Some(bytes)) if self.destination.shows_keys() => keys.decode(message, bytes),
            _ => Ok(Key::Plain),
        }
    }

    /// Makes everything handled so far safe, and only then commits it. The inner error is the group's, and may pass.
    fn settle(&mut self, within: Duration) -> Result<Result<()>> {
        // A file cannot be taken back, so all that could keep it from being committed comes before it.
        self.setbacks.settle()?;
        if self.destination.holds_rows()
            && let Err(error) = self.topic.prove_ownership(within)
        {
            return Ok(Err(error).context("the last rows were not written, and will be read again"));
        }
        self.destination.settle()?;
        self.left_when_saved = self.left;
        Ok(self.topic.commit(within))
    }

    fn name_last_gaps(&mut self) -> Result<()> {
        self.setbacks.miss(&self.topic.last_gaps()?)?;
        self.setbacks.settle()
    }

    /// Settles before the partitions go. What cannot be committed comes again, so no file is made of it.
    fn let_go(&mut self) -> Result<()> {
        let Err(error) = self.settle(LAST_CHANCE)? else { return Ok(()) };
        say(&format!("{error:#}"));
        if self.destination.holds_rows() {
            self.destination.discard();
            self.topic.discard();
            self.left = self.left_when_saved;
        }
        Ok(())
    }
}
