//! Records on stdout, in each of the five outputs. The consumer and `schema-lab read` share it.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use evolution::decode::Notes;
use evolution::json::{put_integer, put_string};
use evolution::{Dialect, Plan, Unreadable};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use transport::{Message, frame::SchemaId};

use crate::{explain::Explainer, text};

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

/// Where a record came from.
pub enum Place<'a> {
    Message {
        topic: &'a str,
        message: &'a Message,
        key: Key,
    },
    Row {
        file: &'a str,
        number: u64,
    },
    /// Bytes that the user gave.
    Given,
}

/// A message's key, as far as it is more than its bytes.
pub enum Key {
    Plain,
    Avro { id: SchemaId, json: String },
}

pub struct Record<'a> {
    pub plan: &'a Plan,
    /// What to call the writer's schema.
    pub writer: &'a str,
    pub id: Option<SchemaId>,
    /// The magic byte and the id, if the message starts with them.
    pub prefix: &'a [u8],
    pub body: &'a [u8],
}

pub struct Printer {
    output: Output,
    buffer: Vec<u8>,
    explainer: Explainer,
    notes: Notes,
    has_altered: bool,
}

impl Printer {
    /// `reader` is the name of the pinned schema, if there is one.
    pub fn new(output: Option<Output>, reader: Option<&str>) -> Printer {
        let output = output.unwrap_or(if io::stdout().is_terminal() { Output::Explain } else { Output::Json });
        Printer {
            output,
            buffer: Vec::new(),
            explainer: Explainer::new(reader),
            notes: Notes::default(),
            has_altered: false,
        }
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
                open_event(out, place, record.id);
                out.extend_from_slice(b"\"value\":");
                record.plan.write_noted(record.body, out, &mut self.notes).inspect_err(|_| out.truncate(start))?;
                close_event(out, &self.notes);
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
                open_event(out, place, None);
                put_data(out, "value", value);
                close_event(out, &Notes::default());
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
            open_event(&mut self.buffer, place, id);
            put_data(&mut self.buffer, "error", Some(cause.as_bytes()));
            close_event(&mut self.buffer, &Notes::default());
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
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok() && watched[0].revents().contains(PollFlags::ERR)
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Place::Message { topic, message, .. } => write!(f, "{topic}[{}]@{}", message.partition(), message.offset()),
            Place::Row { file, number } => write!(f, "{} row {number}", text::one_line(file)),
            Place::Given => Ok(()),
        }
    }
}

#[inline]
fn open_event(out: &mut Vec<u8>, place: &Place, id: Option<SchemaId>) {
    match place {
        Place::Message { message, key, .. } => {
            out.extend_from_slice(b"{\"partition\":");
            put_integer(out, message.partition());
            out.extend_from_slice(b",\"offset\":");
            put_integer(out, message.offset());
            match (key, message.key()) {
                (_, None) => out.extend_from_slice(b",\"key\":null"),
                (Key::Plain, bytes) => {
                    out.push(b',');
                    put_data(out, "key", bytes);
                }
                (Key::Avro { id, json }, Some(bytes)) => {
                    out.extend_from_slice(
                        format!(",\"key\":{json},\"key_hex\":\"{}\",\"key_schema_id\":", hex::encode(bytes)).as_bytes(),
                    );
                    put_id(out, Some(*id));
                }
            }
            out.extend_from_slice(b",\"headers\":[");
            for (index, (name, value)) in message.headers().enumerate() {
                out.extend_from_slice(if index == 0 { b"{" } else { b",{" });
                put_data(out, "key", Some(name));
                out.push(b',');
                put_data(out, "value", value);
                out.push(b'}');
            }
            out.extend_from_slice(b"],\"schema_id\":");
            put_id(out, id);
            out.push(b',');
        }
        Place::Row { file, number } => {
            out.extend_from_slice(b"{\"file\":");
            put_string(out, file.as_bytes());
            out.extend_from_slice(b",\"row\":");
            put_integer(out, *number);
            out.push(b',');
        }
        Place::Given => out.push(b'{'),
    }
}

#[inline]
fn close_event(out: &mut Vec<u8>, notes: &Notes) {
    out.extend_from_slice(b",\"defaulted\":[");
    out.extend_from_slice(&notes.defaulted);
    out.extend_from_slice(b"],\"dropped\":[");
    out.extend_from_slice(&notes.dropped);
    if !notes.misread.is_empty() {
        out.extend_from_slice(b"],\"misread\":[");
        out.extend_from_slice(&notes.misread);
    }
    out.extend_from_slice(b"]}");
}

#[inline]
fn put_id(out: &mut Vec<u8>, id: Option<SchemaId>) {
    match id {
        Some(SchemaId::Number(id)) => put_integer(out, id),
        Some(SchemaId::Guid(guid)) => put_string(out, guid.to_string().as_bytes()),
        None => out.extend_from_slice(b"null"),
    }
}

/// `"name":"text"`, or for bytes that are not UTF-8 `"name":null,"name_hex":"…"`.
fn put_data(out: &mut Vec<u8>, name: &str, bytes: Option<&[u8]>) {
    put_string(out, name.as_bytes());
    out.push(b':');
    match bytes {
        Some(text) if std::str::from_utf8(text).is_ok() => put_string(out, text),
        Some(bytes) => out.extend_from_slice(format!("null,\"{name}_hex\":\"{}\"", hex::encode(bytes)).as_bytes()),
        None => out.extend_from_slice(b"null"),
    }
}
