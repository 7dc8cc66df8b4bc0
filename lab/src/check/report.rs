//! A check's result in words: for a terminal, a comment, a test report and GitHub.

use anyhow::Result;
use cli::findings::{Problem, grouped, problems};
use cli::style::{self, paint};
use cli::text::one_line;
use evolution::check::{Change, Report, check_all, listed};
use evolution::clients::{Client, Outcome};
use evolution::{Mode, Rule, Severity};
use sources::History;

use super::formats;
use crate::markup::{self, markdown};

const PINNED: &str = "This assumes that each consumer pins its reader schema, which Confluent's deserializers for Go \
                      and JavaScript cannot; see docs/clients.md.";

pub struct Judgement {
    pub report: Report,
    pub notes: Vec<String>,
    /// The mildest severity that fails.
    threshold: Severity,
}

impl Judgement {
    pub fn of(history: &History, threshold: Severity, clients: &[Client]) -> Judgement {
        let (mut report, mut notes) = (check_all(history.changes(), history.mode, clients), history.notes.clone());
        if history.is_key {
            report.add_repartitions();
        }
        if !clients.is_empty() {
            notes.insert(0, PINNED.to_owned());
        }
        Judgement { report, notes, threshold }
    }

    pub fn passes(&self) -> bool {
        self.report.findings.iter().all(|finding| finding.severity() > self.threshold)
    }

    /// A verdict on each version that was judged, the gravest first, and then what follows from them.
    pub fn summary(&self) -> Vec<String> {
        let Report { changes, findings, upgrade_first, .. } = &self.report;
        let mut order: Vec<usize> = (0..changes.len()).collect();
        order.sort_by_key(|&change| findings.iter().position(|finding| finding.change == change).unwrap_or(usize::MAX));
        let verdicts = order.into_iter().map(|change| self.verdict(change));
        let is_key = findings.iter().any(|finding| finding.rule == Rule::KeyRepartitions);
        let advice = if is_key { "No order of upgrades keeps a key on its partition." } else { upgrade_first.advice() };
        let advice = changes.iter().any(|change| !change.baselines.is_empty()).then(|| advice.to_owned());
        verdicts.chain(advice).chain(self.outcomes()).chain(self.notes.iter().cloned()).collect()
    }

    /// What each named client will do, the worst first.
    fn outcomes(&self) -> Option<String> {
        let part = |(outcome, verb): (Outcome, &str)| {
            let clients = self.report.clients.iter().filter(|(_, own)| **own == outcome);
            let names: Vec<String> = clients.map(|(client, _)| format!("{client} {}", client.version())).collect();
            (!names.is_empty()).then(|| format!("{} will {verb}", listed(&names)))
        };
        let verbs = [(Outcome::Fails, "fail"), (Outcome::Misreads, "misread"), (Outcome::Reads, "read")];
        let parts: Vec<String> = verbs.into_iter().filter_map(part).collect();
        let scope = if self.report.mode == Mode::None { ", as far as NONE asks" } else { "" };
        (!parts.is_empty()).then(|| format!("Clients{scope}: {}.", parts.join("; ")))
    }

    fn verdict(&self, change: usize) -> String {
        let (Change { new, baselines }, mode) = (&self.report.changes[change], self.report.mode);
        let (new, found) =
            (new.name(), problems(self.report.findings.iter().filter(|finding| finding.change == change)));
        let counts = formats::tally(&found);
        let alone = "There is no earlier version to compare it with.";
        let against = match &baselines[..] {
            [] if counts.is_empty() => return format!("{new} is a valid schema. {alone}"),
            [] => return format!("{new} is a valid schema, with {counts}. {alone}"),
            [only] => only.name().to_owned(),
            all => format!("{} earlier versions", all.len()),
        };
        if found.iter().any(|problem| problem.finding.severity() == Severity::Break) {
            format!("{new} is not {mode} compatible with {against}: {counts}.")
        } else if !counts.is_empty() {
            format!("The registry accepts {new} after {against} under {mode}, but there is more: {counts}.")
        } else if mode == Mode::None {
            format!("{new} changes no value's meaning from {against}. NONE does not ask whether they read each other.")
        } else {
            format!("{new} is {mode} compatible with {against}.")
        }
    }

    pub fn text(&self, includes: &cli::Includes) -> String {
        let findings: String =
            grouped(&self.report.findings).iter().map(|problem| problem.render(includes) + "\n\n").collect();
        let mark = if self.passes() { paint(style::GOOD, "✓") } else { paint(style::BAD, "✗") };
        let summary: Vec<_> = self.summary().iter().map(|line| one_line(line).into_owned()).collect();
        findings + &cli::screen::fit(&format!("{mark} {}\n", summary.join("\n  ")))
    }

    pub fn markdown(&self) -> String {
        let summary: Vec<String> = self.summary().iter().map(|line| markdown(line)).collect();
        let outcome = if self.passes() { "passed" } else { "failed" };
        let findings: String = grouped(&self.report.findings).iter().map(formats::in_markdown).collect();
        format!("### Schema check {outcome}\n\n{}\n{findings}", summary.join("\n\n"))
    }

    /// One test for each pair of versions.
    pub fn junit(&self) -> Result<String> {
        let case = |place: (usize, usize), name: String| {
            let found =
                grouped(self.report.findings.iter().filter(|finding| (finding.change, finding.version) == place));
            formats::test_case(name, &found, self.threshold)
        };
        let (mode, mut cases) = (self.report.mode, Vec::new());
        for (change, Change { new, baselines }) in self.report.changes.iter().enumerate() {
            let names = baselines.iter().map(|earlier| format!("{} after {} ({mode})", new.name(), earlier.name()));
            let names = names.chain(baselines.is_empty().then(|| format!("{} is valid", new.name())));
            cases.extend(names.enumerate().map(|(version, name)| case((change, version), name)));
        }
        markup::junit("schema-lab check", cases)
    }

    pub fn github(&self) -> String {
        let from_root = sources::paths_from_root();
        let annotate = |problem: &Problem| {
            formats::annotate(problem, &from_root(&problem.finding.span.source.name), self.threshold)
        };
        // The word in front keeps a file's name from starting a command of its own.
        grouped(&self.report.findings).iter().map(annotate).collect::<String>()
            + &format!("Result: {}\n", one_line(&self.summary().join(" ")))
    }
}
