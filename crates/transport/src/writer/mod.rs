//! Writing to a topic, idempotently, and knowing what the broker has acknowledged.

mod client;
mod handle;
mod ledger;
mod outbox;
mod rules;

use std::time::{Duration, Instant};

use anyhow::Result;
use rdkafka::error::RDKafkaErrorCode as Code;

use crate::{Header, Notify, Settings, observer::QUIET, timestamp};
use client::Client;
pub use ledger::Doubt;
use ledger::Ledger;

const POLL_MESSAGES: u64 = 500;
/// How long the outbox may wait for more, in milliseconds.
const OUTBOX_AGE: i64 = 50;
/// Under the least `message.max.bytes` there can be, so librdkafka refuses none of the outbox's messages for its size.
const OUTBOX_MESSAGE_BYTES: usize = 900;
/// After a failure, what is in flight has this long to be acknowledged.
const LAST_WAIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Outgoing<'a> {
    /// What an [`Undelivered`] calls this message. It must not be less than the last one's.
    pub mark: usize,
    pub key: Option<&'a [u8]>,
    /// `None` for a tombstone.
    pub value: Option<&'a [u8]>,
    pub headers: &'a [Header<'a>],
    /// In milliseconds since 1970, and above zero. With none, it gets the time of now.
    pub timestamp: Option<i64>,
}

impl Outgoing<'_> {
    /// Of the key, the value and the headers, with more than Kafka adds to each header.
    #[inline]
    fn size(&self) -> usize {
        let length = |part: Option<&[u8]>| part.map_or(0, <[u8]>::len);
        let headers = self.headers.iter().map(|&(name, value)| 10 + name.len() + length(value));
        length(self.key) + length(self.value) + headers.sum::<usize>()
    }
}

/// The fault of the one message just given, which has not arrived. The writer can go on.
#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error("the message is larger than Kafka allows; raise -X message.max.bytes and the topic's max.message.bytes")]
    TooLarge,
    #[error("Kafka refuses the message; a compacted topic, for one, takes none without a key")]
    Invalid,
    #[error("its timestamp is older than the topic's retention.ms, so Kafka would delete it at once")]
    Expired,
    #[error("its timestamp is further from now than the topic allows")]
    Untimely,
}

/// The end of a writer.
#[derive(Debug, thiserror::Error)]
#[error("{why}")]
pub struct Undelivered {
    why: String,
    pub doubt: Doubt,
}

pub struct TopicWriter {
    client: Client,
    ledger: Ledger,
    /// Why the first message failed. Nothing more is sent after it.
    failure: Option<Code>,
    notify: Notify,
    /// The most messages that were ever known to be through.
    settled: u64,
    /// When the current wait for the broker began, until the user has been told of it.
    waiting_since: Option<Instant>,
    /// The clock as of the last poll, which is good enough to judge timestamps by.
    now: i64,
    emptied: i64,
}

impl TopicWriter {
    /// Refuses the settings that would undo a writer's promises.
    pub fn check(settings: &Settings) -> Result<()> {
        Client::check(settings)
    }

    pub fn open(settings: &Settings, topic: &str, notify: Notify) -> Result<TopicWriter> {
        let (client, ledger) = (Client::open(settings, topic, notify)?, Ledger::default());
        let (waiting_since, now) = (Some(Instant::now()), timestamp::now());
        Ok(TopicWriter { client, ledger, failure: None, notify, settled: 0, waiting_since, now, emptied: now })
    }

    /// Queues a message, waiting for room if need be. Only [`TopicWriter::flush`] proves that it arrived.
    #[inline]
    pub fn send(&mut self, message: &Outgoing) -> Result<()> {
        if self.failure.is_some() {
            return Ok(self.flush()?);
        }
        let size = message.size();
        if message.timestamp.is_some_and(|time| self.client.rules.would_delete(time, self.now)) {
            return Err(Refused::Expired.into());
        }
        if self.client.rules.may_refuse(message, size, self.now) {
            return self.send_alone(message);
        }
        if size <= OUTBOX_MESSAGE_BYTES && self.client.outbox.is_of_use_to(message) {
            self.client.outbox.push(message);
            self.ledger.send(message.mark);
        } else {
            self.enqueue(message)?;
        }
        if self.ledger.sent().is_multiple_of(POLL_MESSAGES) {
            if !self.client.outbox.gains_by_waiting() || self.now - self.emptied >= OUTBOX_AGE {
                self.empty_outbox();
            }
            self.poll();
        }
        Ok(())
    }

