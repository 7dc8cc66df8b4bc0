//! Every version of a history, registered, with one throwaway topic for them all. The matrix and the rollout run on it.

use std::{fs, path::PathBuf, process::Command, sync::Arc};

use anyhow::Result;
use evolution::{Plan, Schema};
use tempfile::TempDir;

use super::records::WRITER_HEADER;
use crate::{scratch::Scratch, stack::Stack};

pub struct Stage<'a> {
    /// Its name is the topic's.
    pub scratch: Scratch<'a>,
    /// For each writer, its plan for each reader.
    pub plans: Vec<Vec<Plan>>,
    /// A subject of its own lets even a breaking version onto the topic.
    pub subjects: Vec<String>,
    pub ids: Vec<u32>,
    pub files: Vec<PathBuf>,
    _folder: TempDir,
}

impl<'a> Stage<'a> {
    pub fn new(stack: &'a Stack, versions: &[Arc<Schema>], partitions: i32) -> Result<Self> {
        let (folder, scratch) = (tempfile::tempdir()?, Scratch::new(stack));
        scratch.create_topic(&scratch.name, partitions)?;
        let (mut plans, mut subjects, mut ids, mut files) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (position, schema) in versions.iter().enumerate() {
            plans.push(versions.iter().map(|reader| Plan::new(schema, reader)).collect());
            subjects.push(format!("{}-{position}", scratch.name));
            ids.push(scratch.register(&subjects[position], schema, versions)?);
            files.push(folder.path().join(format!("{position}.avsc")));
            fs::write(&files[position], schema.portable_text())?;
        }
        Ok(Stage { scratch, plans, subjects, ids, files, _folder: folder })
    }

    /// It takes Avro's JSON, and names its version in a header.
    pub fn producer(&self, version: usize) -> Command {
        let mut producer = self.pinned("producer", version);
        producer.args(["--subject", &self.subjects[version], "--input-format", "avro-json"]);
        producer.args(["-H", &format!("{WRITER_HEADER}={version}")]);
        producer
    }

    /// It prints events.
    pub fn consumer(&self, version: usize) -> Command {
        let mut consumer = self.pinned("consumer", version);
        consumer.args(["--output", "events"]);
        consumer
    }

    /// A version that is refused today is refused in a file too, so it comes from the registry.
    fn pinned(&self, binary: &str, version: usize) -> Command {
        let mut command = self.scratch.stack.command(binary);
        command.args(["--topic", &self.scratch.name, "--schema"]);
        match self.plans[version][version].writer.check_as_new() {
            Ok(()) => command.arg(&self.files[version]),
            Err(_) => command.arg(format!("registry:{}", self.subjects[version])),
        };
        command
    }
}
