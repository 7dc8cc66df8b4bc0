//! The reader's decisions, with no Kafka and no clock: it is told [`Fact`]s, and says which [`Step`] comes next.

use std::collections::{BTreeSet, VecDeque};
use std::{ops::Range, time::Duration};

use super::ends::Ends;
use super::facts::{Fact, Rules, Sight, Start, Step, Until};
use super::gap::{Cause, Gap};
use super::patience::{Obstacle, Patience};
use super::places::{Place, Places};
use super::starts::Starts;
use crate::{Edges, Offsets, requests::Description};

const LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// While nothing can be read until a look brings news.
const EAGER_LOOK_INTERVAL: Duration = Duration::from_millis(100);
const LAST_LOOK_AGE: Duration = Duration::from_millis(500);
const SETTLE_INTERVAL: Duration = Duration::from_secs(2);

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
    since_settle: Duration,
    /// The topic has been seen since the last of it was read, so what was read was that topic.
    has_looked_last: bool,
    topic: Option<Description>,
    former_ids: Vec<[i64; 2]>,
    starts: Starts,
    ends: Ends,
    has_joined: bool,
    lacks_coordinator: bool,
    /// An assignment that waits for a close look.
    offered: Option<Vec<i32>>,
    /// What `Acquire` makes ours.
    arriving: Vec<(i32, Place)>,
    ours: Places,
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
            since_settle: Duration::ZERO,
            has_looked_last: false,
            topic: None,
            former_ids: Vec::new(),
            starts: Starts::new(rules.start),
            ends: Ends::default(),
            has_joined: false,
            lacks_coordinator: false,
            offered: None,
            arriving: Vec::new(),
            ours: Places::default(),
        }
    }

    /// For a reader with no group, before its first step.
    pub fn start_at(&mut self, offsets: Offsets) {
        self.starts.left_at = offsets;
    }

    pub fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Passed(time) => {
                self.since_settle += time;
                if !std::mem::take(&mut self.is_looking) {
                    self.since_look += time;
                }
                self.patience.spend(time, self.obstacle().as_ref());
            }
            Fact::Saw(sight) => self.see(sight),
            Fact::NoTopic => self.absence = Some(Obstacle::NoTopic),
            Fact::NoAnswer => self.absence = Some(Obstacle::NoBroker),
            Fact::Assigned(partitions) => (self.offered, self.since_look) = (Some(partitions), LOOK_INTERVAL),
            Fact::Revoked(partitions) => self.todo.extend([Step::Settle, Step::Release(partitions)]),
            Fact::Handled(partition, offsets) => {
                // What comes from past the end brings the end no nearer.
                if self.ends.is_ahead_of(partition, offsets.start) {
                    self.patience.renew();
                    self.has_looked_last = false;
                }
                self.advance(partition, offsets);
            }
            Fact::Enough(partition) => self.ends.cut(partition),
            Fact::OutOfRange(partition, offset) => {
                self.starts.refused.insert(partition, offset);
                self.reconnect();
            }
            Fact::Diverged(partition, offset) => {
                self.advance(partition, offset..offset);
                self.starts.forks.insert(partition, offset);
                self.ends.forget(partition);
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
                    (self.has_joined, self.since_look) = (false, LOOK_INTERVAL);
                    // Alone, we offer ourselves the same partitions, and the close look tells whether they have gaps.
                    self.offered = (!self.rules.in_group).then(Vec::new);
                    self.todo.clear();
                }
                _ => {}
            }
            return step;
        }
        match self.obstacle() {
            Some(obstacle) if self.patience.is_over() => Step::GiveUp(obstacle),
            Some(obstacle) if self.patience.is_news(&obstacle) => Step::Tell(obstacle),
            _ => self.go_on(),
        }
    }

    fn go_on(&mut self) -> Step {
        let (own, others) = self.ends.unread(&self.ours);
        let is_own_read = self.rules.until == Until::End && self.topic.is_some() && own.is_empty();
        let (is_all_read, needs_others) = (is_own_read && others.is_empty(), is_own_read && !others.is_empty());
        let is_eager = self.absence.is_some() || self.offered.is_some() || needs_others;
        let is_due = self.since_look >= if is_eager { EAGER_LOOK_INTERVAL } else { LOOK_INTERVAL };
        if needs_others && self.since_settle >= SETTLE_INTERVAL {
            // The others may wait for our commits as we do for theirs.
            self.since_settle = Duration::ZERO;
            Step::Settle
        } else if is_due || is_all_read && !self.has_looked_last && self.absence.is_none() {
            let lacks_ends = self.rules.until == Until::End && (self.topic.is_none() || !self.ends.are_known());
            (self.since_look, self.is_looking) = (Duration::ZERO, true);
            let needs_group = needs_others || self.lacks_coordinator || self.has_joined && !self.owns_any();
            Step::Look { closely: self.offered.is_some() || needs_group || lacks_ends }
        } else if is_all_read && self.has_looked_last {
            Step::End
        } else {
            Step::Read
        }
    }

    #[inline]
    pub fn owns(&self, partition: i32) -> bool {
        self.ours.get(partition).is_some()
    }

    pub fn owns_any(&self) -> bool {
        !self.ours.is_empty()
    }

    /// An obstacle that the user should hear of now, for a caller that waits without taking steps.
    pub fn news(&mut self) -> Option<Obstacle> {
        self.obstacle().filter(|obstacle| self.patience.is_news(obstacle))
    }

    /// Whether the topic may have been made again since the last look, for all that one more could tell.
    pub fn wants_last_look(&self) -> bool {
        self.absence.is_none() && self.since_look >= LAST_LOOK_AGE
    }

    /// The gaps that no step has brought yet.
    pub fn untold_gaps(&mut self) -> Vec<Gap> {
        self.todo.drain(..).flat_map(|step| if let Step::Missing(gaps) = step { gaps } else { Vec::new() }).collect()
    }

    pub fn has_given_up(&self) -> bool {
        self.patience.is_over()
    }

    pub fn has_no_broker(&self) -> bool {
        self.absence == Some(Obstacle::NoBroker)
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
            self.starts.left_at.extend(self.ours.remove(partition).and_then(|place| Some((partition, place.next?))));
        }
        self.refusal = None;
    }

    fn see(&mut self, Sight { is_close, topic, edges, commits }: Sight) {
        // A broker that has fallen behind can still speak of the former topic.
        if self.former_ids.contains(&topic.id) {
            return self.learn(Fact::NoTopic);
        }
        self.absence = None;
        if let Some(former) = self.topic.take_if(|known| known.id != topic.id) {
            return self.start_anew(former);
        }
        if self.topic.is_none() && self.rules.until == Until::End {
            self.ends = Ends::of(topic.partitions.keys().copied());
        }
        self.ends.fill(&edges);
        self.starts.first.get_or_insert_with(|| topic.partitions.keys().copied().collect());
        self.has_looked_last = true;
        let unowned: Vec<i32> = topic.partitions.keys().copied().filter(|&partition| !self.owns(partition)).collect();
        self.topic = Some(topic);
        if !self.rules.in_group {
            self.offered = None;
            if !unowned.is_empty() {
                self.acquire(&unowned, &Offsets::new(), &edges);
            }
            return;
        }
        if !std::mem::replace(&mut self.has_joined, true) {
            self.todo.push_back(Step::Join);
        }
        if is_close {
            self.lacks_coordinator = commits.is_none();
        }
        if let Some(commits) = commits {
            self.follow_group(&commits, &edges);
            if let Some(offered) = self.offered.take() {
                self.acquire(&offered, &commits, &edges);
            }
        }
    }

    fn follow_group(&mut self, commits: &Offsets, edges: &Edges) {
        for (&partition, held) in edges {
            let unstarted = (self.starts.default_for(partition) == Some(Start::Beginning)).then_some(held.start);
            let offset = commits.get(&partition).copied().or(unstarted).filter(|offset| *offset <= held.end);
            if offset.is_some_and(|offset| self.ends.follow_group(partition, offset)) && !self.owns(partition) {
                self.patience.renew();
            }
        }
    }

    /// The topic has been made again, and no offset in the former one says anything about it.
    fn start_anew(&mut self, former: Description) {
        self.release(&self.ours.partitions());
        let gap = |(&partition, &offset)| Gap { partition, offset, cause: Cause::TopicMadeAgain };
        let gaps: Vec<Gap> = self.starts.left_at.iter().map(gap).collect();
        let mut former_ids = std::mem::take(&mut self.former_ids);
        former_ids.push(former.id);
        *self = Course { former_ids, ..Course::new(self.rules) };
        self.starts.first = Some(BTreeSet::new());
        self.todo.extend((!gaps.is_empty()).then_some(Step::Missing(gaps)));
        self.reconnect();
    }

    /// The partitions become ours only once the gaps before them have been accepted.
    fn acquire(&mut self, partitions: &[i32], commits: &Offsets, edges: &Edges) {
        let (mut starts, mut gaps) = (Vec::new(), Vec::new());
        for &partition in partitions {
            let chosen = self.starts.choose(partition, commits.get(&partition).copied(), edges.get(&partition));
            let Some((start, place, gap)) = chosen else { return self.todo.push_back(Step::NoCommit(partition)) };
            if gap.as_ref().is_some_and(|gap| !matches!(gap.cause, Cause::Deleted { .. })) {
                self.ends.forget(partition);
            }
            gaps.extend(gap);
            starts.push((partition, start));
            self.arriving.push((partition, place));
        }
        self.todo.extend((!gaps.is_empty()).then_some(Step::Missing(gaps)));
        self.todo.push_back(Step::Acquire(starts));
        // The end moves, so whoever comes after us must be told where it was.
        if self.rules.start == Some(Start::End) && self.arriving.iter().any(|(_, place)| place.committed.is_none()) {
            self.todo.push_back(Step::Settle);
        }
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let (own, others) = self.ends.unread(&self.ours);
        let mut offline =
            if self.rules.until == Until::End { [&own[..], &others].concat() } else { self.ours.partitions() };
        offline.retain(|partition| {
            self.topic.as_ref().is_some_and(|topic| topic.partitions.get(partition) == Some(&false))
        });
        if self.absence.is_some() {
            self.absence.clone()
        } else if !offline.is_empty() {
            Some(Obstacle::NoLeader(offline))
        } else if let Some(why) = &self.refusal {
            Some(Obstacle::Uncommitted(why.clone()))
        } else if self.lacks_coordinator {
            Some(Obstacle::NoCoordinator)
        } else if !own.is_empty() {
            Some(Obstacle::Silent(own))
        } else {
            (!others.is_empty()).then_some(Obstacle::LeftToOthers(others))
        }
    }
}
