//! Findings about named clients, and keeping every other finding's fix within what they can read.

use super::{Finding, review::Review};
use crate::clients::{Client, DIFFERENCES, Departure, Outcome};
use crate::{Rule, limits};

/// A rule whose usual fix leans on something, and the difference of the clients that lack it.
const DEFEATED_FIXES: [(Rule, Rule); 8] = [
    (Rule::LikelyRename, Rule::DefaultHidesAlias),
    (Rule::NameMismatch, Rule::TypeAliasIgnored),
    (Rule::NamespaceMoved, Rule::TypeAliasIgnored),
    (Rule::MissingEnumSymbols, Rule::EnumDefaultIgnored),
    (Rule::UnionDefaultNotFirst, Rule::UnionDefaultUnusable),
    (Rule::LogicalTypeIgnored, Rule::WritersLogicalType),
    (Rule::MisspeltDefault, Rule::DefaultNotConverted),
    (Rule::SuspectDefault, Rule::DefaultNotConverted),
];

const TOO_LATE: &str = " What was written with such a schema stays unreadable.";

impl Review<'_> {
    /// `room` is how many more bytes of witnesses there may be.
    pub(super) fn explain_departures(&mut self, departures: Vec<Departure>, room: &mut usize) -> Vec<Finding> {
        let mut findings = Vec::new();
        for departure in departures {
            let (rule, who) = (departure.difference.rule, listed(&departure.clients));
            let verb = if departure.difference.outcome == Outcome::Fails { "fail" } else { "silently misread this" };
            let witness = (findings.len() < limits::WITNESSES && *room > 0).then(|| self.witness_of(&departure));
            let witness = witness.flatten().inspect(|witness| *room = room.saturating_sub(witness.size()));
            findings.push(Finding {
                message: format!("{who} will {verb}, assuming a pinned reader. {}", rule.purpose()),
                fix: [departure.difference.fix, if departure.difference.refuses_schema() { TOO_LATE } else { "" }]
                    .concat(),
                witness,
                clients: departure.clients,
                ..self.finding(rule, departure.path, departure.spans)
            });
        }
        findings
    }

    /// Whether a named client has a difference.
    pub(super) fn must_avoid(&self, rule: Rule) -> bool {
        self.clients.iter().any(|client| client.has(rule))
    }
}

/// An edit has been checked against the clients already. This looks after the fixes that are only words.
pub fn reword_fixes(findings: &mut [Finding], named: &[Client]) {
    for finding in findings.iter_mut().filter(|finding| finding.edit.is_none()) {
        let Some(&(_, defeat)) = DEFEATED_FIXES.iter().find(|(rule, _)| *rule == finding.rule) else { continue };
        let clients: Vec<Client> = named.iter().copied().filter(|client| client.has(defeat)).collect();
        let difference = DIFFERENCES.iter().find(|difference| difference.rule == defeat);
        if let Some(difference) = difference.filter(|_| !clients.is_empty()) {
            finding.fix = format!("{} The usual fix does not work with {}.", difference.fix, listed(&clients));
        }
    }
}

/// Such as `java, avsc and hamba`.
pub fn listed(names: &[impl ToString]) -> String {
    let names: Vec<String> = names.iter().map(ToString::to_string).collect();
    match names.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}
