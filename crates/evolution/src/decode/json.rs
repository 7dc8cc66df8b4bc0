//! The sink that writes JSON.

use std::ops::Range;

use super::{Ignore, Scalar, Sink, error::Outcome};
use crate::Encoder;
use crate::json::{self, Dialect};
use crate::logical::{Logical, decimal, time};
use crate::plan::{Action, Branch, FieldPlan, Plan, Step, StepId};
use crate::tagging::{Shape, Tagging};
use crate::{limits, wire};

impl Plan {
    /// Appends a message as one JSON value. On an error, `out` is left as it was.
    #[inline]
    pub fn write_json(&self, body: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> Outcome {
        let start = out.len();
        let mut sink = JsonSink { converts: self.is_for_columns, ..JsonSink::new(out, dialect) };
        self.decode(body, &mut sink).inspect_err(|_| out.truncate(start))
    }

    pub fn to_json(&self, body: &[u8], dialect: Dialect) -> Outcome<String> {
        let mut outcome = Ok(());
        let text = json::written(|out| outcome = self.write_json(body, dialect, out));
        outcome.map(|()| text)
    }

    /// The message that a writer of the reader's own version would have sent for the same value: with its defaults,
    /// and in its unit and scale. `None` if the reader's type has no value that means the same.
    pub fn as_meant(&self, body: &[u8], reader: &Encoder) -> Option<Vec<u8>> {
        // Text has no meaning that a number could be made from.
        if self.outcome(body).ok()?.misread.is_some_and(|step| step.meaning.is_none()) {
            return None;
        }
        let mut json = Vec::new();
        self.decode(body, &mut JsonSink { converts: true, ..JsonSink::new(&mut json, Dialect::Avro) }).ok()?;
        reader.encode(&json).ok()
    }

    /// Finds one field of a top-level record. A string is returned as it is, and any other value is appended to `out`
    /// as plain JSON. The plan must be an identity, and the body sound.
    pub fn find_field<'b>(&self, body: &'b [u8], position: usize, out: &mut Vec<u8>) -> Outcome<Option<&'b [u8]>> {
        let Action::Record(record) = &self[Plan::ROOT].action else { return Ok(None) };
        let (mut rest, step) = (body, record.fields[position].step);
        for field in &record.fields[..position] {
            rest = &rest[self.decode_from(field.step, rest, &mut Ignore)?..];
        }
        if let Action::String = self[step].action {
            return Ok(wire::get_long(rest).and_then(|(length, width)| rest[width..].get(..length as usize)));
        }
        self.decode_from(step, rest, &mut JsonSink::new(out, Dialect::Plain)).map(|_| None)
    }

    /// Plain JSON for bytes that are known to hold a sound value of this step.
    pub(crate) fn json_of(&self, step: StepId, bytes: &[u8]) -> String {
        json::written(|out| {
            if self.decode_from(step, bytes, &mut JsonSink::new(out, Dialect::Plain)).is_err() {
                *out = br#""(too large to show)""#.to_vec();
            }
        })
    }
}

pub struct JsonSink<'a> {
    out: &'a mut Vec<u8>,
    dialect: Dialect,
    /// In Avro's JSON, give a misread value in the reader's unit or scale.
    converts: bool,
    limit: usize,
}

impl<'a> JsonSink<'a> {
    #[inline]
    pub fn new(out: &'a mut Vec<u8>, dialect: Dialect) -> Self {
        JsonSink { limit: out.len() + limits::JSON_BYTES, out, dialect, converts: false }
    }

    #[inline(always)]
    fn check_size(&self) -> Result<(), String> {
        if self.out.len() > self.limit { Err("the message's JSON is over the limit of 512 MiB".into()) } else { Ok(()) }
    }

    #[inline(always)]
    fn is_tagged(&self, branch: &Branch) -> bool {
        branch.tagging == Tagging::Always || self.dialect == Dialect::Avro && !branch.opening.is_empty()
    }
}

impl Sink<'_> for JsonSink<'_> {
    #[inline(always)]
    fn scalar(&mut self, step: &Step, value: Scalar, _: Range<usize>) -> Result<(), String> {
        match (step.meaning, &step.misread) {
            (Some(logical), _) if self.dialect == Dialect::Plain => put_meaning(self.out, logical, value)?,
            (Some(_), Some(misread)) if self.converts => put_scalar(self.out, misread.convert(value, &mut Vec::new())?),
            _ => put_scalar(self.out, value),
        }
        Ok(())
    }

    #[inline(always)]
    fn open(&mut self, step: &Step) -> Result<(), String> {
        self.out.push(if matches!(step.action, Action::Array(_)) { b'[' } else { b'{' });
        self.check_size()
    }

