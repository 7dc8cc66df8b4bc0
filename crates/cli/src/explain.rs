//! The two outputs for people: a record field by field, and byte by byte.

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use evolution::Unreadable;
use evolution::decode::{Change, Trace};
use textwrap::core::display_width;
use transport::timestamp;

use crate::record::{Key, Place, Record};
use crate::{style, text, text::data};

/// A longer value pushes its own note to the right, and not every other row's.
const WIDEST_COLUMN: usize = 40;
const BYTES_A_LINE: usize = 8;

pub struct Explainer {
    reader: Option<String>,
    coloured: bool,
    pub shows_times: bool,
}

impl Explainer {
    pub fn new(reader: Option<&str>) -> Explainer {
        let coloured = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
        Explainer { reader: reader.map(|name| text::one_line(name).into_owned()), coloured, shows_times: false }
    }

    pub fn fields(&self, out: &mut Vec<u8>, place: &Place, record: &Record) -> Result<(), Box<Unreadable>> {
        let (trace, error) = self.trace(place, record);
        error.map_or(Ok(()), Err)?;
        self.heading(out, place, &self.versions(place, record));
        let paths = width(trace.rows.iter().map(|row| name(&row.path)));
        let values = width(trace.rows.iter().map(|row| row.value.as_str()));
        for row in &trace.rows {
            let (sign, style) = match row.change {
                Change::Read => (' ', style::PLAIN),
                Change::Defaulted => ('+', style::ADDED),
                Change::Dropped => ('-', style::REMOVED),
                Change::Misread => ('!', style::BAD),
                Change::Promoted | Change::Renamed | Change::Folded => ('~', style::CHANGED),
            };
            let (path, value) = (padded(name(&row.path), paths), padded(&row.value, values));
            self.line(out, style, &format!("{sign} {path}  {value}  {}", row.note));
        }
        if let more @ 1.. = trace.rows_left_out {
            self.line(out, style::QUIET, &format!("  and {more} more values; --output json shows them all"));
        }
        Ok(())
    }

    /// Shows an unreadable message too, as far as it reads, since that is when bytes matter most.
    pub fn bytes(&self, out: &mut Vec<u8>, place: &Place, record: &Record) -> Result<(), Box<Unreadable>> {
        let (trace, error) = self.trace(place, record);
        // Where the frame leaves out a length that Avro has, the message is shorter than prefix and body.
        let sent = if let Place::Message { message, .. } = place { message.value() } else { None };
        let size = sent.map_or(record.body.len(), <[u8]>::len);
        let unsent = record.prefix.len() + record.body.len() - size;
        self.heading(out, place, &format!("{}, {}", self.versions(place, record), text::counted(size, "byte")));
        let paths = width(trace.pieces.iter().map(|piece| name(&piece.path)).chain(["magic"]));
        let mut offset = 0;
        let mut show = |out: &mut Vec<u8>, bytes: &[u8], style, path: &str, label: &str| {
            self.hex_lines(out, offset, bytes, style, &format!("{}  {label}", padded(path, paths)));
            offset += bytes.len();
        };
        if let (Some((magic, id)), Some(named)) = (record.prefix.split_first(), record.id) {
            show(out, &[*magic], style::CHANGED, "magic", "Confluent's wire format");
            show(out, id, style::CHANGED, "id", &format!("schema {named}"));
        }
        let mut done = unsent;
        for piece in trace.pieces.iter().filter(|piece| piece.bytes.start >= unsent) {
            show(out, &record.body[done.min(piece.bytes.start)..piece.bytes.start], style::QUIET, "", "not read");
            show(out, &record.body[piece.bytes.clone()], style::PLAIN, name(&piece.path), &piece.label);
            done = piece.bytes.end;
        }
        let label = if error.is_some() { "not read" } else { "the other values" };
        show(out, &record.body[done..], style::QUIET, "", label);
        error.map_or(Ok(()), Err)
    }

    pub fn raw(&self, out: &mut Vec<u8>, place: &Place, value: Option<&[u8]>, as_bytes: bool) {
        let Some(value) = value else { return self.heading(out, place, "a tombstone: a key with no value") };
        self.heading(out, place, &format!("{}, no schema", text::counted(value.len(), "byte")));
        let shown = String::from_utf8_lossy(value);
        match as_bytes {
            true => self.hex_lines(out, 0, value, style::PLAIN, &text::one_line(&shown)),
            false => self.line(out, style::PLAIN, &format!("  {}", text::one_line(&shown))),
        }
    }

    fn trace(&self, place: &Place, record: &Record) -> (Trace, Option<Box<Unreadable>>) {
        let (writer, reader) = (text::one_line(record.writer), self.reader.as_deref().unwrap_or("the reader"));
        record.plan.trace(record.body, if matches!(place, Place::Row { .. }) { "the file" } else { &writer }, reader)
    }

    fn versions(&self, place: &Place, record: &Record) -> String {
        let id = record.id.map_or(String::new(), |id| format!(" ({id})"));
        let written =
            (!matches!(place, Place::Row { .. })).then(|| format!("written as {}{id}", text::one_line(record.writer)));
        let read = self.reader.as_ref().map(|reader| format!("read as {reader}"));
        Vec::from_iter(written.into_iter().chain(read)).join(", ")
    }

    fn heading(&self, out: &mut Vec<u8>, place: &Place, about: &str) {
        let Place::Message { message, key, .. } = place else {
            return self.line(out, style::STRONG, format!("{place}  {about}").trim());
        };
        let time = message.timestamp().filter(|_| self.shows_times);
        let time = time.map_or(String::new(), |time| format!(", at {}", timestamp::text(time)));
        self.line(out, style::STRONG, &format!("{place}  {about}{time}"));
        match (key, message.key()) {
            (Key::Avro { id, json }, _) => self.line(out, style::QUIET, &format!("  key: {json} (Avro, {id})")),
            (_, Some(key)) => self.line(out, style::QUIET, &format!("  key: {}", data(key))),
            _ => {}
        }
        for (name, value) in message.headers() {
            self.line(out, style::QUIET, &format!("  header {}: {}", data(name), value.map_or("null".into(), data)));
        }
    }

    fn hex_lines(&self, out: &mut Vec<u8>, offset: usize, bytes: &[u8], style: Style, label: &str) {
        for (index, chunk) in bytes.chunks(BYTES_A_LINE).enumerate() {
            let hex = chunk.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
            let (at, label) = (offset + index * BYTES_A_LINE, if index == 0 { label } else { "" });
            self.line(out, style, &format!("{at:>4}  {}  {label}", padded(&hex, 3 * BYTES_A_LINE - 1)));
        }
    }

    fn line(&self, out: &mut Vec<u8>, style: Style, text: &str) {
        let style = if self.coloured { style } else { style::PLAIN };
        out.extend_from_slice(format!("{style}{}{style:#}\n", text::one_line(text.trim_end())).as_bytes());
    }
}

fn name(path: &str) -> &str {
    if path.is_empty() { "value" } else { path }
}

fn width<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells.map(display_width).filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0)
}

fn padded(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(display_width(text)))
}
