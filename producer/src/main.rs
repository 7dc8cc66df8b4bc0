//! The producer: JSON in, one pinned writer schema, Kafka out.

mod args;
mod events;
mod format;
mod input;
mod register;
mod scan;
mod source;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Result, bail};
use cli::{No, say, signals, text::counted};
use transport::{Registry, TooLarge, TopicWriter};

use args::{Args, OnError};
use format::{Draft, Format};
use input::{Input, Next};

fn main() -> ExitCode {
    cli::run(produce)
}

fn produce(args: Args) -> Result<bool> {
    // 1. Load the pinned schema. Every record is written with it.
    let schemas = args.load_schemas()?;
    let mut input = Input::open(&args, schemas.value.as_ref().map(|loaded| &loaded.schema))?;

    // 2. Connect, then register the schema. The registry checks it against the subject's earlier
    //    versions and answers with an id, so an incompatible change stops here, with nothing sent.
    let settings = args.connection.settings()?;
    let registry = (!args.raw).then(|| Registry::new(&settings)).transpose()?;
    let delivered = Arc::new(AtomicU64::new(0));
    let mut topic = TopicWriter::open(&settings, &args.topic, delivered.clone(), say)?;
    let format = Format::new(&args, &schemas, registry.as_ref())?;

    // 3. Send the records. However that ends, wait for Kafka's acknowledgements and say how many came.
    let name = args.topic.clone();
    let report = move || say(&format!("{} delivered to {name}", counted(delivered.load(Relaxed), "record")));
    signals::listen(report.clone())?;
    let sent = send_all(&args, &mut input, &format, &mut topic);
    let acknowledged = topic.flush();
    report();
    match acknowledged.and(sent)? {
        0 => Ok(true),
        rejected => bail!(No(format!("{} rejected and skipped", counted(rejected, "record")))),
    }
}

/// Returns the number of records that were rejected and skipped.
fn send_all(args: &Args, input: &mut Input, format: &Format, topic: &mut TopicWriter) -> Result<u64> {
    let (mut draft, mut rejected) = (Draft::default(), 0);
    loop {
        // One record: its JSON becomes bare Avro values behind a zero byte and the schema's id.
        let problem = match input.next(|json| format.encode(json, &mut draft))? {
            Next::Record => match format.send(&draft, topic) {
                Ok(()) => continue,
                Err(error) => format!("{}: {}", input.place(), error.downcast::<TooLarge>()?),
            },
            Next::Rejected(problem) => problem,
            // Nobody waits for a full batch: what has been typed is sent now.
            Next::Idle => {
                topic.hurry()?;
                continue;
            }
            Next::End => return Ok(rejected),
        };
        if args.on_error == OnError::Stop && !input.is_typed() {
            bail!(No(format!("{problem}\nMend it and send the input from there on, or pass --on-error skip.")));
        }
        say(&format!("rejected: {problem}"));
        rejected += 1;
    }
}
