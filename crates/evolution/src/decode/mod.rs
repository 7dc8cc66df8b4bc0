//! Decoding: one pass over a message's bytes, following the plan and telling a [`Sink`] what it finds.

mod error;
mod json;
mod notes;
mod sink;
mod trace;

use error::Outcome;

use crate::json::any_byte;
use crate::plan::{Action, Branch, Fate, FieldPlan, Plan, RecordPlan, Step, StepId};
use crate::{limits, wire};
pub use error::{Path, Unreadable};
pub use json::{JsonSink, scalar_text};
pub use notes::Notes;
pub use sink::{Framing, Ignore, Scalar, Sink};
pub use trace::{Change, Piece, Row, Trace};

impl Plan {
    /// Decodes one whole message body. After an error, the sink holds part of a value.
    #[inline]
    pub fn decode<'p>(&'p self, body: &[u8], sink: &mut impl Sink<'p>) -> Outcome {
        match self.decode_from(Plan::ROOT, body, sink)? {
            used if used == body.len() => Ok(()),
            used => Err(Unreadable::left_over(body.len() - used)),
        }
    }

    /// Decodes the value at the start of `bytes` as the given step, and returns its length.
    #[inline]
    pub fn decode_from<'p>(&'p self, step: StepId, bytes: &[u8], sink: &mut impl Sink<'p>) -> Outcome<usize> {
        let work = 3 * limits::ITEMS + bytes.len() * limits::VALUE_DEPTH;
        let mut decoder = Decoder { plan: self, bytes, at: 0, depth: 0, items: 0, work };
        decoder.value(step, sink).map(|()| decoder.at)
    }
}

struct Decoder<'p, 'b> {
    plan: &'p Plan,
    bytes: &'b [u8],
    at: usize,
    depth: usize,
    items: usize,
    /// Containers and items still allowed. Empty records take no bytes, so nesting them could multiply without end.
    work: usize,
}

impl<'p, 'b> Decoder<'p, 'b> {
    /// The commonest types are decoded here, inline, and the others one call away.
    #[inline(always)]
    fn value(&mut self, id: StepId, sink: &mut impl Sink<'p>) -> Outcome {
        let (step, start) = (&self.plan[id], self.at);
        let told = match step.action {
            Action::String => {
                let text = text(self.prefixed(sink)?)?;
                sink.scalar(step, Scalar::Text(text), self.at - text.len()..self.at)
            }
            Action::Int => sink.scalar(step, Scalar::Integer(self.int()?), start..self.at),
            Action::Long => sink.scalar(step, Scalar::Integer(self.long()?), start..self.at),
            _ => return self.other(step, sink),
        };
        told.map_err(Unreadable::new)
    }

    fn other(&mut self, step: &'p Step, sink: &mut impl Sink<'p>) -> Outcome {
        let mut start = self.at;
        let scalar = match &step.action {
            Action::Record(record) => return self.record(step, record, sink),
            Action::Array(items) => return self.collection(step, *items, false, sink),
            Action::Map(values) => return self.collection(step, *values, true, sink),
            Action::Union(branches) => {
                let index = self.index(branches.len(), "union branch")?;
                let chosen = &self.plan[branches[index]];
                sink.framing(Framing::Branch(chosen, index), start..self.at);
                return match &chosen.action {
                    Action::Branch(branch) => self.branch(branch, sink),
                    _ => self.other(chosen, sink),
                };
            }
            Action::Branch(branch) => return self.branch(branch, sink),
            Action::Break { rule, .. } => return Err(Unreadable::new(self.plan.why_type(step, *rule))),
            Action::Null => Scalar::Null,
            Action::Boolean => match self.array()? {
                [byte @ (0 | 1)] => Scalar::Boolean(byte == 1),
                [byte] => return Err(Unreadable::malformed(format_args!("a boolean is 0 or 1, not {byte}"))),
            },
            Action::Int => Scalar::Integer(self.int()?),
            Action::Long => Scalar::Integer(self.long()?),
            Action::Float => Scalar::Float(f32::from_le_bytes(self.array()?)),
            Action::Double => Scalar::Double(f64::from_le_bytes(self.array()?)),
            Action::IntToFloat => Scalar::Float(self.int()? as f32),
            Action::IntToDouble => Scalar::Double(self.int()? as f64),
            Action::LongToFloat => Scalar::Float(self.long()? as f32),
            Action::LongToDouble => Scalar::Double(self.long()? as f64),
            Action::FloatToDouble => Scalar::Double(f32::from_le_bytes(self.array()?).into()),
            Action::Fixed(size) => Scalar::Bytes(self.take(*size)?),
            Action::Bytes | Action::String => {
                let bytes = self.prefixed(sink)?;
                start = self.at - bytes.len();
                if matches!(step.action, Action::Bytes) { Scalar::Bytes(bytes) } else { Scalar::Text(text(bytes)?) }
            }
            Action::Enum(symbols) => {
                let index = self.index(symbols.len(), "enum symbol")?;
                Scalar::Symbol(symbols[index].as_ref().ok_or_else(|| Unreadable::symbol(self.plan, step, index))?)
            }
        };
        sink.scalar(step, scalar, start..self.at).map_err(Unreadable::new)
    }

    #[inline(always)]
    fn branch(&mut self, branch: &'p Branch, sink: &mut impl Sink<'p>) -> Outcome {
        let token = sink.branch(branch);
        self.value(branch.step, sink)?;
        sink.end_branch(branch, token);
        Ok(())
    }

