//! The reader's calls to librdkafka. Each ends within a few seconds, whatever Kafka does, and none decides anything.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList, types::RDKafkaRespErr};

use super::facts::{Fact, Sight, Start, Until};
use crate::batch::{Batch, Message, Queue};
use crate::observer::{Observer, Trouble};
use crate::requests::Description;
use crate::scout::{ANSWER_WAIT, Scout, list, offsets_in};
use crate::{Notify, Offsets, Settings, broker, requests};

const CLOSING_WAIT: Duration = Duration::from_secs(2);

pub struct Client {
    queue: Queue,
    consumer: Arc<BaseConsumer<Listener>>,
    pub settings: Settings,
    pub topic: String,
    /// If any are named, looks show no others.
    pub partitions: Vec<i32>,
    group: Option<String>,
    until: Until,
    notify: Notify,
    scout: Scout<Listener>,
}

/// Holds a rebalance until it is answered, which the reader does once its output is safe.
type Listener = Observer<Mutex<Option<Rebalance>>>;

pub struct Rebalance {
    fact: Fact,
    is_reported: bool,
}

impl ConsumerContext for Listener {
    fn rebalance(&self, _: &BaseConsumer<Self>, kind: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let partitions = list.elements().iter().map(|element| element.partition()).collect();
        let is_assigning = kind == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        let fact = if is_assigning { Fact::Assigned(partitions) } else { Fact::Revoked(partitions) };
        *self.role.lock().unwrap_or_else(PoisonError::into_inner) = Some(Rebalance { fact, is_reported: false });
    }
}

