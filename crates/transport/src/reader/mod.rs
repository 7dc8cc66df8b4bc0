//! Reading a topic, alone or in a group. Nothing is committed until the caller says that it is safe.
//!
//! `course` decides and `client` calls librdkafka. This file carries facts to the one and steps to the other.

mod client;
mod course;
mod ends;
mod facts;
mod gap;
mod patience;
mod places;
mod starts;
#[cfg(test)]
mod tests;
mod window;

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use crate::batch::{Batch, Message};
use crate::{Notify, Offsets, Settings};
use client::Client;
use course::Course;
pub use facts::Until;
use facts::{Fact, Rules, Sight, Start, Step};
pub use gap::{Cause, Gap};
use patience::Obstacle;
use window::Sieve;
pub use window::{Seek, Window};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub enum Polled {
    Messages(Batch),
    /// Nothing is waiting: time to flush.
    Idle,
    /// Time to commit, perhaps for the last time: the partitions can go to another member at the next call.
    Settle,
    /// The next call goes on without these.
    Missing(Vec<Gap>),
    End,
}

pub struct TopicReader {
    client: Client,
    course: Course,
    rules: Rules,
    notify: Notify,
    /// What the last batch means, once the caller has come back for more and so has handled it.
    after_batch: Vec<Fact>,
    sieve: Option<Sieve>,
    is_idle: bool,
    clock: Instant,
}

impl TopicReader {
    pub fn open(settings: &Settings, topic: &str, group: Option<&str>, until: Until, notify: Notify) -> Result<Self> {
        let mut start = match settings.get(Settings::START) {
            None | Some("earliest") => Some(Start::Beginning),
            Some("latest") => Some(Start::End),
            Some(_) => None,
        };
        if group.is_none() {
            settings.require("group.id", None, "to look at a topic takes no group, and must not move one")?;
            if start.is_none() {
                settings.require(Settings::START, None, "with no group, it can be earliest or latest")?;
            }
        }
        let mut client = Client::new(settings, topic, group, until, notify)?;
        if !client.greet()? {
            if until == Until::End {
                bail!(settings.lacks(topic));
            }
            // All that it will hold is new.
            start = start.and(Some(Start::Beginning));
        }
        let patience = settings.chosen_patience().or((until == Until::End).then(|| settings.patience()));
        let rules = Rules { in_group: group.is_some(), until, start, patience };
        let course = Course::new(rules);
        let clock = Instant::now();
        Ok(TopicReader { client, course, rules, notify, after_batch: Vec::new(), sieve: None, is_idle: false, clock })
    }

    /// The next thing to do. It returns within about 50 ms, or a few seconds while a broker does not answer.
    pub fn poll(&mut self) -> Result<Polled> {
        self.count_time();
        for fact in self.after_batch.drain(..).chain(self.client.serve()?) {
            self.course.learn(fact);
        }
        loop {
            match self.course.next() {
                Step::Read => return self.read(),
                Step::Look { closely } => self.look(closely)?,
                Step::Join => self.client.join()?,
                Step::Acquire(starts) => self.client.acquire(&starts)?,
                Step::Settle => return Ok(Polled::Settle),
                Step::Release(partitions) => self.client.release(&partitions)?,
                Step::Reconnect => self.client = self.client.renewed()?,
                Step::Missing(gaps) => return Ok(Polled::Missing(gaps)),
                Step::Tell(obstacle) => self.tell(&obstacle),
                Step::GiveUp(obstacle) => bail!(
                    "gave up after waiting {} s for {}.\n{}, or wait longer with --patience.",
                    self.client.settings.patience().as_secs(),
                    self.awaited(&obstacle),
                    obstacle.advice()
                ),
                Step::NoCommit(partition) => bail!(
                    "the group has no commit in {}[{partition}], and auto.offset.reset is error. \
                     Set it to earliest or latest.",
                    self.client.topic
                ),
                Step::End => return Ok(Polled::End),
            }
        }
    }

    /// Marks a message as one that the next commit covers.
    #[inline]
    pub fn handled(&mut self, message: &Message) {
        self.course.advance(message.partition(), message.offset()..message.offset() + 1);
    }

    /// Commits what was handled, which the caller must have made durable. It tries again for as long as `within`.
    pub fn commit(&mut self, within: Duration) -> Result<()> {
        self.course.learn(Fact::Saved);
        if !self.course.has_uncommitted() {
            return Ok(());
        }
        self.commit_saved(within).context("the group's offsets were not committed, so some records may be read again")
    }

    /// Fails unless the partitions are still ours. Only the broker knows, so the last commit is made again.
    pub fn prove_ownership(&mut self, within: Duration) -> Result<()> {
        self.commit_saved(within)
    }

    /// In answer to [`Polled::Settle`], has all that was handled since the last commit come again, here or elsewhere.
    pub fn discard(&mut self) {
        self.course.learn(Fact::Discarded);
    }

    /// For a caller that stops before [`Polled::End`], or commits after it: the gaps that it has not heard of.
    pub fn last_gaps(&mut self) -> Result<Vec<Gap>> {
        self.count_time();
        if self.course.wants_last_look() {
            self.look(false)?;
        }
        Ok(self.course.untold_gaps())
    }

