//! Consumers on other Avro libraries: the flag that names them, and the command that starts each.

mod install;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use evolution::clients::Client;
use transport::Settings;

use crate::stack::Stack;

#[derive(clap::Args)]
pub struct ClientFlags {
    /// A consumer on another Avro library, with its reader pinned. Repeat it, or list several with commas
    #[arg(long = "client", value_name = "NAME", value_delimiter = ',', value_parser = parser())]
    named: Vec<Names>,
}

/// clap would take a `Vec` in a `Vec` for something else.
type Names = Box<[Client]>;

fn parser() -> impl TypedValueParser<Value = Names> {
    PossibleValuesParser::new(Client::ALL.map(Client::name).into_iter().chain(["all"]))
        .map(|name| Client::ALL.into_iter().filter(|client| name == "all" || name == client.name()).collect())
}

impl ClientFlags {
    /// Each once, and always in the same order.
    pub fn clients(&self) -> Vec<Client> {
        Client::ALL.into_iter().filter(|client| self.named.iter().any(|names| names.contains(client))).collect()
    }
}

/// A client that is ready to run.
pub struct Program {
    pub client: Client,
    /// The user asked for it, so the matrix fails if it does. Otherwise it is only a witness.
    pub is_named: bool,
    folder: PathBuf,
}

/// A topic to read, and the schema to pin for it.
pub struct Assignment<'a> {
    pub reader: &'a Path,
    pub topic: &'a str,
    pub count: usize,
}

impl Program {
    /// Installs those that are not in the cache yet.
    pub fn named(clients: &[Client]) -> Result<Vec<Program>> {
        clients
            .iter()
            .map(|&client| Ok(Program { client, is_named: true, folder: install::folder_of(client)? }))
            .collect()
    }

    /// The client that comes with every install.
    pub fn witness() -> Program {
        Program { client: Client::ApacheAvro, is_named: false, folder: ".".into() }
    }

    /// These take up to a second to start, so they can read several topics in one run. The others take one.
    pub fn starts_slowly(&self) -> bool {
        !matches!(self.client, Client::Hamba | Client::ApacheAvro)
    }

    /// A command that prints a line of JSON for each message, or else why there can be none.
    pub fn command(&self, stack: &Stack, assignments: &[Assignment]) -> Result<Command, String> {
        let is_on_librdkafka = matches!(self.client, Client::Fastavro | Client::PythonAvro | Client::ApacheAvro);
        let is_unknown = |key: &&str| !is_on_librdkafka && ![Settings::BROKER, Settings::REGISTRY].contains(key);
        if let Some(key) = stack.client_settings().keys().find(is_unknown) {
            return Err(format!("it cannot obey the setting {key}"));
        }
        let topics = assignments.iter().map(|one| one.topic).collect::<Vec<_>>().join(",");
        let count: usize = assignments.iter().map(|one| one.count).sum();
        let (inside, most) = (|path: &str| self.folder.join(path), count.to_string());
        let (program, arguments): (PathBuf, &[&str]) = match self.client {
            Client::Java => ("java".into(), &install::JAVA_ARGUMENTS),
            Client::Fastavro => (inside("venv/bin/python"), &["with_fastavro.py"]),
            Client::PythonAvro => (inside("venv/bin/python"), &["with_avro.py"]),
            Client::Avsc => ("node".into(), &["--no-warnings", "consumer.js"]),
            Client::Hamba => (inside("consumer"), &[]),
            Client::ApacheAvro => (
                stack.binary("typed-consumer"),
                &["--report", "--topic", &topics, "--partition", "0", "--max-messages", &most, "--schema"],
            ),
        };
        let mut command = Command::new(program);
        command.args(arguments).args(assignments.iter().map(|one| one.reader)).current_dir(&self.folder);
        stack.aim(&mut command, &topics, count);
        Ok(command)
    }
}
