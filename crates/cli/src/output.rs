//! Records on stdout, in each of the five outputs. The consumer and `schema-lab read` share it.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use evolution::decode::Notes;
use evolution::{Dialect, Plan, Unreadable};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use transport::frame::SchemaId;

use crate::record::{Place, Record};
use crate::{event, explain::Explainer, text};

const BUFFER_BYTES: usize = 64 << 10;
const MOST_WARNINGS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    /// Each field, and what became of it (the default on a terminal)
    Explain,
    /// Each range of bytes, labelled
    Bytes,
    /// One plain JSON record a line (the default in a pipe)
    Json,
    /// Avro's own JSON: tagged unions and underlying values
    AvroJson,
    /// One JSON object a message, with its place, key, headers and changes
    Events,
}

pub struct Printer {
    output: Output,
    buffer: Vec<u8>,
    explainer: Explainer,
    notes: Notes,
    last_time: event::LastTime,
    has_altered: bool,
}

impl Printer {
    /// `reader` is the name of the pinned schema, if there is one.
    pub fn new(output: Option<Output>, reader: Option<&str>) -> Printer {
        let output = output.unwrap_or(if io::stdout().is_terminal() { Output::Explain } else { Output::Json });
        let explainer = Explainer::new(reader);
        let (buffer, notes, last_time) = Default::default();
        Printer { output, buffer, explainer, notes, last_time, has_altered: false }
    }

    /// For someone who looks for a message. A learner's headings stay short.
    pub fn show_times(&mut self) {
        self.explainer.shows_times = true;
    }

    /// Only `explain` and `events` have a place to mark a value that the reader would misread, so say it once for all.
    pub fn warn_of_misreads(&self, plan: &Plan) {
        let shown = match self.output {
            Output::Json => "It is shown as it was written",
            Output::AvroJson => "avro-json gives it as Java reads it; --output json gives it as it was written",
            Output::Explain | Output::Bytes | Output::Events => return,
        };
        let faults = plan.faults();
        let misreads = faults.iter().filter_map(|fault| Some((fault.place(), fault.misread()?)));
        for (place, misread) in misreads.take(MOST_WARNINGS) {
            crate::say(&text::one_line(&format!("misread: {place} is {misread}. {shown}.")));
        }
    }

    /// Whether keys are shown at all. If not, they need not be decoded.
    pub fn shows_keys(&self) -> bool {
        !matches!(self.output, Output::Json | Output::AvroJson)
    }

    #[inline]
    pub fn record(&mut self, place: &Place, record: &Record) -> Result<(), Box<Unreadable>> {
        let out = &mut self.buffer;
        match self.output {
            Output::Json => record.plan.write_json(record.body, Dialect::Plain, out)?,
            Output::AvroJson => record.plan.write_json(record.body, Dialect::Avro, out)?,
            Output::Explain => self.explainer.fields(out, place, record)?,
            Output::Bytes => self.explainer.bytes(out, place, record)?,
            Output::Events => {
                let start = out.len();
                event::open(out, place, record.id, &mut self.last_time);
                out.extend_from_slice(b"\"value\":");
                record.plan.write_noted(record.body, out, &mut self.notes).inspect_err(|_| out.truncate(start))?;
                // With no id beside it, a null would pass for a tombstone.
                if record.id.is_none() && out.ends_with(b":null") {
                    event::put_bytes_sent(out, place);
                }
                event::close(out, &self.notes);
            }
        }
        out.push(b'\n');
        Ok(())
    }

    /// A message with no schema: text, or with no value a tombstone.
    pub fn raw(&mut self, place: &Place, value: Option<&[u8]>) {
        let out = &mut self.buffer;
        match (self.output, value) {
            (Output::Events, _) => {
                event::open(out, place, None, &mut self.last_time);
                event::put_data(out, "value", value);
                event::close(out, &Notes::default());
            }
            (Output::Explain | Output::Bytes, _) => self.explainer.raw(out, place, value, self.output == Output::Bytes),
            (_, Some(value)) => {
                let start = out.len();
                out.extend_from_slice(text::one_line(&String::from_utf8_lossy(value)).as_bytes());
                if out[start..] != *value && !std::mem::replace(&mut self.has_altered, true) {
                    crate::say(&format!(
                        "{place} is not one line of plain text, so it is escaped; --output events is exact"
                    ));
                }
            }
            (_, None) => out.extend_from_slice(b"null"),
        }
        out.push(b'\n');
    }

    /// Only `events` has a place for a message that did not read.
    pub fn unreadable(&mut self, place: &Place, id: Option<SchemaId>, cause: &str) {
        if self.output == Output::Events {
            event::open(&mut self.buffer, place, id, &mut self.last_time);
            event::put_data(&mut self.buffer, "error", Some(cause.as_bytes()));
            event::put_bytes_sent(&mut self.buffer, place);
            event::close(&mut self.buffer, &Notes::default());
            self.buffer.push(b'\n');
        }
    }

    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// With nothing to write it still fails on a closed pipe, so that an idle consumer ends with its reader.
    pub fn flush(&mut self) -> Result<()> {
        if self.buffer.is_empty() && has_no_reader() {
            return Err(io::Error::from(io::ErrorKind::BrokenPipe).into());
        }
        let mut out = io::stdout().lock();
        let written = out.write_all(&self.buffer).and_then(|()| out.flush());
        self.buffer.clear();
        written.context("cannot write the output")
    }
}

fn has_no_reader() -> bool {
    let stdout = io::stdout();
    // macOS looks only at what has an event asked for, and calls a closed pipe a hang-up.
    let (mut watched, closed) = ([PollFd::new(&stdout, PollFlags::OUT)], PollFlags::ERR | PollFlags::HUP);
    poll(&mut watched, Some(&Timespec::default())).is_ok() && watched[0].revents().intersects(closed)
}
