//! The model: one topic, and one group that hands over a partition at a time, as the cooperative protocols do.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::Offsets;
use crate::reader::facts::{Fact, Sight};
use crate::requests::Description;

#[derive(Default)]
pub struct Partition {
    pub start: i64,
    pub end: i64,
    /// Every record there ever was. The other offsets are markers, or were compacted away.
    pub records: BTreeSet<i64>,
    pub is_offline: bool,
    pub owner: Option<usize>,
}

impl Partition {
    pub fn append(&mut self, offsets: i64, random: &mut Rng) {
        self.records.extend((self.end..self.end + offsets).filter(|_| random.u8(..4) > 0));
        self.end += offsets;
    }
}

#[derive(Default)]
pub struct Kafka {
    pub id: i64,
    pub partitions: Vec<Partition>,
    pub is_down: bool,
    pub is_deleted: bool,
    pub refuses_commits: bool,
    pub commits: Offsets,
    /// Each member, with the rebalance that it has yet to answer.
    pub members: BTreeMap<usize, Option<Fact>>,
    pub expelled: BTreeSet<usize>,
    is_calm: bool,
}

impl Kafka {
    pub fn new(random: &mut Rng) -> Kafka {
        let mut kafka = Kafka::default();
        kafka.partitions.resize_with(random.usize(1..5), Partition::default);
        kafka.partitions.iter_mut().for_each(|partition| partition.append(random.i64(0..60), random));
        kafka
    }

    pub fn misbehave(&mut self, random: &mut Rng) {
        let count = self.partitions.len();
        let partition = &mut self.partitions[random.usize(..count)];
        match random.u16(..400) {
            0..40 => partition.append(random.i64(1..20), random),
            40..46 => partition.start = random.i64(partition.start..=partition.end),
            46..52 => partition.is_offline = random.u8(..3) == 0,
            52..62 => self.is_down = random.u8(..3) == 0,
            62..72 => self.refuses_commits = random.bool(),
            72..74 => self.partitions.push(Partition::default()),
            74..78 => self.expel(random.usize(..3)),
            78 => self.make_again(random),
            _ => {}
        }
    }

    pub fn calm_down(&mut self) {
        (self.is_down, self.refuses_commits, self.is_calm) = (false, false, true);
        self.partitions.iter_mut().for_each(|partition| partition.is_offline = false);
    }

    /// As librdkafka does, the members go on at the same offsets.
    fn make_again(&mut self, random: &mut Rng) {
        self.id += 1;
        self.commits.clear();
        for partition in &mut self.partitions {
            *partition = Partition { owner: partition.owner, ..Partition::default() };
            partition.append(random.i64(0..100), random);
        }
    }

    fn expel(&mut self, member: usize) {
        if self.members.get(&member).is_some_and(Option::is_none) {
            let held = self.release(member, |_| true);
            self.members.insert(member, Some(Fact::Revoked(held)));
            self.expelled.insert(member);
        }
    }

    pub fn release(&mut self, member: usize, which: impl Fn(i32) -> bool) -> Vec<i32> {
        let held = (0..).zip(&mut self.partitions).filter(|(id, one)| one.owner == Some(member) && which(*id));
        held.filter_map(|(id, partition)| partition.owner.take().map(|_| id)).collect()
    }

    pub fn leave(&mut self, member: usize) {
        self.release(member, |_| true);
        self.members.remove(&member);
        self.expelled.remove(&member);
    }

    /// Offers a member a partition that nobody has, or nothing at all, or asks for one back.
    pub fn balance(&mut self, random: &mut Rng) {
        let free = self.members.iter().filter(|(_, pending)| pending.is_none()).map(|(member, _)| *member);
        let Some(member) = random.choice(free.collect::<Vec<_>>()).filter(|_| !self.is_down) else { return };
        let id = random.usize(..self.partitions.len());
        let is_restless = !self.is_calm && random.u8(..12) == 0;
        let rebalance = match self.partitions[id].owner {
            None => {
                self.partitions[id].owner = Some(member);
                Fact::Assigned(vec![id as i32])
            }
            Some(owner) if is_restless && owner == member => Fact::Revoked(vec![id as i32]),
            Some(_) if is_restless => Fact::Assigned(Vec::new()),
            Some(_) => return,
        };
        self.members.insert(member, Some(rebalance));
    }

    pub fn ends(&self) -> Offsets {
        (0..).zip(self.partitions.iter().map(|partition| partition.end)).collect()
    }

    pub fn look(&self, closely: bool) -> Fact {
        let numbered = || (0..).zip(&self.partitions);
        let led = numbered().filter(|(_, partition)| closely && !partition.is_offline);
        match (self.is_down, self.is_deleted) {
            (true, _) => Fact::NoAnswer,
            (_, true) => Fact::NoTopic,
            _ => Fact::Saw(Sight {
                is_close: closely,
                topic: Description {
                    id: [1, self.id],
                    partitions: numbered().map(|(id, partition)| (id, !partition.is_offline)).collect(),
                },
                edges: led.map(|(id, partition)| (id, partition.start..partition.end)).collect(),
                commits: closely.then(|| self.commits.clone()),
            }),
        }
    }
}
