//! A check's result as JSON.

use std::collections::BTreeMap;

use evolution::check::{Direction, Finding, Report, Upgrade};
use evolution::clients::{Client, Outcome};
use evolution::{Rule, Severity};
use serde::Serialize;
use serde_json::value::RawValue;

use super::report::Judgement;

#[derive(Serialize)]
pub struct JsonReport<'a> {
    compatible: bool,
    mode: &'static str,
    passed: bool,
    upgrade_first: Upgrade,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    clients: &'a BTreeMap<Client, Outcome>,
    compared: Vec<Compared<'a>>,
    notes: &'a [String],
    findings: Vec<JsonFinding<'a>>,
}

#[derive(Serialize)]
struct Compared<'a> {
    schema: &'a str,
    against: Vec<&'a str>,
}

#[derive(Serialize)]
pub struct JsonFinding<'a> {
    severity: Severity,
    rule: Rule,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    clients: &'a [Client],
    direction: Direction,
    writer: &'a str,
    reader: &'a str,
    path: &'a str,
    file: &'a str,
    line: usize,
    column: usize,
    message: &'a str,
    witness: Option<JsonWitness<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    written: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    misread: Option<&'a RawValue>,
    fix: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    edit: Option<JsonEdit<'a>>,
}

#[derive(Serialize)]
struct JsonWitness<'a> {
    hex: String,
    value: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct JsonEdit<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    remove: &'a str,
    insert: &'a str,
}

impl Judgement {
    pub fn json(&self) -> JsonReport<'_> {
        let Report { compatible, mode, upgrade_first, ref clients, ref changes, ref findings } = self.report;
        let compared = changes.iter().map(|change| Compared {
            schema: change.new.name(),
            against: change.baselines.iter().map(|earlier| earlier.name()).collect(),
        });
        JsonReport {
            compatible,
            mode: mode.name(),
            passed: self.passes(),
            upgrade_first,
            clients,
            compared: compared.collect(),
            notes: &self.notes,
            findings: findings.iter().map(json_finding).collect(),
        }
    }
}

pub fn json_finding(finding: &Finding) -> JsonFinding<'_> {
    let raw = |text| serde_json::from_str::<&RawValue>(text).ok();
    let ((line, column), witness) = (finding.span.position(), finding.witness.as_ref());
    JsonFinding {
        severity: finding.severity(),
        rule: finding.rule,
        clients: &finding.clients,
        direction: finding.direction,
        writer: &finding.writer,
        reader: &finding.reader,
        path: &finding.path,
        file: &finding.span.source.name,
        line,
        column,
        message: &finding.message,
        witness: witness.map(|witness| JsonWitness { hex: hex::encode(&witness.bytes), value: raw(&witness.json) }),
        written: finding.misread.as_ref().and_then(|(written, _)| raw(written)),
        misread: finding.misread.as_ref().and_then(|(_, misread)| raw(misread)),
        fix: &finding.fix,
        edit: finding.edit.as_ref().map(|edit| {
            let (line, column) = edit.span.position();
            JsonEdit { file: &edit.span.source.name, line, column, remove: edit.span.text(), insert: &edit.text }
        }),
    }
}
