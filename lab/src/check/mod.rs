//! `check`: the gate for a schema change.

pub mod json;
pub mod report;

use anyhow::Result;
use cli::{Connection, Includes};
use evolution::{Mode, Severity};

use crate::clients::ClientFlags;

const EXAMPLES: &str = "\
Examples:
  schema-lab check v1.avsc v2.avsc
  schema-lab check v1.avsc v2.avsc --client java --client hamba
  schema-lab check schemas/order --mode full-transitive
  schema-lab check git:origin/main:schemas/order schemas/order
  schema-lab check git:origin/main:order.avsc order.avsc --include types --format github
  schema-lab check registry:orders-value order.avsc --fail-on warning";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The versions, oldest first. The last one is judged, and in a folder also each that changed
    #[arg(value_name = "SCHEMA", required = true)]
    schemas: Vec<String>,

    /// none, backward, forward or full, the last three also with -transitive
    /// [default: a registry subject's own mode, and otherwise backward]
    #[arg(long)]
    mode: Option<Mode>,

    /// The mildest finding that makes the check fail
    #[arg(long, value_name = "SEVERITY", default_value = "client")]
    fail_on: FailOn,

    #[command(flatten)]
    clients: ClientFlags,

    /// How to show the report
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    includes: Includes,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    /// The registry refuses it
    Break,
    /// The registry accepts it, yet values change meaning
    Corruption,
    /// A library that --client names fails or misreads
    Client,
    /// It reads, but something can be lost, or some clients fail
    Warning,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Junit,
    /// Annotations for GitHub Actions
    Github,
}

pub fn run(args: Args) -> Result<bool> {
    let history = args.includes.loader(&args.connection).history(&args.schemas, args.mode)?;
    history.check_new_versions()?;
    let threshold = match args.fail_on {
        FailOn::Break => Severity::Break,
        FailOn::Corruption => Severity::Corruption,
        FailOn::Client => Severity::Client,
        FailOn::Warning => Severity::Warning,
    };
    let judgement = report::Judgement::of(&history, threshold, &args.clients.clients());
    cli::print(&match args.format {
        Format::Text => judgement.text(&args.includes),
        Format::Json => crate::markup::json(&judgement.json())?,
        Format::Markdown => judgement.markdown(),
        Format::Junit => judgement.junit()?,
        Format::Github => judgement.github(),
    })?;
    Ok(judgement.passes())
}
