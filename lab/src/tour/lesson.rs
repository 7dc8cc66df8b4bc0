//! Lesson files: their format, the built-in ones, and the rules that keep a lesson inside its throwaway names.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use evolution::Mode;
use include_dir::{Dir, include_dir};
use serde::Deserialize;

use crate::course::{self, inside_folder};
use crate::stack::NEW_PROTOCOL;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/lessons");

/// Stands for the run's throwaway name.
pub const TOPIC: &str = "{topic}";
pub const QUIZ: &str = "quiz";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    #[serde(skip)]
    pub id: String,
    pub title: String,
    #[serde(default)]
    pub takeaway: String,
    #[serde(default, rename = "file")]
    pub files: Vec<File>,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub name: String,
    pub text: String,
    /// The schema that this one is a change to. The page's workbench loads the two together.
    pub follows: Option<String>,
    /// The mode that the lesson judges that change by.
    #[serde(default)]
    pub mode: Mode,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub say: String,
    /// Files to print.
    pub show: Vec<String>,
    pub ask: String,
    pub choices: Vec<String>,
    /// The right choice, from 1.
    pub right: usize,
    pub run: Vec<String>,
    /// For each topic that this step is the first to name.
    pub partitions: Option<i32>,
    /// Text for the command's stdin.
    pub input: Option<String>,
    /// A file for its stdin: one of the lesson's, or one that an earlier step saved.
    pub input_from: Option<String>,
    /// A file to keep its stdout in.
    pub save: Option<String>,
    /// Leaves the command running under this name.
    pub background: Option<String>,
    /// Instead of running a command, looks at what this background one has printed since.
    pub watch: Option<String>,
    /// The exit status. A command defaults to 0, and a background one to still running.
    pub status: Option<i32>,
    /// Text that the output must hold, in this order, and text that it must not.
    pub expect: Vec<String>,
    pub absent: Vec<String>,
    /// Patterns such as `id {id},`: what stands in the braces' place is kept for later steps to expect.
    pub remember: Vec<String>,
    /// Only the lines that hold one of these are shown.
    pub focus: Vec<String>,
    /// Said once the result is there.
    pub then: String,
    /// Said instead if an `absent` text is there, which is then put down to chance.
    pub otherwise: String,
}

pub fn built_in() -> Result<Vec<Lesson>> {
    course::built_in(&BUILT_IN, parse)
}

pub fn parse(path: &Path, text: &str) -> Result<Lesson> {
    let invalid = || format!("{} is not a valid lesson (docs/teaching.md has the format)", path.display());
    let mut lesson: Lesson = toml::from_str(text).with_context(invalid)?;
    lesson.id = course::id_of(path);
    lesson.validate().with_context(invalid)?;
    Ok(lesson)
}

impl Lesson {
    pub fn file(&self, name: &str) -> Option<&File> {
        self.files.iter().find(|file| file.name == name)
    }

    fn validate(&mut self) -> Result<()> {
        let mut files: Vec<String> = self.files.iter().map(|file| file.name.clone()).collect();
        files.iter().try_for_each(|name| inside_folder(name))?;
        let mut running = Vec::new();
        for (number, step) in (1..).zip(&mut self.steps) {
            step.validate(&files, &running).with_context(|| format!("step {number}"))?;
            files.extend(step.save.clone());
            running.extend(step.background.clone());
        }
        Ok(())
    }
}

impl Step {
    /// The values given for a flag, as `--flag value` or `--flag=value`.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        let joined = self.run.iter().filter_map(move |word| word.strip_prefix(flag)?.strip_prefix('='));
        self.run.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str()).chain(joined)
    }

    /// The subjects that the command names outright.
    pub fn subjects(&self) -> impl Iterator<Item = &str> {
        let of_mode = self.run.get(2).filter(|_| self.run[1] == "mode");
        self.values("--subject").chain(of_mode.map(String::as_str))
    }

    /// Refuses a command that would reach outside the throwaway names that start with `prefix`. A remembered value
    /// can be anything, so this is asked again once those are filled in.
    pub fn confine(&self, prefix: &str) -> Result<()> {
        let mut words = self.run.clone();
        if let Some(at) = words.windows(2).position(|pair| pair == ["-X", NEW_PROTOCOL]) {
            words.drain(at..at + 2);
        }
        let connects = |word: &&String| {
            ["--bootstrap-server", "--registry-url", "-X", "-F"].iter().any(|flag| word.starts_with(flag))
        };
        if let Some(flag) = words.iter().find(connects) {
            bail!("remove {flag}: the tour gives every command its connection");
        }
        // Short flags can be run together, as in -et.
        let is_short = |word: &&String| {
            word.strip_prefix('-').is_some_and(|rest| rest.trim_start_matches('e').starts_with(['b', 't', 'X', 'F']))
        };
        if let Some(flag) = words.iter().find(is_short) {
            bail!(
                "remove {flag}: a lesson names a topic with --topic, and the tour gives every command its connection"
            );
        }
        let names = ["--topic", "--dead-letter-topic", "--group"].into_iter().flat_map(|flag| self.values(flag));
        if let Some(name) = names.chain(self.subjects()).find(|name| !name.starts_with(prefix)) {
            bail!(
                "{name} must start with {TOPIC}, so that the lesson touches only throwaway topics, groups and subjects"
            );
        }
        self.values("--parquet").chain(self.save.as_deref()).try_for_each(inside_folder)
    }

    fn validate(&mut self, files: &[String], running: &[String]) -> Result<()> {
        if let Some(unknown) = self.show.iter().chain(&self.input_from).find(|name| !files.contains(name)) {
            bail!("no file or earlier step gives {unknown}");
        }
        let can_watch = self.watch.iter().all(|name| running.contains(name) && self.run.is_empty());
        ensure!(can_watch, "watch takes an earlier background step's name, and no run");
        let partitions = self.partitions.unwrap_or(1);
        ensure!((1..=sandbox::MOST_PARTITIONS).contains(&partitions), "partitions must be from 1 to 1,000");
        let has_answer = self.choices.is_empty() || (1..=self.choices.len()).contains(&self.right);
        ensure!(has_answer, "right must be the number of one of the choices");
        ensure!(self.input.is_none() || self.input_from.is_none(), "give input or input_from, not both");
        ensure!(self.save.is_none() || self.background.is_none(), "a background step cannot save its output");
        ensure!(self.save.iter().all(|name| !name.contains('/')), "save takes a file's name, with no folder");
        let sets_topic = |pattern: &String| pattern.find('{').is_some_and(|at| pattern[at..].starts_with(TOPIC));
        ensure!(!self.remember.iter().any(sets_topic), "remember cannot give {TOPIC} another value");
        let words: Vec<&str> = self.run.iter().map(String::as_str).collect();
        let only_talks = self.expect.is_empty() && self.status.is_none() && self.background.is_none();
        let needs_topic = match words[..] {
            [] if self.watch.is_some() || only_talks => return Ok(()),
            ["producer" | "consumer" | "typed-consumer", ..] | ["schema-lab", "audit", ..] => true,
            ["schema-lab", "check" | "read" | "matrix" | "schemas" | "subjects" | "mode", ..] => false,
            _ => bail!(
                "run must start with producer, consumer, typed-consumer, or schema-lab and a command other than tour, up, groups and skip"
            ),
        };
        self.confine(TOPIC)?;
        if needs_topic && self.values("--topic").next().is_none() {
            let at = if self.run[0] == "schema-lab" { 2 } else { 1 };
            self.run.splice(at..at, ["--topic".to_owned(), TOPIC.to_owned()]);
        }
        Ok(())
    }
}
