//! Running the clients. Each reader has a topic, on which every message is followed by its twin: the same value as
//! the reader's own version would have written it. A client reads right if it makes the same of both, so nobody has
//! to say how a date looks in five languages.

use std::io::{BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use evolution::clients::Outcome;
use evolution::{Dialect, Encoder, Plan};

use super::judge::{Line, Observation, judge};
use super::supervise::{self, Ended};
use super::{experiment::Readers, parallel::each, records::Sent};
use crate::clients::{Assignment, Program};
use crate::scratch::Scratch;

/// The worst that a client made of each writer's messages, as one reader.
pub type Column = Vec<Observation>;
/// The inner error says why a client could not run at all.
type Attempt<T> = Result<Result<T, String>>;

/// For each client, its columns or why it could not run.
pub fn run(
    scratch: &Scratch,
    readers: &Readers,
    plans: &[Vec<Plan>],
    sent: &[Sent],
    files: &[PathBuf],
) -> Result<Vec<Result<Vec<Column>, String>>> {
    if readers.clients.is_empty() {
        return Ok(Vec::new());
    }
    let trials = each(sent.len(), |reader| Trial::new(scratch, plans, sent, reader, &files[reader]))?;
    each(readers.clients.len(), |client| {
        let runner = Runner { scratch, program: &readers.clients[client], timeout: readers.timeout };
        if runner.program.starts_slowly() {
            return runner.together(&trials);
        }
        Ok(each(trials.len(), |reader| runner.alone(&trials[reader]))?.into_iter().collect())
    })
}

/// What every client is given for one reader.
struct Trial<'a> {
    /// The reader's own plan, and its file.
    own: &'a Plan,
    file: &'a Path,
    /// It comes first on every topic. A client that says nothing about it could not run at all.
    opener: Vec<u8>,
    /// For each writer.
    probes: Vec<Vec<Probe>>,
    topic: String,
}

struct Probe {
    /// The message, and its twin if it has one.
    messages: Vec<Vec<u8>>,
    /// The twin's body.
    meant: Option<Vec<u8>>,
}

impl<'a> Trial<'a> {
    fn new(scratch: &Scratch, plans: &'a [Vec<Plan>], sent: &[Sent], reader: usize, file: &'a Path) -> Result<Self> {
        let (own, encoder) = (&sent[reader], Encoder::new(&sent[reader].schema, Dialect::Avro));
        let probes_of = |(writer, plans): (&Sent, &Vec<Plan>)| {
            let probe = |body: &Vec<u8>| {
                let meant = plans[reader].as_meant(body, &encoder);
                let twin = meant.as_ref().map(|meant| own.framed(meant));
                Probe { messages: [writer.framed(body)].into_iter().chain(twin).collect(), meant }
            };
            writer.bodies.iter().map(probe).collect()
        };
        let (opener, probes) = (own.framed(&own.bodies[0]), sent.iter().zip(plans).map(probes_of).collect());
        let mut trial = Trial { own: &plans[reader][reader], file, opener, probes, topic: String::new() };
        trial.topic = scratch.topic_holding(&trial.messages(0))?;
        Ok(trial)
    }

    /// The opener, and the probes of all writers but the first `done`.
    fn messages(&self, done: usize) -> Vec<&[u8]> {
        let probes = self.probes[done..].iter().flatten().flat_map(|probe| &probe.messages);
        [&self.opener].into_iter().chain(probes).map(Vec::as_slice).collect()
    }

    fn assignment<'t>(&'t self, topic: &'t str, done: usize) -> Assignment<'t> {
        Assignment { reader: self.file, topic, count: self.messages(done).len() }
    }

    /// Judges the next writers of a column, for as long as there are lines about all their messages.
    fn judge<'l>(&self, lines: impl Iterator<Item = &'l Line>, column: &mut Column) {
        let lines: Vec<&Line> = lines.skip(1).collect();
        let mut lines = &lines[..];
        for probes in &self.probes[column.len()..] {
            let mut worst = Observation::default();
            for probe in probes {
                let Some(own) = lines.split_off(..probe.messages.len()) else { return };
                let observation = judge(self.own, probe.meant.as_deref(), own[0], own.get(1).copied());
                if observation.outcome > worst.outcome {
                    worst = observation;
                }
            }
            column.push(worst);
        }
    }
}

struct Runner<'a> {
    scratch: &'a Scratch<'a>,
    program: &'a Program,
    timeout: Duration,
}

impl Runner<'_> {
    /// One process reads every reader's topic. If it dies, each that it has not finished gets one of its own.
    fn together(&self, trials: &[Trial]) -> Attempt<Vec<Column>> {
        let assignments: Vec<_> = trials.iter().map(|trial| trial.assignment(&trial.topic, 0)).collect();
        let lines = match self.start(&assignments)? {
            Ok((lines, _)) => lines,
            Err(why) => return Ok(Err(why)),
        };
        let column_of = |trial: &Trial| {
            let mut column = Column::new();
            trial.judge(lines.iter().filter(|line| line.topic == trial.topic), &mut column);
            if column.len() == trial.probes.len() { Ok(Ok(column)) } else { self.alone(trial) }
        };
        trials.iter().map(column_of).collect()
    }

    /// A crash is the fault of the message that was being read, and the later writers get a new process.
    fn alone(&self, trial: &Trial) -> Attempt<Column> {
        let mut column = Column::new();
        while column.len() < trial.probes.len() {
            let topic = match column.len() {
                0 => trial.topic.clone(),
                done => self.scratch.topic_holding(&trial.messages(done))?,
            };
            let (lines, ended) = match self.start(&[trial.assignment(&topic, column.len())])? {
                Ok(started) => started,
                Err(why) => return Ok(Err(why)),
            };
            trial.judge(lines.iter(), &mut column);
            if column.len() < trial.probes.len() {
                let why = format!("{}: {}", ended.how(), ended.first_words());
                column.push(Observation { outcome: Outcome::Fails, why });
            }
        }
        Ok(Ok(column))
    }

    /// The lines that the client printed, of which there is at least one.
    fn start(&self, assignments: &[Assignment]) -> Attempt<(Vec<Line>, Ended)> {
        let command = match self.program.command(self.scratch.stack, assignments) {
            Ok(command) => command,
            Err(why) => return Ok(Err(why)),
        };
        let mut output = tempfile::tempfile()?;
        let ended = supervise::run(command, output.try_clone()?.into(), self.timeout)?;
        output.rewind()?;
        let lines: Vec<Line> = BufReader::new(output).lines().map_while(Result::ok).filter_map(Line::parse).collect();
        Ok(if lines.is_empty() { Err(format!("{}: {}", ended.how(), ended.last_words())) } else { Ok((lines, ended)) })
    }
}