    /// About how many messages the topic holds from these offsets on.
    pub fn retained(&mut self, from: &Offsets) -> Result<u64> {
        let Fact::Saw(sight) = self.client.look(true)? else { return Ok(0) };
        let start = |partition, held: &Range<i64>| from.get(partition).map_or(held.start, |&at| at.max(held.start));
        Ok(sight.edges.iter().map(|(partition, held)| held.end.abs_diff(start(partition, held))).sum())
    }

    /// Moves the group's commits past what Kafka no longer has, without joining it or reading anything.
    pub fn skip_gaps(mut self) -> Result<Vec<Gap>> {
        let Sight { commits, edges, .. } = self.await_sight(|Sight { commits, edges, .. }| {
            commits.as_ref().is_some_and(|commits| commits.keys().all(|one| edges.contains_key(one)))
        })?;
        let gaps: Vec<Gap> =
            commits.iter().flatten().filter_map(|(&one, &offset)| Gap::outside(one, offset, &edges[&one])).collect();
        if !gaps.is_empty() {
            let starts = gaps.iter().map(|gap| (gap.partition, edges[&gap.partition].start)).collect();
            self.client.commit(&starts).context("the group was not moved. Stop all its members, and run this again")?;
        }
        Ok(gaps)
    }

    /// Looks closely, again and again, until a sight shows enough.
    fn await_sight(&mut self, is_enough: impl Fn(&Sight) -> bool) -> Result<Sight> {
        let start = Instant::now();
        loop {
            match self.client.look(true)? {
                Fact::Saw(sight) if is_enough(&sight) => return Ok(sight),
                _ if start.elapsed() < self.client.settings.patience() => std::thread::sleep(RETRY_PAUSE),
                _ => bail!(
                    "cannot find where {} starts{}. Check that the brokers are running.",
                    self.client.topic,
                    self.client.cause()
                ),
            }
        }
    }

    fn count_time(&mut self) {
        let now = Instant::now();
        self.course.learn(Fact::Passed(now - self.clock));
        self.clock = now;
    }

    fn look(&mut self, closely: bool) -> Result<()> {
        let seen = self.client.look(closely)?;
        self.count_time();
        self.course.learn(seen);
        Ok(())
    }

    fn read(&mut self) -> Result<Polled> {
        // With no partition, the next thing to come is an assignment, which does not end this wait.
        let wait = if self.course.owns_any() { 50 } else { 5 };
        let mut batch = self.client.take(Duration::from_millis(if self.is_idle { wait } else { 0 }));
        self.is_idle = batch.messages.is_empty();
        let is_run = |a: &Message, b: &Message| a.partition() == b.partition() && a.error().or(b.error()).is_none();
        let mut is_clean = true;
        for run in batch.messages.chunk_by(is_run) {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            let is_ours = self.course.owns(first.partition());
            let fact = match first.error() {
                Some(code) => self.client.read_notice(first, code)?,
                None => Some(Fact::Handled(first.partition(), first.offset()..last.offset() + 1)),
            };
            is_clean &= is_ours && first.error().is_none();
            self.after_batch.extend(fact.filter(|_| is_ours));
        }
        if !is_clean {
            batch.messages.retain(|message| message.error().is_none() && self.course.owns(message.partition()));
        }
        self.sift(&mut batch.messages)?;
        Ok(if batch.messages.is_empty() { Polled::Idle } else { Polled::Messages(batch) })
    }

    fn commit_saved(&mut self, within: Duration) -> Result<()> {
        if !self.rules.in_group || self.course.saved().is_empty() {
            return Ok(());
        }
        if self.course.has_no_broker() && (within.is_zero() || self.course.has_given_up()) {
            bail!("the broker does not answer");
        }
        let start = Instant::now();
        loop {
            // A commit names its topic and not the topic's id, so a look must show that it is still the same one.
            self.look(false)?;
            if self.course.is_topic_gone() {
                return Ok(());
            }
            let outcome = self.try_to_commit();
            self.course.learn(Fact::Committed(outcome.clone()));
            if outcome.is_ok() || self.client.is_expelled() || start.elapsed() >= within {
                return outcome.map_err(|why| anyhow!(why));
            }
            if let Some(obstacle) = self.course.news() {
                self.tell(&obstacle);
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    fn try_to_commit(&self) -> Result<(), String> {
        if self.course.has_no_broker() {
            return Err(format!("the broker does not answer{}", self.client.cause()));
        }
        // An empty group takes a commit from anyone, so the client is asked too, both before and after.
        let outcome = (!self.client.is_expelled()).then(|| self.client.commit(&self.course.saved()));
        match outcome {
            Some(outcome) if !self.client.is_expelled() => outcome.map_err(|code| code.to_string()),
            _ => Err("the group has gone on without this member".into()),
        }
    }

    fn tell(&self, obstacle: &Obstacle) {
        (self.notify)(&format!("waiting for {}", self.awaited(obstacle)));
    }

    fn awaited(&self, obstacle: &Obstacle) -> String {
        let cause = if *obstacle == Obstacle::NoBroker { self.client.cause() } else { String::new() };
        obstacle.awaited(&self.client.topic, self.client.settings.broker()) + &cause
    }
}
