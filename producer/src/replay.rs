//! What an event keeps when it is sent again: its time, but not the marks of a dead letter that is going home.

use evolution::{Rejected, json};
use transport::dead_letters::{ORIGIN_HEADER, PREFIX, TIME_HEADER};
use transport::timestamp;

use crate::draft::{Draft, Encoded};

pub struct Replay {
    topic: String,
    keeps_times: bool,
    /// The last timestamp, as written and as read. Events in a row mostly share theirs.
    last: (Vec<u8>, Option<i64>),
    /// The last event only stands for messages that Kafka deleted, so there is nothing to send.
    pub is_gap: bool,
}

impl Replay {
    pub fn new(topic: &str, keeps_times: bool) -> Replay {
        Replay { topic: topic.to_owned(), keeps_times, last: (Vec::new(), None), is_gap: false }
    }

    /// `time` is the event's own.
    #[inline]
    pub fn finish(&mut self, draft: &mut Draft, time: &[u8]) -> Encoded<()> {
        let is_origin = |(name, value): &(Vec<u8>, Option<Vec<u8>>)| {
            name == ORIGIN_HEADER.as_bytes() && value.as_deref() == Some(self.topic.as_bytes())
        };
        self.is_gap = false;
        if !draft.headers.iter().any(is_origin) {
            draft.timestamp = self.time(time)?;
            return Ok(());
        }
        let original = draft.headers.iter().find(|(name, _)| name == TIME_HEADER.as_bytes());
        self.is_gap = draft.is_tombstone && !draft.has_key && original.is_none();
        draft.timestamp = self.time(original.and_then(|(_, value)| value.as_deref()).unwrap_or(time))?;
        draft.headers.retain(|(name, _)| !name.starts_with(PREFIX.as_bytes()));
        Ok(())
    }

    fn time(&mut self, text: &[u8]) -> Encoded<Option<i64>> {
        if !self.keeps_times || text == b"null" {
            return Ok(None);
        }
        if self.last.0 != text {
            // To librdkafka, zero means now.
            self.last = (text.to_vec(), timestamp::parse(text).filter(|time| *time > 0));
        }
        self.last.1.map(Some).ok_or_else(|| {
            Rejected::new(format!(
                "the timestamp {} is not a time after 1970, such as \"2027-01-31T14:30:00.000Z\"; \
                 --new-timestamps gives it the time of now",
                json::shortened(&String::from_utf8_lossy(text), 60)
            ))
        })
    }
}
