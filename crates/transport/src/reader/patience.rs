//! Waiting for Kafka: what for, when to say so, and when to give up.

use std::{fmt, mem, time::Duration};

use crate::observer::QUIET;

/// A longer turn was a pause of this process, and no wait for Kafka.
const LONGEST_TURN: Duration = Duration::from_secs(15);

/// What keeps a reader from going on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoBroker,
    NoTopic,
    NoLeader(Vec<i32>),
    NoCoordinator,
    /// With the broker's reason.
    Uncommitted(String),
    /// These are ours, have a leader, and bring nothing.
    Silent(Vec<i32>),
    /// These are not ours, and the group has not committed their ends.
    LeftToOthers(Vec<i32>),
}

pub struct Patience {
    limit: Option<Duration>,
    waited: Duration,
    /// The kinds of obstacle that the user has heard of during this wait.
    told: Vec<mem::Discriminant<Obstacle>>,
}

impl Patience {
    pub fn new(limit: Option<Duration>) -> Patience {
        Patience { limit, waited: Duration::ZERO, told: Vec::new() }
    }

    pub fn spend(&mut self, time: Duration, obstacle: Option<&Obstacle>) {
        if obstacle.is_none() || self.waited.is_zero() {
            // An obstacle that outlasts progress elsewhere is still the same one.
            self.told.retain(|kind| Some(*kind) == obstacle.map(mem::discriminant));
            self.renew();
        }
        if obstacle.is_some() && time <= LONGEST_TURN {
            self.waited += time;
        }
    }

    pub fn renew(&mut self) {
        self.waited = Duration::ZERO;
    }

    pub fn is_over(&self) -> bool {
        self.limit.is_some_and(|limit| self.waited >= limit)
    }

    /// Whether the user should hear of this obstacle now. True once in a wait.
    pub fn is_news(&mut self, obstacle: &Obstacle) -> bool {
        let kind = mem::discriminant(obstacle);
        let is_news = (self.waited >= QUIET || *obstacle == Obstacle::NoTopic) && !self.told.contains(&kind);
        if is_news {
            self.told.push(kind);
        }
        is_news
    }
}

impl Obstacle {
    /// What is waited for, to follow the words "waiting for".
    pub fn awaited(&self, topic: &str, broker: &str) -> String {
        match self {
            Obstacle::NoBroker => format!("the broker at {broker}, which has stopped answering"),
            Obstacle::NoTopic => format!("the topic {topic}, which does not exist at {broker}"),
            Obstacle::NoLeader(some) => format!("a leader for {topic}{}, which is offline", Listed(some)),
            Obstacle::NoCoordinator => "the group's coordinator, which does not answer".to_owned(),
            Obstacle::Uncommitted(why) => format!("the group to take a commit ({why})"),
            Obstacle::Silent(some) => format!("the rest of {topic}{}", Listed(some)),
            Obstacle::LeftToOthers(some) => {
                format!("the group to commit the rest of {topic}{}, or to hand it over", Listed(some))
            }
        }
    }

    pub fn advice(&self) -> &'static str {
        match self {
            Obstacle::NoTopic => "Check --topic, and whether it was deleted",
            Obstacle::LeftToOthers(_) => "Check the group's other members",
            _ => "Check that the brokers are running",
        }
    }
}

/// Partitions, as in `[0, 3]`.
struct Listed<'a>(&'a [i32]);

impl fmt::Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.split_at_checked(12) {
            Some((first, rest @ [_, ..])) => write!(f, "{first:?} and {} more", rest.len()),
            _ => write!(f, "{:?}", self.0),
        }
    }
}