impl Client {
    pub fn new(settings: &Settings, topic: &str, group: Option<&str>, until: Until, notify: Notify) -> Result<Client> {
        let mut defaults = vec![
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
        let fixed = [
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", "true"),
            // librdkafka wants a group's name even to read without joining one.
            ("group.id", group.unwrap_or("schema-lab")),
            // Otherwise it would step over missing messages without a word.
            (Settings::START, "error"),
        ];
        // The user sees the end of a partition only as the end of a run.
        let shows_end = ("enable.partition.eof", if until == Until::End { "true" } else { "false" });
        for (key, value) in [fixed[0], fixed[1], shows_end] {
            settings.require(key, Some(value), "the consumer itself decides when to commit, and where the end is")?;
        }
        let consumer: Arc<BaseConsumer<_>> =
            Arc::new(settings.client(&defaults, &fixed, Listener::new(settings, notify))?);
        Ok(Client {
            queue: Queue::new(&consumer).context("librdkafka gave no queue")?,
            consumer,
            settings: settings.clone(),
            topic: topic.to_owned(),
            partitions: Vec::new(),
            group: group.map(str::to_owned),
            until,
            notify,
            scout: Scout::new(topic),
        })
    }

    /// Another client like this one.
    pub fn renewed(&self) -> Result<Client> {
        let mut client = Client::new(&self.settings, &self.topic, self.group.as_deref(), self.until, self.notify)?;
        client.partitions.clone_from(&self.partitions);
        Ok(client)
    }

    /// The first contact, which fails with the cause if no broker answers. True if the topic exists.
    pub fn greet(&mut self) -> Result<bool> {
        let poll = || drop(self.consumer.poll(Duration::ZERO));
        let found = broker::partitions(self.consumer.client(), &self.settings, &self.topic, poll)?;
        self.scout.informant = Some(found.informant);
        Ok(found.count > 0)
    }

    /// The most telling connection error so far, in brackets.
    pub fn cause(&self) -> String {
        self.consumer.context().cause()
    }

    /// Serves librdkafka's waiting events, and returns the rebalance among them.
    pub fn serve(&self) -> Result<Option<Fact>> {
        for error in self.consumer.context().serve(|| self.consumer.poll(Duration::ZERO)?.err()).into_iter().flatten() {
            self.judge(error)?;
        }
        let mut pending = self.pending();
        let Some(rebalance) = pending.as_mut().filter(|rebalance| !rebalance.is_reported) else { return Ok(None) };
        rebalance.is_reported = true;
        Ok(Some(rebalance.fact.clone()))
    }

    fn pending(&self) -> std::sync::MutexGuard<'_, Option<Rebalance>> {
        self.consumer.context().role.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Passes over what librdkafka can mend by retrying, and fails on the rest.
    fn judge(&self, error: KafkaError) -> Result<()> {
        // Each broker has a certificate of its own, so this can come after the first contact.
        let trouble = self.consumer.context().trouble();
        if trouble.as_ref().is_some_and(Trouble::is_untrusted_broker) {
            bail!(broker::complaint(self.settings.broker(), trouble));
        }
        match error.rdkafka_error_code() {
            Some(Code::GroupAuthorizationFailed) if self.group.is_none() => Ok(()),
            code if matches!(error, KafkaError::MessageConsumptionFatal(_)) || code.is_some_and(is_lasting) => {
                bail!("cannot read {}: {error}. Check your rights and the settings in -X and -F.", self.topic)
            }
            _ => Ok(()),
        }
    }

    /// Messages, with notices about their partitions among them.
    pub fn take(&self, wait: Duration) -> Batch {
        self.queue.take(wait)
    }

    pub fn read_notice(&self, notice: &Message, code: Code) -> Result<Option<Fact>> {
        let (partition, offset) = (notice.partition(), notice.offset());
        Ok(match code {
            Code::PartitionEOF => Some(Fact::Handled(partition, offset..offset)),
            Code::AutoOffsetReset => {
                // librdkafka says only in words where the two logs part.
                let words = String::from_utf8_lossy(notice.value().unwrap_or_default());
                let fork = words
                    .split_once("broker end offset is ")
                    .and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
                let fork = fork.filter(|offset| *offset >= 0);
                Some(fork.map_or(Fact::OutOfRange(partition, offset), |offset| Fact::Diverged(partition, offset)))
            }
            _ => self.judge(KafkaError::MessageConsumption(code)).map(|()| None)?,
        })
    }

    pub fn look(&mut self, closely: bool) -> Result<Fact> {
        if let Some(own) = &self.scout.own {
            own.context().serve(|| drop(own.poll(Duration::ZERO)));
        }
        let mut topic = match self.scout.describe(&self.consumer) {
            Ok(topic) => topic,
            Err(Code::UnknownTopicOrPartition) => return Ok(Fact::NoTopic),
            Err(code) => {
                self.judge(KafkaError::MetadataFetch(code))?;
                if self.scout.own.is_none() {
                    self.scout.own = Some(self.settings.client(&[], &[], Listener::new(&self.settings, |_| ()))?);
                }
                return Ok(Fact::NoAnswer);
            }
        };
        topic.partitions.retain(|partition, _| self.partitions.is_empty() || self.partitions.contains(partition));
        let mut sight = Sight { is_close: closely, topic, ..Sight::default() };
        if closely {
            // The commits come first, so that none can be newer than the edges.
            sight.commits = self.commits(&sight.topic)?;
            sight.edges = self.scout.edges(&self.consumer, &sight.topic).unwrap_or_default();
        }
        Ok(Fact::Saw(sight))
    }

    /// The first message at or after a time, in each partition that has one.
    pub fn offsets_at(&self, topic: &Description, time: i64) -> Option<Offsets> {
        self.scout.find(&self.consumer, topic, Offset::Offset(time.max(0)))
    }

    pub fn is_sandbox(&self) -> bool {
        broker::is_sandbox(self.consumer.client())
    }

    fn commits(&self, topic: &Description) -> Result<Option<Offsets>> {
        if self.group.is_none() {
            return Ok(None);
        }
        let wanted = list(&self.topic, topic.partitions.keys().map(|&partition| (partition, Offset::Invalid)));
        match self.consumer.committed_offsets(wanted, ANSWER_WAIT) {
            Ok(found) => Ok(found.elements().iter().all(|one| one.error().is_ok()).then(|| offsets_in(&found))),
            Err(error) => self.judge(error).map(|()| None),
        }
    }

    pub fn join(&self) -> Result<()> {
        Ok(self.consumer.subscribe(&[&self.topic])?)
    }

    pub fn acquire(&self, starts: &[(i32, Start)]) -> Result<()> {
        for (partition, _) in starts {
            self.queue.attach(&self.topic, *partition).context("librdkafka gave no queue for a partition")?;
        }
        let list = list(
            &self.topic,
            starts.iter().map(|&(partition, start)| match start {
                Start::Beginning => (partition, Offset::Beginning),
                Start::End => (partition, Offset::End),
                Start::At(offset) => (partition, Offset::Offset(offset)),
            }),
        );
        *self.pending() = None;
        Ok(if self.is_eager() { self.consumer.assign(&list) } else { self.consumer.incremental_assign(&list) }?)
    }

    pub fn release(&self, partitions: &[i32]) -> Result<()> {
        let list = list(&self.topic, partitions.iter().map(|&partition| (partition, Offset::Invalid)));
        *self.pending() = None;
        Ok(if self.is_eager() { self.consumer.unassign() } else { self.consumer.incremental_unassign(&list) }?)
    }

    pub fn pause(&self, partition: i32) -> Result<()> {
        Ok(self.consumer.pause(&list(&self.topic, [(partition, Offset::Invalid)].into_iter()))?)
    }

    fn is_eager(&self) -> bool {
        self.group.is_some() && !matches!(self.consumer.rebalance_protocol(), RebalanceProtocol::Cooperative)
    }

    /// The group has gone on without us, as it does when we fall silent.
    pub fn is_expelled(&self) -> bool {
        self.consumer.assignment_lost()
    }

    pub fn commit(&self, offsets: &Offsets) -> Result<(), Code> {
        let list = list(&self.topic, offsets.iter().map(|(&partition, &offset)| (partition, Offset::Offset(offset))));
        requests::commit(self.consumer.client(), &list, ANSWER_WAIT)
    }
}

fn is_lasting(code: Code) -> bool {
    use Code::*;
    let denied = matches!(code, Authentication | TopicAuthorizationFailed | GroupAuthorizationFailed);
    let refused = matches!(code, InvalidGroupId | InvalidSessionTimeout | InconsistentGroupProtocol);
    denied || refused || matches!(code, BadMessage | BadCompression | NotImplemented | MessageSizeTooLarge)
}

impl Drop for Client {
    /// Leaves the group, so that its other members need not wait for a timeout. rdkafka's own way polls too slowly.
    fn drop(&mut self) {
        let start = Instant::now();
        let mut open = self.consumer.close_queue().is_ok();
        while open && start.elapsed() < CLOSING_WAIT {
            self.serve().ok();
            let unanswered = self.pending().take().map(|rebalance| rebalance.fact);
            match unanswered {
                Some(Fact::Revoked(partitions)) => drop(self.release(&partitions)),
                Some(_) => drop(self.acquire(&[])),
                None => std::thread::sleep(Duration::from_micros(200)),
            }
            open = !self.consumer.closed();
        }
        if open {
            // With the broker gone, destroying the client would wait for it.
            std::mem::forget(self.consumer.clone());
        }
    }
}
