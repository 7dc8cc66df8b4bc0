//! The live view's Send. Records that wait together share one producer, so a whole class needs only a few.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use evolution::{Dialect, Encoder};
use schemas::Version;
use serde::Deserialize;
use transport::Settings;

use super::words::{complaint, without_commands};
use crate::stack::Stack;

const LONGEST_RECORD: usize = 2_000;
const PATIENCE: Duration = Duration::from_secs(4);

#[derive(Deserialize)]
pub struct Sending {
    version: String,
    record: String,
}

struct Waiting {
    version: Version,
    record: String,
    since: Instant,
    answer: mpsc::Sender<Result<(), String>>,
}

pub struct Sender(mpsc::Sender<Waiting>);

impl Sender {
    pub fn start(stack: Arc<Stack>, topic: String) -> Sender {
        let (sender, queue) = mpsc::channel::<Waiting>();
        std::thread::spawn(move || {
            while let Ok(first) = queue.recv() {
                let mut all: Vec<Waiting> = [first].into_iter().chain(queue.try_iter()).collect();
                for version in Version::ALL {
                    // Whoever has waited this long is told so, and must not find the record on the topic later.
                    all.retain(|one| one.since.elapsed() < PATIENCE);
                    let batch: Vec<Waiting> = all.extract_if(.., |one| one.version == version).collect();
                    if !batch.is_empty() {
                        let outcome = produce(&stack, &topic, version, &batch).map_err(|error| format!("{error:#}"));
                        batch.iter().for_each(|one| drop(one.answer.send(outcome.clone())));
                    }
                }
            }
        });
        Sender(sender)
    }

    /// Returns once Kafka has acknowledged the record.
    pub fn send(&self, Sending { version, record }: Sending) -> Result<()> {
        let version = Version::named(&version).context("There is no such version.")?;
        ensure!(record.len() <= LONGEST_RECORD, "Nothing was sent: a record has at most 2,000 bytes here.");
        // One that does not fit would stop the others of its batch.
        if let Err(rejected) = Encoder::new(&sources::built_in(version)?, Dialect::Plain).encode(record.as_bytes()) {
            bail!("Nothing was sent: {}", without_commands(&rejected.to_string()));
        }
        let (answer, answered) = mpsc::channel();
        self.0.send(Waiting { version, record, since: Instant::now(), answer }).ok();
        answered
            .recv()
            .context("Nothing was sent: Kafka or the registry is slow. Try again.")?
            .map_err(|why| anyhow!(why))
    }
}

fn produce(stack: &Stack, topic: &str, version: Version, batch: &[Waiting]) -> Result<()> {
    let (mut producer, mut settings) = (stack.command("producer"), stack.settings.clone());
    settings.set(Settings::PATIENCE, &PATIENCE.as_secs().to_string());
    cli::connect_child(producer.args(["--topic", topic, "--schema", version.name()]), &settings);
    let lines: String = batch.iter().map(|one| format!("{}\n", one.record)).collect();
    let output = sources::run_with_input(&mut producer, lines.as_bytes())?;
    ensure!(output.status.success(), "Not delivered: {}", complaint(&String::from_utf8_lossy(&output.stderr)));
    Ok(())
}
