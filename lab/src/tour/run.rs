//! Running one lesson: each step is shown, really run, and held against what its text claims.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;

use anstream::{AutoStream, ColorChoice, adapter::strip_str};
use anyhow::{Context, Result};
use cli::style::{self, paint};
use cli::text::{counted, harmless, one_line};

use super::learner::{GO_ON, Learner};
use super::lesson::{Lesson, Step, TOPIC};
use super::{process::Process, shell::command_line};
use crate::course::{paragraph, write_new};
use crate::{scratch::Scratch, stack::Stack};

struct Run<'a> {
    /// First, so that these end before their topics go.
    background: HashMap<String, Process>,
    scratch: Scratch<'a>,
    stack: &'a Stack,
    folder: &'a Path,
    /// What each `{name}` stands for.
    values: Vec<(String, String)>,
}

/// True if every step came out as the lesson says. Those before `first` are run, but not shown.
pub fn run(lesson: &Lesson, first: usize, stack: &Stack, learner: &mut Learner, export: Option<&Path>) -> Result<bool> {
    let (folder, scratch) = (tempfile::tempdir()?, Scratch::new(stack));
    for file in &lesson.files {
        for folder in [folder.path()].into_iter().chain(export) {
            write_new(&folder.join(&file.name), &file.text)?;
        }
    }
    let values = vec![(TOPIC.to_owned(), scratch.name.clone())];
    let mut run = Run { background: HashMap::new(), scratch, stack, folder: folder.path(), values };
    let mut as_claimed = true;
    for (number, step) in (1..).zip(&lesson.steps) {
        learner.is_away = number < first;
        let mut heading = paint(style::QUIET, format!("── {number} of {} ──", lesson.steps.len()));
        if number == first {
            heading = paragraph(style::STRONG, &format!("══ {} ══", lesson.title)) + &heading;
        }
        if let Some(difference) = run.step(&heading, step, learner)? {
            learner.is_away = false;
            let verdict = format!("✗ Step {number} of {} is not as the lesson says: {difference}.", lesson.id);
            learner.tell(style::BAD, &verdict)?;
            as_claimed = false;
        }
    }
    Ok(as_claimed)
}

