//! The writer's calls to librdkafka, and what the topic will take.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{BaseProducer, DeliveryResult, Producer, ProducerContext, PurgeConfig};

use super::handle::Handle;
use super::outbox::Outbox;
use super::rules::TopicRules;
use crate::observer::Observer;
use crate::{Notify, Settings, broker, requests};

const DEFAULTS: [(&str, &str); 8] = [
    ("enable.idempotence", "true"),
    // Java's partitioner, so that a key lands where Java clients put it.
    ("partitioner", "murmur2_random"),
    // Long enough for a busy producer to fill its batches. An idle one does not wait for it.
    ("linger.ms", "50"),
    ("retry.backoff.ms", "20"),
    ("socket.nagle.disable", "true"),
    // A batch of this size stays in the processor's cache.
    ("batch.num.messages", "5000"),
    // These two bound the memory.
    ("queue.buffering.max.messages", "50000"),
    ("queue.buffering.max.kbytes", "16384"),
];
/// librdkafka's `batch.size`.
const USUAL_BATCH: usize = 1_000_000;

/// The marks of the messages that have failed, each with its reason.
type Failures = Mutex<Vec<(usize, Code)>>;

/// Successes are reported too, since each message is then freed by the thread that made it, which is faster.
impl ProducerContext for Observer<Failures> {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult, mark: usize) {
        self.count_event();
        if let Err((error, _)) = result {
            let code = error.rdkafka_error_code().unwrap_or(Code::Unknown);
            self.role.lock().unwrap_or_else(PoisonError::into_inner).push((mark, code));
        }
    }
}

pub struct Client {
    pub outbox: Outbox,
    producer: Arc<BaseProducer<Observer<Failures>>>,
    settings: Settings,
    topic: String,
    pub rules: TopicRules,
}

impl Client {
    pub fn check(settings: &Settings) -> Result<()> {
        settings.require("transactional.id", None, "transactions are not supported")?;
        settings.require("acks", Some("all"), "a record counts as delivered only once all replicas have it")
    }

    pub fn open(settings: &Settings, topic: &str, notify: Notify) -> Result<Client> {
        Client::check(settings)?;
        let patience = settings.patience().as_millis().to_string();
        let mut defaults = [&DEFAULTS[..], &[("message.timeout.ms", &patience)]].concat();
        // A message larger than the whole queue could never be sent.
        defaults.extend(settings.get("message.max.bytes").map(|_| ("queue.buffering.max.kbytes", "131072")));
        let producer: Arc<BaseProducer<_>> =
            Arc::new(settings.client(&defaults, &[("acks", "all")], Observer::new(settings, notify))?);
        let poll = || producer.poll(Duration::ZERO);
        broker::check_name(topic)?;
        broker::greet(producer.client(), settings, poll)?;
        let described = requests::describe(producer.client(), topic, None, Duration::from_secs(1));
        let is_new = matches!(described, Err(Code::UnknownTopicOrPartition));
        let partitions = || broker::partitions(producer.client(), settings, topic, poll);
        // The first request has the broker create a missing topic, which takes it a moment.
        let start = Instant::now();
        while partitions()?.count == 0 {
            if start.elapsed() > Duration::from_secs(5) {
                let at = settings.broker();
                bail!("there is no topic {topic} at {at}, and the broker creates none. Create it, or check --topic.");
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        // The answer to a second request finds the broker connected, and so starts idempotence without a pause.
        let found = partitions()?;

        if is_new {
            let partitions = if found.count == 1 { "partition" } else { "partitions" };
            notify(&format!("created the topic {topic} with {} {partitions}", found.count));
        }

        let own = requests::topic_settings(producer.client(), topic, found.informant, Duration::from_secs(5));
        let mut own = own.unwrap_or_default();
        if broker::is_sandbox(producer.client()) {
            own.insert("retention.ms".into(), "-1".into());
        }
        let rules = TopicRules::new(&own);
        if rules.room < settings.get("batch.size").and_then(|bytes| bytes.parse().ok()).unwrap_or(USUAL_BATCH) {
            let mut smaller = settings.clone();
            smaller.set("batch.size", &rules.room.to_string());
            return Client::open(&smaller, topic, notify);
        }
        let handle = Handle::new(&producer, topic).context("librdkafka refuses the topic's settings")?;
        let is_like_java = settings.get("partitioner").is_none_or(|name| name.starts_with("murmur2"));
        Ok(Client {
            outbox: Outbox::new(handle, found.count as i32, is_like_java),
            producer,
            settings: settings.clone(),
            topic: topic.to_owned(),
            rules,
        })
    }

    /// Those since the last call.
    pub fn failures(&self) -> Vec<(usize, Code)> {
        let observer = self.producer.context();
        observer.serve(|| self.producer.poll(Duration::ZERO));
        std::mem::take(&mut observer.role.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Messages that are not yet acknowledged or reported as failures, and events that are not yet served.
    pub fn under_way(&self) -> u64 {
        self.producer.in_flight_count() as u64
    }

    /// Fails the messages that wait in librdkafka's queue, and if asked those that wait for an answer.
    pub fn purge(&self, also_in_flight: bool) {
        let queued = PurgeConfig::default().queue();
        self.producer.purge(if also_in_flight { queued.inflight() } else { queued });
    }

    pub fn abandoner(&self) -> impl Fn() + Send + Sync + use<> {
        let producer = self.producer.clone();
        move || producer.purge(PurgeConfig::default().queue().inflight())
    }

    pub fn broker_with_cause(&self) -> String {
        format!("the broker at {}{}", self.settings.broker(), self.producer.context().cause())
    }

    pub fn explain(&self, code: Code) -> String {
        let why = match code {
            Code::MessageTimedOut => format!(
                "no acknowledgement came in time from {}. Check that every partition has a leader and enough \
                 replicas in sync, or wait longer with --patience.",
                self.broker_with_cause()
            ),
            Code::PurgeQueue | Code::PurgeInflight => {
                format!("the wait for {} was cut short.", self.broker_with_cause())
            }
            Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => {
                "a batch is larger than the topic allows. Set -X batch.size below its max.message.bytes.".to_owned()
            }
            Code::PolicyViolation => {
                "the broker's policy refuses it. The sandbox says this when a topic is full, at 5 MiB: \
                 write to another topic, restart it, or use real Kafka (`docker compose up` or `scripts/cluster up`)."
                    .to_owned()
            }
            Code::Fatal => {
                let reason = self.producer.client().fatal_error().map_or(String::new(), |(_, reason)| reason);
                format!("the producer cannot go on without risking duplicates: {}", self.settings.redact(&reason))
            }
            _ => format!("{code}."),
        };
        format!("Kafka did not take a message for {}: {why}", self.topic)
    }
}