    #[inline(always)]
    fn close(&mut self, step: &Step) {
        self.out.push(if matches!(step.action, Action::Array(_)) { b']' } else { b'}' });
    }

    #[inline(always)]
    fn field(&mut self, _: &Step, field: &FieldPlan) {
        self.out.extend_from_slice(&field.key);
    }

    #[inline(always)]
    fn item(&mut self, index: usize, key: Option<&[u8]>) -> Result<(), String> {
        if index > 0 {
            self.out.push(b',');
        }
        if let Some(key) = key {
            json::put_string(self.out, key);
            self.out.push(b':');
        }
        self.check_size()
    }

    #[inline(always)]
    fn branch(&mut self, branch: &Branch) -> usize {
        if self.is_tagged(branch) {
            self.out.extend_from_slice(&branch.opening);
        }
        self.out.len()
    }

    #[inline(always)]
    fn end_branch(&mut self, branch: &Branch, start: usize) {
        if self.is_tagged(branch) {
            self.out.push(b'}');
        } else if matches!(branch.tagging, Tagging::Unless(usual) if Shape::starting(self.out[start]) != usual) {
            self.out.splice(start..start, branch.opening.iter().copied());
            self.out.push(b'}');
        }
    }
}

#[inline(always)]
fn put_scalar(out: &mut Vec<u8>, value: Scalar) {
    match value {
        Scalar::Null => out.extend_from_slice(b"null"),
        Scalar::Boolean(true) => out.extend_from_slice(b"true"),
        Scalar::Boolean(false) => out.extend_from_slice(b"false"),
        Scalar::Integer(number) => json::put_integer(out, number),
        Scalar::Float(number) => put_float(out, number, number.into()),
        Scalar::Double(number) => put_float(out, number, number),
        Scalar::Bytes(bytes) => json::put_latin1(out, bytes),
        Scalar::Text(text) => json::put_string(out, text),
        Scalar::Symbol(symbol) => json::put_string(out, symbol.name.as_bytes()),
    }
}

#[inline]
fn put_float(out: &mut Vec<u8>, number: impl zmij::Float, wide: f64) {
    let mut buffer = zmij::Buffer::new();
    let text = match wide {
        f64::INFINITY => "\"Infinity\"",
        f64::NEG_INFINITY => "\"-Infinity\"",
        _ if wide.is_nan() => "\"NaN\"",
        _ => buffer.format_finite(number),
    };
    out.extend_from_slice(text.as_bytes());
}

/// Writes what a value stands for. One that its logical type cannot hold is written as the underlying value.
fn put_meaning(out: &mut Vec<u8>, logical: Logical, value: Scalar) -> Result<(), String> {
    let written = match (logical, value) {
        (_, Scalar::Integer(count)) => time::put(out, logical, count),
        (Logical::Uuid { binary: false }, _) => None,
        (_, Scalar::Bytes(bytes) | Scalar::Text(bytes)) if bytes.len() > limits::DECIMAL_BYTES => {
            return Err("the decimal is over the limit of 4,096 bytes; --output avro-json shows its bytes".into());
        }
        (_, Scalar::Bytes(bytes @ [_, ..]) | Scalar::Text(bytes @ [_, ..])) => match logical {
            Logical::Decimal { scale, .. } => {
                decimal::put(out, bytes, scale.into());
                Some(())
            }
            Logical::BigDecimal => decimal::split_big(bytes).map(|(bytes, scale)| decimal::put(out, bytes, scale)),
            Logical::Duration => time::put_duration(out, bytes),
            _ => uuid::Uuid::from_slice(bytes).ok().map(|id| {
                json::put_string(out, id.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()).as_bytes());
            }),
        },
        _ => None,
    };
    if written.is_none() {
        put_scalar(out, value);
    }
    Ok(())
}

/// One value as plain JSON, taken to mean `logical`.
pub fn scalar_text(value: Scalar, logical: Option<Logical>) -> String {
    json::written(|out| {
        if logical.is_none_or(|logical| put_meaning(out, logical, value).is_err()) {
            put_scalar(out, value);
        }
    })
}

impl Plan {
    /// A single value as its writer meant it, and as the reader's logical type takes it.
    pub(crate) fn two_meanings(&self, step: StepId, bytes: &[u8]) -> Option<(String, String)> {
        struct Both(Option<(String, String)>);
        impl Sink<'_> for Both {
            fn scalar(&mut self, step: &Step, value: Scalar, _: Range<usize>) -> Result<(), String> {
                self.0 = step.misread.map(|both| (scalar_text(value, both.written), scalar_text(value, both.read)));
                Ok(())
            }
        }
        let mut both = Both(None);
        self.decode_from(step, bytes, &mut both).ok().and(both.0)
    }
}
