//! The producer: JSON in, one pinned writer schema, Kafka out. `bin/typed-producer.rs` is the short one.

mod args;
mod draft;
mod encoding;
mod events;
mod input;
mod mark;
mod records;
mod register;
mod replay;
mod scan;
mod source;

use std::{process::ExitCode, time::Duration};

use anyhow::{Result, anyhow, bail};
use cli::{No, say, signals, text::counted};
use one_build as _; // It has no code, and makes an install one build.
use transport::{Doubt, Refused, Registry, TopicWriter};

use args::{Args, OnError};
use {draft::Draft, encoding::Encoding, input::Next, mark::Mark, records::Records};

fn main() -> ExitCode {
    cli::run(produce)
}

fn produce(args: Args) -> Result<bool> {
    // 1. Load the pinned schema. Every record is written with it.
    let schemas = args.load_schemas()?;
    let mut records = Records::open(&args, schemas.value.as_ref().map(|loaded| &loaded.schema))?;

    // 2. Connect, then register the schema. The registry checks it against the subject's earlier
    //    versions and answers with an id, so an incompatible change stops here, with nothing sent.
    let settings = args.connection.settings()?;
    let registry = if args.raw || args.no_registry { None } else { Some(Registry::new(&settings)?) };
    let mut topic = TopicWriter::open(&settings, &args.topic, say)?;
    let encoding = register::schemas(registry.as_ref(), schemas, &args)?;

    // 3. Send the records. However that ends, wait for Kafka's acknowledgements and say how many came.
    let abandon = topic.abandoner();
    signals::listen_with_deadline(move || {
        abandon();
        // That ends the wait below, and with it the process, unless stderr is stuck.
        std::thread::sleep(Duration::from_secs(1));
    })?;
    let sent = send_all(&args, &mut records, &encoding, &mut topic);
    let acknowledged =
        topic.flush().map_err(|undelivered| anyhow!("{undelivered}\n{}", way_on(&undelivered.doubt, records.name())));
    say(&format!("{} delivered to {}", counted(topic.delivered(), "record"), args.topic));
    match acknowledged.and(sent)? {
        0 => Ok(true),
        rejected => bail!(No(format!("{} rejected and skipped", counted(rejected, "record")))),
    }
}

/// Returns the number of records that were rejected and skipped.
fn send_all(args: &Args, records: &mut Records, encoding: &Encoding, topic: &mut TopicWriter) -> Result<u64> {
    let (mut draft, mut rejected) = (Draft::default(), 0);
    let headers = Vec::from_iter(args.headers.iter().map(|(name, value)| (name.as_bytes(), Some(value.as_bytes()))));
    loop {
        // One record: its JSON becomes bare Avro values behind a zero byte and the schema's id.
        let problem = match records.next(encoding, &mut draft)? {
            Next::Record(mark) => match draft.send(mark, &headers, topic) {
                Ok(()) => continue,
                Err(error) => format!("{} {mark}: {}", records.name(), explain(error.downcast()?)),
            },
            Next::Rejected(problem) => problem,
            // Nobody waits for a full batch: what has been typed is sent now.
            Next::Idle => {
                topic.hurry()?;
                continue;
            }
            Next::End => return Ok(rejected),
        };
        if args.on_error == OnError::Stop && !records.are_typed() {
            bail!(No(format!("{problem}\nMend it and send the input from there on, or pass --on-error skip.")));
        }
        say(&format!("rejected: {problem}"));
        rejected += 1;
    }
}

fn explain(refused: Refused) -> String {
    match refused {
        Refused::Expired | Refused::Untimely => format!("{refused}; --new-timestamps gives it the time of now"),
        Refused::TooLarge | Refused::Invalid => refused.to_string(),
    }
}

/// What to send again, so that nothing is lost, and what may then come twice.
fn way_on(doubt: &Doubt, input: &str) -> String {
    let (first, last) = (Mark(doubt.first), Mark(doubt.last));
    let repeats = if first == last {
        "It may have arrived all the same, and would then repeat".to_owned()
    } else {
        let unknown = counted(doubt.count, "record");
        format!(
            "From there to {last}, {unknown} went unacknowledged. Any of that stretch may have arrived, and would then repeat"
        )
    };
    format!(
        "The first record not known to be delivered is at {input} {first}. Send the input from there on.\n{repeats}; nothing later was sent."
    )
}
