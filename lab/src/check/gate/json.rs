//! A repository's verdict as JSON.

use std::collections::BTreeMap;

use evolution::Mode;
use evolution::check::Upgrade;
use evolution::clients::{Client, Outcome};
use serde::Serialize;
use sources::repository::Task;

use super::{Gate, Verdict};
use crate::check::json::{JsonFinding, json_finding};

#[derive(Serialize)]
pub struct JsonGate<'a> {
    passed: bool,
    notes: &'a [String],
    subjects: Vec<JsonSubject<'a>>,
}

#[derive(Serialize)]
struct JsonSubject<'a> {
    file: &'a str,
    subject: &'a str,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_from: Option<&'a str>,
    mode: Mode,
    compatible: bool,
    passed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    upgrade_first: Option<Upgrade>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    clients: &'a BTreeMap<Client, Outcome>,
    against: Vec<&'a str>,
    findings: Vec<JsonFinding<'a>>,
    accepted: Vec<Accepted<'a>>,
}

#[derive(Serialize)]
struct Accepted<'a> {
    reason: &'a str,
    finding: JsonFinding<'a>,
}

impl Gate<'_> {
    pub fn json(&self) -> JsonGate<'_> {
        let subjects = self.verdicts.iter().map(|verdict| {
            let Verdict { subject, report, accepted } = verdict;
            let error = if let Task::Refuse(fault) | Task::Skip(fault) = &subject.task {
                Some(fault.to_string())
            } else {
                None
            };
            let against: Vec<&str> =
                report.changes.iter().flat_map(|change| &change.baselines).map(|old| old.name()).collect();
            JsonSubject {
                file: &subject.file,
                subject: &subject.name,
                status: subject.status.word(),
                moved_from: subject.moved_from.as_deref(),
                mode: subject.mode,
                compatible: report.compatible && error.is_none(),
                passed: verdict.passes(self.threshold),
                error,
                upgrade_first: (!against.is_empty()).then_some(report.upgrade_first),
                clients: &report.clients,
                against,
                findings: report.findings.iter().map(json_finding).collect(),
                accepted: accepted
                    .iter()
                    .map(|(finding, reason)| Accepted { reason, finding: json_finding(finding) })
                    .collect(),
            }
        });
        JsonGate { passed: self.passes(), notes: &self.notes, subjects: subjects.collect() }
    }
}
