//! The records to send: from the input, or for `--sample` made up.

use std::{iter, sync::Arc};

use anyhow::{Context, Result, ensure};
use cli::signals;
use evolution::{Plan, Schema, generate::Generator};

use crate::args::{Args, InputFormat};
use crate::input::{Input, Next};
use crate::{draft::Draft, encoding::Encoding, events, mark::Mark};

/// A sample is Avro bodies, which need no encoding.
pub enum Records {
    Plain(Input),
    Events(Input),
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
        Ok(if args.input_format == InputFormat::Events { Records::Events(input) } else { Records::Plain(input) })
    }

    /// Fills the draft from the next record.
    #[inline]
    pub fn next(&mut self, encoding: &Encoding, draft: &mut Draft) -> Result<Next> {
        match self {
            Records::Plain(input) => input.next(|text| encoding.record(text, draft)),
            Records::Events(input) => input.next(|text| events::read(encoding, text, draft)),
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
        if let Records::Plain(input) | Records::Events(input) = self { &input.name } else { "the sample" }
    }

    pub fn are_typed(&self) -> bool {
        matches!(self, Records::Plain(input) | Records::Events(input) if input.is_typed)
    }
}
