//! A breadth-first walk over a plan, which finds the shortest way to every step.

use std::cell::OnceCell;

use super::{Action, Fate, Plan, Step, StepId, join};
use crate::Rule;

/// A chain of named types can be thousands long, so a path shows only its last steps.
const LONGEST_PATH: usize = 300;

pub struct Walk<'a> {
    pub plan: &'a Plan,
    pub visits: Vec<Visit>,
    versions_differ: OnceCell<bool>,
}

#[derive(Clone, Copy)]
pub struct Visit {
    pub step: StepId,
    /// The visit before, and the position of the field or branch that leads here.
    via: Option<(usize, usize)>,
}

/// The paths of the fields that a plan does not simply read. Those that fail are among [`Plan::faults`].
#[derive(Debug, Default)]
pub struct Changes {
    /// The writer has no such field.
    pub added: Vec<String>,
    pub dropped: Vec<String>,
    pub renamed: Vec<String>,
    pub promoted: Vec<String>,
}

impl Plan {
    pub fn walk(&self) -> Walk<'_> {
        let mut visits = vec![Visit { step: Plan::ROOT, via: None }];
        let mut seen = vec![false; self.steps.len()];
        seen[Plan::ROOT] = true;
        let mut next = 0;
        while let Some(visit) = visits.get(next) {
            for (position, step) in self[visit.step].action.children() {
                // A mismatch belongs to the place that uses the type, so each use is visited.
                let each_use = matches!(self[step].action, Action::Break { rule: Rule::TypeMismatch, .. });
                if !std::mem::replace(&mut seen[step], true) || each_use {
                    visits.push(Visit { step, via: Some((next, position)) });
                }
            }
            next += 1;
        }
        Walk { plan: self, visits, versions_differ: OnceCell::new() }
    }

    /// A type that is used in several places is reported once, under its shortest path.
    pub fn changes(&self) -> Changes {
        let (walk, mut changes) = (self.walk(), Changes::default());
        for (visit, step) in walk.steps() {
            match &step.action {
                Action::Record(record) => {
                    for field in &record.fields {
                        let list = match field.fate {
                            Fate::Defaulted(_) | Fate::Breaks(_) => &mut changes.added,
                            Fate::Dropped => &mut changes.dropped,
                            Fate::Read if self.renamed_from(step, field).is_some() => &mut changes.renamed,
                            Fate::Read => continue,
                        };
                        list.push(join(&walk.path(visit), &field.name));
                    }
                }
                _ if self.promotes(step) && step.misread.is_none() => changes.promoted.push(walk.path(visit)),
                _ => {}
            }
        }
        changes
    }
}

impl<'a> Walk<'a> {
    /// By more than docs and aliases. Where they do not, some libraries skip resolution and its faults.
    pub(crate) fn versions_differ(&self) -> bool {
        *self.versions_differ.get_or_init(|| self.plan.writer.java_identity() != self.plan.reader.java_identity())
    }

    /// Each visit's number and step.
    pub fn steps(&self) -> impl Iterator<Item = (usize, &'a Step)> {
        self.visits.iter().map(|visit| &self.plan[visit.step]).enumerate()
    }

    /// The steps that lead to a visit, innermost first, each with the position taken there.
    pub fn trail(&self, visit: usize) -> impl Iterator<Item = (&'a Step, usize)> {
        let links = std::iter::successors(self.visits[visit].via, |&(before, _)| self.visits[before].via);
        links.map(|(before, position)| (&self.plan[self.visits[before].step], position))
    }

    /// Whether a visit is to one branch of the writer's union.
    pub(crate) fn is_in_union(&self, visit: usize) -> bool {
        self.trail(visit).next().is_some_and(|(outer, _)| matches!(outer.action, Action::Union(_)))
    }

    /// The position to take at each step from the root.
    pub fn route(&self, visit: usize) -> Vec<usize> {
        let mut route: Vec<usize> = self.trail(visit).map(|(_, position)| position).collect();
        route.reverse();
        route
    }

    /// Such as `items[].sku`, or `prices{}.amount` inside a map.
    pub fn path(&self, visit: usize) -> String {
        let trail: Vec<_> = self.trail(visit).take(LONGEST_PATH).collect();
        let start = String::from(if trail.len() == LONGEST_PATH { "…" } else { "" });
        trail.into_iter().rev().fold(start, |path, (step, position)| match &step.action {
            Action::Record(record) => join(&path, &record.fields[position].name),
            Action::Array(_) => path + "[]",
            Action::Map(_) => path + "{}",
            _ => path,
        })
    }
}
