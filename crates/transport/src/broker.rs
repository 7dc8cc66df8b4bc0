//! First contact with the broker, and what to say when it fails.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rdkafka::{ClientContext, client::Client, error::RDKafkaErrorCode as Code, metadata::Metadata};

use crate::observer::{Observer, Trouble, TroubleKind};
use crate::settings::{HOW_TO_START, Settings};

const PATIENCE: Duration = Duration::from_secs(6);

pub struct Partitions {
    /// Zero if the topic is missing.
    pub count: usize,
    pub informant: i32,
}

/// Asking also spares librdkafka a half-second wait of its own. A producer's asking has a missing topic created.
pub fn partitions<Role: Send + Sync>(
    client: &Client<Observer<Role>>,
    settings: &Settings,
    topic: &str,
    poll: impl Fn(),
) -> Result<Partitions> {
    check_name(topic)?;
    let metadata = contact(client, settings, poll, |wait| client.fetch_metadata(Some(topic), wait).ok())?;
    let found = metadata.topics().first();
    match found.and_then(|found| found.error()).map(Code::from) {
        None | Some(Code::UnknownTopicOrPartition | Code::LeaderNotAvailable) => {
            Ok(Partitions { count: found.map_or(0, |found| found.partitions().len()), informant: informant(&metadata) })
        }
        Some(code) => {
            bail!("Kafka at {} refuses the topic {topic}: {code}. Check its name and your rights.", settings.broker())
        }
    }
}

pub fn check_name(topic: &str) -> Result<()> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if !(1..250).contains(&topic.len()) || !topic.chars().all(is_legal) {
        bail!("{topic:?} is not a topic name. Use up to 249 letters, digits, dots, dashes and underscores.");
    }
    Ok(())
}

/// A first contact that names no topic.
pub fn greet<Role: Send + Sync>(client: &Client<Observer<Role>>, settings: &Settings, poll: impl Fn()) -> Result<()> {
    contact(client, settings, poll, |wait| client.fetch_cluster_id(wait)).map(drop)
}

/// For a client that has made contact.
pub fn is_sandbox<C: ClientContext>(client: &Client<C>) -> bool {
    client.fetch_cluster_id(PATIENCE / 3).is_some_and(|id| id.starts_with("mockCluster"))
}

/// Tries `ask` until a broker answers it, or fails with the cause.
/// `poll` must serve one of the client's waiting events, which is how errors reach its observer.
fn contact<Role: Send + Sync, T>(
    client: &Client<Observer<Role>>,
    settings: &Settings,
    poll: impl Fn(),
    ask: impl Fn(Duration) -> Option<T>,
) -> Result<T> {
    let (start, broker, observer) = (Instant::now(), settings.broker(), client.context());
    loop {
        // librdkafka connects again and again during a wait, so the first ones are short.
        if let Some(answer) = ask(start.elapsed().clamp(Duration::from_millis(100), PATIENCE / 3)) {
            return Ok(answer);
        }
        observer.serve(&poll);
        let (trouble, waited) = (observer.trouble(), start.elapsed());
        let patience = match trouble.as_ref().map_or(TroubleKind::NoAnswer, |trouble| trouble.kind) {
            TroubleKind::NoAnswer => PATIENCE,
            // Another of several brokers may be well.
            _ if broker.contains(',') => PATIENCE / 2,
            // The next try may bring an alert that says more.
            TroubleKind::HungUp => Duration::from_millis(500),
            TroubleKind::Tls | TroubleKind::Login => Duration::ZERO,
        };
        if waited >= patience {
            bail!(complaint(broker, trouble));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A broker to ask next: the one that answered, or a leader if that was only a bootstrap address.
pub fn informant(answer: &Metadata) -> i32 {
    let leaders = answer.topics().iter().flat_map(|topic| topic.partitions()).map(|partition| partition.leader());
    let mut ids =
        [answer.orig_broker_id()].into_iter().chain(leaders).chain(answer.brokers().iter().map(|one| one.id()));
    ids.find(|id| *id >= 0).unwrap_or(0)
}

pub fn complaint(broker: &str, trouble: Option<Trouble>) -> String {
    let Trouble { kind, reason } =
        trouble.unwrap_or(Trouble { kind: TroubleKind::NoAnswer, reason: "no answer".into() });
    match kind {
        TroubleKind::Login => {
            format!("cannot log in to Kafka at {broker}: {reason}\nCheck the sasl.* settings in -X and -F.")
        }
        TroubleKind::Tls => format!(
            "TLS with Kafka at {broker} fails: {reason}\nCheck ssl.ca.location and the other ssl.* settings in -X and -F, \
             and that the broker's certificate is for this address."
        ),
        TroubleKind::HungUp => format!(
            "Kafka at {broker} hangs up: {reason}\nCheck that security.protocol in -X and -F is that of this port (PLAINTEXT, \
             SSL, SASL_PLAINTEXT or SASL_SSL), that it needs no client certificate, and that the broker has started."
        ),
        TroubleKind::NoAnswer => format!(
            "no Kafka broker answers at {broker} ({reason})\n{HOW_TO_START} For another, pass --bootstrap-server."
        ),
    }
}
