//! Where a reader that is meant to end does so, and how far the rest of its group has come.

use std::collections::BTreeMap;

use super::places::Places;
use crate::{Edges, Offsets};

/// Empty for a reader that does not end.
#[derive(Default)]
pub struct Ends {
    /// Where each partition ended when its leader first answered.
    ends: BTreeMap<i32, Option<i64>>,
    of_group: Offsets,
}

impl Ends {
    pub fn of(partitions: impl Iterator<Item = i32>) -> Ends {
        Ends { ends: partitions.map(|partition| (partition, None)).collect(), of_group: Offsets::new() }
    }

    pub fn fill(&mut self, edges: &Edges) {
        for (partition, end) in &mut self.ends {
            *end = end.or(edges.get(partition).map(|held| held.end));
        }
    }

    /// For a partition that has become shorter.
    pub fn forget(&mut self, partition: i32) {
        self.ends.entry(partition).and_modify(|end| *end = None);
    }

    /// For a partition that need be read no further.
    pub fn cut(&mut self, partition: i32) {
        self.ends.entry(partition).and_modify(|end| *end = Some(0));
    }

    pub fn are_known(&self) -> bool {
        self.ends.values().all(Option::is_some)
    }

    /// Whether there may be more to read from this offset on.
    pub fn is_ahead_of(&self, partition: i32, offset: i64) -> bool {
        self.ends.get(&partition).is_some_and(|end| end.is_none_or(|end| offset < end))
    }

    /// Notes where the group is. True if that brings the end nearer.
    pub fn follow_group(&mut self, partition: i32, offset: i64) -> bool {
        let before = self.of_group.insert(partition, offset);
        before.is_some_and(|before| before < offset && self.is_ahead_of(partition, before))
    }

    /// The partitions that are not known to have been read to their ends: first ours, then the others.
    /// To have no partition is no end, since the group may be about to hand some over.
    pub fn unread(&self, ours: &Places) -> (Vec<i32>, Vec<i32>) {
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for (&partition, &end) in &self.ends {
            let (reached, unread) = match ours.get(partition) {
                Some(place) => (place.next.filter(|_| place.is_real), &mut own),
                None => (self.of_group.get(&partition).copied(), &mut others),
            };
            if end.is_none() || reached < end {
                unread.push(partition);
            }
        }
        (own, others)
    }
}
