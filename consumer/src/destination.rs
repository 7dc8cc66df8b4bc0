//! Where records go: stdout or Parquet files. It also knows when they are safe to commit.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use cli::{Place, Printer, Record, say, text::counted};
use evolution::{Schema, Unreadable};
use lake::{ParquetWriter, Roll};
use transport::{Reading, frame::SchemaId, registry::context};

use crate::args::Args;

const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

pub struct Destination {
    printer: Printer,
    parquet: Option<ParquetWriter>,
    tombstones: u64,
    /// After a failed write nobody knows what arrived, so nothing more may be committed.
    failed: bool,
}

impl Destination {
    pub fn open(args: &Args, pinned: Option<&Schema>) -> Result<Destination> {
        let roll = Roll { bytes: args.roll_bytes, age: Duration::from_secs(args.roll_seconds) };
        let parquet = args
            .parquet
            .as_ref()
            .zip(pinned)
            .map(|(folder, schema)| ParquetWriter::new(folder, &args.topic, schema, roll));
        let printer = Printer::new(args.output, pinned.map(Schema::name));
        Ok(Destination { printer, parquet: parquet.transpose()?, tombstones: 0, failed: false })
    }

    pub fn shows_keys(&self) -> bool {
        self.parquet.is_none() && self.printer.shows_keys()
    }

    /// Says what there is to know about a writer's schema, just before its first message.
    #[cold]
    pub fn announce(&mut self, writer: &Reading) -> Result<()> {
        self.flush()?;
        let held = writer.subject.as_ref().filter(|subject| !context::split(subject).0.is_empty());
        let held = held.map_or(String::new(), |subject| format!(", under {subject}"));
        say(&format!("fetched schema {} ({}) from the registry{held}", writer.id, writer.name));
        writer.doubt.iter().for_each(|doubt| say(doubt));
        if self.parquet.is_none() {
            self.printer.warn_of_misreads(&writer.plans[0]);
        }
        Ok(())
    }

    /// The inner error is the message's fault, and the outer the destination's.
    #[inline]
    pub fn record(&mut self, place: &Place, record: &Record) -> Result<Result<(), Box<Unreadable>>> {
        let outcome = match &mut self.parquet {
            Some(parquet) => parquet.append(record.plan, record.body),
            None => {
                let shown = self.printer.record(place, record);
                self.printer.flush_if_full().map(|()| shown)
            }
        };
        self.watch(outcome)
    }

    /// Text, or with no value a tombstone.
    pub fn raw(&mut self, place: &Place, value: Option<&[u8]>) -> Result<()> {
        match self.parquet {
            Some(_) => self.tombstones += 1,
            None => self.printer.raw(place, value),
        }
        let flushed = self.printer.flush_if_full();
        self.watch(flushed)
    }

    pub fn unreadable(&mut self, place: &Place, id: Option<SchemaId>, cause: &str) -> Result<()> {
        self.printer.unreadable(place, id, cause);
        let flushed = self.printer.flush_if_full();
        self.watch(flushed)
    }

    /// With Parquet nothing goes to stdout, so it does not matter whether anyone still reads that.
    pub fn flush(&mut self) -> Result<()> {
        let flushed = if self.parquet.is_none() { self.printer.flush() } else { Ok(()) };
        self.watch(flushed)
    }

    /// Whether it is time to settle and commit again. An open Parquet file puts that off until it rolls.
    pub fn is_due(&self, settled: Instant) -> bool {
        match &self.parquet {
            Some(parquet) if !parquet.is_settled() => parquet.is_due(),
            _ => settled.elapsed() >= COMMIT_INTERVAL,
        }
    }

    /// Whether some records are still only ours to see, so that they can be thrown away.
    pub fn holds_rows(&self) -> bool {
        !self.failed && self.parquet.as_ref().is_some_and(|parquet| !parquet.is_settled())
    }

    pub fn discard(&mut self) {
        self.tombstones = 0;
        if let Some(parquet) = &mut self.parquet {
            parquet.discard();
        }
    }

    /// Returns once every record so far has been written out.
    pub fn settle(&mut self) -> Result<()> {
        if self.failed {
            bail!("nothing more is committed after a failed write");
        }
        let finished = self.parquet.as_mut().map_or(Ok(None), ParquetWriter::finish);
        if let Some((path, rows)) = self.watch(finished)? {
            say(&format!("wrote {} to {}", counted(rows, "row"), path.display()));
        }
        if self.tombstones > 0 {
            say(&format!(
                "passed over {}, since Parquet has no row for one",
                counted(std::mem::take(&mut self.tombstones), "tombstone")
            ));
        }
        self.flush()
    }

    #[inline]
    fn watch<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.failed |= outcome.is_err();
        outcome
    }
}
