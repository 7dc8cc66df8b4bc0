//! The rollout's two processes. A deployment ends one, and then starts another in its place.

use std::sync::mpsc;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use transport::Event;

use crate::matrix::stage::Stage;
use crate::page::running::Running;
use crate::stack::NEW_PROTOCOL;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Producer,
    Consumer,
}

pub struct Member {
    side: Side,
    /// The one that is running, or is about to.
    pub version: usize,
    pub process: Running,
    /// Each with the version that read it.
    events: mpsc::Sender<(usize, Event)>,
}

impl Member {
    pub fn start(stage: &Stage, side: Side, version: usize, events: mpsc::Sender<(usize, Event)>) -> Result<Member> {
        let command = match side {
            Side::Producer => stage.producer(version),
            Side::Consumer => {
                let mut consumer = stage.consumer(version);
                consumer.args(["--group", &stage.scratch.name]);
                if stage.scratch.stack.settings.get("group.protocol").is_none() {
                    consumer.args(["-X", NEW_PROTOCOL]);
                }
                consumer
            }
        };
        let sender = events.clone();
        let process = Running::start(command, move |event| drop(sender.send((version, event))))?;
        Ok(Member { side, version, process, events })
    }

    pub fn deploy(&mut self, version: usize) {
        self.version = version;
        self.process.stop();
    }

    /// Starts the next process, once the last has ended. One that `is_stuck` at a message waits for a deployment.
    pub fn carry_on(&mut self, stage: &Stage, is_stuck: bool) -> Result<()> {
        let is_due =
            if self.process.is_stopping { self.process.has_ended() } else { !is_stuck && self.process.may_try_again() };
        if is_due {
            *self = Member::start(stage, self.side, self.version, self.events.clone())?;
        }
        Ok(())
    }
}
