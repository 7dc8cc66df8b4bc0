//! One rollout, from its first message until nobody watches it.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use evolution::generate::Generator;
use evolution::{Dialect, Encoder, Mode, Plan, Schema, check};
use transport::{Event, Polled, TopicReader, Until, frame};

use super::crew::{Member, Side};
use super::ledger::{Ledger, Place, Sent};
use super::{Window, picture::Chart};
use crate::matrix::{records, samples, stage::Stage};
use crate::page::{history::Named, lock};
use crate::stack::Stack;

pub const BETWEEN_MESSAGES: Duration = Duration::from_millis(250);
const MADE_UP: usize = 8;
/// Less than a topic of the sandbox holds, with what Kafka adds to each message.
const MOST_BYTES: usize = 4 << 20;
const OVERHEAD: usize = 100;

pub struct Run<'a> {
    pub partitions: i32,
    pub producer: Member,
    pub consumer: Member,
    pub ledger: Ledger,
    pub chart: Chart,
    pub last_sent: Option<Place>,
    /// With the version that read it.
    pub last_read: Option<(Place, usize)>,
    /// The message that the consumer has stopped at.
    pub obstacle: Option<Place>,
    /// How often it has stopped at each.
    pub stops: BTreeMap<Place, usize>,
    /// Who can upgrade first, as `check` sees it.
    pub advice: &'static str,
    bytes: usize,
    /// Last, so that its topic goes after the producer, which would create it again.
    pub stage: Stage<'a>,
}

pub fn run(
    stack: &Stack,
    schemas: &[Arc<Schema>],
    versions: &[Named],
    partitions: i32,
    window: &Window,
    deployments: &mpsc::Receiver<(Side, usize)>,
) -> Result<()> {
    let stage = Stage::new(stack, schemas, partitions)?;
    let lines = (0..).zip(versions).map(|(writer, version)| lines_of(&stage.plans[writer], writer, &version.records));
    let lines = lines.collect::<Result<Vec<_>>>()?;
    let mut topic = TopicReader::open(&stack.settings, &stage.scratch.name, None, Until::Stopped, |_| ())?;
    let (newest, earlier) = schemas.split_last().context("there is no version")?;
    let (sender, events) = mpsc::channel();
    let mut run = Run {
        producer: Member::start(&stage, Side::Producer, 0, sender.clone())?,
        consumer: Member::start(&stage, Side::Consumer, 0, sender)?,
        advice: check::check(earlier, newest, Mode::FullTransitive).upgrade_first.advice(),
        stage,
        partitions,
        ledger: Ledger::default(),
        chart: Chart::default(),
        last_sent: None,
        last_read: None,
        obstacle: None,
        stops: BTreeMap::new(),
        bytes: 0,
    };
    // Each version starts with its first record, so that the room sees some of them read before one fails.
    let (mut turn, mut due) = (0, Instant::now() + BETWEEN_MESSAGES);
    while window.is_wanted() {
        run.watch_topic(&mut topic)?;
        // Asked first, so that all that a consumer has printed is noted before the next one starts.
        let has_ended = run.consumer.process.has_ended();
        events.try_iter().for_each(|(reader, event)| run.note(reader, &event));
        for (side, version) in deployments.try_iter().filter(|(_, version)| *version < versions.len()) {
            turn = if side == Side::Producer { 0 } else { turn };
            run.deploy(side, version);
        }
        run.producer.carry_on(&run.stage, false)?;
        if has_ended {
            run.consumer.carry_on(&run.stage, run.obstacle.is_some())?;
        }
        if Instant::now() >= due {
            due = (due + BETWEEN_MESSAGES).max(Instant::now() + BETWEEN_MESSAGES / 2);
            // The count comes just before a message is sent, when the last one has had time to be read.
            *lock(&window.picture) = Some(run.picture());
            if !run.producer.process.is_stopping {
                let lines = &lines[run.producer.version];
                run.producer.process.feed(&lines[turn % lines.len()]);
                turn += 1;
            }
        }
    }
    Ok(())
}

impl Run<'_> {
    /// It waits a moment if no message has come.
    fn watch_topic(&mut self, topic: &mut TopicReader) -> Result<()> {
        let batch = match topic.poll()? {
            Polled::Messages(batch) => batch,
            Polled::Missing(_) => bail!("Kafka has lost the rollout's topic. Start again."),
            Polled::Idle | Polled::Settle | Polled::End => return Ok(()),
        };
        for message in batch.messages() {
            let written = samples::written(message, self.stage.plans.len());
            let (writer, bytes) = written.context("A stranger wrote to the rollout's topic. Start again.")?;
            let (plans, place) = (&self.stage.plans[writer], (message.partition(), message.offset()));
            let body = frame::body(&plans[writer].writer, frame::split(bytes).map_or(bytes, |(_, rest)| rest));
            let verdicts = plans.iter().map(|plan| plan.verdict_on(&body)).collect();
            self.ledger.sent.insert(place, Sent { writer, bytes: bytes.to_vec(), verdicts });
            (self.last_sent, self.bytes) = (Some(place), self.bytes + bytes.len() + OVERHEAD);
        }
        ensure!(self.bytes < MOST_BYTES, "The rollout has sent its 4 MiB of messages. Start again.");
        Ok(())
    }

    fn note(&mut self, reader: usize, event: &Event) {
        let place = (event.partition, event.offset);
        if event.error.is_none() {
            self.ledger.note_read(place, !event.misread.is_empty());
            self.last_read = Some((place, reader));
        } else if !self.consumer.process.is_stopping {
            self.obstacle = Some(place);
            *self.stops.entry(place).or_default() += 1;
        }
    }

    fn deploy(&mut self, side: Side, version: usize) {
        let member = if side == Side::Producer { &mut self.producer } else { &mut self.consumer };
        self.chart.mark(side, member.version, version);
        member.deploy(version);
        if side == Side::Consumer {
            self.obstacle = None;
        }
    }
}

/// What a version sends, over and over: its own records or made-up ones, and early on whatever a reader fails on.
fn lines_of(plans: &[Plan], writer: usize, records: &str) -> Result<Vec<Vec<u8>>> {
    let own = &plans[writer];
    let (encoder, mut generator) = (Encoder::new(&own.writer, Dialect::Plain), Generator::new(own, 1));
    let mut bodies = records.lines().map(|line| Ok(encoder.encode(line.as_bytes())?)).collect::<Result<Vec<_>>>()?;
    if bodies.is_empty() {
        bodies = sources::sample_users(&own.writer)?;
    }
    if bodies.is_empty() {
        bodies.extend(std::iter::from_fn(|| generator.sample()).take(MADE_UP));
    }
    ensure!(!bodies.is_empty(), "{} has no value of a reasonable size to send.", own.writer.name());
    for plan in plans {
        let is_worst = |body: &Vec<u8>| plan.verdict_on(body) == plan.verdict();
        if records::worst(plan, &bodies) < plan.verdict() {
            bodies.extend(check::witnesses(plan).map(|witness| witness.bytes).find(is_worst));
        }
    }
    bodies.chunks(1).map(|body| records::lines(own, body)).collect()
}
