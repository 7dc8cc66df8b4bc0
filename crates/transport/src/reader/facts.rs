//! What a course is told, and what it answers.

use std::{ops::Range, time::Duration};

use super::{gap::Gap, patience::Obstacle};
use crate::{Edges, Offsets, requests::Description};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// Up to where each partition ended at the start. In a group, until its members have all come that far.
    End,
    Stopped,
}

/// Where to start in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Beginning,
    End,
    At(i64),
}

#[derive(Clone, Copy)]
pub struct Rules {
    pub in_group: bool,
    pub until: Until,
    /// For a partition with no commit. With `None`, such a partition is an error.
    pub start: Option<Start>,
    /// With `None`, Kafka is waited for without end.
    pub patience: Option<Duration>,
}

/// What a look at the topic found. Only a close look has the edges and the commits.
#[derive(Clone, Debug, Default)]
pub struct Sight {
    pub is_close: bool,
    pub topic: Description,
    /// Of the partitions whose leaders answered.
    pub edges: Edges,
    /// The group's, if its coordinator answered.
    pub commits: Option<Offsets>,
}

#[derive(Clone, Debug)]
pub enum Fact {
    Passed(Duration),
    Saw(Sight),
    NoTopic,
    NoAnswer,
    Assigned(Vec<i32>),
    Revoked(Vec<i32>),
    /// These offsets have been handled. At the end of a partition they are none, which also passes its markers.
    Handled(i32, Range<i64>),
    /// Nothing more is wanted from this partition.
    Enough(i32),
    /// The broker does not have this offset, and the client has stopped fetching from this partition.
    OutOfRange(i32, i64),
    /// The same, after a leader that had fallen behind took over. From this offset on it has other messages.
    Diverged(i32, i64),
    /// All that was handled has been written out.
    Saved,
    /// All that was handled and not written out has been thrown away.
    Discarded,
    /// Whether the broker took the saved offsets, or why not.
    Committed(Result<(), String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Read,
    Look {
        closely: bool,
    },
    Join,
    Acquire(Vec<(i32, Start)>),
    /// Write out and commit what was handled, since the partitions are going or others are waiting for that.
    Settle,
    Release(Vec<i32>),
    /// Start over with a new client. In a group, that is the only safe way to move within a partition.
    Reconnect,
    /// To ask for the next step is to go on without these.
    Missing(Vec<Gap>),
    Tell(Obstacle),
    GiveUp(Obstacle),
    NoCommit(i32),
    End,
}
