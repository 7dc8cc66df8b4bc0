//! Running the clients: one process for each library and each reader, on a topic made for that reader.
//!
//! Each message there is followed by its twin: the same value as the reader's own version would have written it.
//! A client reads right if it makes the same of both, so nobody has to say how a date looks in five languages.

use std::io::{BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use evolution::clients::Outcome;
use evolution::{Dialect, Encoder, Plan};

use super::judge::{Line, Observation, judge};
use super::result::{Cell, LeftOut};
use super::supervise::{self, Ended};
use super::{experiment::Readers, parallel::each, records::Sent};
use crate::{clients::Program, scratch::Scratch};

/// Fills in each cell's `clients`, and returns those that could not run.
pub fn run(
    scratch: &Scratch,
    readers: &Readers,
    plans: &[Vec<Plan>],
    sent: &[Sent],
    files: &[PathBuf],
    cells: &mut [Cell],
) -> Result<Vec<LeftOut>> {
    let (programs, size, mut left_out) = (&readers.clients, sent.len(), Vec::new());
    if programs.is_empty() {
        return Ok(left_out);
    }
    let trials = each(size, |reader| Trial::new(scratch, plans, sent, reader, &files[reader]))?;
    let runs = each(programs.len() * size, |job| trials[job % size].run(&programs[job / size], readers.timeout))?;
    for (program, columns) in programs.iter().zip(runs.chunks(size)) {
        if let Some(Err(why)) = columns.iter().find(|column| column.is_err()) {
            left_out.push(LeftOut { client: program.client, is_named: program.is_named, why: why.clone() });
            continue;
        }
        for (reader, column) in columns.iter().flatten().enumerate() {
            for (writer, Observation { outcome, why }) in column.iter().enumerate() {
                let predicted = program.client.predict(&plans[writer][reader].walk());
                cells[writer * size + reader].add_client(program, *outcome, scratch.stack.redact(why), predicted);
            }
        }
    }
    Ok(left_out)
}

/// The inner error says why a client could not run at all.
type Attempt<T> = Result<Result<T, String>>;

/// What one reader's clients are given.
struct Trial<'a> {
    scratch: &'a Scratch<'a>,
    /// The reader's own plan, and its file.
    own: &'a Plan,
    file: &'a Path,
    /// It comes first on every topic. A client that says nothing about it could not run at all.
    opener: Vec<u8>,
    probes: Vec<Probe>,
    topic: String,
}

struct Probe {
    writer: usize,
    /// The message, and its twin if it has one.
    messages: Vec<Vec<u8>>,
    /// The twin's body.
    meant: Option<Vec<u8>>,
}

impl<'a> Trial<'a> {
    fn new(scratch: &'a Scratch, plans: &'a [Vec<Plan>], sent: &[Sent], reader: usize, file: &'a Path) -> Result<Self> {
        let (encoder, mut probes) = (Encoder::new(&sent[reader].schema, Dialect::Avro), Vec::new());
        for (writer, written) in sent.iter().enumerate() {
            for body in &written.bodies {
                let meant = plans[writer][reader].as_meant(body, &encoder);
                let twin = meant.as_ref().map(|meant| sent[reader].framed(meant));
                probes.push(Probe {
                    writer,
                    messages: [written.framed(body)].into_iter().chain(twin).collect(),
                    meant,
                });
            }
        }
        let opener = sent[reader].framed(&sent[reader].bodies[0]);
        let topic = scratch.topic_holding(&messages(&opener, &probes))?;
        Ok(Trial { scratch, own: &plans[reader][reader], file, opener, probes, topic })
    }

    /// The worst that a client made of each writer's messages.
    fn run(&self, program: &Program, timeout: Duration) -> Attempt<Vec<Observation>> {
        let mut worst = vec![Observation::default(); self.probes.last().map_or(0, |last| last.writer + 1)];
        let (mut topic, mut left) = (self.topic.clone(), &self.probes[..]);
        while !left.is_empty() {
            let (lines, ended) = match self.start(program, &topic, left, timeout)? {
                Ok(started) => started,
                Err(why) => return Ok(Err(why)),
            };
            let mut lines = &lines[1..];
            while let Some((probe, rest)) = left.split_first() {
                let Some(own) = lines.split_off(..probe.messages.len()) else {
                    // A crash takes the process with it, so the other writers get a new one.
                    let why = format!("{}: {}", ended.how(), ended.first_words());
                    worst[probe.writer] = Observation { outcome: Outcome::Fails, why };
                    left = &rest[rest.partition_point(|other| other.writer == probe.writer)..];
                    break;
                };
                let observation = judge(self.own, probe.meant.as_deref(), &own[0], own.get(1));
                if observation.outcome > worst[probe.writer].outcome {
                    worst[probe.writer] = observation;
                }
                left = rest;
            }
            if !left.is_empty() {
                topic = self.scratch.topic_holding(&messages(&self.opener, left))?;
            }
        }
        Ok(Ok(worst))
    }

    /// The lines that a client printed, the opener's at least.
    fn start(
        &self,
        program: &Program,
        topic: &str,
        probes: &[Probe],
        timeout: Duration,
    ) -> Attempt<(Vec<Line>, Ended)> {
        let (stack, mut output) = (self.scratch.stack, tempfile::tempfile()?);
        let count = 1 + probes.iter().map(|probe| probe.messages.len()).sum::<usize>();
        let command = match program.command(stack, self.file, topic, count) {
            Ok(command) => command,
            Err(why) => return Ok(Err(why)),
        };
        let ended = supervise::run(command, output.try_clone()?.into(), timeout)?;
        output.rewind()?;
        let lines: Vec<Line> = BufReader::new(output).lines().map_while(Result::ok).filter_map(Line::parse).collect();
        if lines.is_empty() {
            return Ok(Err(stack.redact(&format!("{}: {}", ended.how(), ended.last_words()))));
        }
        Ok(Ok((lines, ended)))
    }
}

fn messages(opener: &[u8], probes: &[Probe]) -> Vec<Vec<u8>> {
    [opener.to_vec()].into_iter().chain(probes.iter().flat_map(|probe| probe.messages.clone())).collect()
}
