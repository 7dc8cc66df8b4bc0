//! What a check finds.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;

use super::Edit;
use crate::clients::{Client, Outcome};
use crate::schema::Span;
use crate::{Mode, Plan, Rule, Schema, Severity};

/// A version, and each earlier one that it is compared with, oldest first.
#[derive(Clone, Debug)]
pub struct Change {
    pub new: Arc<Schema>,
    pub baselines: Vec<Arc<Schema>>,
}

#[derive(Debug)]
pub struct Report {
    /// What the registry would answer.
    pub compatible: bool,
    pub mode: Mode,
    pub upgrade_first: Upgrade,
    /// The worst that each named client makes of the pairs that the mode covers, and of a new version's own messages.
    pub clients: BTreeMap<Client, Outcome>,
    /// What was compared with what.
    pub changes: Vec<Change>,
    /// The gravest first, and among equals those about the newest versions.
    pub findings: Vec<Finding>,
}

#[derive(Debug)]
pub struct Finding {
    pub rule: Rule,
    pub direction: Direction,
    /// The positions of its change in the report, and of the earlier version among that change's baselines.
    pub change: usize,
    pub version: usize,
    pub writer: Arc<str>,
    pub reader: Arc<str>,
    /// Whom it concerns, if its severity is `client`.
    pub clients: Vec<Client>,
    pub path: String,
    pub message: String,
    /// The place in the new version.
    pub span: Span,
    /// The matching place in the earlier one.
    pub earlier_span: Span,
    pub witness: Option<Witness>,
    /// A value as it was meant and as the reader takes it.
    pub misread: Option<(String, String)>,
    pub fix: String,
    /// The fix as a change to the new version, checked to work.
    pub edit: Option<Edit>,
}

/// A valid message from the writer that shows a finding.
#[derive(Clone, Debug)]
pub struct Witness {
    pub bytes: Vec<u8>,
    /// Plain JSON, as written.
    pub json: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// The new version reads an earlier one.
    Backward,
    /// An earlier version reads the new one.
    Forward,
}

/// Who can safely move to the new version first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Upgrade {
    Consumers,
    Producers,
    Either,
    Neither,
}

impl Finding {
    /// One about the whole of a schema, still without words.
    pub fn new(rule: Rule, [writer, reader]: [Arc<str>; 2], span: &Span, earlier_span: &Span) -> Finding {
        Finding {
            rule,
            direction: Direction::Backward,
            change: 0,
            version: 0,
            writer,
            reader,
            clients: Vec::new(),
            path: String::new(),
            message: String::new(),
            span: span.as_written(),
            earlier_span: earlier_span.as_written(),
            witness: None,
            misread: None,
            fix: String::new(),
            edit: None,
        }
    }

    pub fn severity(&self) -> Severity {
        self.rule.severity()
    }
}

impl Witness {
    pub(super) fn size(&self) -> usize {
        self.bytes.len() + self.json.len()
    }
}

impl Direction {
    pub(super) const BOTH: [Direction; 2] = [Direction::Backward, Direction::Forward];

    pub(super) fn plan(self, earlier: &Arc<Schema>, new: &Arc<Schema>) -> Plan {
        if self == Direction::Backward { Plan::new(earlier, new) } else { Plan::new(new, earlier) }
    }

    /// Whether `mode` asks about findings of a severity in this direction.
    pub(super) fn counts(self, severity: Severity, mode: Mode) -> bool {
        let mode = mode.for_severity(severity);
        if self == Direction::Backward { mode.backward() } else { mode.forward() }
    }
}

impl Upgrade {
    pub fn advice(self) -> &'static str {
        match self {
            Upgrade::Consumers => {
                "Upgrade consumers first: new readers read old data, but old readers fail on new data."
            }
            Upgrade::Producers => {
                "Upgrade producers first: old readers read new data, but new readers fail on old data."
            }
            Upgrade::Either => "Upgrade either side first: old and new read each other's data.",
            Upgrade::Neither => "Neither side can upgrade first: old and new fail on, or misread, each other's data.",
        }
    }
}