    #[inline(never)]
    fn record(&mut self, step: &'p Step, record: &'p RecordPlan, sink: &mut impl Sink<'p>) -> Outcome {
        self.open(step, sink)?;
        let starts = record.reordered.as_ref().map(|skips| self.locate(step, skips)).transpose()?;
        let end = self.at;
        for field in &record.fields {
            if let (Some(starts), Some(position)) = (&starts, field.written) {
                self.at = starts[position];
            }
            self.field(step, field, sink).map_err(|error| error.in_field(&field.name))?;
        }
        self.at = self.at.max(end);
        self.close(step, sink);
        Ok(())
    }

    #[inline(always)]
    fn field(&mut self, record: &'p Step, field: &'p FieldPlan, sink: &mut impl Sink<'p>) -> Outcome {
        match &field.fate {
            Fate::Read => {
                sink.field(record, field);
                self.value(field.step, sink)?;
                sink.end();
            }
            Fate::Defaulted(bytes) => {
                sink.field(record, field);
                let mut default = Decoder { bytes, at: 0, ..*self };
                default.other(&self.plan[field.step], sink)?;
                self.work = default.work;
                sink.end();
            }
            Fate::Dropped => {
                let start = self.at;
                self.value(field.step, &mut Ignore)?;
                sink.dropped(field, start..self.at);
            }
            Fate::Breaks(rule) => return Err(Unreadable::new(self.plan.why_field(record, field, *rule))),
        }
        Ok(())
    }

    /// Steps over a record to find where each field starts. Nothing else in the bytes says so.
    fn locate(&mut self, record: &Step, skips: &[StepId]) -> Outcome<Vec<usize>> {
        let (items, mut starts) = (self.items, Vec::with_capacity(skips.len()));
        for (&skip, field) in skips.iter().zip(self.plan.ty(record.from).fields()) {
            starts.push(self.at);
            self.value(skip, &mut Ignore).map_err(|error| error.in_field(&field.name))?;
        }
        self.items = items;
        Ok(starts)
    }

    #[inline(never)]
    fn collection(&mut self, step: &'p Step, item: StepId, keyed: bool, sink: &mut impl Sink<'p>) -> Outcome {
        self.open(step, sink)?;
        let mut index = 0;
        while let count @ 1.. = self.block(sink)? {
            for _ in 0..count {
                let start = self.at;
                let key = if keyed { Some(text(self.prefixed(&mut Ignore)?)?) } else { None };
                sink.item(index, key).map_err(Unreadable::new)?;
                if let Some(key) = key {
                    sink.framing(Framing::Key(key), start..self.at);
                }
                self.value(item, sink).map_err(|error| error.in_item(index, key))?;
                sink.end();
                index += 1;
            }
        }
        self.close(step, sink);
        Ok(())
    }

    /// The number of items in a collection's next block. A negative count is followed by the block's size.
    #[inline]
    fn block(&mut self, sink: &mut impl Sink<'p>) -> Outcome<usize> {
        let start = self.at;
        let signed = self.long()?;
        if signed < 0 {
            self.long()?;
        }
        let count = usize::try_from(signed.unsigned_abs()).unwrap_or(usize::MAX);
        self.items = self.items.saturating_add(count);
        if self.items > limits::ITEMS || count > self.work {
            return Err(Unreadable::too_many());
        }
        self.work -= count;
        sink.framing(Framing::Count(count), start..self.at);
        Ok(count)
    }

    #[inline(always)]
    fn open(&mut self, step: &'p Step, sink: &mut impl Sink<'p>) -> Outcome {
        self.depth += 1;
        if self.depth > limits::VALUE_DEPTH {
            return Err(Unreadable::too_deep());
        }
        self.work = self.work.checked_sub(1).ok_or_else(Unreadable::too_many)?;
        sink.open(step).map_err(Unreadable::new)
    }

    #[inline(always)]
    fn close(&mut self, step: &'p Step, sink: &mut impl Sink<'p>) {
        self.depth -= 1;
        sink.close(step);
    }

    #[inline(always)]
    fn long(&mut self) -> Outcome<i64> {
        let rest = &self.bytes[self.at..];
        let (value, width) = wire::get_long(rest).ok_or_else(|| Unreadable::bad_number(rest))?;
        self.at += width;
        Ok(value)
    }

    #[inline(always)]
    fn int(&mut self) -> Outcome<i64> {
        match self.long()? {
            value if i32::try_from(value).is_ok() => Ok(value),
            value => Err(Unreadable::malformed(format_args!("{value} is too large for an int"))),
        }
    }

    #[inline(always)]
    fn index(&mut self, count: usize, what: &str) -> Outcome<usize> {
        let index = self.long()?;
        let known = usize::try_from(index).ok().filter(|&index| index < count);
        known.ok_or_else(|| Unreadable::malformed(format_args!("the writer has no {what} number {index}")))
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Outcome<&'b [u8]> {
        let rest = &self.bytes[self.at..];
        let taken = rest.get(..length).ok_or_else(|| Unreadable::truncated(length, rest.len()))?;
        self.at += length;
        Ok(taken)
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Outcome<[u8; N]> {
        Ok(self.take(N)?.try_into().unwrap_or([0; N]))
    }

    #[inline(always)]
    fn prefixed(&mut self, sink: &mut impl Sink<'p>) -> Outcome<&'b [u8]> {
        let (start, signed) = (self.at, self.long()?);
        let negative = |_| Unreadable::malformed(format_args!("a length of {signed} is impossible"));
        let length = usize::try_from(signed).map_err(negative)?;
        sink.framing(Framing::Length(length), start..self.at);
        self.take(length)
    }
}

#[inline(always)]
fn text(bytes: &[u8]) -> Outcome<&[u8]> {
    if !any_byte(bytes, |byte| !byte.is_ascii()) || simdutf8::basic::from_utf8(bytes).is_ok() {
        Ok(bytes)
    } else {
        Err(Unreadable::not_text())
    }
}
