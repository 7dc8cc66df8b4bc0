//! The live view's Send. Records that come together share one writer and one wait for Kafka.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use evolution::{Dialect, Encoder, Schema};
use schemas::Version;
use serde::Deserialize;
use transport::registry::{context, refusal_status, request_for};
use transport::{Outgoing, Registry, Settings, TopicWriter};

use crate::matrix::records::framed;

const LONGEST_RECORD: usize = 2_000;
const LONGEST_QUEUEING: Duration = Duration::from_secs(4);
/// After this, the writer and the ids are got anew: the broker and the registry may have been replaced.
const SESSION: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Sending {
    version: String,
    record: String,
}

struct Waiting {
    schema: Arc<Schema>,
    body: Vec<u8>,
    since: Instant,
    answer: mpsc::Sender<Result<(), String>>,
}

pub struct Sender(mpsc::Sender<Waiting>);

impl Sender {
    pub fn start(settings: Settings, topic: String) -> Sender {
        let (sender, queue) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(first) = queue.recv() {
                let mut batch = vec![first];
                if let Err(error) = session(&settings, &topic, &queue, &mut batch) {
                    for one in batch {
                        one.answer.send(Err(format!("{error:#}"))).ok();
                    }
                }
            }
        });
        Sender(sender)
    }

    /// Returns once Kafka has acknowledged the record.
    pub fn send(&self, Sending { version, record }: Sending) -> Result<()> {
        let schema = sources::built_in(Version::named(&version).context("There is no such version.")?)?;
        ensure!(record.len() <= LONGEST_RECORD, "Nothing was sent: a record has at most 2,000 bytes here.");
        let body = Encoder::new(&schema, Dialect::Plain).encode(record.as_bytes()).context("Nothing was sent")?;
        let (answer, answered) = mpsc::channel();
        self.0.send(Waiting { schema, body, since: Instant::now(), answer }).ok();
        let outcome = answered.recv().ok().context("Nothing was sent: Kafka or the registry is slow. Try again.")?;
        outcome.map_err(|why| anyhow!(why))
    }
}

/// Sends the batch, and then whatever comes for a short while. After an error, `batch` has those that it concerns.
fn session(settings: &Settings, topic: &str, queue: &mpsc::Receiver<Waiting>, batch: &mut Vec<Waiting>) -> Result<()> {
    let (registry, (subject, _)) = (Registry::new(settings)?, context::of_topic(topic, None));
    let mut writer = TopicWriter::open(settings, topic, |_| ()).context("Nothing was sent")?;
    let (mut ids, end) = (HashMap::new(), Instant::now() + SESSION);
    while !batch.is_empty() {
        batch.extend(queue.try_iter());
        // Whoever has waited this long is told so, and must not find the record on the topic later.
        batch.retain(|one| one.since.elapsed() < LONGEST_QUEUEING);
        for Waiting { schema, body, .. } in batch.iter() {
            let id = ids.entry(schema.name().to_owned()).or_insert_with(|| id_of(&registry, &subject, schema));
            if let Ok(id) = id {
                writer.send(&Outgoing { value: Some(&framed(*id, schema, body)), ..Outgoing::default() })?;
            }
        }
        writer.flush().map_err(|why| anyhow!("{why} It may arrive all the same, so look before you send it again."))?;
        for one in batch.drain(..) {
            one.answer.send(ids[one.schema.name()].clone().map(drop)).ok();
        }
        if let Some(left) = end.checked_duration_since(Instant::now()) {
            batch.extend(queue.recv_timeout(left));
        }
    }
    Ok(())
}

fn id_of(registry: &Registry, subject: &str, schema: &Schema) -> Result<u32, String> {
    let request = request_for(schema);
    let id = registry.look_up(subject, &request).and_then(|found| match found {
        Some((id, _)) => Ok(id),
        None => registry.register(subject, &request),
    });
    id.map_err(|error| match refusal_status(&error) {
        Some(409) => {
            format!("Nothing was sent: {subject} holds a schema that {} is not compatible with.", schema.name())
        }
        _ => format!("Nothing was sent: {error:#}"),
    })
}
