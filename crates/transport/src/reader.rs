//! Reading a topic, alone or in a group. Nothing is committed until the caller says that it is safe.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList, types::RDKafkaRespErr};

use crate::batch::{Batch, Message, Queue};
use crate::observer::{Observer, Trouble};
use crate::{Notify, Settings, broker};

/// How long a reader that is meant to end waits for a lost broker.
const PATIENCE: Duration = Duration::from_secs(120);
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// Up to where each partition ended when it was assigned.
    End,
    Stopped,
}

pub enum Event {
    Messages(Batch),
    /// Nothing is waiting: time to flush.
    Idle,
    /// The partitions go to another consumer at the next call: the last chance to commit.
    Revoking,
    End,
}

pub struct TopicReader {
    queue: Queue,
    consumer: Arc<BaseConsumer<Listener>>,
    settings: Settings,
    topic: String,
    in_group: bool,
    until: Until,
    notify: Notify,
    /// `None` until the first assignment, and between a revocation and the next.
    assigned: Option<BTreeMap<i32, Progress>>,
    /// For each partition number, the offset after the last message handled, if that is not yet committed.
    handled: Vec<Option<i64>>,
    revoking: Option<Vec<i32>>,
    idle: bool,
    /// When the broker went away, if no message has come since.
    broker_lost: Option<Instant>,
    /// The topic has been found.
    found: bool,
    /// Where a partition starts outside a group.
    start: Offset,
    looked: Instant,
}

struct Progress {
    end: i64,
    reached: bool,
}

/// Holds a rebalance back, so that the reader can answer it when its output is safe.
type Listener = Observer<Mutex<Option<(bool, Vec<i32>)>>>;

impl ConsumerContext for Listener {
    fn rebalance(&self, _: &BaseConsumer<Self>, kind: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let assigning = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let partitions = list.elements().iter().map(|element| element.partition()).collect();
        *self.role.lock().unwrap_or_else(PoisonError::into_inner) = Some((assigning, partitions));
    }
}

impl TopicReader {
    pub fn open(settings: &Settings, topic: &str, group: Option<&str>, until: Until, notify: Notify) -> Result<Self> {
        let mut defaults = vec![
            (Settings::START, "earliest"),
            // A small queue bounds the memory, so it must be refilled without the default second's pause.
            ("queued.min.messages", "30000"),
            ("queued.max.messages.kbytes", "4096"),
            ("fetch.queue.backoff.ms", "1"),
            ("fetch.wait.max.ms", if until == Until::End { "10" } else { "100" }),
            ("fetch.error.backoff.ms", "50"),
        ];
        if settings.get("message.max.bytes").is_none() {
            defaults.push(("fetch.max.bytes", "1048576"));
        }
        if settings.get("group.protocol") != Some("consumer") {
            // A killed consumer holds its partitions for this long.
            defaults.extend([("session.timeout.ms", "6000"), ("heartbeat.interval.ms", "500")]);
        }
        if group.is_none() {
            settings.require("group.id", None, "only `consumer --group` joins a group and commits to it")?;
            if settings.get(Settings::START) != Some("latest") {
                settings.require(Settings::START, Some("earliest"), "with no group, it can be earliest or latest")?;
            }
        }
        let fixed = [
            // librdkafka wants a group's name even to read without joining one.
            ("group.id", group.unwrap_or("schema-lab")),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", if until == Until::End { "true" } else { "false" }),
        ];
        for (key, value) in &fixed[1..] {
            settings.require(key, Some(value), "the consumer itself decides when to commit, and where the end is")?;
        }
        let consumer: Arc<BaseConsumer<_>> =
            Arc::new(settings.client(&defaults, &fixed, Listener::new(settings, notify))?);
        let mut reader = TopicReader {
            queue: Queue::new(&consumer).context("librdkafka gave no queue")?,
            consumer,
            settings: settings.clone(),
            topic: topic.to_owned(),
            in_group: group.is_some(),
            until,
            notify,
            assigned: None,
            handled: Vec::new(),
            revoking: None,
            idle: false,
            broker_lost: None,
            found: false,
            start: if settings.get(Settings::START) == Some("latest") { Offset::End } else { Offset::Beginning },
            looked: Instant::now(),
        };
        if !reader.look_for_partitions()? {
            let broker = settings.broker();
            if until == Until::End {
                bail!("there is no topic {topic} at {broker}. Check --topic, or send it a record first.");
            }
            notify(&format!("waiting for the topic {topic}, which does not exist yet at {broker}"));
        }
        // All that a partition made from now on holds is new.
        reader.start = Offset::Beginning;
        Ok(reader)
    }

