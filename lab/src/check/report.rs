//! A check's result in words: for a terminal, a comment, a test report and GitHub.

use anyhow::Result;
use cli::findings::{Problem, grouped, problems};
use cli::style::{self, paint};
use cli::text::{counted, harmless, one_line};
use evolution::check::{Change, Finding, Report, check_all, listed};
use evolution::clients::{Client, Outcome};
use evolution::{Mode, Severity, json::shortened};
use sources::History;

use crate::markup::{self, Case, markdown};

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
        let (report, mut notes) = (check_all(history.changes(), history.mode, clients), history.notes.clone());
        if !clients.is_empty() {
            notes.insert(0, PINNED.to_owned());
        }
        Judgement { report, notes, threshold }
    }

    pub fn passes(&self) -> bool {
        !self.report.findings.iter().any(|finding| self.fails(finding))
    }

    fn fails(&self, finding: &Finding) -> bool {
        finding.severity() <= self.threshold
    }

    /// A verdict on each version that was judged, the gravest first, and then what follows from them.
    pub fn summary(&self) -> Vec<String> {
        let Report { changes, findings, upgrade_first, .. } = &self.report;
        let mut order: Vec<usize> = (0..changes.len()).collect();
        order.sort_by_key(|&change| findings.iter().position(|finding| finding.change == change).unwrap_or(usize::MAX));
        let verdicts = order.into_iter().map(|change| self.verdict(change));
        let advice =
            changes.iter().any(|change| !change.baselines.is_empty()).then(|| upgrade_first.advice().to_owned());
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
        let count = |severity| found.iter().filter(|problem| problem.finding.severity() == severity).count();
        let severities = [Severity::Break, Severity::Corruption, Severity::Client, Severity::Warning].into_iter();
        let counts = severities
            .filter(|&severity| count(severity) > 0)
            .map(|severity| counted(count(severity), severity.noun()));
        let counts = counts.collect::<Vec<_>>().join(", ");
        let alone = "There is no earlier version to compare it with.";
        let against = match &baselines[..] {
            [] if counts.is_empty() => return format!("{new} is a valid schema. {alone}"),
            [] => return format!("{new} is a valid schema, with {counts}. {alone}"),
            [only] => only.name().to_owned(),
            all => format!("{} earlier versions", all.len()),
        };
        if count(Severity::Break) > 0 {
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
        let mut text = format!("### Schema check {outcome}\n\n{}\n", summary.join("\n\n"));
        for problem in grouped(&self.report.findings) {
            let finding = problem.finding;
            text +=
                &format!("\n**{}** `{}`: {}\n\n", finding.severity().word(), finding.rule, markdown(&problem.title()));
            text.extend(details(&problem).iter().map(|line| format!("- {}\n", markdown(line))));
        }
        text
    }

    /// One test for each pair of versions.
    pub fn junit(&self) -> Result<String> {
        let case = |place: (usize, usize), name: String| {
            let found =
                grouped(self.report.findings.iter().filter(|finding| (finding.change, finding.version) == place));
            let failure = found.iter().find(|problem| self.fails(problem.finding)).map(Problem::title);
            let describe = |problem: &Problem| {
                let (severity, rule) = (problem.finding.severity().word(), problem.finding.rule);
                format!("{severity} {rule}: {}\n{}\n\n", problem.title(), details(problem).join("\n"))
            };
            Case { name, failure, details: harmless(&found.iter().map(describe).collect::<String>()).into_owned() }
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
        let data = |text: &str| harmless(text).replace('%', "%25").replace('\n', "%0A");
        let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
        let annotate = |problem: &Problem| {
            let (finding, (line, column)) = (problem.finding, problem.finding.span.position());
            let level = if self.fails(finding) { "error" } else { "warning" };
            let file = finding.span.source.name.trim_start_matches("./");
            let message = data(&format!("{}\n{}", problem.title(), details(problem)[1..].join("\n")));
            format!("::{level} file={},line={line},col={column},title={}::{message}\n", property(file), finding.rule)
        };
        // The word in front keeps a file's name from starting a command of its own.
        grouped(&self.report.findings).iter().map(annotate).collect::<String>()
            + &format!("Result: {}\n", one_line(&self.summary().join(" ")))
    }
}

fn details(problem: &Problem) -> Vec<String> {
    let finding = problem.finding;
    let witness = finding.witness.iter().map(|witness| {
        format!("witness: {} (hex {})", shortened(&witness.json, 400), shortened(&hex::encode(&witness.bytes), 400))
    });
    let place = format!("at {}:{}", finding.span.source.name, finding.span.position().0);
    let fix = format!("fix: {}", finding.fix);
    [place, problem.direction()].into_iter().chain(problem.alike()).chain(witness).chain([fix]).collect()
}
