//! The broker and registry that the lab runs on, and the processes, topics and subjects that it puts there.

use std::process::{Command, Stdio};
use std::{env, path::PathBuf};

use anyhow::{Context, Result, bail};
use cli::{Connection, say};
use sandbox::Sandbox;
use transport::{Admin, Registry, Settings};

pub struct Stack {
    pub settings: Settings,
    pub registry: Registry,
    host: Host,
    binaries: PathBuf,
}

enum Host {
    Own(Sandbox),
    Given(Admin),
}

impl Stack {
    /// A sandbox of its own, unless `--bootstrap-server` was typed: a variable must not aim a lesson at production.
    /// Port 0 is any free one.
    pub fn open(connection: &Connection, kafka_port: u16, registry_port: u16) -> Result<Stack> {
        let binaries = binaries()?;
        let (settings, host) = if connection.bootstrap_server.is_some() {
            let settings = connection.settings()?;
            settings.registry_url()?;
            settings.require(Settings::START, Some("earliest"), "the lab's consumers read all that was sent")?;
            settings.require("debug", None, "the lab does not show its clients' logs, but producer and consumer do")?;
            let admin = Admin::connect(&settings)?;
            (settings, Host::Given(admin))
        } else {
            let advice = "If Kafka is running there already, use it with --bootstrap-server localhost:9092; or choose other ports";
            let sandbox =
                Sandbox::start(kafka_port, registry_port).map_err(|error| anyhow::anyhow!("{error:#}\n{advice}."))?;
            let mut settings = Settings::default();
            settings.set(Settings::BROKER, &sandbox.broker_address);
            settings.set(Settings::REGISTRY, &sandbox.registry_url);
            (settings, Host::Own(sandbox))
        };
        let registry = Registry::new(&settings)?;
        registry.ping()?;
        Ok(Stack { settings, registry, host, binaries })
    }

    pub fn is_sandbox(&self) -> bool {
        !matches!(&self.host, Host::Given(admin) if !admin.is_sandbox())
    }

    pub fn describe(&self) -> String {
        let kind = if self.is_sandbox() { "the sandbox" } else { "real Kafka" };
        format!("{kind} at {}, with the registry at {}", self.settings.broker(), self.registry.url())
    }

    pub fn create_topic(&self, name: &str) -> Result<()> {
        match &self.host {
            Host::Own(sandbox) => sandbox.create_topic(name),
            Host::Given(admin) => admin.create(name),
        }
    }

    /// One of our binaries, connected to this stack and to no other.
    pub fn command(&self, binary: &str) -> Command {
        let mut command = Command::new(self.binaries.join(binary));
        cli::connect_child(&mut command, &self.settings);
        command.stdin(Stdio::null());
        command
    }
}

/// The folder of this executable. PATH could hold any program called `producer`.
fn binaries() -> Result<PathBuf> {
    let folder = env::current_exe()?.canonicalize()?.parent().context("this program is in no folder")?.to_owned();
    if let Some(missing) = ["producer", "consumer"].into_iter().find(|name| !folder.join(name).is_file()) {
        let folder = folder.display();
        bail!("there is no {missing} beside schema-lab in {folder}.\nBuild them all with: cargo build --release");
    }
    Ok(folder)
}

/// Throwaway topics and subjects under one random name. They are deleted when this is dropped.
pub struct Scratch<'a> {
    stack: &'a Stack,
    pub name: String,
    topics: Vec<String>,
    subjects: Vec<String>,
}

impl<'a> Scratch<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        let name = format!("lab-{:08x}", uuid::Uuid::new_v4().as_fields().0);
        Scratch { stack, name, topics: Vec::new(), subjects: Vec::new() }
    }

    pub fn create_topic(&mut self, topic: &str) -> Result<()> {
        if self.adopt_topic(topic) { self.stack.create_topic(topic) } else { Ok(()) }
    }

    /// Takes charge of a topic that a process may create. False if it had it already.
    pub fn adopt_topic(&mut self, topic: &str) -> bool {
        adopt(&mut self.topics, &self.name, topic)
    }

    pub fn adopt_subject(&mut self, subject: &str) {
        adopt(&mut self.subjects, &self.name, subject);
    }
}

fn adopt(owned: &mut Vec<String>, prefix: &str, name: &str) -> bool {
    let is_new = name.starts_with(prefix) && !owned.iter().any(|known| known == name);
    if is_new {
        owned.push(name.to_owned());
    }
    is_new
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let subjects = self.subjects.iter().try_for_each(|subject| self.stack.registry.delete(subject));
        let topics = match &self.stack.host {
            Host::Given(admin) => self.topics.iter().try_for_each(|topic| admin.delete(topic)),
            Host::Own(_) => Ok(()),
        };
        if let Err(error) = subjects.and(topics) {
            let name = &self.name;
            say(&format!("could not clean up; delete the topics and subjects that start with {name}: {error:#}"));
        }
    }
}
