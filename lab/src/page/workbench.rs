//! Checking the workbench's draft against the versions before it.

use anyhow::{Context, Result};
use cli::findings::grouped;
use evolution::{Plan, Schema, Severity, clients::Client};
use serde::Serialize;
use serde_json::{json, value::RawValue, value::to_raw_value};

use super::history::{self, History};
use super::words::{Invalid, error_text};
use crate::check::json::{JsonFinding, json_finding};
use crate::check::report::Judgement;
use crate::matrix::records;

const MOST_CARDS: usize = 50;

#[derive(Serialize)]
struct Checked<'a> {
    passed: bool,
    summary: Vec<String>,
    cards: Vec<Card<'a>>,
    cards_left_out: usize,
    /// Why the draft cannot become a version. One that breaks can.
    refusal: Option<String>,
}

/// A finding as `check --format json` gives it, with the words that the page shows around it.
#[derive(Serialize)]
struct Card<'a> {
    finding: JsonFinding<'a>,
    title: String,
    who: String,
    alike: Option<String>,
    /// As text, since a browser rounds large numbers.
    witness: Option<&'a str>,
    /// The draft, with the finding's edit made.
    fixed: Option<String>,
}

/// The draft is the last version.
pub fn check(history: &History, clients: &[Client]) -> Result<Box<RawValue>> {
    let (draft, earlier) = history.versions.split_last().context("There is no schema to check.")?;
    let mut versions = history::schemas(earlier)?;
    let new = match Schema::parse(if draft.name.trim().is_empty() { "The draft" } else { &draft.name }, &draft.text) {
        Ok(new) => new,
        Err(error) => return Ok(to_raw_value(&json!({ "invalid": Invalid::from(error) }))?),
    };
    let fits = history::check_place(earlier, &draft.name).and_then(|()| records::of(&[Plan::identity(&new)], 0, &[]));
    versions.push(new);
    let judgement = Judgement::of(&sources::History::of(versions, history.mode), Severity::Client, clients);
    let problems = grouped(&judgement.report.findings);
    let cards = problems.iter().take(MOST_CARDS).map(|problem| Card {
        finding: json_finding(problem.finding),
        title: problem.title(),
        who: problem.direction().unwrap_or_default(),
        alike: problem.alike(),
        witness: problem.finding.witness.as_ref().map(|witness| witness.json.as_str()),
        fixed: problem.finding.edit.as_ref().map(|edit| edit.apply()),
    });
    Ok(to_raw_value(&Checked {
        passed: judgement.passes(),
        summary: judgement.summary(),
        cards: cards.collect(),
        cards_left_out: problems.len().saturating_sub(MOST_CARDS),
        refusal: fits.err().map(|error| error_text(&error)),
    })?)
}
