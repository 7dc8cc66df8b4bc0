//! The sink that writes JSON and also notes which fields one message had defaulted, dropped and misread.

use std::ops::Range;

use super::{JsonSink, Scalar, Sink, error::Outcome};
use crate::json::{self, Dialect};
use crate::plan::{Branch, Fate, FieldPlan, Plan, Step};

/// A recursive value has as many paths as nodes, so a list stops growing at this size.
const LIST_BYTES: usize = 16 << 10;

/// Lists of paths, each as the inside of a JSON array.
#[derive(Default)]
pub struct Notes {
    pub defaulted: Vec<u8>,
    pub dropped: Vec<u8>,
    pub misread: Vec<u8>,
}

impl Plan {
    /// As [`Plan::write_json`] in the plain dialect, and fills `notes`.
    pub fn write_noted(&self, body: &[u8], out: &mut Vec<u8>, notes: &mut Notes) -> Outcome {
        notes.defaulted.clear();
        notes.dropped.clear();
        notes.misread.clear();
        let start = out.len();
        let mut sink = Noting { json: JsonSink::new(out, Dialect::Plain), notes, outer: Vec::new(), last: "" };
        self.decode(body, &mut sink).inspect_err(|_| out.truncate(start))
    }
}

struct Noting<'a, 'p> {
    json: JsonSink<'a>,
    notes: &'a mut Notes,
    /// For each open container but the root, the field name, `[]` or `{}` that led into it.
    outer: Vec<&'p str>,
    last: &'p str,
}

fn note(list: &mut Vec<u8>, outer: &[&str], name: &str) {
    let before = list.len();
    if before > LIST_BYTES {
        return;
    }
    list.extend_from_slice(if before == 0 { b"\"" } else { b",\"" });
    let start = list.len();
    for part in outer.iter().chain([&name]) {
        if list.len() > start && !part.starts_with(['[', '{']) {
            list.push(b'.');
        }
        list.extend_from_slice(part.as_bytes());
    }
    // A name from an old registry can hold anything.
    if json::any_byte(&list[start..], json::is_special) {
        let path = list.split_off(start);
        list.pop();
        json::put_string(list, &path);
    } else {
        list.push(b'"');
    }
    // Only the items of a collection can repeat a path.
    let repeats = outer.iter().any(|part| part.starts_with(['[', '{']));
    if repeats && memchr::memmem::find(&list[..before], &list[start - 1..]).is_some() {
        list.truncate(before);
    }
}

impl<'p> Sink<'p> for Noting<'_, 'p> {
    #[inline(always)]
    fn scalar(&mut self, step: &Step, value: Scalar, at: Range<usize>) -> Result<(), String> {
        if step.misread.is_some() {
            note(&mut self.notes.misread, &self.outer, self.last);
        }
        self.json.scalar(step, value, at)
    }

    #[inline(always)]
    fn open(&mut self, step: &Step) -> Result<(), String> {
        if !self.last.is_empty() {
            self.outer.push(self.last);
        }
        self.json.open(step)
    }

    #[inline(always)]
    fn close(&mut self, step: &Step) {
        self.outer.pop();
        self.json.close(step);
    }

    #[inline(always)]
    fn field(&mut self, record: &Step, field: &'p FieldPlan) {
        self.last = &field.name;
        if matches!(field.fate, Fate::Defaulted(_)) {
            note(&mut self.notes.defaulted, &self.outer, &field.name);
        }
        self.json.field(record, field);
    }

    #[inline(always)]
    fn item(&mut self, index: usize, key: Option<&[u8]>) -> Result<(), String> {
        self.last = if key.is_some() { "{}" } else { "[]" };
        self.json.item(index, key)
    }

    #[inline(always)]
    fn branch(&mut self, branch: &Branch) -> usize {
        self.json.branch(branch)
    }

    #[inline(always)]
    fn end_branch(&mut self, branch: &Branch, start: usize) {
        self.json.end_branch(branch, start);
    }

    #[inline(always)]
    fn dropped(&mut self, field: &FieldPlan, _: Range<usize>) {
        note(&mut self.notes.dropped, &self.outer, &field.name);
    }
}
