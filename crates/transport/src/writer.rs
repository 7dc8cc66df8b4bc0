//! Writing to a topic, idempotently, and counting only what the broker acknowledges.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{Header as KafkaHeader, OwnedHeaders};
use rdkafka::producer::{BaseProducer, BaseRecord, DeliveryResult, Producer, ProducerContext};

use crate::observer::Observer;
use crate::outbox::{ANY_PARTITION, Outbox};
use crate::{Header, Notify, Settings, broker};

const DEFAULTS: [(&str, &str); 9] = [
    ("enable.idempotence", "true"),
    // Java's partitioner, so that a key lands where Java clients put it.
    ("partitioner", "murmur2_random"),
    ("message.timeout.ms", "120000"),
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
const FIXED: [(&str, &str); 2] = [("acks", "all"), ("delivery.report.only.error", "true")];
const MOMENT: Duration = Duration::from_millis(5);
const OUTBOX_MESSAGES: usize = 500;
/// Under the least `message.max.bytes` there can be. A larger message goes alone, so that a refusal finds its line.
const OUTBOX_MESSAGE_BYTES: usize = 900;

pub struct Outgoing<'a> {
    pub key: Option<&'a [u8]>,
    /// `None` for a tombstone.
    pub value: Option<&'a [u8]>,
    pub headers: &'a [Header<'a>],
}

/// One record's own fault, where other errors are the connection's.
#[derive(Debug, thiserror::Error)]
#[error("the message is larger than Kafka allows; raise -X message.max.bytes and the topic's max.message.bytes")]
pub struct TooLarge;

pub struct TopicWriter {
    outbox: Outbox,
    producer: Arc<BaseProducer<Observer<Failures>>>,
    settings: Settings,
    topic: String,
    /// Where messages without keys go.
    keyless_partition: i32,
    notify: Notify,
    /// The messages that librdkafka has taken. Each is in flight, has failed, or was delivered.
    taken: u64,
    delivered: Arc<AtomicU64>,
    /// When the current wait for the broker began, until the user has been told of it.
    waiting_since: Option<Instant>,
}

#[derive(Default)]
struct Failures {
    count: AtomicU64,
    first: OnceLock<KafkaError>,
}

impl ProducerContext for Observer<Failures> {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult, (): ()) {
        if let Err((error, _)) = result {
            self.role.first.get_or_init(|| error.clone());
            self.role.count.fetch_add(1, Relaxed);
        }
    }
}

impl TopicWriter {
    /// Refuses the settings that would undo a writer's promises.
    pub fn check(settings: &Settings) -> Result<()> {
        settings.require("transactional.id", None, "transactions are not supported")?;
        let why = "a record counts as delivered only once all replicas have it";
        FIXED.iter().try_for_each(|(key, value)| settings.require(key, Some(value), why))
    }

