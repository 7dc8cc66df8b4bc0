//! The rollout's count. What was sent is read from the topic itself, and what was read is what the consumer printed.

use std::collections::BTreeMap;

use evolution::Verdict;
use serde::Serialize;

/// A partition, and an offset in it.
pub type Place = (i32, i64);

pub struct Sent {
    pub writer: usize,
    pub bytes: Vec<u8>,
    /// What each version would make of it.
    pub verdicts: Vec<Verdict>,
}

#[derive(Default)]
pub struct Ledger {
    pub sent: BTreeMap<Place, Sent>,
    /// Each message that was read, and whether it was misread.
    pub read: BTreeMap<Place, bool>,
    repeated: usize,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Count {
    pub sent: usize,
    pub read: usize,
    pub lag: usize,
    /// The group has gone past these without reading them.
    pub lost: usize,
    pub misread: usize,
    pub repeated: usize,
}

impl Ledger {
    pub fn note_read(&mut self, place: Place, is_misread: bool) {
        self.repeated += usize::from(self.read.insert(place, is_misread).is_some());
    }

    /// The offset that the group reads next.
    pub fn position(&self, partition: i32) -> i64 {
        self.read.range((partition, 0)..(partition + 1, 0)).next_back().map_or(0, |((_, offset), _)| offset + 1)
    }

    pub fn waiting(&self, partition: i32) -> impl Iterator<Item = &Sent> {
        self.sent.range((partition, self.position(partition))..(partition + 1, 0)).map(|(_, sent)| sent)
    }

    pub fn count(&self, partitions: i32) -> Count {
        let mut count = Count { sent: self.sent.len(), repeated: self.repeated, ..Count::default() };
        count.lag = (0..partitions).map(|partition| self.waiting(partition).count()).sum();
        for is_misread in self.sent.keys().filter_map(|place| self.read.get(place)) {
            count.read += 1;
            count.misread += usize::from(*is_misread);
        }
        Count { lost: count.sent - count.read - count.lag, ..count }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_the_group_passes_over_is_lost_and_not_lag() {
        let mut ledger = Ledger::default();
        for place in [(0, 0), (0, 1), (0, 2), (0, 3), (1, 0)] {
            ledger.sent.insert(place, Sent { writer: 0, bytes: Vec::new(), verdicts: Vec::new() });
        }
        for (place, is_misread) in [((0, 0), false), ((0, 0), false), ((0, 2), true)] {
            ledger.note_read(place, is_misread);
        }
        assert_eq!(ledger.count(2), Count { sent: 5, read: 2, lag: 2, lost: 1, misread: 1, repeated: 1 });
    }
}
