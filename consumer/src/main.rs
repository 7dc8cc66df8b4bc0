//! The consumer: Kafka in, one pinned reader schema, explained records out. `bin/typed-consumer.rs` is the short one.

mod args;
mod decoding;
mod destination;
mod keys;
mod outcome;
mod run;
mod setbacks;

use std::process::ExitCode;

use anyhow::Result;
use cli::{Place, say, signals, text::counted};
use one_build as _; // It has no code, and makes an install one build.
use transport::{Message, TopicReader};

use args::{Args, Job};
use decoding::{Content, Decoding};
use {destination::Destination, outcome::Outcome, run::Run};

fn main() -> ExitCode {
    cli::run(consume)
}

fn consume(args: Args) -> Result<bool> {
    // 1. Check the flags and load the pinned schema. Every message is read as that version, whichever one wrote it.
    let job = args.into_job()?;
    let destination = Destination::open(&job)?;

    // 2. Connect to Kafka, and to the registry that knows the writers' schemas.
    let topic = TopicReader::open(&job.settings, &job.topic, job.group.as_deref(), job.until, say)?;
    if job.only_skips_gaps {
        return skip_gaps(&job, topic);
    }
    let mut decoding = Decoding::connect(&job, destination.shows_keys())?;

    // 3. Read. However that ends, what was handled is written out first and committed second.
    signals::listen_with_deadline(|| ())?;
    let mut run = Run::new(&job, topic, destination);
    let ended = read_all(&mut run, &mut decoding);
    run.finish(ended).map(|()| true)
}

fn read_all(run: &mut Run, decoding: &mut Decoding) -> Result<()> {
    while let Some(batch) = run.next_batch()? {
        for message in batch.messages().iter().take(run.left) {
            handle(message, run, decoding)?;
            run.handled(message);
        }
        decoding.forget_unknown_ids();
    }
    Ok(())
}

/// The story of one message.
#[inline]
fn handle(message: &Message, run: &mut Run, decoding: &mut Decoding) -> Result<()> {
    let place = Place::Message { topic: &run.job.topic, message, key: decoding.key(message)? };
    // The id at the front names the writer's schema. That is fetched once, and planned once against ours.
    let outcome = match decoding.value(message)? {
        // The plan then takes the bytes straight to the output: reading, defaulting and dropping fields.
        Content::Avro(opened) => run.destination.record(&place, &opened)?,
        Content::Raw(text) => run.destination.raw(&place, text)?,
        Content::Unreadable(setback) => Outcome::Unreadable(setback),
    };
    match outcome {
        Outcome::Written => Ok(()),
        Outcome::Unreadable(setback) => run.setbacks.handle(&place, message, &setback, &mut run.destination),
    }
}

fn skip_gaps(job: &Job, topic: TopicReader) -> Result<bool> {
    let gaps = topic.skip_gaps()?;
    for gap in &gaps {
        say(&format!("missing: {}", gap.describe(&job.topic)));
    }
    say(&format!("moved the group past {}", counted(gaps.len(), "gap")));
    Ok(true)
}
