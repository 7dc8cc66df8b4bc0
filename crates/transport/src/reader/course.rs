//! The reader's decisions, with no Kafka and no clock: it is told [`Fact`]s, and says which [`Step`] comes next.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::{ops::Range, time::Duration};

use super::gap::{Cause, Gap};
use super::patience::{Obstacle, Patience};
use super::places::{Offsets, Place, Places};
use crate::requests::Description;

const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// While nothing can be read until a look brings news.
const EAGER_LOOK_INTERVAL: Duration = Duration::from_millis(100);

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
    pub topic: Description,
    /// From start to end, for the partitions whose leaders answered.
    pub edges: BTreeMap<i32, Range<i64>>,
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
    /// The broker does not have the next offset, and the client has stopped fetching from this partition.
    OutOfRange(i32),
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
    /// The last chance to commit.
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

pub struct Course {
    rules: Rules,
    todo: VecDeque<Step>,
    patience: Patience,
    /// What the last look and the last commit met.
    absence: Option<Obstacle>,
    refusal: Option<String>,
    /// Since the last look that was a step. The time that it took does not count.
    since_look: Duration,
    is_looking: bool,
    /// The topic has been seen since the last of it was read, so what was read was that topic.
    has_looked_last: bool,
    topic: Option<Description>,
    former_ids: Vec<[i64; 2]>,
    /// The partitions at the first sight of the topic. Those that come later hold only what is new.
    first: Option<BTreeSet<i32>>,
    /// Where each partition that there is to read ends, once its leader has said so.
    ends: BTreeMap<i32, Option<i64>>,
    has_joined: bool,
    /// An assignment that waits for a close look.
    offered: Option<Vec<i32>>,
    /// What `Acquire` makes ours.
    arriving: Vec<(i32, Place)>,
    ours: Places,
    /// Where we were in the partitions that we have released.
    left_at: Offsets,
    /// How far the group has come, whoever read it.
    of_group: Offsets,
    out_of_range: BTreeSet<i32>,
}

impl Course {
    pub fn new(rules: Rules) -> Course {
        Course {
            rules,
            todo: VecDeque::new(),
            patience: Patience::new(rules.patience),
            absence: None,
            refusal: None,
            since_look: LOOK_INTERVAL,
            is_looking: false,
            has_looked_last: false,
            topic: None,
            former_ids: Vec::new(),
            first: None,
            ends: BTreeMap::new(),
            has_joined: false,
            offered: None,
            arriving: Vec::new(),
            ours: Places::default(),
            left_at: Offsets::new(),
            of_group: Offsets::new(),
            out_of_range: BTreeSet::new(),
        }
    }

