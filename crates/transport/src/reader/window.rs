//! Reading only part of a topic: some partitions, from an offset on, or a span of time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Context, Result, bail};

use super::facts::{Fact, Sight};
use super::{Cause, Polled, TopicReader, Until};
use crate::{Edges, Message, Notify, Offsets, Settings};

/// Timestamps need not rise with the offsets, and Kafka cannot say where the last early one is.
/// So a partition is over once this many in a row have been too late.
const LATE_IN_A_ROW: u32 = 10_000;

#[derive(Clone, Default, PartialEq)]
pub struct Window {
    /// With none, all.
    pub partitions: Vec<i32>,
    pub seek: Option<Seek>,
    /// In milliseconds since 1970. Both are included.
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// Reads every partition to its end, however many messages are too late.
    pub is_exhaustive: bool,
}

/// Where to start in each partition.
#[derive(Clone, Debug, PartialEq)]
pub enum Seek {
    Offset(i64),
    /// This many messages before the end.
    Last(u64),
    /// A partition that is not named starts at its beginning.
    Each(Offsets),
}

/// Keeps back the messages that come though they lie outside the window.
#[derive(Default)]
pub struct Sieve {
    window: Window,
    late: BTreeMap<i32, u32>,
    has_told: bool,
}

impl Sieve {
    fn passes(&mut self, message: &Message, finished: &mut Vec<i32>) -> bool {
        let (time, late) = (message.timestamp(), self.late.entry(message.partition()).or_default());
        if *late == LATE_IN_A_ROW {
            return false;
        }
        let is_late = self.window.until.is_some() && time > self.window.until;
        *late = if is_late && !self.window.is_exhaustive { *late + 1 } else { 0 };
        finished.extend((*late == LATE_IN_A_ROW).then(|| message.partition()));
        let is_early = matches!(self.window.seek, Some(Seek::Offset(first)) if message.offset() < first);
        !is_late && time >= self.window.since && !is_early
    }
}

impl TopicReader {
    /// A reader with no group, of only this window.
    pub fn within(settings: &Settings, topic: &str, window: &Window, until: Until, notify: Notify) -> Result<Self> {
        let mut reader = TopicReader::open(settings, topic, None, until, notify)?;
        if *window != Window::default() {
            let starts = reader.starts_of(window)?;
            reader.course.start_at(starts);
            reader.sieve = Some(Sieve { window: window.clone(), ..Sieve::default() });
        }
        Ok(reader)
    }

    /// Calls `visit` with the first message at or after each of these offsets, where there is one.
    pub fn first_messages(
        settings: &Settings,
        topic: &str,
        from: &Offsets,
        notify: Notify,
        mut visit: impl FnMut(&Message) -> Result<()>,
    ) -> Result<()> {
        scan(settings, topic, from, notify, |message| visit(message).map(|()| false))
    }

    /// Takes out of a batch what lies outside the window.
    pub(super) fn sift(&mut self, messages: &mut Vec<Message>) -> Result<()> {
        let Some(sieve) = &mut self.sieve else { return Ok(()) };
        let mut finished = Vec::new();
        messages.retain(|message| sieve.passes(message, &mut finished));
        if !finished.is_empty() && !std::mem::replace(&mut sieve.has_told, true) {
            (self.notify)(
                "a partition is left once 10,000 messages in a row are later than --until. \
                 If earlier times may follow, as after a replay, add --exhaustive",
            );
        }
        finished.into_iter().try_for_each(|partition| self.finish(partition))
    }

    /// Reads no further in this partition.
    fn finish(&mut self, partition: i32) -> Result<()> {
        self.after_batch.push(Fact::Enough(partition));
        self.client.pause(partition)
    }

    /// The sight once the leaders of all the chosen partitions have answered.
    fn await_edges(&mut self) -> Result<Sight> {
        self.await_sight(|sight| sight.edges.len() == sight.topic.partitions.len())
    }

