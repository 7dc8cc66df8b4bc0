//! `matrix`: every version written, and read by every version, through real processes.

mod clients;
mod consumers;
pub mod experiment;
mod judge;
mod notes;
mod parallel;
pub mod records;
mod render;
pub mod result;
pub mod samples;
pub mod stage;
mod supervise;

use std::time::Duration;

use anyhow::{Result, bail};
use cli::{Connection, Includes, say, signals};
use evolution::Mode;
use sources::History;

use crate::clients::{ClientFlags, Program};
use crate::{markup, stack::Stack};
use consumers::Consumer;
use experiment::Readers;

pub const TIMEOUT_SECONDS: u64 = 30;

const EXAMPLES: &str = "\
It runs on a sandbox of its own unless --bootstrap-server is on the command line.

Examples:
  schema-lab matrix
  schema-lab matrix --bootstrap-server localhost:9092
  schema-lab matrix v1.avsc v2.avsc --client all
  schema-lab matrix schemas/order --consumer 'billing=python3 consume.py'
  schema-lab matrix schemas/order --mode backward-transitive --format junit > matrix.xml
  schema-lab matrix v1.avsc v2.avsc --format html > handout.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The versions, oldest first [default: initial backward forward full]
    #[arg(value_name = "SCHEMA")]
    schemas: Vec<String>,

    /// Says which cells must read: none, backward, forward or full, the last three also with -transitive
    #[arg(long, default_value = "full-transitive")]
    mode: Mode,

    #[command(flatten)]
    clients: ClientFlags,

    /// Your own program, in a column of its own. The shell runs it once for each version, with
    /// KAFKA_BOOTSTRAP_SERVERS, SCHEMA_REGISTRY_URL, LAB_TOPIC and LAB_MESSAGES set. Exit 0 means that it read them all
    #[arg(long = "consumer", value_name = "NAME=COMMAND")]
    consumers: Vec<Consumer>,

    /// How long one run of a client or of your own program may take
    #[arg(long, value_name = "SECONDS", default_value_t = TIMEOUT_SECONDS, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,

    /// How to show the matrix
    #[arg(long, default_value = "table")]
    format: Format,

    #[command(flatten)]
    includes: Includes,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Markdown,
    Junit,
    /// One self-contained page
    Html,
}

pub fn run(args: Args) -> Result<bool> {
    let history = if args.schemas.is_empty() {
        History::of(schemas::Version::ALL.into_iter().map(sources::built_in).collect::<Result<_>>()?, args.mode)
    } else {
        args.includes.loader(&args.connection).history(&args.schemas, Some(args.mode))?
    };
    history.check_new_versions()?;
    for (position, Consumer { name, .. }) in args.consumers.iter().enumerate() {
        if args.consumers[..position].iter().any(|earlier| earlier.name == *name) {
            bail!("two consumers are named {name}. Give each a name of its own.");
        }
    }
    let mut clients = Program::named(&args.clients.clients())?;
    if clients.is_empty() && args.schemas.is_empty() {
        clients.push(Program::witness());
    }
    let readers = Readers { clients, consumers: args.consumers, timeout: Duration::from_secs(args.timeout) };
    signals::listen()?;
    let stack = Stack::open(&args.connection, 0, 0)?;
    say(&format!("running on {}", stack.describe()));
    let matrix = experiment::run(&stack, &history, &readers, args.format == Format::Html)?;
    cli::print(&match args.format {
        Format::Table => matrix.table(),
        Format::Json => markup::json(&matrix)?,
        Format::Markdown => matrix.markdown(),
        Format::Junit => matrix.junit()?,
        Format::Html => matrix.html()?,
    })?;
    if let Some(absent) = matrix.left_out.iter().find(|one| one.is_named) {
        let advice = if stack.is_sandbox() {
            ""
        } else {
            "\nA library reads alike on the sandbox, so try it without --bootstrap-server."
        };
        bail!("the client {} could not run: {}{advice}", absent.client, absent.why);
    }
    Ok(matrix.ok)
}
