//! One run over a topic, and when it commits: only ever what has been written out.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cli::{say, signals};
use transport::{Batch, Message, Polled, TopicReader};

use crate::{args::Job, destination::Destination, setbacks::Setbacks};

/// How long a commit is tried when there will be no later one.
const LAST_CHANCE: Duration = Duration::from_secs(3);

pub struct Run<'a> {
    pub job: &'a Job,
    pub destination: Destination,
    pub setbacks: Setbacks<'a>,
    /// How many more messages to read.
    pub left: usize,
    left_when_saved: usize,
    topic: TopicReader,
    settled: Instant,
}

impl<'a> Run<'a> {
    pub fn new(job: &'a Job, topic: TopicReader, destination: Destination, setbacks: Setbacks<'a>) -> Self {
        let left = job.max_messages;
        Run { job, destination, setbacks, left, left_when_saved: left, topic, settled: Instant::now() }
    }

    /// The next messages, or none at the end. While it waits for them, it flushes and commits.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        while self.left > 0 && !signals::stop_requested() {
            if self.destination.is_due(self.settled) {
                // If this commit fails, the next one covers its offsets too.
                self.settle(Duration::ZERO)?.ok();
                self.settled = Instant::now();
            }
            match self.topic.poll()? {
                Polled::Messages(batch) => return Ok(Some(batch)),
                // Nobody waits for a full buffer: what has come is shown now.
                Polled::Idle => self.destination.flush()?,
                Polled::Settle => self.let_go()?,
                Polled::Missing(gaps) => {
                    self.destination.flush()?;
                    self.setbacks.miss(&gaps)?;
                }
                Polled::End if self.settle(LAST_CHANCE)?.is_ok() => break,
                Polled::End => {}
            }
        }
        Ok(None)
    }

    #[inline]
    pub fn handled(&mut self, message: &Message) {
        self.topic.handled(message);
        self.left -= 1;
    }

    pub fn finish(mut self, ended: Result<()>) -> Result<()> {
        let settled = self.settle(if self.left == 0 { self.job.settings.patience() } else { LAST_CHANCE });
        let outcome = ended.and(settled.flatten()).and_then(|()| self.name_last_gaps());
        self.setbacks.report();
        outcome
    }

    /// Makes everything handled so far safe, and only then commits it. The inner error is the group's, and may pass.
    fn settle(&mut self, within: Duration) -> Result<Result<()>> {
        // A file cannot be taken back, so all that could keep it from being committed comes before it.
        self.setbacks.settle()?;
        if self.destination.holds_rows()
            && let Err(error) = self.topic.prove_ownership(within)
        {
            return Ok(Err(error).context("the last rows were not written, and will be read again"));
        }
        self.destination.settle()?;
        self.left_when_saved = self.left;
        Ok(self.topic.commit(within))
    }

    fn name_last_gaps(&mut self) -> Result<()> {
        self.setbacks.miss(&self.topic.last_gaps()?)?;
        self.setbacks.settle()
    }

    /// Settles before the partitions go. What cannot be committed comes again, so no file is made of it.
    fn let_go(&mut self) -> Result<()> {
        let Err(error) = self.settle(LAST_CHANCE)? else { return Ok(()) };
        say(&format!("{error:#}"));
        if self.destination.holds_rows() {
            self.destination.discard();
            self.topic.discard();
            self.left = self.left_when_saved;
        }
        Ok(())
    }
}
