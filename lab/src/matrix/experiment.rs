//! Running the matrix: a producer and a consumer process for each version, and then everybody else who reads.

use std::collections::HashSet;
use std::{process::Command, time::Duration};

use anyhow::{Context, Result, ensure};
use cli::signals;
use evolution::{Fault, Mode, Plan, Severity, Verdict};
use sources::History;
use transport::{Event, registry::request_for};

use super::clients::{self, Column};
use super::consumers::{self, Consumer};
use super::parallel::{both, each};
use super::records::{self, Sent};
use super::result::{Cell, DIFFERENCE, LeftOut, Matrix};
use super::{judge::Observation, samples, stage::Stage};
use crate::{clients::Program, stack::Stack};

/// Who reads beside our own consumer.
pub struct Readers {
    pub clients: Vec<Program>,
    pub consumers: Vec<Consumer>,
    /// For one run of one of them.
    pub timeout: Duration,
}

/// With `detailed`, each cell also holds some of its messages, byte by byte.
pub fn run(stack: &Stack, history: &History, readers: &Readers, detailed: bool) -> Result<Matrix> {
    let versions = history.schemas();
    let stage = Stage::new(stack, &versions, 1)?;
    let Stage { scratch, plans, subjects, files, .. } = &stage;

    let named: Vec<_> = readers.clients.iter().map(|program| program.client).collect();
    let sent = each(versions.len(), |writer| {
        let (schema, bodies) = (&versions[writer], records::of(&plans[writer], writer, &named)?);
        finish(&mut stage.producer(writer), &records::lines(&plans[writer][writer], &bodies)?)
            .with_context(|| format!("the producer of {} failed", schema.name()))?;
        stack.registry.set_mode(&subjects[writer], Mode::Backward)?;
        Ok(Sent { schema: schema.clone(), id: stage.ids[writer], bodies })
    })?;

    let column_of = |reader: usize| {
        let events = consume(stage.consumer(reader), versions.len())
            .with_context(|| format!("the consumer of {} failed", versions[reader].name()))?;
        let request = request_for(&versions[reader]);
        let cell = |(writer, events): (usize, Vec<Event>)| {
            let (went, came) = (sent[writer].bodies.len(), events.len());
            ensure!(came == went, "{went} messages were sent, but {came} came");
            let verdict = stack.registry.accepts(&subjects[writer], &request)?;
            let counts = |severity| history.counts(severity, writer, reader);
            Ok(cell(&plans[writer][reader], &sent[writer].bodies, counts, verdict, events))
        };
        Ok(events.into_iter().enumerate().map(cell).collect::<Result<Vec<Cell>>>()?.into_iter())
    };
    let (mut columns, observed) =
        both(|| each(versions.len(), column_of), || clients::run(scratch, readers, plans, &sent, files))?;

    let mut cells: Vec<Cell> = Vec::new();
    for _writer in &versions {
        cells.extend(columns.iter_mut().filter_map(Iterator::next));
    }
    if detailed {
        samples::attach(stack, &scratch.name, plans, &mut cells)?;
    }
    let mut left_out = Vec::new();
    for (program, columns) in readers.clients.iter().zip(observed) {
        match columns {
            Ok(columns) => add_client(stack, program, columns, plans, &mut cells),
            Err(why) => {
                left_out.push(LeftOut { client: program.client, is_named: program.is_named, why: stack.redact(&why) })
            }
        }
    }
    let consumers = consumers::run(stack, readers, &sent)?;
    Ok(Matrix::of(stack, history, cells, consumers, left_out))
}

fn add_client(stack: &Stack, program: &Program, columns: Vec<Column>, plans: &[Vec<Plan>], cells: &mut [Cell]) {
    for (reader, column) in columns.into_iter().enumerate() {
        for (writer, Observation { outcome, why }) in column.into_iter().enumerate() {
            let walk = plans[writer][reader].walk();
            let predicted = program.client.predict(&walk, &walk.departures(&[program.client]));
            cells[writer * plans.len() + reader].add_client(program, outcome, stack.redact(&why), predicted);
        }
    }
}

/// What our consumer says about each writer's messages.
fn consume(mut consumer: Command, writers: usize) -> Result<Vec<Vec<Event>>> {
    let output = finish(consumer.args(["--on-error", "skip", "--exit-at-end"]), &[])?;
    let mut events: Vec<Vec<Event>> = (0..writers).map(|_| Vec::new()).collect();
    for event in serde_json::Deserializer::from_slice(&output).into_iter::<Event>() {
        let event = event?;
        let writer =
            event.headers.first().and_then(|header| events.get_mut(header.value.as_ref()?.parse::<usize>().ok()?));
        writer.context("a stranger wrote to the matrix's topic")?.push(event);
    }
    Ok(events)
}

/// `counts` says whether the mode forbids faults of a severity in this cell.
fn cell(plan: &Plan, sent: &[Vec<u8>], counts: impl Fn(Severity) -> bool, registry: bool, events: Vec<Event>) -> Cell {
    let distinct = |list: fn(&Event) -> &[String]| {
        let mut seen = HashSet::new();
        events.iter().flat_map(list).filter(|item| seen.insert(*item)).cloned().collect::<Vec<_>>()
    };
    let (failed, errors) =
        (events.iter().filter(|event| event.error.is_some()).count(), distinct(|event| event.error.as_slice()));
    // The plan can also fail values that its types allow, as when a decimal's bytes are read as a string.
    let predicted = plan.verdict().max(records::worst(plan, sent));
    let observed = match events.iter().any(|event| !event.misread.is_empty()) {
        _ if failed > 0 => Verdict::Breaks,
        true => Verdict::Misreads,
        false => Verdict::Reads,
    };
    let (faults, required) = (plan.faults(), counts(Severity::Break));
    let describe = |fault: &Fault| format!("{}: {}", fault.place(), plan.why(fault));
    let misreads = || faults.iter().filter(|fault| fault.misread().is_some());
    let failure = match errors.first() {
        _ if observed > predicted => Some(DIFFERENCE.to_owned()),
        Some(error) if required => Some(error.clone()),
        _ => faults.iter().find(|fault| counts(fault.rule.severity())).map(describe),
    };
    let (defaulted, dropped) = (distinct(|event| &event.defaulted), distinct(|event| &event.dropped));
    let read = events.into_iter().filter(|event| event.error.is_none());
    Cell {
        writer: plan.writer.name().to_owned(),
        reader: plan.reader.name().to_owned(),
        required,
        predicted,
        registry,
        observed,
        defaulted,
        dropped,
        misread: misreads().map(|fault| fault.path.clone()).collect(),
        why_misread: misreads().next().map(describe),
        failed,
        errors,
        failure,
        records: read.map(|event| event.value.unwrap_or_default()).collect(),
        ..Cell::default()
    }
}

fn finish(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = sources::run_with_input(command, input)?;
    signals::check()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}
