//! The broker and registry that the lab runs on, and the processes that it connects to them.

use std::process::{Command, Stdio};
use std::{env, path::PathBuf};

use anyhow::{Context, Result, bail};
use cli::Connection;
use sandbox::Sandbox;
use transport::{Admin, Registry, Settings};

/// Under Kafka's newer group protocol a member rejoins at once. Under the classic one the sandbox takes up to 44 s.
pub const NEW_PROTOCOL: &str = "group.protocol=consumer";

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

    /// `None` if the user has named a broker.
    pub fn another_sandbox(&self) -> Result<Option<Stack>> {
        match self.host {
            Host::Own(_) => Stack::open(&Connection::default(), 0, 0).map(Some),
            Host::Given(_) => Ok(None),
        }
    }

    pub fn is_sandbox(&self) -> bool {
        !matches!(&self.host, Host::Given(admin) if !admin.is_sandbox())
    }

    pub fn describe(&self) -> String {
        let kind = if self.is_sandbox() { "the sandbox" } else { "real Kafka" };
        format!("{kind} at {}, with the registry at {}", self.settings.broker(), self.registry.url())
    }

    pub fn has_broker(&self) -> bool {
        !matches!(&self.host, Host::Given(admin) if !admin.is_alive())
    }

    /// A topic that exists is left alone.
    pub fn create_topic(&self, name: &str, partitions: i32) -> Result<()> {
        match &self.host {
            Host::Own(sandbox) => sandbox.create_topic(name, partitions),
            Host::Given(admin) => admin.create(name, partitions),
        }
    }

    pub fn delete_topics(&self, names: &[String]) -> Result<()> {
        match &self.host {
            Host::Own(sandbox) => names.iter().for_each(|name| sandbox.delete_topic(name)),
            Host::Given(admin) => admin.delete(names)?,
        }
        Ok(())
    }

    /// The settings for a client that is not `producer` or `consumer`.
    pub fn client_settings(&self) -> Settings {
        let mut settings = self.settings.clone();
        settings.remove(Settings::PATIENCE);
        settings.set(Settings::REGISTRY, self.registry.url());
        if let Some((user, secret)) = self.registry.basic_auth() {
            settings.remove(Settings::BASIC_SOURCE);
            settings.set(Settings::BASIC_AUTH, &format!("{user}:{secret}"));
        }
        settings
    }

    /// What a program has said, without any secret that it was given.
    pub fn redact(&self, text: &str) -> String {
        self.client_settings().redact(&self.settings.redact(text))
    }

    /// Tells any program where this stack is, and how many messages to read from which topic.
    pub fn aim(&self, command: &mut Command, topic: &str, count: usize) {
        cli::connect_child(command, &self.client_settings());
        command.env("KAFKA_BOOTSTRAP_SERVERS", self.settings.broker()).env("SCHEMA_REGISTRY_URL", self.registry.url());
        command.env("LAB_TOPIC", topic).env("LAB_MESSAGES", count.to_string());
    }

    pub fn binary(&self, name: &str) -> PathBuf {
        self.binaries.join(name)
    }

    /// One of our binaries, connected to this stack and to no other.
    pub fn command(&self, binary: &str) -> Command {
        let mut command = Command::new(self.binary(binary));
        let settings = if binary.starts_with("typed-") { &self.client_settings() } else { &self.settings };
        cli::connect_child(&mut command, settings);
        command.stdin(Stdio::null());
        command
    }
}

/// The folder of this executable. PATH could hold any program called `producer`.
fn binaries() -> Result<PathBuf> {
    let folder = env::current_exe()?.canonicalize()?.parent().context("this program is in no folder")?.to_owned();
    if let Some(missing) =
        ["producer", "consumer", "typed-consumer"].into_iter().find(|name| !folder.join(name).is_file())
    {
        let folder = folder.display();
        bail!("there is no {missing} beside schema-lab in {folder}.\nBuild them all with: cargo build --release");
    }
    Ok(folder)
}
