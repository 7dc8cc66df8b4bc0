//! Running the matrix: one producer and one consumer process for each version, over one throwaway topic.

use std::collections::HashSet;
use std::{fs, process::Command, thread};

use anyhow::{Context, Result, anyhow, ensure};
use cli::signals;
use evolution::{Fault, Mode, Plan, Severity, Verdict};
use sources::History;
use transport::{Event, registry::request_for};

use super::records::{self, WRITER_HEADER};
use super::result::{Cell, DIFFERENCE, Matrix};
use super::samples;
use crate::stack::{Scratch, Stack};

const AT_ONCE: usize = 8;

/// With `detailed`, each cell also holds some of its messages, byte by byte.
pub fn run(stack: &Stack, history: &History, detailed: bool) -> Result<Matrix> {
    let versions = history.schemas();
    let plans: Vec<Vec<Plan>> =
        versions.iter().map(|writer| versions.iter().map(|reader| Plan::new(writer, reader)).collect()).collect();
    let (folder, mut scratch) = (tempfile::tempdir()?, Scratch::new(stack));
    let topic = scratch.name.clone();
    let subjects: Vec<String> = (0..versions.len()).map(|position| format!("{topic}-{position}")).collect();
    for subject in &subjects {
        scratch.adopt_subject(subject);
    }
    scratch.create_topic(&topic)?;
    // History can hold a schema that is refused today, in a file as by the registry.
    let is_outdated = |position: usize| versions[position].check_as_new().is_err();
    if (0..versions.len()).any(is_outdated) {
        // A registry without this setting may take such schemas anyway.
        subjects.iter().try_for_each(|subject| stack.registry.allow_old_schemas(subject)).ok();
    }
    let pinned = |binary: &str, position: usize| {
        let (mut command, file) = (stack.command(binary), folder.path().join(format!("{position}.avsc")));
        let schema = if is_outdated(position) { format!("registry:{}", subjects[position]).into() } else { file };
        command.args(["--topic", &topic, "--schema"]).arg(schema);
        command
    };

    // A subject of its own lets even a breaking version onto the topic. They are registered one at a time,
    // since Apicurio can stall when several registrations come at once.
    for (schema, subject) in versions.iter().zip(&subjects) {
        let registered = stack.registry.register(subject, &request_for(schema));
        registered.with_context(|| format!("cannot register {}", schema.name()))?;
    }
    let sent = each(versions.len(), |writer| {
        let (schema, subject) = (&versions[writer], &subjects[writer]);
        fs::write(folder.path().join(format!("{writer}.avsc")), schema.portable_text())?;
        let (bodies, lines) = records::of(&plans[writer], writer)?;
        let mut producer = pinned("producer", writer);
        producer.args(["--subject", subject, "--input-format", "avro-json"]);
        producer.args(["-H", &format!("{WRITER_HEADER}={writer}")]);
        finish(&mut producer, &lines).with_context(|| format!("the producer of {} failed", schema.name()))?;
        stack.registry.set_mode(subject, Mode::Backward)?;
        Ok(bodies)
    })?;

    let mut columns = each(versions.len(), |reader| {
        let mut consumer = pinned("consumer", reader);
        consumer.args(["--output", "events", "--on-error", "skip", "--exit-at-end"]);
        let output = finish(&mut consumer, &[])
            .with_context(|| format!("the consumer of {} failed", versions[reader].name()))?;
        let mut events: Vec<Vec<Event>> = versions.iter().map(|_| Vec::new()).collect();
        for event in serde_json::Deserializer::from_slice(&output).into_iter::<Event>() {
            let event = event?;
            let writer =
                event.headers.first().and_then(|header| events.get_mut(header.value.as_ref()?.parse::<usize>().ok()?));
            writer.context("a stranger wrote to the matrix's topic")?.push(event);
        }
        let request = request_for(&versions[reader]);
        let cell = |(writer, events): (usize, Vec<Event>)| {
            let (went, came) = (sent[writer].len(), events.len());
            ensure!(came == went, "{went} messages were sent, but {came} came");
            let verdict = stack.registry.accepts(&subjects[writer], &request)?;
            let counts = |severity| history.counts(severity, writer, reader);
            Ok(cell(&plans[writer][reader], &sent[writer], counts, verdict, events))
        };
        Ok(events.into_iter().enumerate().map(cell).collect::<Result<Vec<Cell>>>()?.into_iter())
    })?;

    let mut cells: Vec<Cell> = Vec::new();
    for _writer in &versions {
        cells.extend(columns.iter_mut().filter_map(Iterator::next));
    }
    if detailed {
        samples::attach(stack, &topic, &plans, &mut cells)?;
    }
    let ok = cells.iter().all(|cell| cell.failure.is_none());
    let kind = if stack.is_sandbox() { "sandbox" } else { "kafka" };
    let versions = versions.iter().map(|schema| schema.name().to_owned()).collect();
    let mut matrix = Matrix { stack: kind, versions, mode: history.mode, ok, notes: Vec::new(), cells };
    matrix.notes = [matrix.observations(), history.notes.clone()].concat();
    Ok(matrix)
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
        samples: Vec::new(),
    }
}

fn finish(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let output = sources::run_with_input(command, input)?;
    signals::check()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

/// Does `work` for each version, several at once.
fn each<T: Send>(count: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    let (mut results, work) = (Vec::new(), &work);
    for first in (0..count).step_by(AT_ONCE) {
        let joined: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> =
                (first..count.min(first + AT_ONCE)).map(|position| scope.spawn(move || work(position))).collect();
            threads.into_iter().map(|thread| thread.join()).collect()
        });
        for result in joined {
            results.push(result.map_err(|_| anyhow!("a worker thread failed"))??);
        }
    }
    Ok(results)
}
