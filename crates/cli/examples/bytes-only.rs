//! The benchmark's floor: Kafka's client at work, with no Avro and no JSON.
//!
//!     bytes-only --topic T --count N                 reads N messages, and drops them
//!     bytes-only --topic T --count N --like SOURCE   sends N, going round the first messages of SOURCE

use std::process::ExitCode;

use anyhow::Result;
use cli::{Connection, say};
use transport::{Batch, Outgoing, Polled, Settings, TopicReader, TopicWriter, Until};

/// Far more than lz4 remembers, so that going round them does not help it.
const ROUND: usize = 10_000;

#[derive(clap::Parser)]
struct Args {
    #[arg(long)]
    topic: String,
    #[arg(long)]
    count: usize,
    #[arg(long)]
    like: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

fn main() -> ExitCode {
    cli::run(move_bytes)
}

fn move_bytes(args: Args) -> Result<bool> {
    let (settings, mut batches) = (args.connection.settings()?, Vec::new());
    let Some(source) = &args.like else { return read(&settings, &args.topic, args.count, drop) };
    read(&settings, source, ROUND.min(args.count), |batch| batches.push(batch))?;
    let messages = batches.iter().flat_map(Batch::messages).map(|one| (one, Vec::from_iter(one.headers())));
    let (messages, mut writer) = (Vec::from_iter(messages), TopicWriter::open(&settings, &args.topic, say)?);
    for (message, headers) in messages.iter().cycle().take(args.count) {
        writer.send(&Outgoing { key: message.key(), value: message.value(), headers, ..Outgoing::default() })?;
    }
    writer.flush()?;
    Ok(writer.delivered() == args.count as u64)
}

/// True if there were that many.
fn read(settings: &Settings, topic: &str, mut left: usize, mut take: impl FnMut(Batch)) -> Result<bool> {
    let mut reader = TopicReader::open(settings, topic, None, Until::End, say)?;
    while left > 0 {
        match reader.poll()? {
            Polled::Messages(batch) => {
                left = left.saturating_sub(batch.messages().len());
                take(batch);
            }
            Polled::End => break,
            _ => {}
        }
    }
    Ok(left == 0)
}
