//! `matrix`: every version written, and read by every version, through real processes.

pub mod experiment;
mod records;
mod render;
pub mod samples;

use anyhow::Result;
use cli::{Connection, Includes, say, signals};
use evolution::{Mode, Verdict};
use serde::Serialize;
use serde_json::value::RawValue;
use sources::History;

use crate::{markup, stack::Stack};

const EXAMPLES: &str = "\
It runs on a sandbox of its own unless --bootstrap-server is on the command line.

Examples:
  schema-lab matrix
  schema-lab matrix --bootstrap-server localhost:9092
  schema-lab matrix schemas/order --mode backward-transitive --format junit > matrix.xml
  schema-lab matrix v1.avsc v2.avsc --format html > handout.html";

const DIFFERENCE: &str = "the plan's prediction and the consumer's result differ";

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

#[derive(Serialize)]
pub struct Matrix {
    stack: &'static str,
    versions: Vec<String>,
    mode: Mode,
    ok: bool,
    /// What a reader of the matrix must be told, in words.
    notes: Vec<String>,
    /// Row by row: all the readers of the first writer, then of the second.
    cells: Vec<Cell>,
}

#[derive(Serialize)]
pub struct Cell {
    writer: String,
    reader: String,
    /// The mode demands that this cell reads.
    required: bool,
    predicted: Verdict,
    registry: bool,
    observed: Verdict,
    defaulted: Vec<String>,
    dropped: Vec<String>,
    /// Values that read, but that the reader's logical type takes to mean something else.
    misread: Vec<String>,
    records: Vec<Box<RawValue>>,
    /// How many messages failed, and their distinct causes.
    failed: usize,
    errors: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    samples: Vec<samples::Sample>,
    /// Why this cell fails the matrix, if it does.
    #[serde(skip)]
    failure: Option<String>,
    /// The first misread value, in words.
    #[serde(skip)]
    why_misread: Option<String>,
}

impl Cell {
    fn reads(&self) -> bool {
        self.observed == Verdict::Reads
    }

    fn title(&self) -> String {
        format!("{} read by {}", self.writer, self.reader)
    }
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
