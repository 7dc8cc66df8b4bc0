//! Judging an answer by what it does to messages. Each is encoded with the writer's schema and decoded with the
//! reader's, so the way that a schema is written counts for nothing.

use std::{collections::HashMap, sync::Arc};

use bigdecimal::BigDecimal;
use evolution::plan::{Action, Fate};
use evolution::{Dialect, Encoder, Mode, Plan, Rule, Schema, SchemaError, Severity, Verdict};
use evolution::{check, check::Finding, generate::Generator, json::shortened};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, value::RawValue};

use super::file::{Exercise, Test};

/// Of a record, in characters.
const MOST_SHOWN: usize = 400;

pub struct Marking {
    pub solved: bool,
    /// The first file that is no schema. No test is run then.
    pub invalid: Option<SchemaError>,
    pub marks: Vec<Mark>,
}

#[derive(Serialize)]
pub struct Mark {
    pub say: String,
    pub writer: String,
    pub reader: String,
    pub failure: Option<Failure>,
}

#[derive(Default, Serialize)]
pub struct Failure {
    /// The message that it fails on, as JSON. If the writer can send it, also its bytes in hex.
    pub message: Option<String>,
    pub bytes: Option<String>,
    /// What the reader made of it, if it read.
    pub read: Option<String>,
    pub why: String,
}

impl Marking {
    pub fn why_not(&self) -> Option<String> {
        let failed = |mark: &Mark| Some(format!("{} {}", mark.say, mark.failure.as_ref()?.why));
        self.invalid.as_ref().map(SchemaError::to_string).or_else(|| self.marks.iter().find_map(failed))
    }
}

/// `edits` has the student's text for each file's name. A file that is not theirs to edit stays as it was given.
pub fn judge(exercise: &Exercise, edits: &HashMap<String, String>) -> Marking {
    let mut schemas: HashMap<&String, Arc<Schema>> = HashMap::new();
    for file in &exercise.files {
        let text = edits.get(&file.name).filter(|_| file.solution.is_some()).unwrap_or(&file.text);
        match Schema::parse(&file.name, text) {
            Ok(schema) => schemas.insert(&file.name, schema),
            Err(error) => return Marking { solved: false, invalid: Some(error), marks: Vec::new() },
        };
    }
    let mark = |test: &Test| Mark {
        say: test.say.clone(),
        writer: test.writer.clone(),
        reader: test.reader.clone(),
        failure: run(test, &Plan::new(&schemas[&test.writer], &schemas[&test.reader])).err(),
    };
    let marks: Vec<Mark> = exercise.tests.iter().map(mark).collect();
    Marking { solved: marks.iter().all(|mark| mark.failure.is_none()), invalid: None, marks }
}

