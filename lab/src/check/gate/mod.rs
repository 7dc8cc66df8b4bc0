//! A whole repository's verdict: each subject is judged alone, and what one edit does to many is said once.

mod json;
mod report;

use std::collections::hash_map::{Entry, HashMap};

use anyhow::{Result, bail};
use cli::findings::{Problem, grouped};
use cli::text::counted;
use evolution::check::{Finding, Report, check_all};
use evolution::clients::Client;
use evolution::schema::Span;
use evolution::{Rule, Schema, SchemaError, Severity, Source};
use rayon::prelude::*;
use sources::repository::{Config, Subject, Survey, Task};

pub struct Gate<'a> {
    pub verdicts: Vec<Verdict<'a>>,
    baseline: String,
    notes: Vec<String>,
    /// The mildest severity that fails.
    threshold: Severity,
}

pub struct Verdict<'a> {
    pub subject: Subject,
    /// Its findings are those that nobody has accepted.
    pub report: Report,
    /// Each with its reason.
    accepted: Vec<(Finding, &'a str)>,
}

impl<'a> Gate<'a> {
    /// `clients` override the configuration's.
    pub fn of(survey: Survey, config: &'a Config, threshold: Severity, clients: &[Client]) -> Self {
        let clients = if clients.is_empty() { &config.clients } else { clients };
        let verdicts = survey.subjects.into_par_iter().map(|subject| Verdict::of(subject, config, clients)).collect();
        Gate { verdicts, baseline: survey.baseline, notes: survey.notes, threshold }
    }

    pub fn passes(&self) -> bool {
        self.verdicts.iter().all(|verdict| verdict.passes(self.threshold))
    }

    /// What could not be judged is an error, though the rest has been reported.
    pub fn answer(&self) -> Result<bool> {
        match &self.faults()[..] {
            [] => Ok(self.passes()),
            [(fault, _)] => bail!("{fault}"),
            [(fault, _), rest @ ..] => {
                bail!("{fault}\nThe report has {} like this.", counted(rest.len(), "more error"))
            }
        }
    }

    /// Why subjects cannot be judged. One spoilt shared type stops all that use it.
    fn faults(&self) -> Vec<(&SchemaError, Vec<&str>)> {
        let mut faults: indexmap::IndexMap<String, (&SchemaError, Vec<&str>)> = indexmap::IndexMap::new();
        for Verdict { subject, .. } in &self.verdicts {
            if let Task::Refuse(fault) = &subject.task {
                faults.entry(fault.to_string()).or_insert((fault, Vec::new())).1.push(&subject.name);
            }
        }
        faults.into_values().collect()
    }

    /// The gravest first, each with the subject that it is shown for: the one nearest to the edit.
    fn problems(&self) -> Vec<(Problem<'_>, &Subject)> {
        let (mut all, mut known): (Vec<(Problem, &Subject)>, _) = (Vec::new(), HashMap::new());
        for Verdict { subject, report, .. } in &self.verdicts {
            // One subject can have several findings at one place, such as two lost branches of a union.
            let mut repeats = HashMap::new();
            for mut problem in grouped(&report.findings) {
                let Finding { rule, direction, clients, span, earlier_span, .. } = problem.finding;
                let edit = (rule, direction, clients, &span.source.name, &span.range, earlier_span.text());
                let repeat: usize = *repeats.entry(edit).and_modify(|count| *count += 1).or_default();
                match known.entry((edit, repeat)) {
                    Entry::Vacant(place) => {
                        place.insert(all.len());
                        problem.subjects.push(&subject.name);
                        all.push((problem, subject));
                    }
                    Entry::Occupied(place) => {
                        let shown = &mut all[*place.get()];
                        if problem.finding.path.len() < shown.0.finding.path.len() {
                            problem.subjects = std::mem::take(&mut shown.0.subjects);
                            *shown = (problem, subject);
                        }
                        shown.0.subjects.push(&subject.name);
                    }
                }
            }
        }
        for (problem, _) in &mut all {
            problem.subjects.sort();
            problem.subjects.dedup();
        }
        all.sort_by_key(|(problem, _)| (problem.finding.severity(), std::cmp::Reverse(problem.subjects.len())));
        all
    }
}

impl<'a> Verdict<'a> {
    fn of(subject: Subject, config: &'a Config, clients: &[Client]) -> Self {
        let changes = if let Task::Judge(change) = &subject.task { vec![change.clone()] } else { Vec::new() };
        let mut report = check_all(changes, subject.mode, clients);
        if subject.is_key {
            report.add_repartitions();
        }
        if let Task::Warn(schema) = &subject.task {
            report.findings.push(deletion(&subject, schema));
        }
        let mut accepted = Vec::new();
        for finding in std::mem::take(&mut report.findings) {
            match config.acceptance(&subject.name, &finding) {
                Some(accept) => accepted.push((finding, accept.reason.as_str())),
                None => report.findings.push(finding),
            }
        }
        Verdict { subject, report, accepted }
    }

    fn passes(&self, threshold: Severity) -> bool {
        !matches!(self.subject.task, Task::Refuse(_))
            && self.report.findings.iter().all(|finding| finding.severity() > threshold)
    }
}

fn deletion(subject: &Subject, schema: &Schema) -> Finding {
    let root = schema[schema.root].span.as_written();
    let first_line = root.range.start..root.range.start + root.text().lines().next().map_or(0, str::len);
    let span = Span { source: Source::new(&subject.file, &root.source.text), range: first_line };
    Finding {
        message: format!("{} is deleted from {}", schema.describe(schema.root), subject.file),
        fix: "Keep it for as long as a consumer needs it, or a topic retains messages that were written with it."
            .into(),
        ..Finding::new(Rule::SchemaDeleted, [schema.name().into(), subject.file.as_str().into()], &span, &span)
    }
}
