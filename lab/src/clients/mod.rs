//! Consumers on other Avro libraries: the flag that names them, and the command that starts each.

mod install;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use evolution::clients::Client;
use transport::Settings;

use crate::stack::Stack;

/// A run is over in a second, so the JVM compiles little and keeps its loaded classes for the next: a third of the time.
const JAVA_ARGUMENTS: [&str; 10] = [
    "-XX:TieredStopAtLevel=1",
    "-XX:CompileThresholdScaling=10",
    "-XX:+UseSerialGC",
    "-XX:+AutoCreateSharedArchive",
    "-XX:SharedArchiveFile=classes.jsa",
    "-Xlog:disable",
    "-Dstdout.encoding=UTF-8",
    "-cp",
    "jars/*",
    "AvroConsumer",
];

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
        .map(|name| Client::named(&name).into())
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
        Program { client: Client::ApacheAvro, is_named: false, folder: PathBuf::new() }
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
        let inside = |path: &str| self.folder.join(path);
        let mut command = Command::new(match self.client {
            Client::Java => "java".into(),
            Client::Fastavro | Client::PythonAvro => inside("venv/bin/python"),
            Client::Avsc => "node".into(),
            Client::Hamba => inside("consumer"),
            Client::ApacheAvro => stack.binary("typed-consumer"),
        });
        // Those that take settings stay in our folder, since a setting may name a file in it.
        match self.client {
            Client::Java => command.args(JAVA_ARGUMENTS).current_dir(&self.folder),
            Client::Fastavro => command.arg(inside("with_fastavro.py")),
            Client::PythonAvro => command.arg(inside("with_avro.py")),
            Client::Avsc => command.arg("--no-warnings").arg(inside("consumer.js")),
            Client::Hamba => &mut command,
            Client::ApacheAvro => {
                command.args(["--report", "--partition=0", "--topic", &topics]);
                command.args(["--max-messages", &count.to_string(), "--schema"])
            }
        };
        command.args(assignments.iter().map(|one| one.reader));
        stack.aim(&mut command, &topics, count);
        Ok(command)
    }
}