    /// The next thing to do. It returns within about 50 ms, so that the caller can notice a signal.
    pub fn next_event(&mut self) -> Result<Event> {
        if let Some(partitions) = self.revoking.take() {
            self.release(&partitions)?;
        }
        if self.serve()? {
            return Ok(Event::Revoking);
        }
        if self.until == Until::End && self.assigned.as_ref().is_some_and(|all| all.values().all(|one| one.reached)) {
            return Ok(Event::End);
        }
        let wait = if self.assigned.is_some() { 50 } else { 5 };
        let mut batch = self.queue.take(Duration::from_millis(if self.idle { wait } else { 0 }));
        self.idle = batch.messages.is_empty();
        if self.idle {
            let pause = Duration::from_millis(if self.found { 5_000 } else { 100 });
            if self.looked.elapsed() > pause && self.broker_lost.is_none() && self.until == Until::Stopped {
                // A broker that is away is waited for, here as everywhere after the start.
                self.look_for_partitions().ok();
            }
            if self.until == Until::End && self.broker_lost.is_some_and(|since| since.elapsed() > PATIENCE) {
                bail!(
                    "the broker at {} has been away for two minutes{}. Check that it is running.",
                    self.settings.broker(),
                    self.consumer.context().cause()
                );
            }
            return Ok(Event::Idle);
        }
        self.broker_lost = None;
        self.sift(&mut batch)?;
        Ok(Event::Messages(batch))
    }

    /// Marks a message as one that the next commit covers.
    #[inline]
    pub fn handled(&mut self, message: &Message) {
        if let Some(slot) = self.handled.get_mut(message.partition() as usize) {
            *slot = Some(message.offset() + 1);
        }
    }

    /// Commits what was handled. The caller must have made that durable first. Outside a group it does nothing.
    pub fn commit(&mut self) -> Result<()> {
        if !self.in_group || self.handled.iter().all(Option::is_none) {
            return Ok(());
        }
        let mut offsets = TopicPartitionList::new();
        for (partition, next) in (0..).zip(&self.handled).filter_map(|(partition, next)| Some((partition, (*next)?))) {
            offsets.add_partition_offset(&self.topic, partition, Offset::Offset(next))?;
        }
        let committed = self.consumer.commit(&offsets, CommitMode::Sync);
        committed.context("the group's offsets were not committed, so some records may be read again")?;
        self.handled.fill(None);
        Ok(())
    }

    /// About how many messages lie between the start and the end of the assigned partitions.
    pub fn retained(&self) -> Result<u64> {
        let assigned = self.assigned.iter().flatten();
        let starts =
            self.edges(&assigned.clone().map(|(partition, _)| *partition).collect::<Vec<_>>(), Offset::Beginning)?;
        Ok(assigned
            .map(|(partition, progress)| progress.end.abs_diff(starts.get(partition).copied().unwrap_or(0)))
            .sum())
    }

    /// Starts reading the partitions that are new to us. False if the topic does not exist.
    fn look_for_partitions(&mut self) -> Result<bool> {
        if self.in_group && self.found {
            return Ok(true);
        }
        let poll = || drop(self.consumer.poll(Duration::ZERO));
        let found = broker::partitions(self.consumer.client(), &self.settings, &self.topic, poll);
        self.looked = Instant::now();
        let mut partitions = found?;
        if partitions.is_empty() {
            return Ok(false);
        }
        partitions.retain(|partition| self.assigned.as_ref().is_none_or(|known| !known.contains_key(partition)));
        self.found = true;
        if self.in_group {
            self.consumer.subscribe(&[&self.topic])?;
        } else if !partitions.is_empty() {
            self.acquire(&partitions)?;
        }
        Ok(true)
    }

    /// Serves librdkafka's waiting events. True if partitions are about to be taken away.
    fn serve(&mut self) -> Result<bool> {
        for error in self.consumer.context().serve(|| self.consumer.poll(Duration::ZERO)?.err()).into_iter().flatten() {
            self.judge(error)?;
        }
        let rebalance = self.consumer.context().role.lock().unwrap_or_else(PoisonError::into_inner).take();
        match rebalance {
            Some((true, partitions)) => self.acquire(&partitions)?,
            Some((false, partitions)) => self.revoking = Some(partitions),
            None => {}
        }
        Ok(self.revoking.is_some())
    }

