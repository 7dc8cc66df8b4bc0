//! Where records go: stdout or Parquet files. It also knows when they are safe to commit.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use cli::{Place, Printer, Record, say, text::counted};
use evolution::{Plan, Schema};
use lake::ParquetWriter;
use transport::{Opened, Reading, Window, frame::SchemaId, registry::context};

use crate::args::Job;
use crate::outcome::{Outcome, Setback};

const COMMIT_INTERVAL: Duration = Duration::from_millis(250);

pub struct Destination {
    printer: Printer,
    parquet: Option<ParquetWriter>,
    tombstones: u64,
    /// After a failed write nobody knows what arrived, so nothing more may be committed.
    failed: bool,
}

impl Destination {
    pub fn open(job: &Job) -> Result<Destination> {
        let parquet = match (&job.parquet, &job.pinned) {
            (Some((folder, roll)), Some(schema)) => Some(ParquetWriter::new(folder, &job.topic, schema, *roll)?),
            _ => None,
        };
        let mut printer = Printer::new(job.output, job.pinned.as_deref().map(Schema::name));
        if job.window != Window::default() || job.key.is_some() {
            printer.show_times();
        }
        Ok(Destination { printer, parquet, tombstones: 0, failed: false })
    }

    pub fn shows_keys(&self) -> bool {
        self.parquet.is_none() && self.printer.shows_keys()
    }

    /// Says what there is to know about a writer's schema, just before its first message.
    fn announce(&mut self, writer: &Reading) -> Result<()> {
        self.flush()?;
        let held = writer.subject.as_ref().filter(|subject| !context::split(subject).0.is_empty());
        let held = held.map_or(String::new(), |subject| format!(", under {subject}"));
        say(&format!("fetched schema {} ({}) from the registry{held}", writer.id, writer.name));
        if let Some(doubt) = &writer.doubt {
            say(doubt);
        }
        self.warn_of_misreads(&writer.plans[0]);
        Ok(())
    }

    pub fn warn_of_misreads(&self, plan: &Plan) {
        if self.parquet.is_none() {
            self.printer.warn_of_misreads(plan);
        }
    }

    #[inline]
    pub fn framed(&mut self, place: &Place, opened: &Opened) -> Result<Outcome> {
        let Opened { reading: writer, prefix, body, .. } = opened;
        if opened.is_first {
            self.announce(writer)?;
        }
        self.record(place, &Record { plan: &writer.plans[0], writer: &writer.name, id: Some(writer.id), prefix, body })
    }

    #[inline]
    pub fn record(&mut self, place: &Place, record: &Record) -> Result<Outcome> {
        let read = match &mut self.parquet {
            Some(parquet) => parquet.append(record.plan, record.body).inspect_err(|_| self.failed = true)?,
            None => self.printer.record(place, record),
        };
        self.flush_if_full()?;
        Ok(read.map_or_else(|why| Outcome::Unreadable(Setback::unreadable(record, &why)), |()| Outcome::Written))
    }

    /// Text, or with no value a tombstone.
    pub fn raw(&mut self, place: &Place, value: Option<&[u8]>) -> Result<Outcome> {
        match self.parquet {
            Some(_) => self.tombstones += 1,
            None => self.printer.raw(place, value),
        }
        self.flush_if_full().map(|()| Outcome::Written)
    }

    pub fn unreadable(&mut self, place: &Place, id: Option<SchemaId>, cause: &str) -> Result<()> {
        self.printer.unreadable(place, id, cause);
        self.flush_if_full()
    }

    #[inline]
    fn flush_if_full(&mut self) -> Result<()> {
        self.printer.flush_if_full().inspect_err(|_| self.failed = true)
    }

    /// With Parquet nothing goes to stdout, so it does not matter whether anyone still reads that.
    pub fn flush(&mut self) -> Result<()> {
        if self.parquet.is_some() { Ok(()) } else { self.printer.flush().inspect_err(|_| self.failed = true) }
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
        if let Some((path, rows)) = finished.inspect_err(|_| self.failed = true)? {
            say(&format!("wrote {} to {}", counted(rows, "row"), path.display()));
        }
        if self.tombstones > 0 {
            let tombstones = counted(std::mem::take(&mut self.tombstones), "tombstone");
            say(&format!("passed over {tombstones}, since Parquet has no row for one"));
        }
        self.flush()
    }
}
