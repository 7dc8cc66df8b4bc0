//! What became of the messages, with no Kafka in it: enough to send again what may be missing, and nothing earlier.

/// Messages are known by the marks that the caller gives them, which must not fall from one to the next.
#[derive(Debug, Default)]
pub struct Ledger {
    sent: u64,
    last: usize,
    failed: u64,
    first_failed: Option<usize>,
}

/// All before `first` were delivered, and nothing after `last` was sent. Any between them may have arrived,
/// also one that failed: its acknowledgement may be all that was lost.
#[derive(Debug, PartialEq, Eq)]
pub struct Doubt {
    pub first: usize,
    pub last: usize,
    /// How many of them were not acknowledged.
    pub count: u64,
}

impl Ledger {
    #[inline]
    pub fn send(&mut self, mark: usize) {
        self.sent += 1;
        self.last = mark;
    }

    /// Failures come in any order, since each partition has its own.
    pub fn fail(&mut self, mark: usize) {
        self.failed += 1;
        self.first_failed = Some(self.first_failed.map_or(mark, |first| first.min(mark)));
    }

    /// Takes back the last message, which the broker refused while no other was under way.
    pub fn withdraw(&mut self) {
        self.sent -= 1;
        (self.failed, self.first_failed) = (0, None);
    }

    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// This and [`Ledger::doubt`] hold once no message is under way.
    pub fn delivered(&self) -> u64 {
        self.sent - self.failed
    }

    pub fn doubt(&self) -> Option<Doubt> {
        self.first_failed.map(|first| Doubt { first, last: self.last, count: self.failed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sending_again_from_the_first_doubt_loses_nothing_and_repeats_only_what_was_named() {
        for seed in 0..2_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut ledger, mut under_way) = (Ledger::default(), Vec::new());
            let (mut topic, mut acknowledged, mut refused) = (Vec::new(), Vec::new(), Vec::new());
            let mut input = (1..random.usize(2..200)).map(|line| 3 * line);
            let all: Vec<usize> = input.clone().collect();
            loop {
                // As in the writer, nothing more is sent after a failure.
                let next = if ledger.doubt().is_none() && random.bool() { input.next() } else { None };
                if let Some(mark) = next {
                    ledger.send(mark);
                    if under_way.is_empty() && random.u8(..10) == 0 {
                        ledger.fail(mark);
                        ledger.withdraw();
                        refused.push(mark);
                    } else {
                        under_way.push(mark);
                    }
                } else if !under_way.is_empty() {
                    let mark = under_way.swap_remove(random.usize(..under_way.len()));
                    let (has_arrived, is_acknowledged) = (random.u8(..60) > 0, random.u8(..60) > 0);
                    topic.extend(has_arrived.then_some(mark));
                    if has_arrived && is_acknowledged { acknowledged.push(mark) } else { ledger.fail(mark) }
                } else if ledger.doubt().is_some() || input.len() == 0 {
                    break;
                }
            }
            assert_eq!(ledger.delivered(), acknowledged.len() as u64, "seed {seed}");
            let Doubt { first, last, .. } = ledger.doubt().unwrap_or(Doubt { first: usize::MAX, last: 0, count: 0 });
            assert!(!acknowledged.contains(&first), "seed {seed}");
            topic.extend(all.iter().filter(|mark| **mark >= first));
            for mark in all.iter().filter(|mark| !refused.contains(mark)) {
                let most = if (first..=last).contains(mark) { 2 } else { 1 };
                assert!((1..=most).contains(&topic.iter().filter(|held| *held == mark).count()), "seed {seed}, {mark}");
            }
        }
    }
}
