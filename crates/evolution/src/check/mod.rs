//! Judging a new version against earlier ones: every break, what the registry misses, and what to do about it.

mod edit;
mod faults;
mod hazards;
mod lints;
mod renames;
mod report;
mod review;
mod verify;

use std::sync::Arc;

use crate::{Mode, Plan, Schema, Severity, limits};
pub use edit::Edit;
pub use report::{Change, Direction, Finding, Report, Upgrade, Witness};
use review::Review;

/// Judges `new` against the versions that `mode` covers among `earlier`, which are oldest first.
pub fn check(earlier: &[Arc<Schema>], new: &Arc<Schema>, mode: Mode) -> Report {
    check_all(vec![Change { new: new.clone(), baselines: earlier[mode.covers(earlier.len())].to_vec() }], mode)
}

/// Judges each change against all its baselines, in the directions that `mode` asks for.
pub fn check_all(changes: Vec<Change>, mode: Mode) -> Report {
    let (mut findings, mut unsafe_ways, mut witness_room) = (Vec::new(), Vec::new(), limits::WITNESS_BYTES);
    for (position, change) in changes.iter().enumerate().rev() {
        let found = check_change(change, mode, &mut unsafe_ways, &mut witness_room);
        findings.extend(found.into_iter().map(|finding| Finding { change: position, ..finding }));
    }
    findings.sort_by_key(Finding::severity);
    let has = |severity| findings.iter().any(|finding| finding.severity() == severity);
    let is_safe = |direction| !unsafe_ways.contains(&direction) && !has(Severity::Corruption);
    let upgrade_first = match (is_safe(Direction::Backward), is_safe(Direction::Forward)) {
        (true, true) => Upgrade::Either,
        (true, false) => Upgrade::Consumers,
        (false, true) => Upgrade::Producers,
        (false, false) => Upgrade::Neither,
    };
    Report { compatible: !has(Severity::Break), mode, upgrade_first, changes, findings }
}

/// Also adds to `unsafe_ways` each direction in which something does not read, whatever the mode.
fn check_change(
    change: &Change,
    mode: Mode,
    unsafe_ways: &mut Vec<Direction>,
    witness_room: &mut usize,
) -> Vec<Finding> {
    let (mut findings, mut proposals) = (Vec::new(), Vec::new());
    let former_defaults = faults::FormerDefaults::of(&change.baselines);
    for (version, baseline) in change.baselines.iter().enumerate().rev() {
        for direction in Direction::BOTH {
            let plan = direction.plan(baseline, &change.new);
            let mut review = Review::new(&plan, version, direction);
            let mut faults = review.walk.faults();
            if !faults.is_empty() {
                unsafe_ways.push(direction);
            }
            faults.retain(|fault| direction.counts(fault.rule.severity(), mode));
            findings.reserve(faults.len());
            for (finding, edits) in review.explain(&faults, &former_defaults, witness_room) {
                proposals.push((findings.len(), edits));
                findings.push(finding);
            }
            if direction.counts(Severity::Warning, mode) {
                // What is the same in both directions is said in the first.
                findings.extend(review.hazards(direction == Direction::Backward || !mode.backward()));
            }
        }
    }
    verify::offer_edits(change, mode, &mut findings, proposals);
    let lints = lints::find(change, &findings);
    findings.extend(lints);
    findings
}

/// A message for each fault in a plan.
pub fn witnesses(plan: &Plan) -> impl Iterator<Item = Witness> {
    let mut review = Review::new(plan, 0, Direction::Backward);
    review.walk.faults().into_iter().take(limits::WITNESSES).filter_map(move |fault| review.witness(&fault))
}
