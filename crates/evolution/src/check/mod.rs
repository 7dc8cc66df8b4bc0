//! Judging a new version against earlier ones: every break, what the registry misses, and what to do about it.

mod clients;
mod edit;
mod faults;
mod hazards;
mod keys;
mod lints;
mod renames;
mod report;
mod review;
mod verify;

use std::{collections::BTreeMap, sync::Arc};

use foldhash::HashSet;

use crate::clients::{Client, Departure, Outcome};
use crate::{Mode, Plan, Schema, Severity, limits};
pub use clients::listed;
pub use edit::Edit;
pub use report::{Change, Direction, Finding, Report, Upgrade, Witness};
use review::Review;

/// Judges `new` against the versions that `mode` covers among `earlier`, which are oldest first.
pub fn check(earlier: &[Arc<Schema>], new: &Arc<Schema>, mode: Mode) -> Report {
    check_all(vec![Change { new: new.clone(), baselines: earlier[mode.covers(earlier.len())].to_vec() }], mode, &[])
}

/// Judges each change against all its baselines, in the directions that `mode` asks for, and as `clients` read.
pub fn check_all(changes: Vec<Change>, mode: Mode, clients: &[Client]) -> Report {
    let (outcomes, witness_room) = (BTreeMap::new(), limits::WITNESS_BYTES);
    let mut checker = Checker { mode, clients, outcomes, unsafe_ways: Vec::new(), witness_room };
    let mut findings = Vec::new();
    for (position, change) in changes.iter().enumerate().rev() {
        findings.extend(checker.judge(change).into_iter().map(|finding| Finding { change: position, ..finding }));
    }
    findings.sort_by_key(Finding::severity);
    let has = |severity| findings.iter().any(|finding| finding.severity() == severity);
    let is_safe = |direction| !checker.unsafe_ways.contains(&direction) && !has(Severity::Corruption);
    let upgrade_first = match (is_safe(Direction::Backward), is_safe(Direction::Forward)) {
        (true, true) => Upgrade::Either,
        (true, false) => Upgrade::Consumers,
        (false, true) => Upgrade::Producers,
        (false, false) => Upgrade::Neither,
    };
    Report { compatible: !has(Severity::Break), mode, upgrade_first, clients: checker.outcomes, changes, findings }
}

struct Checker<'a> {
    mode: Mode,
    clients: &'a [Client],
    outcomes: BTreeMap<Client, Outcome>,
    /// Each direction in which something does not read, whatever the mode.
    unsafe_ways: Vec<Direction>,
    witness_room: usize,
}

impl Checker<'_> {
    fn judge(&mut self, change: &Change) -> Vec<Finding> {
        let (mode, mut findings, mut proposals) = (self.mode, Vec::new(), Vec::new());
        let former_defaults = faults::FormerDefaults::of(&change.baselines);
        for (version, baseline) in change.baselines.iter().enumerate().rev() {
            for direction in Direction::BOTH {
                let plan = direction.plan(baseline, &change.new);
                let mut review = Review::new(&plan, version, direction, self.clients);
                let (mut faults, departures) = (review.walk.faults(), review.walk.departures(self.clients));
                if !faults.is_empty() || !departures.is_empty() {
                    self.unsafe_ways.push(direction);
                }
                faults.retain(|fault| direction.counts(fault.rule.severity(), mode));
                findings.reserve(faults.len());
                for (finding, edits) in review.explain(&faults, &former_defaults, &mut self.witness_room) {
                    proposals.push((findings.len(), edits));
                    findings.push(finding);
                }
                // NONE still looks for corruptions, and no client may be said to read beside one that it misreads.
                if direction.counts(Severity::Client, mode) || !faults.is_empty() {
                    self.predict(&review, &departures);
                }
                if direction.counts(Severity::Client, mode) {
                    findings.extend(review.explain_departures(departures, &mut self.witness_room));
                }
                if direction.counts(Severity::Warning, mode) {
                    // What is the same in both directions is said in the first.
                    findings.extend(review.hazards(direction == Direction::Backward || !mode.backward()));
                }
            }
        }
        verify::offer_edits(change, mode, self.clients, &mut findings, proposals);
        if !self.clients.is_empty() {
            let own = self.own_messages(change, &findings);
            findings.extend(own);
        }
        let lints = lints::find(change, &findings);
        findings.extend(lints);
        clients::reword_fixes(&mut findings, self.clients);
        findings
    }

    fn predict(&mut self, review: &Review, departures: &[Departure]) {
        for &client in self.clients {
            let worst = self.outcomes.entry(client).or_insert(Outcome::Reads);
            *worst = client.predict(&review.walk, departures).max(*worst);
        }
    }

    /// A client can fail on the very version that it is pinned to. What is `known` already is not said again.
    fn own_messages(&mut self, change: &Change, known: &[Finding]) -> Vec<Finding> {
        let plan = Plan::identity(&change.new);
        let mut review =
            Review::new(&plan, change.baselines.len().saturating_sub(1), Direction::Backward, self.clients);
        let departures = review.walk.departures(self.clients);
        self.predict(&review, &departures);
        let mut findings = review.explain_departures(departures, &mut self.witness_room);
        if !findings.is_empty() {
            self.unsafe_ways.extend(Direction::BOTH);
        }
        let known: HashSet<_> = known.iter().map(|finding| (finding.rule, &finding.path)).collect();
        findings.retain(|finding| !known.contains(&(finding.rule, &finding.path)));
        findings
    }
}

/// A message for each fault in a plan.
pub fn witnesses(plan: &Plan) -> impl Iterator<Item = Witness> {
    let mut review = Review::new(plan, 0, Direction::Backward, &[]);
    review.walk.faults().into_iter().take(limits::WITNESSES).filter_map(move |fault| review.witness(&fault))
}

/// A message for each place where one of `clients` is known to depart from a plan.
pub fn client_witnesses<'a>(plan: &'a Plan, clients: &'a [Client]) -> impl Iterator<Item = Witness> {
    let mut review = Review::new(plan, 0, Direction::Backward, clients);
    let departures = review.walk.departures(clients).into_iter().take(limits::WITNESSES);
    departures.filter_map(move |departure| review.witness_of(&departure))
}
