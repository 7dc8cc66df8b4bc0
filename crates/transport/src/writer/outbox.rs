//! Small messages, waiting to be handed to librdkafka together.
//!
//! librdkafka walks each partition's messages several times. If they were made one after another, they lie side by side
//! in memory, and those walks take half the time. So messages with keys are handed over partition by partition.

use std::ops::Range;

use rdkafka::error::RDKafkaErrorCode as Code;

use super::Outgoing;
use super::handle::{ANY_PARTITION, Handle};

/// Fewer would leave too few for each partition.
const WORTH_SORTING: usize = 5_000;

/// Where some bytes lie in the outbox, unless they are null.
type Part = Option<Range<u32>>;

struct Waiting {
    mark: usize,
    /// Only for sorting. librdkafka decides where it goes.
    partition: Option<i32>,
    key: Part,
    value: Part,
    headers: Range<usize>,
    timestamp: Option<i64>,
}

pub struct Outbox {
    pub topic: Handle,
    partitions: i32,
    /// Under another partitioner than Java's, sorting would change the order within a partition.
    can_sort: bool,
    bytes: Vec<u8>,
    headers: Vec<(Part, Part)>,
    waiting: Vec<Waiting>,
}

impl Outbox {
    pub fn new(topic: Handle, partitions: i32, is_like_java: bool) -> Outbox {
        let (bytes, headers, waiting) = Default::default();
        Outbox { topic, partitions, can_sort: is_like_java && partitions > 1, bytes, headers, waiting }
    }

    /// One with headers is handed over alone in any case, so only sorting is worth its waiting.
    #[inline]
    pub fn is_of_use_to(&self, message: &Outgoing) -> bool {
        message.headers.is_empty() || self.can_sort && message.key.is_some()
    }

    #[inline]
    pub fn push(&mut self, &Outgoing { mark, key, value, headers, timestamp }: &Outgoing) {
        let mut keep = |part: Option<&[u8]>| {
            let start = self.bytes.len() as u32;
            self.bytes.extend_from_slice(part?);
            Some(start..self.bytes.len() as u32)
        };
        let first = self.headers.len();
        self.headers.extend(headers.iter().map(|&(name, value)| (keep(Some(name)), keep(value))));
        let partition = key.filter(|_| self.can_sort).map(|key| self.topic.partition_of(key, self.partitions));
        let (key, value, headers) = (keep(key), keep(value), first..self.headers.len());
        self.waiting.push(Waiting { mark, partition, key, value, headers, timestamp });
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    pub fn gains_by_waiting(&self) -> bool {
        self.count() < WORTH_SORTING && self.waiting.last().is_some_and(|last| last.partition.is_some())
    }

    /// Returns librdkafka's reason for the first message that it did not take. Those that stay here are still in order.
    pub fn hand_over(&mut self) -> Option<Code> {
        if self.waiting.iter().all(|one| one.partition.is_some()) {
            self.waiting.sort_by_key(|one| one.partition);
        }
        let part = |part: &Part| part.as_ref().map(|range| &self.bytes[range.start as usize..range.end as usize]);
        let headers =
            Vec::from_iter(self.headers.iter().map(|(name, value)| (part(name).unwrap_or_default(), part(value))));
        let messages = self.waiting.iter().map(|one| Outgoing {
            mark: one.mark,
            key: part(&one.key),
            value: part(&one.value),
            headers: &headers[one.headers.clone()],
            timestamp: one.timestamp,
        });
        let outcomes = if headers.is_empty() && self.waiting.iter().all(|one| one.timestamp.is_none()) {
            let has_choice = self.partitions > 1 || self.waiting.iter().any(|one| one.key.is_some());
            self.topic.send_all(messages, if has_choice { ANY_PARTITION } else { 0 })
        } else {
            let mut outcome = Ok(());
            Vec::from_iter(messages.map(|message| {
                outcome = outcome.and_then(|()| self.topic.send(&message));
                outcome
            }))
        };
        let mut refused = outcomes.iter().map(Result::is_err);
        self.waiting.retain(|_| refused.next() == Some(true));
        if self.waiting.is_empty() {
            self.abandon();
        }
        outcomes.into_iter().find_map(Result::err)
    }

    /// Drops what is waiting, and returns its marks.
    pub fn abandon(&mut self) -> Vec<usize> {
        self.bytes.clear();
        self.headers.clear();
        self.waiting.drain(..).map(|one| one.mark).collect()
    }
}
