//! The input as a series of records: JSON lines, pretty-printed objects or one array, however they arrive.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cli::{No, say, signals};
use evolution::{Rejected, Schema, limits, schema::Kind};
use sources::text;

use crate::args::{Args, InputFormat};
use crate::draft::Encoded;
use crate::mark::Mark;
use crate::scan::{Scan, ends_record};
use crate::source::{self, Chunk};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub enum Next {
    /// With where it began.
    Record(Mark),
    /// The place and the cause.
    Rejected(String),
    /// Nothing more has arrived yet.
    Idle,
    End,
}

pub struct Input {
    pub name: String,
    chunks: Receiver<Chunk>,
    buffer: Vec<u8>,
    /// The record last returned lies between these two positions.
    start: usize,
    end: usize,
    /// A position in the buffer and the number of its line.
    counted: (usize, usize),
    /// Where the record last returned began.
    mark: Mark,
    scan: Scan,
    is_whole: bool,
    pub is_typed: bool,
    is_raw: bool,
    /// A `[` between records opens a list of them, unless a record is itself a list.
    takes_lists: bool,
    in_list: bool,
    was_idle: bool,
}

impl Input {
    pub fn open(args: &Args, schema: Option<&Arc<Schema>>) -> Result<Input> {
        let (name, chunks) = source::open(args.input.as_deref())?;
        let is_list = |schema: &Arc<Schema>| {
            let mut types = schema.with_branches(schema.root);
            types.any(|id| matches!(schema[id].kind, Kind::Array(_)))
        };
        let is_events = args.input_format == InputFormat::Events;
        Ok(Input {
            is_typed: name == source::STDIN && io::stdin().is_terminal(),
            name,
            chunks,
            buffer: Vec::new(),
            start: 0,
            end: 0,
            counted: (0, 1),
            mark: Mark::default(),
            scan: Scan::default(),
            is_whole: false,
            is_raw: args.raw && !is_events,
            takes_lists: is_events || !schema.is_some_and(is_list),
            in_list: false,
            was_idle: false,
        })
    }

    /// Where the record that is being read begins.
    fn place(&mut self) -> String {
        let line = self.line_at(self.start);
        format!("{} {}", self.name, self.mark.next(line))
    }

    /// Has `encode` take the next record. It gets text that starts with one, and answers with its length.
    #[inline]
    pub fn next(&mut self, mut encode: impl FnMut(&[u8]) -> Encoded) -> Result<Next> {
        loop {
            self.skip_separators();
            self.start = self.end;
            if self.end < self.buffer.len() {
                let line = self.line_at(self.start);
                let found = if self.is_raw { self.next_line(&mut encode) } else { self.next_json(&mut encode) };
                if found.as_ref().map_or(self.buffer.len(), |_| self.end) - self.start > limits::RECORD_BYTES {
                    bail!(No(format!("{}: the record is over the limit of 64 MiB", self.place())));
                } else if let Some(found) = found {
                    self.mark = self.mark.next(line);
                    return Ok(found.map_or_else(Next::Rejected, |()| Next::Record(self.mark)));
                }
            } else if self.is_whole && std::mem::take(&mut self.in_list) {
                let line = self.line_at(self.start);
                return Ok(Next::Rejected(format!(
                    "{} line {line}: the list of records has no closing ]; is the input cut short?",
                    self.name
                )));
            } else if self.is_whole {
                return Ok(Next::End);
            }
            if let Some(pause) = self.receive()? {
                return Ok(pause);
            }
        }
    }

    #[inline]
    fn skip_separators(&mut self) {
        // An empty line of text is a message like any other.
        while !self.is_raw {
            self.end += match &self.buffer[self.end..] {
                [b'\n' | b'\r' | b' ' | b'\t' | b',', ..] => 1,
                [b'[', ..] if self.takes_lists && !std::mem::replace(&mut self.in_list, true) => 1,
                [b']', ..] if std::mem::take(&mut self.in_list) => 1,
                // Files joined with `cat` keep their marks.
                rest @ [0xef, ..] if rest.starts_with(BYTE_ORDER_MARK) => BYTE_ORDER_MARK.len(),
                _ => return,
            };
        }
    }

