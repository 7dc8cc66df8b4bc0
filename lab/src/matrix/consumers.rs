//! The user's own programs, each run once on every version's messages.

use std::process::{Command, Stdio};
use std::{str::FromStr, time::Duration};

use anyhow::Result;
use evolution::Verdict;

use super::experiment::Readers;
use super::records::{Sent, framed};
use super::result::ConsumerCell;
use super::supervise;
use crate::{scratch::Scratch, stack::Stack};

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

/// One at a time: a program may have a fixed group, port or file.
pub fn run(stack: &Stack, readers: &Readers, sent: &[Sent]) -> Result<Vec<ConsumerCell>> {
    let mut cells = Vec::new();
    for consumer in &readers.consumers {
        for writer in sent {
            // The sandbox makes whoever joins a used group wait for most of a minute, so each run gets a new one.
            let fresh = stack.another_sandbox()?;
            let error = consumer.why_not(fresh.as_ref().unwrap_or(stack), writer, readers.timeout)?;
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

impl Consumer {
    /// Runs it on a topic with one writer's messages. `None` if it read them.
    fn why_not(&self, stack: &Stack, writer: &Sent, timeout: Duration) -> Result<Option<String>> {
        let scratch = Scratch::new(stack);
        let topic = &scratch.name;
        // Deserializers may look for the schema under the topic's usual subject.
        let id = scratch.register(&format!("{topic}-value"), &writer.schema, std::slice::from_ref(&writer.schema))?;
        let messages: Vec<_> = writer.bodies.iter().map(|body| framed(id, &writer.schema, body)).collect();
        scratch.fill(topic, &messages)?;

        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &self.command]);
        stack.aim(&mut shell, topic, messages.len());
        let ended = supervise::run(shell, Stdio::null(), timeout)?;
        Ok(match ended.last_words() {
            _ if ended.is_success() => None,
            words if words.is_empty() => Some(format!("{}, with nothing on stderr", ended.how())),
            words => Some(format!("{}. The end of its stderr:\n{}", ended.how(), stack.redact(&words))),
        })
    }
}