    /// `delivered` is kept at the number of acknowledged messages.
    pub fn open(settings: &Settings, topic: &str, delivered: Arc<AtomicU64>, notify: Notify) -> Result<TopicWriter> {
        TopicWriter::check(settings)?;
        let mut defaults = DEFAULTS.to_vec();
        // A message larger than the whole queue could never be sent.
        defaults.extend(settings.get("message.max.bytes").map(|_| ("queue.buffering.max.kbytes", "131072")));
        let producer: Arc<BaseProducer<_>> =
            Arc::new(settings.client(&defaults, &FIXED, Observer::new(settings, notify))?);
        let poll = || producer.poll(Duration::ZERO);
        let partitions = || broker::partitions(producer.client(), settings, topic, poll);
        // The first request has the broker create a missing topic, which takes it a moment.
        let start = Instant::now();
        while partitions()?.is_empty() {
            if start.elapsed() > Duration::from_secs(5) {
                bail!(
                    "there is no topic {topic} at {}, and the broker creates none. Create it, or check --topic.",
                    settings.broker()
                );
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        // The answer to a second request finds the broker connected, and so starts idempotence without a pause.
        let keyless_partition = if partitions()?.len() == 1 { 0 } else { ANY_PARTITION };
        let outbox = Outbox::new(&producer, topic).context("librdkafka refuses the topic's settings")?;
        let (settings, topic) = (settings.clone(), topic.to_owned());
        Ok(TopicWriter {
            outbox,
            producer,
            settings,
            topic,
            keyless_partition,
            notify,
            taken: 0,
            delivered,
            waiting_since: Some(Instant::now()),
        })
    }

    /// Queues a message, waiting for room if need be. Only [`TopicWriter::flush`] proves that it arrived.
    #[inline]
    pub fn send(&mut self, message: &Outgoing) -> Result<()> {
        let size = message.key.map_or(0, <[u8]>::len) + message.value.map_or(0, <[u8]>::len);
        if !message.headers.is_empty() || size > OUTBOX_MESSAGE_BYTES {
            return self.send_alone(message);
        }
        self.outbox.push(message.key, message.value);
        if self.outbox.count() >= OUTBOX_MESSAGES { self.empty_outbox() } else { Ok(()) }
    }

    fn send_alone(&mut self, message: &Outgoing) -> Result<()> {
        self.empty_outbox()?;
        let add = |all: OwnedHeaders, &(name, value): &Header| {
            all.insert(KafkaHeader { key: &String::from_utf8_lossy(name), value })
        };
        loop {
            let mut record = BaseRecord::<[u8], [u8]>::to(&self.topic);
            (record.key, record.payload) = (message.key, message.value);
            let room = || OwnedHeaders::new_with_capacity(message.headers.len());
            record.headers = (!message.headers.is_empty()).then(|| message.headers.iter().fold(room(), add));
            match self.producer.send(record).map_err(|(error, _)| error.rdkafka_error_code().unwrap_or(Code::Unknown)) {
                Ok(()) => break,
                Err(Code::QueueFull) => self.wait_a_moment()?,
                Err(code) => return Err(self.explain(code)),
            }
        }
        self.taken += 1;
        if self.taken.is_multiple_of(OUTBOX_MESSAGES as u64) { self.poll() } else { Ok(()) }
    }

    fn empty_outbox(&mut self) -> Result<()> {
        while self.outbox.count() > 0 {
            let (taken, refusal) =
                self.outbox.hand_over(if self.outbox.has_keys() { ANY_PARTITION } else { self.keyless_partition });
            self.taken += taken as u64;
            match refusal {
                None => self.poll()?,
                Some(Code::QueueFull) => self.wait_a_moment()?,
                Some(code) => bail!("Kafka did not take a message for {}: {}", self.topic, self.explain(code)),
            }
        }
        Ok(())
    }

    /// Sends what is queued without waiting for more. It waits for the broker only briefly.
    pub fn hurry(&mut self) -> Result<()> {
        self.empty_outbox()?;
        self.wait_a_moment()
    }

    /// Waits until every message is acknowledged or has failed.
    pub fn flush(&mut self) -> Result<()> {
        // After a failure nothing more is sent, but what is in flight is still waited for and counted.
        let handed_over = self.poll().and_then(|()| self.empty_outbox());
        while self.producer.in_flight_count() > 0 {
            self.wait_a_moment().ok();
        }
        handed_over.and(self.poll())
    }

    fn wait_a_moment(&mut self) -> Result<()> {
        self.outbox.hurry(MOMENT);
        self.poll()
    }

    /// Brings the count up to date, and fails if a message has failed.
    fn poll(&mut self) -> Result<()> {
        let observer = self.producer.context();
        observer.serve(|| self.producer.poll(Duration::ZERO));
        let failures = &observer.role;
        // librdkafka's count includes unserved events, so this errs on the low side until all is flushed.
        let delivered =
            self.taken.saturating_sub(failures.count.load(Relaxed) + self.producer.in_flight_count() as u64);
        if self.delivered.fetch_max(delivered, Relaxed) < delivered || delivered == self.taken {
            self.waiting_since = Some(Instant::now());
        } else if self.waiting_since.take_if(|since| since.elapsed() > Duration::from_secs(5)).is_some() {
            (self.notify)(&format!(
                "waiting for the broker at {} to acknowledge{}",
                self.settings.broker(),
                observer.cause()
            ));
        }
        match failures.first.get().map(|error| error.rdkafka_error_code().unwrap_or(Code::Unknown)) {
            Some(code) => bail!("Kafka did not take a message for {}: {}", self.topic, self.explain(code)),
            None => Ok(()),
        }
    }

    fn explain(&self, code: Code) -> anyhow::Error {
        match code {
            Code::MessageSizeTooLarge => TooLarge.into(),
            Code::MessageTimedOut => {
                let (broker, cause) = (self.settings.broker(), self.producer.context().cause());
                anyhow!("the broker at {broker} stopped answering{cause}. Check that it is running.")
            }
            Code::PolicyViolation => anyhow!(
                "the broker's policy refuses it. The sandbox says this when it is full, at 5 MiB: \
                 restart it, or use real Kafka (`docker compose up` or `scripts/cluster up`)."
            ),
            Code::Fatal => {
                let reason = self.producer.client().fatal_error().map_or(String::new(), |(_, reason)| reason);
                anyhow!("the producer cannot go on without risking duplicates: {}", self.settings.redact(&reason))
            }
            _ => anyhow!("{code}"),
        }
    }
}