    fn next_line(&mut self, mut encode: impl FnMut(&[u8]) -> Encoded) -> Option<Result<(), String>> {
        let rest = &self.buffer[self.start..];
        let line = &rest[..memchr::memchr(b'\n', rest).or(self.is_whole.then_some(rest.len()))?];
        self.end += rest.len().min(line.len() + 1);
        let outcome = encode(line.strip_suffix(b"\r").unwrap_or(line));
        Some(outcome.map(drop).map_err(|error| self.rejected(&error)))
    }

    /// Nearly every record encodes straight from the buffer. Only one that fails, or is not all here, is scanned.
    #[inline]
    fn next_json(&mut self, mut encode: impl FnMut(&[u8]) -> Encoded) -> Option<Result<(), String>> {
        let rest = &self.buffer[self.start..];
        if !self.scan.has_begun()
            && let Ok(used) = encode(rest)
            && used < rest.len()
            && ends_record(&rest[used..])
        {
            self.end += used;
            return Some(Ok(()));
        }
        // On a terminal, an empty line gives up on a record that is still open.
        let given_up = self.is_typed && rest.ends_with(b"\n\n");
        let record = &rest[..self.scan.end(rest, self.is_whole || given_up)?];
        (self.scan, self.end) = (Scan::default(), self.start + record.len());
        let error = match encode(record) {
            Ok(used) if ends_record(&record[used..]) => {
                self.end = self.start + used;
                return Some(Ok(()));
            }
            Ok(used) => Rejected::trailing(used),
            Err(error) => error,
        };
        Some(Err(self.rejected(&error)))
    }

    fn rejected(&mut self, error: &Rejected) -> String {
        let record = self.buffer[self.start..self.end].trim_ascii_end();
        let (at, cause) = match text::encoding_fault(record) {
            Some((at, why)) => (at, why.to_owned()),
            None => (error.offset.min(record.len()), error.to_string()),
        };
        let (first, line) = (self.line_at(self.start), self.line_at(self.start + at));
        let mark = self.mark.next(first);
        let place = if line == first { mark.to_string() } else { format!("line {line} (in the record from {mark})") };
        format!("{} {place}: {cause}", self.name)
    }

    /// Positions must be asked for in order.
    #[inline]
    fn line_at(&mut self, position: usize) -> usize {
        let (from, line) = self.counted;
        self.counted =
            (position.max(from), line + memchr::memchr_iter(b'\n', &self.buffer[from..position.max(from)]).count());
        self.counted.1
    }

    /// Takes in more input, or says why there is none.
    fn receive(&mut self) -> Result<Option<Next>> {
        self.counted = (0, self.line_at(self.end));
        self.buffer.drain(..self.end);
        (self.start, self.end) = (0, 0);
        let received = self.chunks.recv_timeout(Duration::from_millis(if self.was_idle { 50 } else { 1 }));
        let is_waiting = matches!(received, Err(RecvTimeoutError::Timeout));
        if signals::stop_requested() {
            let unsent = format!("stopped by a signal; {} and what follows was not sent", self.place());
            // A stream has no end of its own, so to stop it at a pause is no failure.
            if !(is_waiting && self.name == source::STDIN && self.buffer.is_empty() && !self.in_list) {
                bail!(unsent);
            }
            if !self.is_typed {
                say(&unsent);
            }
            return Ok(Some(Next::End));
        }
        match received {
            Ok(Ok(chunk)) => self.buffer.extend(chunk),
            Ok(Err(error)) => {
                return Err(error).with_context(|| format!("cannot read {} and what follows", self.place()));
            }
            Err(RecvTimeoutError::Disconnected) => self.is_whole = true,
            Err(RecvTimeoutError::Timeout) if self.is_typed && !self.was_idle => self.prompt(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        self.was_idle = is_waiting;
        Ok(is_waiting.then_some(Next::Idle))
    }

    fn prompt(&self) {
        if self.counted.1 == 1 && self.buffer.is_empty() {
            say(if self.is_raw {
                "Type a line for each message. Ctrl-D ends."
            } else {
                "Type a JSON record on each line. Ctrl-D ends."
            });
        }
        io::stderr().write_all(if self.buffer.is_empty() { b"> " } else { b"... " }).ok();
    }
}
