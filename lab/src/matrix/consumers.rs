//! The user's own programs, each run once on every version's messages.

use std::process::{Command, Stdio};
use std::str::FromStr;

use anyhow::Result;
use evolution::Verdict;

use super::experiment::Readers;
use super::records::Sent;
use super::result::ConsumerCell;
use super::supervise;
use crate::scratch::Scratch;

#[derive(Clone)]
pub struct Consumer {
    pub name: String,
    command: String,
}

impl FromStr for Consumer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=').map(|(name, command)| (name.trim(), command.trim())) {
            None | Some(("", _) | (_, "")) => Err("write a name, = and a command, as in 'billing=python3 consume.py'"),
            Some((name, command)) => Ok(Consumer { name: name.into(), command: command.into() }),
        }
    }
}

/// One at a time, each on a topic of its own: a program may have a fixed group, port or file.
pub fn run(scratch: &Scratch, readers: &Readers, sent: &[Sent]) -> Result<Vec<ConsumerCell>> {
    let (stack, mut cells) = (scratch.stack, Vec::new());
    for consumer in &readers.consumers {
        for writer in sent {
            let topic = scratch.topic_holding(&writer.messages())?;
            // Deserializers may look for the schema under the topic's usual subject.
            scratch.register(&format!("{topic}-value"), &writer.schema)?;
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &consumer.command]);
            stack.aim(&mut shell, &topic, writer.bodies.len());
            let ended = supervise::run(shell, Stdio::null(), readers.timeout)?;
            let error = match ended.last_words() {
                _ if ended.is_success() => None,
                words if words.is_empty() => Some(format!("{}, with nothing on stderr", ended.how())),
                words => Some(format!("{}. The end of its stderr:\n{}", ended.how(), stack.redact(&words))),
            };
            let observed = if error.is_some() { Verdict::Breaks } else { Verdict::Reads };
            cells.push(ConsumerCell {
                name: consumer.name.clone(),
                writer: writer.schema.name().into(),
                observed,
                error,
            });
        }
    }
    Ok(cells)
}
