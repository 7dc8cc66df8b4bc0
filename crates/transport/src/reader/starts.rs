//! Where reading starts in a partition that has become ours, and whether something is missing before that.

use std::{collections::BTreeSet, ops::Range};

use super::facts::Start;
use super::gap::{Cause, Gap};
use super::places::Place;
use crate::Offsets;

pub struct Starts {
    /// For a partition that nobody has read. With `None`, such a partition is an error.
    default: Option<Start>,
    /// The partitions at the first sight of the topic. Those that come later hold only what is new.
    pub first: Option<BTreeSet<i32>>,
    /// Where we were in the partitions that we have released, or are to start.
    pub left_at: Offsets,
    /// Offsets that the broker has said it does not have.
    pub refused: Offsets,
    /// Where a partition has come to hold other messages than those that were read.
    pub forks: Offsets,
}

impl Starts {
    pub fn new(default: Option<Start>) -> Starts {
        Starts { default, first: None, left_at: Offsets::new(), refused: Offsets::new(), forks: Offsets::new() }
    }

    pub fn default_for(&self, partition: i32) -> Option<Start> {
        let is_new = self.first.as_ref().is_some_and(|first| !first.contains(&partition));
        self.default.map(|start| if is_new { Start::Beginning } else { start })
    }

    /// `held` is from the partition's start to its end, if its leader has answered.
    pub fn choose(
        &mut self,
        partition: i32,
        committed: Option<i64>,
        held: Option<&Range<i64>>,
    ) -> Option<(Start, Place, Option<Gap>)> {
        let fork = self.forks.remove(&partition).unwrap_or(i64::MAX);
        let from = committed.or(self.left_at.get(&partition).copied()).map(|offset| offset.min(fork));
        let gap = from.zip(held).and_then(|(offset, held)| self.gap(partition, offset, held));
        let start = match (from.map(Start::At).or(self.default_for(partition))?, held) {
            (_, Some(held)) if gap.is_some() => Start::At(held.start),
            (Start::End, Some(held)) => Start::At(held.end),
            (Start::Beginning, Some(held)) if held.is_empty() => Start::At(held.end),
            (start, _) => start,
        };
        let next = if let Start::At(offset) = start { Some(offset) } else { None };
        let is_real = next.zip(held).is_some_and(|(next, held)| next <= held.end);
        Some((start, Place { next, saved: from.or(next), committed, is_real }, gap))
    }

    fn gap(&mut self, partition: i32, offset: i64, held: &Range<i64>) -> Option<Gap> {
        let refused = self.refused.remove(&partition);
        match Gap::outside(partition, offset, held) {
            // An open transaction also puts the end before a commit, so this takes the broker's refusal.
            Some(Gap { cause: Cause::CutBack { .. }, .. }) if refused.is_none() => None,
            // A partition's start never moves back, so it was its end that lay before the offset.
            None if refused == Some(offset) => Some(Gap { partition, offset, cause: Cause::Refilled }),
            gap => gap,
        }
    }
}
