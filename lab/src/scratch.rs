//! Throwaway topics and subjects under one random name. They are deleted when the run ends.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use cli::say;
use evolution::Schema;
use transport::{Outgoing, TopicWriter, registry::request_for};

use crate::stack::Stack;

pub struct Scratch<'a> {
    pub stack: &'a Stack,
    pub name: String,
    topics: Names,
    subjects: Names,
}

#[derive(Default)]
struct Names(Mutex<Vec<String>>);

impl Names {
    fn all(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn adopt(&self, prefix: &str, name: &str) -> bool {
        let mut owned = self.all();
        let is_new = name.starts_with(prefix) && !owned.iter().any(|known| known == name);
        if is_new {
            owned.push(name.to_owned());
        }
        is_new
    }
}

fn random_digits() -> String {
    format!("{:08x}", uuid::Uuid::new_v4().as_fields().0)
}

impl<'a> Scratch<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        Scratch {
            stack,
            name: format!("lab-{}", random_digits()),
            topics: Names::default(),
            subjects: Names::default(),
        }
    }

    /// With one partition, records come in the same order every time.
    pub fn create_topic(&self, topic: &str, partitions: i32) -> Result<()> {
        if self.adopt_topic(topic) { self.stack.create_topic(topic, partitions) } else { Ok(()) }
    }

    /// The name of a new topic with these messages in it.
    pub fn topic_holding(&self, messages: &[impl AsRef<[u8]>]) -> Result<String> {
        let topic = format!("{}-{}", self.name, random_digits());
        self.fill(&topic, messages).map(|()| topic)
    }

    /// Creates a topic with these messages in it.
    pub fn fill(&self, topic: &str, messages: &[impl AsRef<[u8]>]) -> Result<()> {
        self.create_topic(topic, 1)?;
        let mut writer = TopicWriter::open(&self.stack.settings, topic, |_| ())?;
        for (mark, message) in messages.iter().enumerate() {
            writer.send(&Outgoing { mark, value: Some(message.as_ref()), ..Outgoing::default() })?;
        }
        Ok(writer.flush()?)
    }

    /// Takes charge of a topic that a process may create. False if it had it already.
    pub fn adopt_topic(&self, topic: &str) -> bool {
        self.topics.adopt(&self.name, topic)
    }

    pub fn adopt_subject(&self, subject: &str) {
        self.subjects.adopt(&self.name, subject);
    }

    /// Returns the schema's id. The subject is made to take every one of the `history`, to be asked about later.
    pub fn register(&self, subject: &str, schema: &Schema, history: &[Arc<Schema>]) -> Result<u32> {
        self.adopt_subject(subject);
        // History can hold a schema that is refused today. A registry without this setting may take it anyway.
        if history.iter().any(|version| version.check_as_new().is_err()) {
            self.stack.registry.allow_old_schemas(subject).ok();
        }
        let registered = self.stack.registry.register(subject, &request_for(schema));
        registered.with_context(|| format!("cannot register {}", schema.name()))
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let subjects = self.subjects.all().iter().try_for_each(|subject| self.stack.registry.delete(subject));
        let topics = self.stack.delete_topics(&self.topics.all());
        if let Err(error) = subjects.and(topics) {
            let name = &self.name;
            say(&format!("could not clean up; delete the topics and subjects that start with {name}: {error:#}"));
        }
    }
}
