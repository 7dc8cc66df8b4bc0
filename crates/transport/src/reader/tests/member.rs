//! A consumer in the model: it carries out a course's steps, and checks each against the truth.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;

use super::kafka::Kafka;
use crate::Offsets;
use crate::reader::course::Course;
use crate::reader::facts::{Fact, Rules, Start, Step, Until};
use crate::reader::{Cause, Gap, patience::Obstacle};

/// The topic's id, a partition and an offset.
type Record = (i64, i32, i64);

/// What all the members have told their users.
#[derive(Default)]
pub struct Output {
    records: BTreeSet<Record>,
    pub repeats: usize,
    pub missing: BTreeSet<Record>,
    /// Where each partition started when it was first read, or in a group committed. What was deleted before that is owed to nobody.
    owed_from: BTreeMap<(i64, i32), i64>,
}

impl Output {
    pub fn assert_complete(&self, kafka: &Kafka, ends: &Offsets, seed: u64) {
        for (&id, &end) in ends {
            let partition = &kafka.partitions[id as usize];
            let from = self.owed_from.get(&(kafka.id, id)).copied().unwrap_or(partition.start);
            for record in partition.records.range(from.min(end)..end).map(|&offset| (kafka.id, id, offset)) {
                assert!(
                    self.records.contains(&record) || self.missing.contains(&record),
                    "seed {seed}: {record:?} is lost"
                );
            }
        }
    }
}

pub struct Member {
    name: usize,
    rules: Rules,
    course: Course,
    /// Where the client fetches next, once it knows.
    fetching: BTreeMap<i32, Option<i64>>,
    has_heard_of_rebalance: bool,
    /// With this, records wait as a Parquet file's rows do.
    holds_rows: bool,
    rows: Vec<Record>,
    /// The topic's id and its ends at the first sight of it.
    first_sight: Option<(i64, Offsets)>,
    pub has_ended: bool,
    pub told: Vec<Obstacle>,
    pub gave_up_on: Option<Obstacle>,
    pub since_progress: Duration,
}

impl Member {
    pub fn new(name: usize, rules: Rules, holds_rows: bool) -> Member {
        Member {
            name,
            rules,
            course: Course::new(rules),
            fetching: BTreeMap::new(),
            has_heard_of_rebalance: false,
            holds_rows,
            rows: Vec::new(),
            first_sight: None,
            has_ended: false,
            told: Vec::new(),
            gave_up_on: None,
            since_progress: Duration::ZERO,
        }
    }

    pub fn turn(&mut self, kafka: &mut Kafka, output: &mut Output, random: &mut Rng, seed: u64) {
        if self.has_ended || self.gave_up_on.is_some() {
            return;
        }
        let time = Duration::from_millis(random.u64(..300));
        self.since_progress += time;
        self.course.learn(Fact::Passed(time));
        if let Some(Some(rebalance)) = kafka.members.get(&self.name)
            && !std::mem::replace(&mut self.has_heard_of_rebalance, true)
        {
            self.course.learn(rebalance.clone());
        }
        match self.course.next() {
            Step::Read => self.read(kafka, output, random),
            Step::Look { closely } => {
                self.course.learn(Fact::Passed(Duration::ZERO));
                self.look(kafka, closely);
            }
            Step::Join => drop(kafka.members.insert(self.name, None)),
            Step::Acquire(starts) => {
                for (id, start) in starts {
                    let twice =
                        self.fetching.insert(id, if let Start::At(offset) = start { Some(offset) } else { None });
                    assert!(twice.is_none(), "seed {seed}: partition {id} is acquired twice");
                }
                self.answer(kafka);
            }
            Step::Settle => {
                if !self.settle(kafka, output, seed) && !self.rows.is_empty() {
                    self.rows.clear();
                    self.course.learn(Fact::Discarded);
                }
            }
            Step::Release(partitions) => {
                self.fetching.retain(|id, _| !partitions.contains(id));
                kafka.release(self.name, |id| partitions.contains(&id));
                self.answer(kafka);
            }
            Step::Reconnect => {
                (self.fetching, self.has_heard_of_rebalance) = (BTreeMap::new(), false);
                kafka.leave(self.name);
            }
            Step::Missing(gaps) => gaps.iter().for_each(|gap| self.miss(gap, kafka, output, seed)),
            Step::Tell(obstacle) => self.told.push(obstacle),
            Step::GiveUp(obstacle) => self.gave_up_on = Some(obstacle),
            Step::NoCommit(_) => panic!("seed {seed}: there is a place to start"),
            Step::End => {
                self.has_ended = self.settle(kafka, output, seed);
                if self.has_ended {
                    if let Some((_, ends)) = self.first_sight.as_ref().filter(|(id, _)| *id == kafka.id) {
                        output.assert_complete(kafka, ends, seed);
                    }
                    kafka.leave(self.name);
                }
                return;
            }
        }
        // With an end in sight, rows wait as they do under a long --roll-seconds.
        if random.u8(..8) == 0 && !(self.holds_rows && self.rules.until == Until::End) {
            self.settle(kafka, output, seed);
        }
    }

