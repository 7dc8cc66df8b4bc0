//! The consumer: Kafka in, one pinned reader schema, explained records out. `bin/typed-consumer.rs` is the short one.

mod args;
mod decoding;
mod destination;
mod keys;
mod outcome;
mod run;
mod search;
mod setbacks;

use std::process::ExitCode;

use anyhow::Result;
use cli::{Key, Place, say, signals, text::counted};
use one_build as _; // It has no code, and makes an install one build.
use transport::{Message, TopicReader};

use args::{Args, Job};
use decoding::{Content, Decoding};
use {destination::Destination, outcome::Outcome, run::Run, setbacks::Setbacks};

fn main() -> ExitCode {
    cli::run(consume)
}

fn consume(args: Args) -> Result<bool> {
    // 1. Check the flags and load the pinned schema. Every message is read as that version, whichever one wrote it.
    let job = args.into_job()?;
    let (destination, setbacks) = (Destination::open(&job)?, Setbacks::new(&job)?);

    // 2. Connect to Kafka, and to the registry that knows the writers' schemas.
    let topic = match &job.group {
        Some(group) => TopicReader::open(&job.settings, &job.topic, Some(group), job.until, say)?,
        None => TopicReader::within(&job.settings, &job.topic, &job.window, job.until, say)?,
    };
    if job.only_skips_gaps {
        return skip_gaps(&job, topic);
    }
    let mut decoding = Decoding::connect(&job, &destination)?;

    // 3. Read. However that ends, what was handled is written out first and committed second.
    signals::listen_with_deadline(|| ())?;
    let mut run = Run::new(&job, topic, destination, setbacks);
    let ended = read_all(&mut run, &mut decoding);
    run.finish(ended).map(|()| true)
}

fn read_all(run: &mut Run, decoding: &mut Decoding) -> Result<()> {
    while let Some(batch) = run.next_batch()? {
        for message in batch.messages() {
            let key = decoding.key(message)?;
            if run.job.key.as_ref().is_none_or(|wanted| wanted.matches(message, &key)) {
                handle(message, key, run, decoding)?;
                run.handled(message);
            }
            if run.left == 0 {
                break;
            }
        }
        decoding.forget_unknown_ids();
    }
    Ok(())
}

/// The story of one message.
#[inline]
fn handle(message: &Message, key: Key, run: &mut Run, decoding: &mut Decoding) -> Result<()> {
    let place = Place::Message { topic: &run.job.topic, message, key };
    // The id at the front names the writer's schema. That is fetched once, and planned once against ours.
    let outcome = match decoding.value(message)? {
        // The plan then takes the bytes straight to the output: reading, defaulting and dropping fields.
        Content::Framed(opened) => run.destination.framed(&place, &opened)?,
        Content::Bare(record) => run.destination.record(&place, &record)?,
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