    fn starts_of(&mut self, window: &Window) -> Result<Offsets> {
        let topic = self.client.topic.clone();
        let count = match self.client.look(false)? {
            Fact::Saw(sight) => sight.topic.partitions.len() as i32,
            // All that it will hold is new.
            Fact::NoTopic if window.partitions.is_empty() => return Ok(Offsets::new()),
            Fact::NoTopic => bail!(self.client.settings.lacks(&topic)),
            _ => self.await_sight(|_| true)?.topic.partitions.len() as i32,
        };
        if let Some(wrong) = window.partitions.iter().find(|partition| !(0..count).contains(partition)) {
            bail!("{topic} has no partition {wrong}, only 0 to {}. Check --partition.", count - 1);
        }
        self.client.partitions.clone_from(&window.partitions);
        let Sight { topic: description, edges, .. } = self.await_edges()?;
        let mut starts = match &window.seek {
            None => Offsets::new(),
            Some(Seek::Each(offsets)) => up_to_the_ends(offsets, &edges),
            Some(Seek::Last(count)) => self.before_the_last(*count, &edges)?,
            Some(Seek::Offset(offset)) => {
                let longest = edges.iter().max_by_key(|(_, held)| held.end).filter(|(_, held)| held.end < *offset);
                if let Some((partition, held)) = longest {
                    bail!(
                        "there is no offset {offset} yet: {topic}[{partition}] ends at {}. Check --offset.",
                        held.end
                    );
                }
                edges.iter().map(|(&partition, held)| (partition, held.end.min(*offset))).collect()
            }
        };
        // The sandbox keeps no times, so there the sieve does it all.
        if let Some(since) = window.since.filter(|_| !self.client.is_sandbox()) {
            let found = self.client.offsets_at(&description, since);
            let found = found.with_context(|| format!("the brokers do not say where {topic} was then. Try again."))?;
            for (&partition, held) in &edges {
                let first = found.get(&partition).copied().unwrap_or(held.end);
                starts.insert(partition, first.max(starts.get(&partition).copied().unwrap_or(0)));
            }
        }
        Ok(starts)
    }

    /// Compaction and transactions leave offsets unused, so the messages are counted, from ever further back.
    fn before_the_last(&self, count: u64, edges: &Edges) -> Result<Offsets> {
        let (mut starts, mut reach) = (Offsets::new(), count);
        let mut open: BTreeSet<i32> = edges.keys().copied().collect();
        // One with no more offsets than that is read whole.
        open.retain(|partition| edges[partition].start.abs_diff(edges[partition].end) > count);
        while !open.is_empty() {
            let back = |one: &i32| (*one, edges[one].end.saturating_sub_unsigned(reach).max(edges[one].start));
            let (from, mut last) = (open.iter().map(back).collect(), BTreeMap::<i32, VecDeque<i64>>::new());
            scan(&self.client.settings, &self.client.topic, &from, self.notify, |message| {
                let (offsets, end) = (last.entry(message.partition()).or_default(), edges[&message.partition()].end);
                offsets.extend((message.offset() < end).then(|| message.offset()));
                if offsets.len() as u64 > count {
                    offsets.pop_front();
                }
                Ok(message.offset() < end)
            })?;
            for (partition, from) in from {
                let offsets = last.remove(&partition).unwrap_or_default();
                if offsets.len() as u64 == count || from == edges[&partition].start {
                    starts.insert(partition, offsets.front().copied().unwrap_or(edges[&partition].end));
                    open.remove(&partition);
                }
            }
            reach = reach.saturating_mul(16);
        }
        Ok(starts)
    }
}

/// An open transaction can put a partition's end before a commit, and from there the end would never come.
fn up_to_the_ends(offsets: &Offsets, edges: &Edges) -> Offsets {
    edges.iter().filter_map(|(partition, held)| Some((*partition, held.end.min(*offsets.get(partition)?)))).collect()
}

/// Reads each partition from its offset to its end, or for as long as `visit` answers true.
fn scan(
    settings: &Settings,
    topic: &str,
    from: &Offsets,
    notify: Notify,
    mut visit: impl FnMut(&Message) -> Result<bool>,
) -> Result<()> {
    let mut reader = TopicReader::open(settings, topic, None, Until::End, notify)?;
    let mut open: BTreeSet<i32> = from.keys().copied().collect();
    reader.client.partitions.extend(&open);
    let starts = up_to_the_ends(from, &reader.await_edges()?.edges);
    reader.course.start_at(starts);
    while !open.is_empty() {
        match reader.poll()? {
            Polled::Messages(batch) => {
                for message in batch.messages() {
                    let is_wanted =
                        open.contains(&message.partition()) && message.offset() >= from[&message.partition()];
                    if is_wanted && !visit(message)? {
                        open.remove(&message.partition());
                        reader.finish(message.partition())?;
                    }
                }
            }
            Polled::Missing(gaps) => {
                if let Some(gap) = gaps.iter().find(|gap| !matches!(gap.cause, Cause::Deleted { .. })) {
                    bail!("{}. Run this again.", gap.describe(topic));
                }
            }
            Polled::End => break,
            Polled::Idle | Polled::Settle => {}
        }
    }
    Ok(())
}
