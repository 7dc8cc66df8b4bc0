//! The records to send: from the input, or for `--sample` made up.

use std::{iter, sync::Arc};

use anyhow::{Context, Result, ensure};
use cli::{say, signals};
use evolution::{Plan, Schema, generate::Generator};

use crate::args::{Args, InputFormat};
use crate::input::{Input, Next};
use crate::{draft::Draft, encoding::Encoding, events, mark::Mark, replay::Replay};

/// A sample is Avro bodies, which need no encoding.
pub enum Records {
    Plain(Input),
    Events(Input, Replay),
    Sample { plan: &'static Plan, bodies: Box<dyn Iterator<Item = Vec<u8>>>, count: usize, sent: usize },
}

impl Records {
    pub fn open(args: &Args, schema: Option<&Arc<Schema>>) -> Result<Records> {
        if let (Some(count), Some(schema)) = (args.sample, schema) {
            let plan = Box::leak(Box::new(Plan::identity(schema))); // The generator borrows it until the process ends.
            let (users, mut generator) = (sources::sample_users(schema)?, Generator::new(plan, 1));
            let bodies = Box::new(users.into_iter().cycle().chain(iter::from_fn(move || generator.sample())));
            return Ok(Records::Sample { plan, bodies, count, sent: 0 });
        }
        let input = Input::open(args, schema)?;
        Ok(match args.input_format {
            InputFormat::Events => Records::Events(input, Replay::new(&args.topic, !args.new_timestamps)),
            InputFormat::Json | InputFormat::AvroJson => Records::Plain(input),
        })
    }

    /// Fills the draft from the next record.
    #[inline]
    pub fn next(&mut self, encoding: &Encoding, draft: &mut Draft) -> Result<Next> {
        match self {
            Records::Plain(input) => input.next(|text| encoding.record(text, draft)),
            Records::Events(input, replay) => loop {
                match input.next(|text| events::read(encoding, replay, text, draft))? {
                    Next::Record(mark) if replay.is_gap => {
                        say(&format!("passed over {} {mark}: it only records a gap, and is no message", input.name))
                    }
                    next => return Ok(next),
                }
            },
            Records::Sample { count, sent, .. } if sent == count => Ok(Next::End),
            Records::Sample { plan, bodies, sent, .. } => {
                ensure!(!signals::stop_requested(), "stopped by a signal; the rest of the sample was not sent");
                let body = bodies.next().context("the schema has no value of a reasonable size")?;
                *sent += 1;
                let mark = Mark::default().next(*sent);
                let rejected = |why| Next::Rejected(format!("the sample {mark}: {why}"));
                Ok(encoding.body(plan, body, draft).map_or_else(rejected, |()| Next::Record(mark)))
            }
        }
    }

    pub fn name(&self) -> &str {
        if let Records::Plain(input) | Records::Events(input, _) = self { &input.name } else { "the sample" }
    }

    pub fn are_typed(&self) -> bool {
        matches!(self, Records::Plain(input) | Records::Events(input, _) if input.is_typed)
    }
}
