//! What a topic will take and keep, going by its settings.

use std::collections::BTreeMap;

use super::Outgoing;

/// Kafka's `max.message.bytes` and `retention.ms`.
const USUAL_LIMIT: i64 = 1_048_588;
const USUAL_RETENTION: i64 = 7 * 24 * 3_600_000;
/// More than Kafka adds to a batch of one message.
const BATCH_OVERHEAD: usize = 100;

pub struct TopicRules {
    /// The most bytes that the topic is sure to take in one batch.
    pub room: usize,
    needs_keys: bool,
    /// The age at which a message is deleted, going by the timestamp that it is sent with.
    retention: Option<i64>,
    /// How far a timestamp may lie before and after the broker's clock.
    leeway: (i64, i64),
}

impl TopicRules {
    /// A setting that is not ours to see is taken to be the usual one.
    pub fn new(settings: &BTreeMap<String, String>) -> TopicRules {
        let text = |key: &str, usual| settings.get(key).map_or(usual, String::as_str);
        let number = |key: &str, usual: i64| text(key, "").parse().unwrap_or(usual);
        let (limit, policy) = (number("max.message.bytes", USUAL_LIMIT) as usize, text("cleanup.policy", "delete"));
        let goes_by_ours = policy.contains("delete") && text("message.timestamp.type", "") != "LogAppendTime";
        TopicRules {
            // The broker may compress a batch anew, which can make it a little larger.
            room: (limit - limit / 32).max(1),
            needs_keys: policy.contains("compact"),
            retention: Some(number("retention.ms", USUAL_RETENTION)).filter(|age| goes_by_ours && *age >= 0),
            leeway: (
                number("message.timestamp.before.max.ms", i64::MAX),
                number("message.timestamp.after.max.ms", 3_600_000),
            ),
        }
    }

    /// Only the broker can tell, since it measures the size after compression.
    #[inline]
    pub fn may_refuse(&self, message: &Outgoing, size: usize, now: i64) -> bool {
        // Half the leeway allows for the time on the way, and for another clock.
        let is_odd = |time: i64| now - time > self.leeway.0 / 2 || time - now > self.leeway.1 / 2;
        BATCH_OVERHEAD + size > self.room
            || self.needs_keys && message.key.is_none()
            || message.timestamp.is_some_and(is_odd)
    }

    #[inline]
    pub fn would_delete(&self, time: i64, now: i64) -> bool {
        self.retention.is_some_and(|retention| now - time >= retention)
    }
}
