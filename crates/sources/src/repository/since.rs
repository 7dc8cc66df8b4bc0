//! Comparing the repository with itself at a git revision.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use evolution::{Mode, Schema, SchemaError};
use rayon::prelude::*;

use super::earlier::{Past, pasts};
use super::pairing::{Pair, pair};
use super::snapshot::Snapshot;
use super::unit::{Unit, is_of_topic};
use super::{Loaded, Repository, Status, Subject, Survey, Task, revisions};
use crate::is_key;

struct Comparison<'a> {
    pairs: Vec<Pair<'a>>,
    /// For each pair.
    modes: Vec<Mode>,
    is_changed: Vec<bool>,
    /// Its baseline does not load, yet it defines types, so it is more than a slip in the JSON.
    was_a_schema: Vec<bool>,
    gone: Vec<&'a Unit>,
    /// By the position of a pair, where they are needed: what came before the baseline.
    commits: HashMap<usize, Past>,
}

impl Repository {
    /// Each schema against what it was where HEAD left `reference`. A `mode` overrides the configuration's.
    pub fn since(&self, reference: &str, mode: Option<Mode>) -> Result<Survey> {
        if !self.is_git {
            bail!(
                "--against {reference} needs git and a repository, and git finds none here. \
                 Name the versions to compare, or pass --against registry."
            );
        }
        let past = || -> Result<_> {
            let Some(base) = revisions::merge_base(reference)? else { return Ok((Snapshot::empty(self), None)) };
            Ok((Snapshot::committed(self, &base, &format!("git:{base}:"))?, Some(base)))
        };
        let (past, present) = rayon::join(past, || self.present());
        let ((mut past, base), present) = (past?, present?);
        past.include(present.included());
        let (old, new) = rayon::join(|| self.load(&past), || self.load(&present));
        let mut notes = self.check_against_files(&[&new, &old])?;
        let mode_of = |file: &str| mode.or_else(|| self.config.mode(file)).unwrap_or_default();

        let mut subjects = Vec::new();
        let loaded_before: HashMap<&String, bool> = old.iter().map(|(file, units)| (file, units.is_ok())).collect();
        let spoilt = old.iter().filter(|(_, units)| units.is_err());
        let spoilt: HashSet<String> = spoilt.filter_map(|(file, _)| past.text(file)).collect();
        for (file, units) in new.iter().filter(|(file, _)| self.is_in_scope(file)) {
            let (Err(fault), text) = (units, || present.text(file)) else { continue };
            let (status, task): (_, fn(_) -> _) = match loaded_before.get(file) {
                Some(false) if text() == past.text(file) => (Status::Unchanged, Task::Skip),
                None if text().is_some_and(|text| spoilt.contains(&text)) => (Status::Moved, Task::Skip),
                Some(_) => (Status::Changed, Task::Refuse),
                None => (Status::Added, Task::Refuse),
            };
            subjects.push(self.subject_of_file(file, status, mode_of(file), task(fault.clone())));
        }

        let mut comparison = Comparison::of(&new, &old, &past, mode_of);
        let is_wanted =
            |pair: &Pair| [Some(pair.new), pair.old].iter().flatten().any(|unit| self.is_in_scope(&unit.file));
        let wanted: Vec<usize> = (0..comparison.pairs.len()).filter(|&at| is_wanted(&comparison.pairs[at])).collect();
        comparison.look_further_back(&wanted, past, base.as_deref())?;
        subjects.extend(wanted.into_iter().map(|at| comparison.subject(at, &mut notes)));
        for unit in comparison.gone.iter().filter(|unit| self.is_in_scope(&unit.file)) {
            subjects.push(unit.to_subject(Status::Deleted, mode_of(&unit.file), Task::Warn(unit.schema.clone())));
        }
        notes.dedup();
        Ok(Survey { subjects, baseline: reference.into(), notes })
    }
}

impl<'a> Comparison<'a> {
    fn of(new: &'a [Loaded], old: &'a [Loaded], past: &Snapshot, mode_of: impl Fn(&str) -> Mode) -> Self {
        let (pairs, gone) = pair(new, old);
        let is_changed = |pair: &Pair| pair.old.is_none_or(|old| !old.schema.is_same(&pair.new.schema));
        let was_a_schema = |pair: &Pair| pair.old_fault.is_some() && !past.declared(&pair.new.file).is_empty();
        Comparison {
            modes: pairs.iter().map(|pair| mode_of(&pair.new.file)).collect(),
            is_changed: pairs.par_iter().map(is_changed).collect(),
            was_a_schema: pairs.iter().map(was_a_schema).collect(),
            commits: HashMap::new(),
            pairs,
            gone,
        }
    }

