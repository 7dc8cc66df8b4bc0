//! Exercise files: their format, the built-in ones, and the proof that one can be failed and solved.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::judge;
use crate::course;

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/exercises");

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Exercise {
    #[serde(skip_deserializing)]
    pub id: String,
    pub title: String,
    pub task: String,
    pub hint: String,
    /// Said once it is solved.
    #[serde(default)]
    pub takeaway: String,
    #[serde(rename(deserialize = "file"))]
    pub files: Vec<File>,
    #[serde(rename(deserialize = "test"), skip_serializing)]
    pub tests: Vec<Test>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub name: String,
    #[serde(default)]
    pub text: String,
    /// In place of a text: an earlier file, which this one starts as a copy of.
    #[serde(skip_serializing)]
    copies: Option<String>,
    /// Only a file that has one is the student's to edit.
    pub solution: Option<String>,
    /// A plausible answer that must not pass.
    #[serde(skip_serializing)]
    wrong: Option<String>,
}

/// What must become of the messages that one file writes, when another reads them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    pub say: String,
    pub writer: String,
    pub reader: String,
    /// One record, as JSON. With none, the test is about every message that the writer can send.
    pub send: Option<String>,
    /// The fields and values that the reader must get. By default, those that were sent.
    pub gives: Option<String>,
    /// Fields that the reader must not get, under any name.
    #[serde(default)]
    pub lacks: Vec<String>,
    /// Fields, by either side's name for them, whose values must pass from the writer to the reader.
    #[serde(default)]
    pub keeps: Vec<String>,
    /// It must not get through.
    #[serde(default)]
    pub fails: bool,
}

pub fn built_in() -> Result<Vec<Exercise>> {
    course::built_in(&BUILT_IN, parse)
}

/// The built-in ones, and then those in a teacher's files and folders.
pub fn with_own(paths: &[PathBuf]) -> Result<Vec<Exercise>> {
    let mut exercises = built_in()?;
    for path in paths {
        let before = exercises.len();
        for entry in WalkDir::new(path).max_depth(1).follow_links(true).sort_by_file_name() {
            let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            let is_wanted =
                entry.depth() == 0 || !is_hidden && entry.path().extension().is_some_and(|end| end == "toml");
            if is_wanted && entry.file_type().is_file() {
                let own = course::load(entry.path(), parse)?;
                let is_taken = exercises.iter().any(|other| other.id == own.id);
                ensure!(!is_taken, "there is an exercise {} already. Rename {}.", own.id, entry.path().display());
                exercises.push(own);
            }
        }
        ensure!(exercises.len() > before, "{} holds no .toml file.", path.display());
    }
    Ok(exercises)
}

pub fn parse(path: &Path, text: &str) -> Result<Exercise> {
    let invalid = || format!("{} is not a valid exercise (docs/teaching.md has the format)", path.display());
    let mut exercise: Exercise = toml::from_str(text).with_context(invalid)?;
    exercise.id = course::id_of(path);
    exercise.complete().and_then(|()| exercise.prove()).with_context(invalid)?;
    Ok(exercise)
}

impl Exercise {
    /// The student's files.
    pub fn editable(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.solution.is_some())
    }

    /// Checks the names, and fills in the copies.
    fn complete(&mut self) -> Result<()> {
        course::inside_folder(&self.id)?;
        for position in 0..self.files.len() {
            let [earlier @ .., file] = &mut self.files[..=position] else { continue };
            let (name, find) = (&file.name, |name: &str| earlier.iter().find(|other| other.name == name));
            course::inside_folder(name)?;
            ensure!(name.ends_with(".avsc") && find(name).is_none(), "{name} must end in .avsc, and be there once");
            ensure!(file.text.is_empty() == file.copies.is_some(), "{name} needs text or copies, and not both");
            ensure!(file.wrong.is_none() || file.solution.is_some(), "{name} has a wrong answer, but no solution");
            if let Some(original) = &file.copies {
                file.text = find(original).with_context(|| format!("no earlier file is {original}"))?.text.clone();
            }
        }
        ensure!(self.editable().next().is_some(), "give a solution to each file that the student edits");
        for (number, test) in (1..).zip(&self.tests) {
            test.validate(&self.files).with_context(|| format!("test {number}"))?;
        }
        Ok(())
    }

    fn prove(&self) -> Result<()> {
        let attempt = |choose: fn(&File) -> Option<&String>| {
            let edits = self.editable().filter_map(|file| Some((file.name.clone(), choose(file)?.clone())));
            judge::judge(self, &edits.collect())
        };
        if let Some(why) = attempt(|file| file.solution.as_ref()).why_not() {
            bail!("its solution does not pass: {why}");
        }
        ensure!(!attempt(|_| None).solved, "it passes with no edit. Add a test that fails until it is solved");
        if self.files.iter().any(|file| file.wrong.is_some()) {
            let wrong = attempt(|file| file.wrong.as_ref().or(file.solution.as_ref()));
            ensure!(!wrong.solved, "its wrong answer passes. Add a test that it fails");
        }
        Ok(())
    }
}

impl Test {
    fn validate(&self, files: &[File]) -> Result<()> {
        for name in [&self.writer, &self.reader] {
            ensure!(files.iter().any(|file| file.name == *name), "there is no file {name}");
        }
        for json in self.send.iter().chain(&self.gives) {
            serde_json::from_str::<serde::de::IgnoredAny>(json).with_context(|| format!("{json} is not JSON"))?;
        }
        let looks_at_value = self.gives.is_some() || !self.lacks.is_empty();
        ensure!(!looks_at_value || self.send.is_some(), "gives and lacks need a record to send");
        ensure!(!self.fails || !looks_at_value && self.keeps.is_empty(), "fails goes with no gives, lacks or keeps");
        Ok(())
    }
}