    fn answer(&mut self, kafka: &mut Kafka) {
        kafka.members.entry(self.name).and_modify(|pending| *pending = None);
        kafka.expelled.remove(&self.name);
        self.has_heard_of_rebalance = false;
    }

    fn look(&mut self, kafka: &Kafka, closely: bool) {
        let seen = kafka.look(closely);
        if matches!(seen, Fact::Saw(_)) && self.first_sight.is_none() {
            self.first_sight = Some((kafka.id, kafka.ends()));
        }
        self.course.learn(seen);
    }

    fn read(&mut self, kafka: &Kafka, output: &mut Output, random: &mut Rng) {
        let Some((&id, &position)) = random.choice(&self.fetching) else { return };
        let partition = &kafka.partitions[id as usize];
        if kafka.is_down || kafka.is_deleted || partition.is_offline {
            return;
        }
        let position = position.unwrap_or(partition.start);
        if !(partition.start..=partition.end).contains(&position) {
            self.fetching.remove(&id);
            return self.course.learn(Fact::OutOfRange(id, position));
        }
        let batch: Vec<i64> = partition.records.range(position..).copied().take(random.usize(1..10)).collect();
        let handled =
            batch.first().zip(batch.last()).map_or(partition.end..partition.end, |(first, last)| *first..last + 1);
        self.rows.extend(batch.iter().map(|&offset| (kafka.id, id, offset)));
        if !self.holds_rows {
            self.write(output);
        }
        if !batch.is_empty() {
            self.since_progress = Duration::ZERO;
        }
        if !self.rules.in_group {
            output.owed_from.entry((kafka.id, id)).or_insert(partition.start.max(position));
        }
        self.fetching.insert(id, Some(handled.end));
        self.course.learn(Fact::Handled(id, handled));
    }

    fn write(&mut self, output: &mut Output) {
        // What is read of a topic that was made again, before a look has shown that, does come twice.
        output.repeats += self.rows.drain(..).filter(|record| !output.records.insert(*record) && record.0 == 0).count();
    }

    fn miss(&self, gap: &Gap, kafka: &Kafka, output: &mut Output, seed: u64) {
        match gap.cause {
            Cause::Deleted { start } => {
                output.missing.extend((gap.offset..start).map(|offset| (kafka.id, gap.partition, offset)))
            }
            Cause::TopicMadeAgain => {
                assert!(kafka.id > 0, "seed {seed}: {gap:?} is false");
                output.owed_from.retain(|_, _| self.rules.in_group);
            }
            Cause::CutBack { .. } | Cause::Refilled => {
                panic!("seed {seed}: a commit of the former topic has reached this one")
            }
        }
    }

    fn settle(&mut self, kafka: &mut Kafka, output: &mut Output, seed: u64) -> bool {
        if !self.rows.is_empty() && !self.commit(kafka, output, seed) {
            return false;
        }
        self.write(output);
        self.course.learn(Fact::Saved);
        !self.course.has_uncommitted() || self.commit(kafka, output, seed)
    }

    fn commit(&mut self, kafka: &mut Kafka, output: &mut Output, seed: u64) -> bool {
        if !self.rules.in_group || self.course.saved().is_empty() {
            return true;
        }
        self.look(kafka, false);
        let is_refused = kafka.is_down
            || !self.course.is_topic_gone() && (kafka.refuses_commits || kafka.expelled.contains(&self.name));
        if !is_refused && !self.course.is_topic_gone() {
            for (id, offset) in self.course.saved() {
                output.owed_from.entry((kafka.id, id)).or_insert(kafka.partitions[id as usize].start);
                kafka.commits.insert(id, offset);
            }
            output.assert_complete(kafka, &kafka.commits, seed);
        }
        self.course.learn(Fact::Committed(if is_refused { Err("refused".into()) } else { Ok(()) }));
        !is_refused
    }
}
