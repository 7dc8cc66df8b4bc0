//! Some of each cell's messages, fetched back from the topic and explained byte by byte for the page.

use anyhow::Result;
use cli::say;
use evolution::{Fault, Plan};
use transport::{Message, Polled, TopicReader, Until, frame};

use super::records::WRITER_HEADER;
use super::result::{Cell, Details, Failure, Sample};
use crate::stack::Stack;

/// This many of each verdict.
const SAMPLES_A_CELL: usize = 3;
const FAULTS_A_CELL: usize = 50;

pub fn attach(stack: &Stack, topic: &str, plans: &[Vec<Plan>], cells: &mut [Cell]) -> Result<()> {
    let mut all: Vec<Details> = plans.iter().flatten().map(details).collect();
    let mut reader = TopicReader::open(&stack.settings, topic, None, Until::End, say)?;
    loop {
        let batch = match reader.poll()? {
            Polled::Messages(batch) => batch,
            Polled::End => break,
            Polled::Idle | Polled::Settle | Polled::Missing(_) => continue,
        };
        for (writer, bytes) in batch.messages().iter().filter_map(|message| written(message, plans.len())) {
            for (plan, Details { samples, .. }) in plans[writer].iter().zip(&mut all[writer * plans.len()..]) {
                let alike = |sample: &Sample| samples.iter().filter(|other| other.verdict == sample.verdict).count();
                let sample =
                    explain(&plans[writer][writer], plan, bytes).filter(|sample| alike(sample) < SAMPLES_A_CELL);
                samples.extend(sample);
            }
        }
    }
    for (cell, details) in cells.iter_mut().zip(all) {
        cell.details = Some(details);
    }
    Ok(())
}

/// Which of so many versions wrote a message, and its bytes.
pub fn written(message: &Message, versions: usize) -> Option<(usize, &[u8])> {
    let writer = std::str::from_utf8(message.header(WRITER_HEADER)?).ok()?.parse().ok();
    writer.filter(|writer| *writer < versions).zip(message.value())
}

fn details(plan: &Plan) -> Details {
    let (changes, faults) = (plan.changes(), plan.faults());
    let failure = |fault: &Fault| Failure { path: fault.path.clone(), cause: plan.why(fault) };
    Details {
        renamed: changes.renamed,
        promoted: changes.promoted,
        faults: faults.iter().take(FAULTS_A_CELL).map(failure).collect(),
        faults_left_out: faults.len().saturating_sub(FAULTS_A_CELL),
        samples: Vec::new(),
    }
}

/// `own` is the writer's plan for itself.
pub fn explain(own: &Plan, plan: &Plan, bytes: &[u8]) -> Option<Sample> {
    let (id, rest) = frame::split(bytes)?;
    let (body, writer, reader) = (frame::body(&plan.writer, rest), plan.writer.name(), plan.reader.name());
    let ((written, _), (read, error)) = (own.trace(&body, writer, writer), plan.trace(&body, writer, reader));
    Some(Sample {
        prefix: hex::encode(&bytes[..bytes.len() - rest.len()]),
        body: hex::encode(&body),
        id: id.to_string(),
        pieces: written.pieces,
        written: written.rows,
        read: read.rows,
        rows_left_out: written.rows_left_out.max(read.rows_left_out),
        verdict: plan.verdict_on(&body),
        error: error.map(|error| Failure { path: error.path.to_string(), cause: error.cause }),
    })
}
