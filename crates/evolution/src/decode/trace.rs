//! The sink that explains: a row for each value, and a label for each range of bytes.

use std::ops::Range;

use serde::Serialize;

use super::{Framing, Scalar, Sink, Unreadable, error, scalar_text};
use crate::json::{self, quoted, shortened};
use crate::logical::{connect, decimal};
use crate::plan::{Action, Fate, FieldPlan, Plan, Step, StepId, join};
use crate::{limits, wire};

/// Nobody reads more rows than this; the rest are counted.
const MOST_ROWS: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Read,
    Promoted,
    Renamed,
    /// An unknown symbol became the enum's default.
    Folded,
    /// The reader's logical type gives the value another meaning.
    Misread,
    Defaulted,
    Dropped,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub path: String,
    /// Plain JSON.
    pub value: String,
    pub change: Change,
    /// The change in words, or nothing.
    pub note: String,
    /// The value's bytes with the lengths and branch numbers before it. A default has none.
    pub bytes: Range<usize>,
}

#[derive(Debug, Serialize)]
pub struct Piece {
    pub bytes: Range<usize>,
    /// The value that these bytes belong to.
    pub path: String,
    pub label: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Trace {
    pub rows: Vec<Row>,
    /// In the order of the bytes.
    pub pieces: Vec<Piece>,
    pub rows_left_out: usize,
}

impl Plan {
    /// Explains a message as far as it reads. Notes call the two schemas `writer` and `reader`.
    pub fn trace(&self, body: &[u8], writer: &str, reader: &str) -> (Trace, Option<Box<Unreadable>>) {
        let mut tracer = Tracer::new(self, body, writer, reader);
        let error = self.decode(body, &mut tracer).err();
        tracer.trace.pieces.sort_by_key(|piece| piece.bytes.start);
        tracer.trace.pieces.dedup_by_key(|piece| piece.bytes.start);
        (tracer.trace, error)
    }
}

struct Tracer<'a> {
    plan: &'a Plan,
    body: &'a [u8],
    writer: &'a str,
    reader: &'a str,
    trace: Trace,
    /// The path of each open field or item, with its written name if an alias renamed it or something around it.
    places: Vec<(String, Option<&'a str>)>,
    /// How deep we are inside a default, which has one row and no bytes, or inside a value past the last row.
    hidden: usize,
    /// Nothing has come since the last container opened.
    empty: bool,
}

impl<'a> Tracer<'a> {
    fn new(plan: &'a Plan, body: &'a [u8], writer: &'a str, reader: &'a str) -> Self {
        Tracer { plan, body, writer, reader, trace: Trace::default(), places: Vec::new(), hidden: 0, empty: false }
    }

    /// A default or a dropped value, which takes one row. One of Connect's shows as it would if it were read.
    fn whole(&self, step: StepId, bytes: &[u8]) -> String {
        let to = self.plan[step].to;
        let mut types = self.plan.schema(to.side).with_branches(to.id).map(|id| self.plan.ty(to.at(id)));
        let mut inner = Tracer::new(self.plan, bytes, self.writer, self.reader);
        if types.any(|ty| ty.connect.is_some() || connect::is_variable_decimal(ty))
            && self.plan.decode_from(step, bytes, &mut inner).is_ok()
            && let [only] = &inner.trace.rows[..]
            && only.path.is_empty()
        {
            return only.value.clone();
        }
        self.plan.json_of(step, bytes)
    }

    /// Makes one row of the two that a `VariableScaleDecimal` has just had: its scale and its unscaled bytes.
    fn join_decimal(&mut self) -> Option<()> {
        let [.., scale, value] = &self.trace.rows[..] else { return None };
        let is_own = |row: &Row, name| row.path == join(self.path(), name) && row.change == scale.change;
        (is_own(scale, "scale") && is_own(value, "value")).then_some(())?;
        let (length, width) = wire::get_long(&self.body[value.bytes.clone()])?;
        let unscaled = &self.body[value.bytes.start + width..value.bytes.end];
        (usize::try_from(length) == Ok(unscaled.len()) && (1..=limits::DECIMAL_BYTES).contains(&unscaled.len()))
            .then_some(())?;
        let (places, end): (i32, _) = (scale.value.parse().ok()?, value.bytes.end);
        let (path, number) = (self.path().to_owned(), json::written(|out| decimal::put(out, unscaled, places.into())));
        self.trace.rows.pop();
        let row = self.trace.rows.last_mut()?;
        (row.path, row.value, row.bytes.end) = (path, number, end);
        Some(())
    }

    fn path(&self) -> &str {
        self.places.last().map_or("", |(path, _)| path)
    }

    /// The bytes of the latest pieces, as far as they belong to the current value.
    fn own_bytes(&self) -> Range<usize> {
        let own = self.trace.pieces.iter().rev().take_while(|piece| piece.path == self.path());
        own.map(|piece| piece.bytes.clone()).reduce(|later, earlier| earlier.start..later.end).unwrap_or_default()
    }

    fn is_full(&self) -> bool {
        self.trace.rows.len() >= MOST_ROWS
    }

    fn enter(&mut self, renamed: Option<&'a str>, path: impl FnOnce(&str) -> String) {
        self.empty = false;
        if self.hidden > 0 || self.is_full() {
            self.hidden += 1;
        } else {
            let inherited = self.places.last().and_then(|place| place.1);
            self.places.push((path(self.path()), renamed.or(inherited)));
        }
    }