    /// Waits out what librdkafka can mend by retrying, and fails on the rest.
    fn judge(&mut self, error: KafkaError) -> Result<()> {
        // Each broker has a certificate of its own, so this can come after the first contact.
        let trouble = self.consumer.context().trouble();
        if trouble.as_ref().is_some_and(Trouble::is_untrusted_broker) {
            bail!(broker::complaint(self.settings.broker(), trouble));
        }
        match error.rdkafka_error_code() {
            Some(Code::AllBrokersDown) if self.broker_lost.is_none() => {
                self.broker_lost = Some(Instant::now());
                (self.notify)(&format!("lost the broker at {}; waiting for it", self.settings.broker()));
            }
            Some(Code::GroupAuthorizationFailed) if !self.in_group => {}
            code if matches!(error, KafkaError::MessageConsumptionFatal(_)) || code.is_some_and(is_lasting) => {
                bail!("cannot read {}: {error}. Check your rights and the settings in -X and -F.", self.topic)
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes the notices out from among the messages, and notes how far each partition has come.
    fn sift(&mut self, batch: &mut Batch) -> Result<()> {
        for notice in batch.messages.extract_if(.., |message| message.error().is_some()) {
            match notice.error() {
                // Transactions end in markers that are never delivered, so offsets alone do not show the end.
                Some(Code::PartitionEOF) => self.reach(notice.partition(), i64::MAX),
                code => self.judge(KafkaError::MessageConsumption(code.unwrap_or(Code::Unknown)))?,
            }
        }
        if self.until == Until::End {
            let runs = batch.messages.chunk_by(|a, b| a.partition() == b.partition());
            runs.filter_map(<[_]>::last).for_each(|last| self.reach(last.partition(), last.offset() + 1));
        }
        Ok(())
    }

    fn reach(&mut self, partition: i32, next: i64) {
        if let Some(progress) = self.assigned.as_mut().and_then(|assigned| assigned.get_mut(&partition)) {
            progress.reached |= next >= progress.end;
        }
    }

    fn acquire(&mut self, partitions: &[i32]) -> Result<()> {
        let ends = if self.until == Until::End { self.edges(partitions, Offset::End)? } else { BTreeMap::new() };
        let assigned = self.assigned.get_or_insert_default();
        for &partition in partitions {
            self.queue.attach(&self.topic, partition).context("librdkafka gave no queue for a partition")?;
            let end = ends.get(&partition).copied().unwrap_or(i64::MAX);
            assigned.insert(partition, Progress { end, reached: end == 0 });
            self.handled.resize(self.handled.len().max(partition as usize + 1), None);
        }
        let mut list = self.list(partitions, if self.in_group { Offset::Stored } else { self.start })?;
        if self.in_group
            && !partitions.is_empty()
            && self.settings.get(Settings::START).is_none_or(|start| start == "earliest")
        {
            // librdkafka would pause for 100 ms before it starts a partition that has no commit.
            let commits = self.consumer.committed_offsets(list.clone(), TIMEOUT).unwrap_or_default();
            for new in commits.elements().iter().filter(|one| one.error().is_ok() && one.offset() == Offset::Invalid) {
                list.set_partition_offset(&self.topic, new.partition(), Offset::Beginning)?;
            }
        }
        Ok(if self.is_eager() { self.consumer.assign(&list) } else { self.consumer.incremental_assign(&list) }?)
    }

    fn release(&mut self, partitions: &[i32]) -> Result<()> {
        for partition in partitions {
            self.handled.get_mut(*partition as usize).map(Option::take);
            self.assigned.as_mut().map(|assigned| assigned.remove(partition));
        }
        self.assigned.take_if(|assigned| assigned.is_empty());
        let list = self.list(partitions, Offset::Invalid)?;
        Ok(if self.is_eager() { self.consumer.unassign() } else { self.consumer.incremental_unassign(&list) }?)
    }

    fn is_eager(&self) -> bool {
        self.in_group && !matches!(self.consumer.rebalance_protocol(), RebalanceProtocol::Cooperative)
    }

    /// The first or the next offset of each partition, in one request.
    fn edges(&self, partitions: &[i32], edge: Offset) -> Result<BTreeMap<i32, i64>> {
        if partitions.is_empty() {
            return Ok(BTreeMap::new());
        }
        let found = self.consumer.offsets_for_times(self.list(partitions, edge)?, TIMEOUT);
        let observer = self.consumer.context();
        let found = found.with_context(|| {
            observer.serve(|| drop(self.consumer.poll(Duration::ZERO)));
            format!("cannot find where {} ends{}", self.topic, observer.cause())
        })?;
        let offset = |offset| if let Offset::Offset(offset) = offset { Some(offset) } else { None };
        Ok(found
            .elements()
            .iter()
            .filter_map(|element| Some((element.partition(), offset(element.offset())?)))
            .collect())
    }

    fn list(&self, partitions: &[i32], offset: Offset) -> Result<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        partitions.iter().try_for_each(|&partition| list.add_partition_offset(&self.topic, partition, offset))?;
        Ok(list)
    }
}

fn is_lasting(code: Code) -> bool {
    use Code::*;
    let denied = matches!(code, Authentication | TopicAuthorizationFailed | GroupAuthorizationFailed);
    let refused = matches!(code, InvalidGroupId | InvalidSessionTimeout | InconsistentGroupProtocol | AutoOffsetReset);
    denied
        || refused
        || matches!(code, BadMessage | BadCompression | NotImplemented | MessageSizeTooLarge | UnknownPartition)
}

impl Drop for TopicReader {
    /// Leaves the group, so that its other members need not wait for a timeout. rdkafka's own way polls too slowly.
    fn drop(&mut self) {
        let start = Instant::now();
        let mut open = self.consumer.close_queue().is_ok();
        while open && start.elapsed() < Duration::from_secs(3) {
            if let Some(partitions) = self.revoking.take() {
                self.release(&partitions).ok();
            }
            self.serve().ok();
            std::thread::sleep(Duration::from_micros(200));
            open = !self.consumer.closed();
        }
        if open {
            // With the broker gone, destroying the client would wait for it.
            std::mem::forget(self.consumer.clone());
        }
    }
}
