//! Some of each cell's messages, fetched back from the topic and explained byte by byte for the page.

use anyhow::Result;
use cli::say;
use evolution::Plan;
use transport::{Polled, TopicReader, Until, frame};

use super::records::WRITER_HEADER;
use super::result::{Cell, Failure, Sample};
use crate::stack::Stack;

/// This many of each verdict.
const SAMPLES_A_CELL: usize = 3;

pub fn attach(stack: &Stack, topic: &str, plans: &[Vec<Plan>], cells: &mut [Cell]) -> Result<()> {
    let mut reader = TopicReader::open(&stack.settings, topic, None, Until::End, say)?;
    loop {
        let batch = match reader.poll()? {
            Polled::Messages(batch) => batch,
            Polled::End => return Ok(()),
            Polled::Idle | Polled::Settle | Polled::Missing(_) => continue,
        };
        for message in batch.messages() {
            let writer = message
                .header(WRITER_HEADER)
                .and_then(|digits| std::str::from_utf8(digits).ok()?.parse::<usize>().ok());
            let Some((writer, bytes)) = writer.filter(|writer| *writer < plans.len()).zip(message.value()) else {
                continue;
            };
            for (plan, cell) in plans[writer].iter().zip(&mut cells[writer * plans.len()..]) {
                let room =
                    |sample: &Sample| cell.samples.iter().filter(|other| other.verdict == sample.verdict).count();
                let sample =
                    explain(&plans[writer][writer], plan, bytes).filter(|sample| room(sample) < SAMPLES_A_CELL);
                cell.samples.extend(sample);
            }
        }
    }
}

fn explain(own: &Plan, plan: &Plan, bytes: &[u8]) -> Option<Sample> {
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
        verdict: plan.verdict_on(&body),
        error: error.map(|error| Failure { path: error.path.to_string(), cause: error.cause }),
    })
}
