//! Messages that Kafka no longer has, though the reader had not come to them.
//!
//! Compaction and transactions also leave offsets unused, but only between a partition's start and its end.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub partition: i32,
    /// The offset that was to be read next.
    pub offset: i64,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The partition now starts later.
    Deleted {
        start: i64,
    },
    /// The partition now ends earlier, so its offsets may stand for other messages than they did.
    CutBack {
        end: i64,
    },
    /// The same, and it has since grown past the offset again.
    Refilled,
    TopicMadeAgain,
}

impl Gap {
    /// `held` is from the partition's start to its end.
    pub(crate) fn outside(partition: i32, offset: i64, held: &Range<i64>) -> Option<Gap> {
        let cause = if offset < held.start {
            Cause::Deleted { start: held.start }
        } else if offset > held.end {
            Cause::CutBack { end: held.end }
        } else {
            return None;
        };
        Some(Gap { partition, offset, cause })
    }

    pub fn describe(&self, topic: &str) -> String {
        let (place, offset) = (format!("{topic}[{}]", self.partition), self.offset);
        match self.cause {
            Cause::Deleted { start } => {
                format!(
                    "offsets {offset} to {} of {place} were deleted before they were read, as retention does",
                    start - 1
                )
            }
            Cause::CutBack { end } => {
                format!(
                    "offsets {end} to {} of {place} are gone: it was read up to there, but now ends earlier",
                    offset - 1
                )
            }
            Cause::Refilled => {
                format!(
                    "some offsets of {place} before {offset} were never read: it became shorter, and has grown again"
                )
            }
            Cause::TopicMadeAgain => {
                format!("whatever {place} held from offset {offset} on is gone: the topic was deleted and made again")
            }
        }
    }
}
