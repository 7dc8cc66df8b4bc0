//! `schema-lab`: the version matrix, the gate, the tour, the exercises and the page.

mod audit;
mod check;
mod clients;
mod course;
mod exercise;
mod groups;
mod markup;
mod matrix;
mod page;
mod publish;
mod read;
mod scratch;
mod skip;
mod stack;
mod subjects;
mod tour;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::CommandFactory;
use one_build as _; // It has no code, and makes an install one build.
use schemas::Version;

const EXAMPLES: &str = "\
A SCHEMA is initial, backward, forward, full, an .avsc or .avdl file, a folder of versions,
registry:SUBJECT[@VERSION] or git:REF:PATH.

Examples:
  schema-lab matrix
  schema-lab tour no-contract
  schema-lab exercise optional-field
  schema-lab up
  schema-lab check --against origin/main";

/// Shows what happens to every field when a consumer reads another version of its Avro schema.
#[derive(clap::Parser)]
#[command(name = "schema-lab", version, after_help = EXAMPLES, arg_required_else_help = true)]
struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Send records in every version, and read them with every version
    Matrix(matrix::Args),
    /// Prove what a schema change breaks, in one history or a whole repository
    Check(check::Args),
    /// Register a repository's schemas, with shared types as references, if all of them pass
    Publish(publish::Args),
    /// Read Avro bytes, .avro files or Parquet files as a schema, with no Kafka
    Read(read::Args),
    /// Count what each reader would make of the messages that a topic retains
    Audit(audit::Args),
    /// Show consumer groups, their lag, and the messages that they wait at
    Groups(groups::Args),
    /// Move a stopped group past exactly one message, and keep that as a dead letter
    Skip(skip::Args),
    /// Take a lesson, or the quiz
    Tour(tour::Args),
    /// Edit a schema towards a goal, and have messages judge it
    Exercise(exercise::Args),
    /// Keep a sandbox running, and serve the page
    Up(page::Args),
    /// Print the four User schemas, one to a line
    #[command(after_help = "Examples:\n  schema-lab schemas\n  schema-lab schemas | tail -n 1 > user.avsc")]
    Schemas,
    /// List the registry's subjects, or one subject's versions, ids and changes
    Subjects(subjects::SubjectsArgs),
    /// Show or set a subject's compatibility mode
    Mode(subjects::ModeArgs),
}

fn main() -> ExitCode {
    cli::run(dispatch)
}

fn dispatch(args: Args) -> Result<bool> {
    match args.command {
        Some(Command::Matrix(args)) => matrix::run(args),
        Some(Command::Check(args)) => check::run(args),
        Some(Command::Publish(args)) => publish::run(args),
        Some(Command::Read(args)) => read::run(args),
        Some(Command::Audit(args)) => audit::run(args),
        Some(Command::Groups(args)) => groups::run(args),
        Some(Command::Skip(args)) => skip::run(args),
        Some(Command::Tour(args)) => tour::run(args),
        Some(Command::Exercise(args)) => exercise::run(args),
        Some(Command::Up(args)) => page::run(args),
        Some(Command::Schemas) => {
            cli::print(&Version::ALL.map(|version| version.one_line() + "\n").concat()).map(|()| true)
        }
        Some(Command::Subjects(args)) => subjects::list(args),
        Some(Command::Mode(args)) => subjects::mode(args),
        None => bail!("name a command.\n{}", Args::command().render_usage()),
    }
}