    fn row(&mut self, path: String, value: String, bytes: Range<usize>, mut changes: Vec<(Change, String)>) {
        let renamed = self.places.last().and_then(|place| place.1);
        changes.extend(renamed.map(|old| (Change::Renamed, format!("renamed: written as {old}"))));
        let change = changes.first().map_or(Change::Read, |(change, _)| *change);
        let note = changes.into_iter().map(|(_, note)| note).collect::<Vec<_>>().join("; ");
        self.trace.rows.push(Row { path, value, change, note, bytes });
    }

    fn piece(&mut self, bytes: Range<usize>, path: String, label: String) {
        if !bytes.is_empty() {
            self.trace.pieces.push(Piece { bytes, path, label });
        }
    }

    fn changes(&self, step: &Step, value: Scalar, at: &Range<usize>) -> Vec<(Change, String)> {
        let mut changes = Vec::new();
        if let Some(both) = step.misread {
            let ([written, read], misread) = (both.names(), scalar_text(value, both.read));
            changes.push((Change::Misread, format!("misread: written as {written}; as {read} it would be {misread}")));
        }
        if self.plan.promotes(step) {
            let (from, to) = (self.plan.ty(step.from).kind.word(), self.plan.ty(step.to).kind.word());
            changes.push((Change::Promoted, format!("promoted: {from} to {to}")));
        }
        if matches!(value, Scalar::Symbol(symbol) if symbol.folded) {
            let index = wire::get_long(&self.body[at.clone()]).map_or(0, |(index, _)| index as usize);
            let written = &self.plan.ty(step.from).symbols()[index];
            changes.push((Change::Folded, format!("enum default: {} has no symbol {written}", self.reader)));
        }
        changes
    }
}

impl<'a> Sink<'a> for Tracer<'a> {
    fn scalar(&mut self, step: &Step, value: Scalar, at: Range<usize>) -> Result<(), String> {
        if self.hidden > 0 {
            self.trace.rows_left_out += usize::from(self.is_full());
            return Ok(());
        }
        // Unlike JSON, an explanation also goes by what Kafka Connect says that a value means.
        let meaning =
            if step.misread.is_some() { step.meaning } else { step.meaning.or(self.plan.ty(step.to).connect) };
        let (text, changes) = (scalar_text(value, meaning), self.changes(step, value, &at));
        self.piece(at, self.path().to_owned(), text.clone());
        self.row(self.path().to_owned(), text, self.own_bytes(), changes);
        Ok(())
    }

    fn open(&mut self, _: &Step) -> Result<(), String> {
        self.empty = true;
        Ok(())
    }

    fn close(&mut self, step: &Step) {
        if std::mem::take(&mut self.empty) && self.hidden == 0 {
            let value = if matches!(step.action, Action::Array(_)) { "[]" } else { "{}" };
            self.row(self.path().to_owned(), value.to_owned(), self.own_bytes(), Vec::new());
        } else if self.hidden == 0 && connect::is_variable_decimal(self.plan.ty(step.to)) {
            self.join_decimal();
        }
    }

    fn field(&mut self, record: &Step, field: &FieldPlan) {
        match &field.fate {
            Fate::Defaulted(bytes) if self.hidden == 0 && !self.is_full() => {
                let note = format!("defaulted: {} has no such field", self.writer);
                let value = self.whole(field.step, bytes);
                self.row(join(self.path(), &field.name), value, 0..0, vec![(Change::Defaulted, note)]);
                (self.hidden, self.empty) = (1, false);
            }
            _ => self.enter(self.plan.renamed_from(record, field), |outer| join(outer, &field.name)),
        }
    }

    fn item(&mut self, index: usize, key: Option<&[u8]>) -> Result<(), String> {
        self.enter(None, |outer| outer.to_owned() + &error::item(index, key));
        Ok(())
    }

    fn end(&mut self) {
        match self.hidden {
            0 => drop(self.places.pop()),
            _ => self.hidden -= 1,
        }
    }

    fn dropped(&mut self, field: &FieldPlan, at: Range<usize>) {
        self.empty = false;
        if self.hidden == 0 && !self.is_full() {
            let (path, value) = (join(self.path(), &field.name), self.whole(field.step, &self.body[at.clone()]));
            self.piece(at.clone(), path.clone(), format!("{value} (dropped)"));
            self.row(path, value, at, vec![(Change::Dropped, format!("dropped: {} has no such field", self.reader))]);
        }
    }

    fn framing(&mut self, framing: Framing, at: Range<usize>) {
        if self.hidden > 0 || self.is_full() {
            return;
        }
        let label = match framing {
            Framing::Length(length) => format!("length {length}"),
            Framing::Count(0) => "no more items".to_owned(),
            Framing::Count(1) => "1 item".to_owned(),
            Framing::Count(count) => format!("{count} items"),
            Framing::Key(key) => format!("key {}", quoted(&shortened(&String::from_utf8_lossy(key), 40))),
            Framing::Branch(step, index) => format!("branch {index}: {}", self.plan.ty(step.from).tag()),
        };
        self.piece(at, self.path().to_owned(), label);
    }
}