    /// The broker refuses a whole batch for one message, and takes the next batch as if nothing had happened.
    /// So a message that it may refuse goes with nothing else under way.
    fn send_alone(&mut self, message: &Outgoing) -> Result<()> {
        self.flush()?;
        self.enqueue(message)?;
        self.await_all();
        let Some(refused) = self.failure.and_then(refusal) else { return Ok(self.flush()?) };
        self.failure = None;
        self.ledger.withdraw();
        Err(refused.into())
    }

    fn enqueue(&mut self, message: &Outgoing) -> Result<()> {
        self.empty_outbox();
        let mut outcome = Err(Code::QueueFull);
        while self.failure.is_none() && outcome == Err(Code::QueueFull) {
            outcome = self.client.outbox.topic.send(message);
            if outcome == Err(Code::QueueFull) {
                self.wait_a_moment();
            }
        }
        if let Some(refused) = outcome.err().and_then(refusal) {
            return Err(refused.into());
        }
        self.ledger.send(message.mark);
        if let Err(code) = outcome {
            self.fail(message.mark, code);
        }
        Ok(())
    }

    fn empty_outbox(&mut self) {
        self.emptied = self.now;
        while self.client.outbox.count() > 0 {
            match self.failure.or_else(|| self.client.outbox.hand_over()) {
                None => {}
                Some(Code::QueueFull) => self.wait_a_moment(),
                Some(code) => self.client.outbox.abandon().into_iter().for_each(|mark| self.fail(mark, code)),
            }
        }
    }

    /// Sends what is queued without waiting for more. It waits for the broker only briefly.
    pub fn hurry(&mut self) -> Result<(), Undelivered> {
        self.empty_outbox();
        self.wait_a_moment();
        if self.failure.is_some() { self.flush() } else { Ok(()) }
    }

    /// Waits until every message is acknowledged or has failed.
    pub fn flush(&mut self) -> Result<(), Undelivered> {
        self.await_all();
        match self.failure.zip(self.ledger.doubt()) {
            Some((code, doubt)) => Err(Undelivered { why: self.client.explain(code), doubt }),
            None => Ok(()),
        }
    }

    /// After a flush, how many messages the broker has acknowledged.
    pub fn delivered(&self) -> u64 {
        self.ledger.delivered()
    }

    /// A call for any thread, which makes all that is under way fail at once.
    pub fn abandoner(&self) -> impl Fn() + Send + Sync + use<> {
        self.client.abandoner()
    }

    fn await_all(&mut self) {
        self.empty_outbox();
        let mut failed_at = None;
        while self.client.under_way() > 0 {
            if self.failure.is_some() {
                self.client.purge(failed_at.get_or_insert_with(Instant::now).elapsed() > LAST_WAIT);
            }
            self.wait_a_moment();
        }
        self.poll();
    }

    fn wait_a_moment(&mut self) {
        self.client.outbox.topic.hurry(Duration::from_millis(5));
        self.poll();
    }

    fn fail(&mut self, mark: usize, code: Code) {
        self.failure.get_or_insert(code);
        self.ledger.fail(mark);
    }

    /// Takes in the failures, and says once if the broker keeps us waiting.
    fn poll(&mut self) {
        self.now = timestamp::now();
        for (mark, code) in self.client.failures() {
            self.fail(mark, code);
        }
        let waiting = self.client.under_way() + self.client.outbox.count() as u64;
        let settled = self.ledger.sent().saturating_sub(waiting);
        if settled > self.settled || waiting == 0 {
            (self.settled, self.waiting_since) = (settled.max(self.settled), Some(Instant::now()));
        } else if self.waiting_since.take_if(|since| since.elapsed() > QUIET).is_some() {
            (self.notify)(&format!("waiting for an acknowledgement from {}", self.client.broker_with_cause()));
        }
    }
}

fn refusal(code: Code) -> Option<Refused> {
    match code {
        Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => Some(Refused::TooLarge),
        Code::InvalidRecord | Code::InvalidMessage => Some(Refused::Invalid),
        Code::InvalidTimestamp => Some(Refused::Untimely),
        _ => None,
    }
}