impl Run<'_> {
    fn filled(&self, text: &str) -> String {
        self.values.iter().rfold(text.to_owned(), |text, (name, value)| text.replace(name, value))
    }

    /// How the outcome differs from the claim, if it does.
    fn step(&mut self, heading: &str, step: &Step, learner: &mut Learner) -> Result<Option<String>> {
        let (run, input) = (step.run.iter().map(|word| self.filled(word)), step.input.as_deref());
        let step = &Step { run: run.collect(), input: input.map(|text| self.filled(text)), ..step.clone() };
        let (opening, command) = (self.opening(heading, step)?, command_line(step));
        let command = if step.run.is_empty() { String::new() } else { paint(style::STRONG, command) + "\n" };
        if step.choices.is_empty() {
            learner.show(&(opening + &command))?;
            learner.wait(if step.run.is_empty() { GO_ON } else { "[Enter runs it]" })?;
        } else {
            learner.show(&opening)?;
            learner.choose(&step.choices, step.right)?;
            learner.show(&command)?;
        }
        let mut process = match &step.watch {
            Some(name) => self.background.remove(name).context("the background command is gone")?,
            None if step.run.is_empty() => return learner.tell(style::PLAIN, &self.filled(&step.then)).map(|()| None),
            None => self.start(step)?,
        };
        let name = step.watch.as_ref().or(step.background.as_ref());
        let wanted = step.status.or(name.is_none().then_some(0));
        let (mut output, status) =
            process.collect(|output| wanted.is_none() && self.missing(step, output).is_none())?;
        self.background.extend(name.map(|name| (name.clone(), process)));
        if let Some(saved) = &step.save {
            output += &fs::read_to_string(self.folder.join(saved))?;
        }
        let difference = self.difference(step, &output, status, wanted);
        let focus = if difference.is_none() { &step.focus[..] } else { &[] };
        learner.show(&self.result(&output, focus, status))?;
        if difference.is_none() {
            let then = if self.unwanted(step, &output).is_some() { &step.otherwise } else { &step.then };
            learner.tell(style::PLAIN, &self.filled(then))?;
        }
        Ok(difference)
    }

    /// All that comes before the command.
    fn opening(&self, heading: &str, step: &Step) -> Result<String> {
        let mut text = format!("{heading}\n{}", paragraph(style::PLAIN, &self.filled(&step.say)));
        for name in &step.show {
            let file = textwrap::indent(&harmless(&fs::read_to_string(self.folder.join(name))?), "    ");
            text += &format!("  {}\n{file}\n", paint(style::STRONG, one_line(name)));
        }
        let lead = if step.ask.is_empty() || !step.choices.is_empty() { "" } else { "Predict: " };
        text += &paragraph(style::ADDED, &format!("{lead}{}", step.ask));
        for (number, choice) in (1..).zip(&step.choices) {
            text += &format!("  {number}. {}\n", harmless(choice));
        }
        Ok(if step.choices.is_empty() { text } else { text + "\n" })
    }

    /// The lines of the output that are in `focus`, or with none all of them.
    fn result(&self, output: &str, focus: &[String], status: Option<i32>) -> String {
        let lines: Vec<&str> = output.trim_end().lines().collect();
        let is_shown = |line: &&&str| focus.is_empty() || focus.iter().any(|text| self.holds(line, text));
        let shown: Vec<String> =
            lines.iter().filter(is_shown).map(|line| format!("  {line}").trim_end().into()).collect();
        let mut asides = Vec::from_iter(status.filter(|&code| code != 0).map(|code| format!("(exit status {code})")));
        if shown.len() < lines.len() {
            asides.push(format!("({} left out)", counted(lines.len() - shown.len(), "line")));
        }
        let aside = (!asides.is_empty()).then(|| paint(style::QUIET, format!("  {}", asides.join(" "))));
        shown.into_iter().chain(aside).map(|line| line + "\n").collect::<String>() + "\n"
    }

    fn start(&mut self, step: &Step) -> Result<Process> {
        step.confine(&self.scratch.name).context("with its remembered values filled in, this step is refused")?;
        for topic in step.values("--topic").chain(step.values("--dead-letter-topic")) {
            self.scratch.create_topic(topic, step.partitions.unwrap_or(1))?;
            self.scratch.adopt_topic(&format!("{topic}-dead-letter"));
            self.scratch.adopt_subject(&format!("{topic}-value"));
            self.scratch.adopt_subject(&format!("{topic}-key"));
        }
        for subject in step.subjects() {
            self.scratch.adopt_subject(subject);
        }
        let mut command = self.stack.command(&step.run[0]);
        // The tour does the wrapping, so that a step's claims hold on any screen.
        command.current_dir(self.folder).args(&step.run[1..]).env("COLUMNS", "10000");
        if step.run.get(1).is_some_and(|word| word == "matrix") {
            command.args(["--bootstrap-server", self.stack.settings.broker()]);
        }
        if AutoStream::choice(&std::io::stdout()) != ColorChoice::Never && step.save.is_none() {
            command.env("CLICOLOR_FORCE", "1");
        }
        let input = match &step.input_from {
            Some(file) => fs::read(self.folder.join(file))?,
            None => step.input.clone().unwrap_or_default().into_bytes(),
        };
        Process::start(command, input, step.save.as_ref().map(|file| File::create(self.folder.join(file))).transpose()?)
    }

    /// The first expected text that the output lacks.
    fn missing(&self, step: &Step, output: &str) -> Option<String> {
        let output = squeezed(output);
        let mut rest = output.as_str();
        let mut expected = step.expect.iter().map(|text| squeezed(&self.filled(text)));
        expected.find(|text| rest.split_once(text.as_str()).map(|(_, after)| rest = after).is_none())
    }

    fn difference(&mut self, step: &Step, output: &str, status: Option<i32>, wanted: Option<i32>) -> Option<String> {
        let ending =
            |status: Option<i32>| status.map_or("still running".to_owned(), |code| format!("exit status {code}"));
        if status != wanted {
            return Some(format!("expected {}, found {}", ending(wanted), ending(status)));
        } else if let Some(text) = self.missing(step, output) {
            return Some(format!("the output lacks {text:?}"));
        }
        for pattern in &step.remember {
            let Some(found) = capture(pattern, &squeezed(output)) else {
                return Some(format!("the output lacks {pattern:?}"));
            };
            self.values.push(found);
        }
        if let Some(text) = step.focus.iter().find(|text| !output.lines().any(|line| self.holds(line, text))) {
            return Some(format!("no line holds {text:?}"));
        }
        let unwanted = self.unwanted(step, output).filter(|_| step.otherwise.is_empty())?;
        Some(format!("the output holds {unwanted:?}"))
    }

    fn unwanted<'s>(&self, step: &'s Step, output: &str) -> Option<&'s String> {
        step.absent.iter().find(|text| self.holds(output, text))
    }

    fn holds(&self, output: &str, text: &str) -> bool {
        squeezed(output).contains(&squeezed(&self.filled(text)))
    }
}

/// Without colours, and with one space for any run of them, so that a lesson need not know how columns line up.
fn squeezed(text: &str) -> String {
    strip_str(text).to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// For `id {id},` in `id 7, version 1`: `{id}` and `7`.
fn capture(pattern: &str, output: &str) -> Option<(String, String)> {
    let (before, rest) = pattern.split_once('{')?;
    let (name, after) = rest.split_once('}')?;
    let rest = output.split_once(before)?.1;
    let value = if after.is_empty() { rest.split(' ').next()? } else { rest.split_once(after)?.0 };
    (!value.is_empty()).then(|| (format!("{{{name}}}"), value.to_owned()))
}
