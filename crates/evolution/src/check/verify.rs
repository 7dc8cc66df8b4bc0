//! Offering an edit only after the edited schema has been checked again.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Change, Direction, Edit, Finding, faults::reported_rule};
use crate::clients::Client;
use crate::{Library, Mode, Rule, Schema, Severity, Source};

/// Each recheck plans the whole history, so they stop here. Edits still unproved then are not offered.
const MOST_PLANS: usize = 4_000;

/// How often each rule is broken at each path, by version and direction.
type Tally = HashMap<(usize, Direction, Rule, String), usize>;

/// `proposals` pairs the position of a finding with edits for it, best first.
pub fn offer_edits(
    change: &Change,
    mode: Mode,
    clients: &[Client],
    findings: &mut [Finding],
    proposals: Vec<(usize, Vec<Edit>)>,
) {
    let rounds = proposals.iter().map(|(_, edits)| edits.len()).max().unwrap_or(0);
    if rounds == 0 {
        return;
    }
    let mut verifier = Verifier { change, mode, clients, before: Tally::default(), plans: 0 };
    verifier.before = verifier.tally(&change.new);
    for round in 0..rounds {
        let open = proposals.iter().filter(|(finding, _)| findings[*finding].edit.is_none());
        let mut batch: Vec<(usize, &Edit)> =
            open.filter_map(|(finding, edits)| Some((*finding, edits.get(round)?))).collect();
        batch.sort_by_key(|(_, edit)| (edit.span.range.start, &edit.text));
        verifier.prove(&batch, findings);
    }
}

struct Verifier<'a> {
    change: &'a Change,
    mode: Mode,
    clients: &'a [Client],
    before: Tally,
    plans: usize,
}

impl Verifier<'_> {
    /// Tries the edits together, which nearly always works, and otherwise half by half.
    fn prove(&mut self, batch: &[(usize, &Edit)], findings: &mut [Finding]) {
        if batch.is_empty() || self.plans > MOST_PLANS {
            return;
        }
        let edits: Vec<&Edit> = batch.chunk_by(|a, b| same(a.1, b.1)).map(|group| group[0].1).collect();
        let after = self.edited(&edits).map(|schema| self.tally(&schema));
        let harmless =
            |after: &Tally| after.iter().all(|(key, count)| self.before.get(key).is_some_and(|before| count <= before));
        let Some(after) = after.filter(harmless) else {
            if edits.len() > 1 {
                let half = batch.chunk_by(|a, b| same(a.1, b.1)).take(edits.len() / 2).map(<[_]>::len).sum();
                let (first, second) = batch.split_at(half);
                self.prove(first, findings);
                self.prove(second, findings);
            }
            return;
        };
        for &(position, edit) in batch {
            let finding = &mut findings[position];
            let key = (finding.version, finding.direction, finding.rule, finding.path.clone());
            if after.get(&key) < self.before.get(&key) {
                (finding.fix, finding.edit) = (edit.description.clone(), Some(edit.clone()));
            }
        }
    }

    /// The new version with edits that are in the order of their places, if they do not overlap and it still loads.
    fn edited(&mut self, edits: &[&Edit]) -> Option<Arc<Schema>> {
        self.plans += 1;
        let rewrite = |source: &Arc<Source>| {
            let (mut text, mut done) = (String::new(), 0);
            for edit in edits.iter().filter(|edit| Arc::ptr_eq(&edit.span.source, source)) {
                text = text + source.text.get(done..edit.span.range.start)? + &edit.text;
                done = edit.span.range.end;
            }
            Some(Source::new(&source.name, text + &source.text[done..]))
        };
        let new = &self.change.new;
        let rewritten = |source: &Arc<Source>| Some((Arc::as_ptr(source), rewrite(source)?));
        let includes: HashMap<_, _> = new.includes().iter().map(rewritten).collect::<Option<_>>()?;
        let library = Library::of(new, |source| includes.get(&Arc::as_ptr(source)).unwrap_or(source).clone());
        Schema::load(&rewrite(&new.source)?, &library).ok().filter(|schema| schema.check_defaults().is_ok())
    }

    /// Corruptions and named clients count too, since an edit that trades a break for either is no fix.
    fn tally(&mut self, new: &Arc<Schema>) -> Tally {
        let mut tally = Tally::default();
        for (version, baseline) in self.change.baselines.iter().enumerate() {
            for direction in Direction::BOTH.into_iter().filter(|way| way.counts(Severity::Corruption, self.mode)) {
                self.plans += 1;
                let plan = direction.plan(baseline, new);
                let walk = plan.walk();
                let faults = walk.faults().into_iter().map(|fault| (reported_rule(&plan, &fault), fault.path));
                let departures = walk.departures(self.clients).into_iter().map(|one| (one.difference.rule, one.path));
                for (rule, path) in faults.chain(departures) {
                    *tally.entry((version, direction, rule, path)).or_default() += 1;
                }
            }
        }
        tally
    }
}

fn same(a: &Edit, b: &Edit) -> bool {
    Arc::ptr_eq(&a.span.source, &b.span.source) && a.span.range == b.span.range && a.text == b.text
}
