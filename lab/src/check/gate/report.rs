//! A repository's verdict in words: for a terminal, a comment, a test report and GitHub.

use anyhow::Result;
use cli::Includes;
use cli::findings::{Problem, grouped, schema_error, some_of};
use cli::style::{self, paint};
use cli::text::{counted, one_line};
use evolution::check::Upgrade;
use evolution::json::shortened;
use sources::repository::{Status, Subject, Task};

use super::{Gate, Verdict};
use crate::check::formats;
use crate::markup::{self, Case, markdown};

const HOW_TO_ACCEPT: &str = "If a finding does no harm, add an [[accept]] to schema-lab.toml \
                             with its subject, its rule, its path and a reason.";
const ASSUMED: &str = "The registry says NONE, which some say of any inherited mode, so BACKWARD was assumed. \
                       If NONE is meant, say so in schema-lab.toml.";
/// GitHub refuses a comment of over 65,536 characters.
const COMMENT_BYTES: usize = 60_000;
const MOST_ROWS: usize = 30;

impl Gate<'_> {
    /// The verdict in one line, and then a line for each thing that needs attention.
    fn summary(&self, problems: &[(Problem, &Subject)]) -> Vec<String> {
        let count = |test: &dyn Fn(&Verdict) -> bool| self.verdicts.iter().filter(|verdict| test(verdict)).count();
        let statuses = [Status::Changed, Status::Added, Status::Moved, Status::Deleted].into_iter();
        let statuses = statuses.map(|status| (count(&|one| one.subject.status == status), status.word()));
        let changes: Vec<_> =
            statuses.filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}")).collect();
        let changes = if changes.is_empty() { "no change".into() } else { changes.join(", ") };
        let mut line = format!("{} against {}: {changes}.", counted(self.verdicts.len(), "schema"), self.baseline);

        let refused = count(&|one| matches!(one.subject.task, Task::Refuse(_)));
        let failing = count(&|one| !one.passes(self.threshold)) - refused;
        let found = formats::tally(problems.iter().map(|(problem, _)| problem));
        if failing > 0 {
            line += &format!(" {failing} {}: {found}.", if failing == 1 { "fails" } else { "fail" });
        } else if !found.is_empty() {
            line += &format!(" Nothing fails, but there is more: {found}.");
        }
        if refused > 0 {
            line += &format!(" {refused} cannot be judged.");
        }
        let accepted: usize = self.verdicts.iter().map(|verdict| verdict.accepted.len()).sum();
        if accepted > 0 {
            line += &format!(" {} accepted.", counted(accepted, "finding"));
        }
        if self.passes() {
            line += &self.advice();
        }
        let skipped = self.verdicts.iter().filter(|one| matches!(one.subject.task, Task::Skip(_)));
        let skipped: Vec<&str> = skipped.map(|one| one.subject.file.as_str()).collect();
        if !skipped.is_empty() {
            line += &format!(" Not judged, as it loads neither now nor before: {}.", some_of(&skipped));
        }
        let hint = (failing > 0).then(|| HOW_TO_ACCEPT.to_owned());
        let is_assumed = count(&|one| one.subject.is_mode_assumed && !one.passes(self.threshold)) > 0;
        [line]
            .into_iter()
            .chain(hint)
            .chain(is_assumed.then(|| ASSUMED.to_owned()))
            .chain(self.notes.iter().cloned())
            .collect()
    }

    /// Who must upgrade first, for which subjects.
    fn advice(&self) -> String {
        let is_compared = |verdict: &&Verdict| verdict.report.changes.iter().any(|change| !change.baselines.is_empty());
        let compared = || self.verdicts.iter().filter(is_compared);
        let orders = [
            (Upgrade::Consumers, "Upgrade consumers first for"),
            (Upgrade::Producers, "Upgrade producers first for"),
            (Upgrade::Neither, "Neither side can upgrade first for"),
        ];
        let mut advice = String::new();
        for (order, words) in orders {
            let concerned = compared().filter(|verdict| verdict.report.upgrade_first == order);
            let mut names: Vec<&str> = concerned.map(|verdict| verdict.subject.name.as_str()).collect();
            names.dedup();
            if !names.is_empty() {
                advice += &format!(" {words} {}.", some_of(&names));
            }
        }
        if advice.is_empty() && compared().next().is_some() { " Upgrade either side first.".into() } else { advice }
    }

    pub fn text(&self) -> String {
        let problems = self.problems();
        let faults = self.faults().into_iter().map(|(fault, _)| schema_error(fault));
        let findings =
            problems.iter().map(|(problem, subject)| problem.render(&Includes { paths: subject.includes.clone() }));
        let mark = if self.passes() { paint(style::GOOD, "✓") } else { paint(style::BAD, "✗") };
        let summary: Vec<_> = self.summary(&problems).iter().map(|line| one_line(line).into_owned()).collect();
        faults.chain(findings).map(|one| one + "\n\n").collect::<String>()
            + &cli::screen::fit(&format!("{mark} {}\n", summary.join("\n  ")))
    }

    pub fn markdown(&self) -> String {
        let problems = self.problems();
        let summary: Vec<String> = self.summary(&problems).iter().map(|line| markdown(line)).collect();
        let outcome = if self.passes() { "passed" } else { "failed" };
        let mut text = format!("### Schema check {outcome}\n\n{}\n{}", summary[0], self.table());

        let faults = self.faults().into_iter().map(|(fault, subjects)| {
            format!(
                "\n**error**: {}\n\n- not judged: {}\n",
                markdown(&fault.to_string()),
                markdown(&some_of(&subjects))
            )
        });
        let findings = problems.iter().map(|(problem, _)| formats::in_markdown(problem));
        let accepted = self.verdicts.iter().flat_map(|Verdict { subject, accepted, .. }| {
            accepted.iter().map(|(finding, reason)| {
                let place = markdown(format!("{} {}", subject.name, finding.path).trim_end());
                format!("\n**accepted** `{}` in {place}: {}\n", finding.rule, markdown(reason))
            })
        });
        let notes = summary[1..].iter().map(|note| format!("\n{note}\n"));
        let mut parts = faults.chain(findings).chain(accepted).chain(notes);
        while let Some(part) = parts.next() {
            if text.len() + part.len() > COMMENT_BYTES {
                return text + &format!("\n…and {} more, which `--format text` shows.\n", parts.count() + 1);
            }
            text += &part;
        }
        text
    }

    /// The subjects that changed, those that fail first.
    fn table(&self) -> String {
        let is_shown = |one: &&Verdict| one.subject.status != Status::Unchanged || !one.report.findings.is_empty();
        let mut shown: Vec<&Verdict> = self.verdicts.iter().filter(is_shown).collect();
        shown.sort_by_key(|one| (one.passes(self.threshold), one.report.findings.is_empty()));
        let row = |verdict: &&Verdict| {
            let (subject, found) = (&verdict.subject, formats::tally(&grouped(&verdict.report.findings)));
            let result = match verdict.passes(self.threshold) {
                true if found.is_empty() => "✓".to_owned(),
                true => format!("✓ {found}"),
                false if found.is_empty() => "✗ not judged".to_owned(),
                false => format!("✗ {found}"),
            };
            let change =
                subject.moved_from.as_ref().map_or(subject.status.word().into(), |old| format!("moved from {old}"));
            let cells = [&result, &subject.name, &subject.file, &change, subject.mode.name()];
            cells.map(|cell| markdown(&shortened(cell, 120))).to_vec()
        };
        let header = ["Result", "Subject", "File", "Change", "Mode"].map(String::from).to_vec();
        let table = markup::markdown_table(header, shown.iter().take(MOST_ROWS).map(row));
        match shown.len() {
            0 => String::new(),
            1..=MOST_ROWS => format!("\n{table}"),
            all => format!("\n{table}\n…and {} more.\n", all - MOST_ROWS),
        }
    }

    /// One test for each subject.
    pub fn junit(&self) -> Result<String> {
        let case = |Verdict { subject, report, .. }: &Verdict| {
            let name = format!("{} in {} ({})", subject.name, subject.file, subject.mode);
            match &subject.task {
                Task::Refuse(fault) => Case { name, failure: Some(fault.to_string()), details: String::new() },
                _ => formats::test_case(name, &grouped(&report.findings), self.threshold),
            }
        };
        markup::junit("schema-lab check", self.verdicts.iter().map(case))
    }

    /// GitHub shows only the first ten errors and the first ten warnings.
    pub fn github(&self) -> String {
        let problems = self.problems();
        let faults = self.faults().into_iter().map(|(fault, _)| {
            let place = Some((&*fault.span.source.name, &fault.span)).filter(|(file, _)| !file.starts_with("git:"));
            formats::annotation("error", place, "Cannot be judged", &fault.to_string())
        });
        let findings =
            problems.iter().map(|(one, _)| formats::annotate(one, &one.finding.span.source.name, self.threshold));
        let notes = self.notes.iter().map(|note| formats::annotation("warning", None, "schema-lab", note));
        let result = format!("Result: {}\n", one_line(&self.summary(&problems)[0]));
        faults.chain(findings).chain(notes).chain([result]).collect()
    }
}