    /// The positions of the earlier versions that its mode covers, oldest first, and then its own.
    fn covered(&self, at: usize) -> Vec<usize> {
        let mut back: Vec<usize> = std::iter::successors(Some(at), |&later| self.pairs[later].previous).collect();
        if !self.modes[at].transitive() {
            // A change to a shared type does not reopen the question of how two versions got on.
            let is_edited = |&version: &usize| {
                let Pair { new, old, .. } = self.pairs[version];
                self.is_changed[version] && old.is_none_or(|old| !new.schema.has_own_part_of(&old.schema))
            };
            let is_open = back.len() > 1 && back[..2].iter().any(is_edited);
            back.truncate(if is_open { 2 } else { 1 });
        }
        back.reverse();
        back
    }

    /// A version that follows a changed one is judged again.
    fn is_judged(&self, at: usize) -> bool {
        self.covered(at).into_iter().any(|version| self.is_changed[version])
    }

    /// Earlier commits count in a transitive mode, and stand in for a baseline that does not load.
    fn look_further_back(&mut self, wanted: &[usize], past: Snapshot, base: Option<&str>) -> Result<()> {
        let mut needed = BTreeSet::new();
        for &at in wanted.iter().filter(|&&at| self.is_judged(at)) {
            let has_past = |pair: &Pair| pair.old_fault.is_some() || self.modes[at].transitive();
            needed.extend(self.covered(at).into_iter().filter(|&version| has_past(&self.pairs[version])));
        }
        if let Some(base) = base.filter(|_| !needed.is_empty()) {
            let units: Vec<&Unit> = needed.iter().map(|&at| self.pairs[at].old.unwrap_or(self.pairs[at].new)).collect();
            self.commits = needed.into_iter().zip(pasts(past, base, &units)?).collect();
        }
        Ok(())
    }

    /// Messages may have been written with a version both as it was and as it is.
    fn baselines(&self, at: usize) -> Vec<Arc<Schema>> {
        let (mode, new, mut baselines) = (self.modes[at], self.pairs[at].new, Vec::new());
        if mode.transitive() && new.history().is_some() {
            let is_version = |old: &&&Unit| old.history() == new.history() && old.subject == new.subject;
            baselines.extend(self.commits.get(&at).into_iter().flat_map(|past| past.retired.clone()));
            baselines.extend(self.gone.iter().filter(is_version).map(|old| old.schema.clone()));
        }
        for version in self.covered(at) {
            let Pair { new, old, .. } = self.pairs[version];
            let commits = self.commits.get(&version).into_iter().flat_map(|past| &past.own);
            let mut copies: Vec<&Arc<Schema>> = commits.chain(old.map(|old| &old.schema)).collect();
            copies.drain(..mode.covers(copies.len()).start);
            copies.extend((version != at).then_some(&new.schema));
            // Of two equal copies, the later has the plainer name.
            copies.reverse();
            copies.dedup_by(|earlier, later| earlier.is_same(later));
            baselines.extend(copies.into_iter().rev().cloned());
        }
        baselines
    }

    fn subject(&self, at: usize, notes: &mut Vec<String>) -> Subject {
        let Pair { new, old, old_fault, .. } = self.pairs[at];
        let moved_from = old.map(|old| old.file.clone()).filter(|file| *file != new.file);
        let status = match old {
            _ if moved_from.is_some() => Status::Moved,
            None if old_fault.is_none() => Status::Added,
            _ if self.is_changed[at] => Status::Changed,
            _ => Status::Unchanged,
        };
        let is_key = [Some(new), old].into_iter().flatten().any(|unit| is_key(&unit.subject));
        Subject { moved_from, is_key, ..new.to_subject(status, self.modes[at], self.task(at, notes)) }
    }

    fn task(&self, at: usize, notes: &mut Vec<String>) -> Task {
        let Pair { new, old, old_fault, .. } = self.pairs[at];
        if let Some(old) = old.filter(|old| old.file == new.file && old.is_main() && is_of_topic(&old.subject)) {
            let mut same_file = self.pairs[..=at].iter().rev().take_while(|pair| pair.new.file == new.file);
            if !same_file.any(|pair| pair.new.is_main()) {
                return Task::Refuse(new.without_main(&old.subject));
            }
        }
        if !self.is_judged(at) {
            return Task::Nothing;
        }
        if let (Some(fault), None) = (old_fault, old) {
            if self.commits.get(&at).is_some_and(|past| !past.own.is_empty()) {
                notes.push(format!("{} did not load at the baseline, so an earlier commit stands in.", new.file));
            } else if self.was_a_schema[at] {
                return Task::Refuse(without_baseline(fault, &new.file));
            }
        }
        Task::judging(&new.schema, self.baselines(at))
    }
}

/// Another tool may have loaded it, with types that are not in the repository.
fn without_baseline(fault: &SchemaError, file: &str) -> SchemaError {
    let message = format!("{file} has nothing to be compared with, since no commit of it loads: {}", fault.message);
    let help = "name its types with --include. If no message was written with it, list it under `exclude` in \
                schema-lab.toml for this one change";
    fault.span.error(message, help)
}