    pub fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Passed(time) => {
                if !std::mem::take(&mut self.is_looking) {
                    self.since_look += time;
                }
                if self.obstacle().is_some() { self.patience.spend(time) } else { self.patience.renew() }
            }
            Fact::Saw(sight) => self.see(sight),
            Fact::NoTopic => self.absence = Some(Obstacle::NoTopic),
            Fact::NoAnswer => self.absence = Some(Obstacle::NoBroker),
            Fact::Assigned(partitions) => (self.offered, self.since_look) = (Some(partitions), LOOK_INTERVAL),
            Fact::Revoked(partitions) => self.todo.extend([Step::Settle, Step::Release(partitions)]),
            Fact::Handled(partition, offsets) => {
                // What comes from past the end brings the end no nearer.
                if self.ends.get(&partition).is_some_and(|end| end.is_none_or(|end| offsets.start < end)) {
                    self.patience.renew();
                    self.has_looked_last = false;
                }
                self.advance(partition, offsets);
            }
            Fact::OutOfRange(partition) => {
                self.out_of_range.insert(partition);
                self.reconnect();
            }
            Fact::Diverged(partition, offset) => {
                self.advance(partition, offset..offset);
                if let Some(end) = self.ends.get_mut(&partition) {
                    *end = None;
                }
                self.reconnect();
            }
            Fact::Saved => self.ours.update(|place| place.saved = place.next),
            Fact::Discarded => {
                let mut unsaved = self.ours.offsets(|place| place.next.filter(|_| place.next != place.saved));
                self.ours.update(|place| place.next = place.saved);
                if let Some(Step::Release(leaving)) = self.todo.front() {
                    unsaved.retain(|partition, _| !leaving.contains(partition));
                }
                if !unsaved.is_empty() {
                    self.reconnect();
                }
            }
            Fact::Committed(Ok(())) => {
                self.refusal = None;
                self.ours.update(|place| place.committed = place.saved);
            }
            Fact::Committed(Err(why)) => self.refusal = Some(why),
        }
    }

    /// The step counts as taken.
    pub fn next(&mut self) -> Step {
        if let Some(step) = self.todo.pop_front() {
            match &step {
                Step::Acquire(_) => self.arriving.drain(..).for_each(|(id, place)| self.ours.insert(id, place)),
                Step::Release(partitions) => self.release(partitions),
                Step::Reconnect => {
                    self.release(&self.ours.partitions());
                    (self.has_joined, self.offered, self.since_look) = (false, None, LOOK_INTERVAL);
                    self.todo.clear();
                }
                _ => {}
            }
            return step;
        }
        let unread = self.unread();
        let is_all_read = self.rules.until == Until::End && self.topic.is_some() && unread.is_empty();
        let needs_others = !unread.is_empty() && unread.iter().all(|&partition| self.ours.get(partition).is_none());
        let is_eager = self.absence.is_some() || self.offered.is_some() || needs_others;
        let has_to_check = is_all_read && !self.has_looked_last && self.absence.is_none();
        match self.obstacle() {
            Some(obstacle) if self.patience.is_over() => Step::GiveUp(obstacle),
            Some(obstacle) if self.patience.is_news(&obstacle) => Step::Tell(obstacle),
            _ if has_to_check || self.since_look >= if is_eager { EAGER_LOOK_INTERVAL } else { LOOK_INTERVAL } => {
                (self.since_look, self.is_looking) = (Duration::ZERO, true);
                let lacks_ends = self.topic.is_none() || self.ends.values().any(Option::is_none);
                Step::Look {
                    closely: self.offered.is_some() || needs_others || lacks_ends && self.rules.until == Until::End,
                }
            }
            _ if is_all_read && self.has_looked_last => Step::End,
            _ => Step::Read,
        }
    }

    #[inline]
    pub fn owns(&self, partition: i32) -> bool {
        self.ours.get(partition).is_some()
    }

    pub fn owns_any(&self) -> bool {
        !self.ours.partitions().is_empty()
    }

    pub fn has_given_up(&self) -> bool {
        self.patience.is_over()
    }

    /// What the last look missed.
    pub fn absence(&self) -> Option<&Obstacle> {
        self.absence.as_ref()
    }

    /// As [`Fact::Handled`], but cheap enough for every message.
    #[inline]
    pub fn advance(&mut self, partition: i32, offsets: Range<i64>) {
        if let Some(place) = self.ours.get_mut(partition) {
            place.saved.get_or_insert(offsets.start);
            (place.next, place.is_real) = (Some(offsets.end), true);
        }
    }

    /// What a commit would say.
    pub fn saved(&self) -> Offsets {
        self.ours.offsets(|place| place.saved)
    }

    pub fn has_uncommitted(&self) -> bool {
        self.saved() != self.ours.offsets(|place| place.committed)
    }

    /// Whether the topic that was read is gone, so that its offsets mean nothing.
    pub fn is_topic_gone(&self) -> bool {
        self.topic.is_none() || self.absence == Some(Obstacle::NoTopic)
    }

    fn reconnect(&mut self) {
        if !self.todo.contains(&Step::Reconnect) {
            self.todo.extend([Step::Settle, Step::Reconnect]);
        }
    }

    fn release(&mut self, partitions: &[i32]) {
        for &partition in partitions {
            self.left_at.extend(self.ours.remove(partition).and_then(|place| Some((partition, place.next?))));
        }
        self.refusal = None;
    }

    fn see(&mut self, Sight { topic, edges, commits }: Sight) {
        // A broker that has fallen behind can still speak of the former topic.
        if self.former_ids.contains(&topic.id) {
            return self.learn(Fact::NoTopic);
        }
        self.absence = None;
        if let Some(former) = self.topic.take_if(|known| known.id != topic.id) {
            return self.start_anew(former);
        }
        if self.topic.is_none() && self.rules.until == Until::End {
            self.ends = topic.partitions.keys().map(|&partition| (partition, None)).collect();
        }
        for (partition, end) in &mut self.ends {
            *end = end.or(edges.get(partition).map(|held| held.end));
        }
        self.first.get_or_insert_with(|| topic.partitions.keys().copied().collect());
        self.has_looked_last = true;
        let unowned: Vec<i32> = topic.partitions.keys().copied().filter(|&partition| !self.owns(partition)).collect();
        self.topic = Some(topic);

        if !self.rules.in_group {
            // To go on from somewhere takes the edges, to tell whether that place is still there.
            let can_start = self.offered.take().is_some() || !edges.is_empty() || self.left_at.is_empty();
            if !can_start {
                self.learn(Fact::Assigned(unowned));
            } else if !unowned.is_empty() && self.todo.is_empty() {
                self.acquire(&unowned, &self.left_at.clone(), &edges);
            }
            return;
        }
        if !std::mem::replace(&mut self.has_joined, true) {
            self.todo.push_back(Step::Join);
        }
        let Some(commits) = commits else { return };
        for (&partition, held) in &edges {
            let unstarted = (self.start_of(partition) == Some(Start::Beginning)).then_some(held.start);
            if let Some(offset) = commits.get(&partition).copied().or(unstarted).filter(|offset| *offset <= held.end)
                && self.of_group.insert(partition, offset).is_some_and(|before| before < offset)
                && self.ends.get(&partition).is_some_and(|end| end.is_some_and(|end| offset < end))
            {
                self.patience.renew();
            }
        }
        if let Some(offered) = self.offered.take() {
            self.acquire(&offered, &commits, &edges);
        }
    }

    /// The topic has been made again, and no offset in the former one says anything about it.
    fn start_anew(&mut self, former: Description) {
        self.release(&self.ours.partitions());
        let gap = |(&partition, &offset)| Gap { partition, offset, cause: Cause::TopicMadeAgain };
        let gaps: Vec<Gap> = self.left_at.iter().map(gap).collect();
        let mut former_ids = std::mem::take(&mut self.former_ids);
        former_ids.push(former.id);
        *self = Course { former_ids, first: Some(BTreeSet::new()), ..Course::new(self.rules) };
        self.todo.extend((!gaps.is_empty()).then_some(Step::Missing(gaps)));
        self.reconnect();
    }

    fn start_of(&self, partition: i32) -> Option<Start> {
        let is_new = self.first.as_ref().is_some_and(|first| !first.contains(&partition));
        self.rules.start.map(|start| if is_new { Start::Beginning } else { start })
    }

    /// Decides where each partition starts. They become ours only once the gaps before them have been accepted.
    fn acquire(&mut self, partitions: &[i32], commits: &Offsets, edges: &BTreeMap<i32, Range<i64>>) {
        let (mut starts, mut gaps) = (Vec::new(), Vec::new());
        for &partition in partitions {
            let (committed, held) = (commits.get(&partition).copied(), edges.get(&partition));
            let mut start = match (committed.map(Start::At).or(self.start_of(partition)), held) {
                (None, _) => return self.todo.push_back(Step::NoCommit(partition)),
                (Some(Start::End), Some(held)) => Start::At(held.end),
                (Some(Start::Beginning), Some(held)) if held.is_empty() => Start::At(held.end),
                (Some(start), _) => start,
            };
            if let Some((offset, held)) = committed.zip(held)
                // An open transaction also puts the end before a commit, so for that the broker's refusal is needed.
                && (self.out_of_range.remove(&partition) || offset < held.start)
                && let Some(gap) = Gap::outside(partition, offset, held)
            {
                gaps.push(gap);
                start = Start::At(held.start);
            }
            let next = if let Start::At(offset) = start { Some(offset) } else { None };
            let is_real = next.zip(held).is_some_and(|(next, held)| next <= held.end);
            self.arriving.push((partition, Place { next, saved: committed.or(next), committed, is_real }));
            starts.push((partition, start));
        }
        self.todo.extend((!gaps.is_empty()).then_some(Step::Missing(gaps)));
        self.todo.push_back(Step::Acquire(starts));
    }

    /// The partitions that are not known to have been read to their ends, by us or by the group.
    fn unread(&self) -> Vec<i32> {
        let reached = |partition: i32| match self.ours.get(partition) {
            Some(place) => place.next.filter(|_| place.is_real),
            None => self.of_group.get(&partition).copied(),
        };
        let is_read = |partition, end: Option<i64>| end.is_some() && reached(partition) >= end;
        self.ends
            .iter()
            .filter(|&(&partition, &end)| !is_read(partition, end))
            .map(|(&partition, _)| partition)
            .collect()
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let unread = self.unread();
        let wanted = if self.rules.until == Until::End { unread.clone() } else { self.ours.partitions() };
        let is_offline =
            |partition: &i32| self.topic.as_ref().is_some_and(|topic| topic.partitions.get(partition) == Some(&false));
        let offline: Vec<i32> = wanted.into_iter().filter(is_offline).collect();
        let (own, others): (Vec<i32>, Vec<i32>) = unread.into_iter().partition(|&partition| self.owns(partition));
        if self.absence.is_some() {
            self.absence.clone()
        } else if !offline.is_empty() {
            Some(Obstacle::NoLeader(offline))
        } else if let Some(why) = &self.refusal {
            Some(Obstacle::Uncommitted(why.clone()))
        } else if !own.is_empty() {
            Some(Obstacle::Silent(own))
        } else {
            (!others.is_empty()).then_some(Obstacle::LeftToOthers(others))
        }
    }
}