fn run(test: &Test, plan: &Plan) -> Result<(), Failure> {
    let (own, Test { writer, reader, .. }) = (Plan::identity(&plan.writer), test);
    let body = match &test.send {
        Some(record) => match Encoder::new(&plan.writer, Dialect::Plain).encode(record.as_bytes()) {
            Ok(body) => body,
            Err(_) if test.fails => return Ok(()),
            Err(rejected) => {
                let why = format!("{writer} cannot write it: {rejected}");
                return Err(Failure { message: Some(record.trim().to_owned()), why, ..Failure::default() });
            }
        },
        None => worst_message(plan, &own)
            .ok_or_else(|| Failure { why: format!("{writer} has no message to send"), ..Failure::default() })?,
    };
    let read = plan.to_json(&body, Dialect::Plain);
    let misread = plan.outcome(&body).ok().and_then(|outcome| outcome.why_misread(plan));
    let why = match (&read, misread) {
        (Err(_), _) if test.fails => return Ok(()),
        (Ok(_), _) if test.fails && test.send.is_none() => format!("{reader} reads this, and every other message"),
        (Ok(_), _) if test.fails => format!("{reader} reads it"),
        (Err(unreadable), _) => format!("{reader} cannot read it: {unreadable}"),
        (Ok(_), Some(misread)) => format!("{reader} misreads it: {}", as_misread(plan, &body).unwrap_or(misread)),
        (Ok(read), None) => match shortfall(test, plan, read) {
            Some(why) => why,
            None => return Ok(()),
        },
    };
    let shown = |json: String| shortened(&json, MOST_SHOWN);
    Err(Failure {
        message: own.to_json(&body, Dialect::Plain).ok().map(shown),
        bytes: Some(shown(body.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "))),
        // Our decoder keeps the meaning of a misread value, which would hide the fault.
        read: read.ok().filter(|_| plan.verdict_on(&body) == Verdict::Reads).map(shown),
        why,
    })
}

/// One that shows the pair's gravest fault, or if there is none an ordinary one.
fn worst_message(plan: &Plan, own: &Plan) -> Option<Vec<u8>> {
    let ordinary = Generator::new(own, 1).sample();
    check::witnesses(plan).map(|witness| witness.bytes).chain(ordinary).max_by_key(|body| plan.verdict_on(body))
}

/// The first misread value, and what the reader takes it for.
fn as_misread(plan: &Plan, body: &[u8]) -> Option<String> {
    let (trace, _) = plan.trace(body, plan.writer.name(), plan.reader.name());
    let row = trace.rows.into_iter().find(|row| row.change == evolution::decode::Change::Misread)?;
    Some(format!("{} is {}, {}", row.path, row.value, row.note.trim_start_matches("misread: ")))
}

/// What is wrong with a message that has read.
fn shortfall(test: &Test, plan: &Plan, read: &str) -> Option<String> {
    if test.send.is_none() {
        let harms = |finding: &Finding| {
            finding.severity() < Severity::Warning
                || matches!(finding.rule, Rule::PrecisionLoss | Rule::DecimalNarrowed)
        };
        let report = check::check(std::slice::from_ref(&plan.writer), &plan.reader, Mode::Backward);
        if let Some(Finding { path, message, .. }) = report.findings.into_iter().find(harms) {
            return Some(format!("this one reads, but others would suffer. {path}: {message}"));
        }
    }
    let root = &plan[Plan::ROOT];
    let fields = if let Action::Record(record) = &root.action { &record.fields[..] } else { &[] };
    let passes = |name: &str| {
        let mut read = fields.iter().filter(|field| matches!(field.fate, Fate::Read));
        read.any(|field| field.name == name || plan.renamed_from(root, field) == Some(name))
    };
    if let Some(name) = test.keeps.iter().find(|name| !passes(name)) {
        return Some(format!("no value of {name} gets from {} to {}", test.writer, test.reader));
    }
    if let Some(name) =
        test.lacks.iter().find(|name| passes(name) || members(read).is_some_and(|all| all.contains_key(*name)))
    {
        return Some(format!("{} still has {name}", test.reader));
    }
    difference("", read, test.gives.as_ref().or(test.send.as_ref())?.trim())
}

fn members(json: &str) -> Option<IndexMap<String, &RawValue>> {
    serde_json::from_str(json).ok()
}

/// The first place where some JSON falls short of what is wanted. It may have further fields.
fn difference(path: &str, found: &str, wanted: &str) -> Option<String> {
    let place = if path.is_empty() { "the value" } else { path };
    let is_same = match (members(found), members(wanted)) {
        (Some(found), Some(wanted)) => {
            return wanted.iter().find_map(|(name, wanted)| {
                let path = evolution::plan::join(path, name);
                match found.get(name) {
                    Some(found) => difference(&path, found.get(), wanted.get()),
                    None => Some(format!("the reader has no {path}, which should be {wanted}")),
                }
            });
        }
        // A union of like types names its branch.
        (Some(tagged), None) if tagged.len() == 1 => difference(path, tagged[0].get(), wanted).is_none(),
        _ => match (found.parse::<BigDecimal>(), wanted.parse::<BigDecimal>()) {
            (Ok(found), Ok(wanted)) => found == wanted,
            _ => serde_json::from_str::<Value>(found).ok() == serde_json::from_str(wanted).ok(),
        },
    };
    (!is_same).then(|| format!("{place} reads as {}, and should be {wanted}", shortened(found, MOST_SHOWN)))
}
