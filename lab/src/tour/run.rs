//! Running one lesson: each step is shown, really run, and held against what its text claims.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;

use anstream::{AutoStream, ColorChoice, adapter::strip_str};
use anyhow::{Context, Result, bail};
use cli::style::{self, paint};
use cli::text::{harmless, one_line};

use super::learner::Learner;
use super::lesson::{Lesson, Step, TOPIC};
use super::process::Process;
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

/// True if every step came out as the lesson says.
pub fn run(lesson: &Lesson, stack: &Stack, learner: &mut Learner, export: Option<&Path>) -> Result<bool> {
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
        cli::print(&paint(style::QUIET, format!("── {number} of {} ──\n\n", lesson.steps.len())))?;
        match run.step(step, learner)? {
            None => learner.tell(style::PLAIN, &run.filled(&step.then))?,
            Some(difference) => {
                let verdict = format!("✗ Step {number} of {} is not as the lesson says: {difference}.", lesson.id);
                learner.tell(style::BAD, &verdict)?;
                as_claimed = false;
            }
        }
    }
    Ok(as_claimed)
}

/// Never replaces what a learner has changed.
fn write_new(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|there| there != text.as_bytes()) {
        bail!("{} exists with other content. Move it, or export to another folder.", path.display());
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

impl Run<'_> {
    fn filled(&self, text: &str) -> String {
        self.values.iter().rfold(text.to_owned(), |text, (name, value)| text.replace(name, value))
    }

    /// How the outcome differs from the claim, if it does.
    fn step(&mut self, step: &Step, learner: &mut Learner) -> Result<Option<String>> {
        learner.tell(style::PLAIN, &self.filled(&step.say))?;
        for name in &step.show {
            let text = fs::read_to_string(self.folder.join(name))?;
            let text = textwrap::indent(&harmless(&text), "    ");
            cli::print(&format!("  {}\n{text}\n", paint(style::STRONG, one_line(name))))?;
        }
        let lead = if step.ask.is_empty() || !step.choices.is_empty() { "" } else { "Predict: " };
        learner.tell(style::ADDED, &format!("{lead}{}", step.ask))?;
        if !step.choices.is_empty() {
            learner.choose(&step.choices, step.right)?;
        }
        if !step.run.is_empty() {
            cli::print(&format!("{}\n", paint(style::STRONG, format!("$ {}", one_line(&self.command_line(step))))))?;
        }
        if step.choices.is_empty() {
            learner.wait(if step.run.is_empty() { "[Enter goes on]" } else { "[Enter runs it]" })?;
        }
        let mut process = match &step.watch {
            Some(name) => self.background.remove(name).context("the background command is gone")?,
            None if step.run.is_empty() => return Ok(None),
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
        let ending = status
            .filter(|&code| code != 0)
            .map_or(String::new(), |code| paint(style::QUIET, format!("  (exit status {code})\n")));
        cli::print(&format!("{}{ending}\n", textwrap::indent(&output, "  ")))?;
        Ok(self.difference(step, &output, status, wanted))
    }

    /// The command as a learner would type it in the lesson's folder.
    fn command_line(&self, step: &Step) -> String {
        let quote = |word: &str| {
            let word = self.filled(word);
            // Single quotes keep JSON readable, where a general quoter would escape each of its own quotes.
            let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@,".contains(c));
            if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
        };
        let input = match step.input.as_ref().map(|text| text.lines().map(quote).collect::<Vec<_>>()).as_deref() {
            Some([line]) if !line.contains('\\') && !line.starts_with('-') => format!("echo {line} | "),
            Some(lines) => format!(r"printf '%s\n' {} | ", lines.join(" ")),
            None => String::new(),
        };
        let from = step.input_from.as_ref().map_or(String::new(), |file| format!(" < {}", quote(file)));
        let to = step.save.as_ref().map_or(String::new(), |file| format!(" | tee {}", quote(file)));
        let words: Vec<String> = step.run.iter().map(|word| quote(word)).collect();
        format!("{input}{}{from}{to}{}", words.join(" "), if step.background.is_some() { " &" } else { "" })
    }

    fn start(&mut self, step: &Step) -> Result<Process> {
        let step = &Step { run: step.run.iter().map(|word| self.filled(word)).collect(), ..step.clone() };
        step.confine(&self.scratch.name).context("with its remembered values filled in, this step is refused")?;
        for topic in step.values("--topic").chain(step.values("--dead-letter-topic")) {
            self.scratch.create_topic(topic, 1)?;
            self.scratch.adopt_topic(&format!("{topic}-dead-letter"));
            self.scratch.adopt_subject(&format!("{topic}-value"));
            self.scratch.adopt_subject(&format!("{topic}-key"));
        }
        for subject in step.subjects() {
            self.scratch.adopt_subject(subject);
        }
        let mut command = self.stack.command(&step.run[0]);
        command.current_dir(self.folder).args(&step.run[1..]);
        if step.run.get(1).is_some_and(|word| word == "matrix") {
            command.args(["--bootstrap-server", self.stack.settings.broker()]);
        }
        if AutoStream::choice(&std::io::stdout()) != ColorChoice::Never && step.save.is_none() {
            command.env("CLICOLOR_FORCE", "1");
        }
        let input = match &step.input_from {
            Some(file) => fs::read(self.folder.join(file))?,
            None => self.filled(step.input.as_deref().unwrap_or_default()).into_bytes(),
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
        let output = squeezed(output);
        for pattern in &step.remember {
            let Some(found) = capture(pattern, &output) else { return Some(format!("the output lacks {pattern:?}")) };
            self.values.push(found);
        }
        let unwanted = step.absent.iter().find(|text| output.contains(&squeezed(&self.filled(text))))?;
        Some(format!("the output holds {unwanted:?}"))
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
