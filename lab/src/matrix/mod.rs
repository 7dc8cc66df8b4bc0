//! `matrix`: every version written, and read by every version, through real processes.

pub mod experiment;
mod records;
mod render;
pub mod result;
mod samples;

use anyhow::Result;
use cli::{Connection, Includes, say, signals};
use evolution::Mode;
use sources::History;

use crate::{markup, stack::Stack};

const EXAMPLES: &str = "\
It runs on a sandbox of its own unless --bootstrap-server is on the command line.

Examples:
  schema-lab matrix
  schema-lab matrix --bootstrap-server localhost:9092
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
    signals::listen()?;
    let stack = Stack::open(&args.connection, 0, 0)?;
    say(&format!("running on {}", stack.describe()));
    let matrix = experiment::run(&stack, &history, args.format == Format::Html)?;
    cli::print(&match args.format {
        Format::Table => matrix.table(),
        Format::Json => markup::json(&matrix)?,
        Format::Markdown => matrix.markdown(),
        Format::Junit => matrix.junit()?,
        Format::Html => matrix.html()?,
    })?;
    Ok(matrix.ok)
}
