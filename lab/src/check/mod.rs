//! `check`: the gate for a schema change.

mod formats;
pub mod gate;
pub mod json;
pub mod report;

use std::mem::ManuallyDrop;

use anyhow::Result;
use cli::{Connection, Includes};
use evolution::{Mode, Severity};
use sources::repository::{Purpose, Repository};
use transport::Registry;

use crate::clients::ClientFlags;
use gate::Gate;

const EXAMPLES: &str = "\
Examples:
  schema-lab check --against origin/main
  schema-lab check --against registry schemas --format github
  schema-lab check --staged
  schema-lab check v1.avsc v2.avsc --client java --client hamba
  schema-lab check schemas/order --mode full-transitive
  schema-lab check git:origin/main:order.avdl order.avdl --include types
  schema-lab check registry:orders-value order.avsc --fail-on warning";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The versions, oldest first. The last one is judged, and in a folder also each that changed.
    /// With --against or --staged: the files and folders to judge [default: the whole repository]
    #[arg(value_name = "SCHEMA", required_unless_present_any = ["against", "staged"])]
    schemas: Vec<String>,

    /// Judge every .avsc and .avdl file against itself where HEAD left this git revision, or against its subject
    #[arg(long, value_name = "REF|registry")]
    against: Option<String>,

    /// Judge what is staged in git, and not the working tree [default for --against: HEAD]
    #[arg(long)]
    staged: bool,

    /// none, backward, forward or full, the last three also with -transitive
    /// [default: a registry subject's own mode, with --against that of schema-lab.toml, and otherwise backward]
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
    let threshold = match args.fail_on {
        FailOn::Break => Severity::Break,
        FailOn::Corruption => Severity::Corruption,
        FailOn::Client => Severity::Client,
        FailOn::Warning => Severity::Warning,
    };
    match args.against.as_deref().or(args.staged.then_some("HEAD")) {
        Some(baseline) => repository(&args, baseline, threshold),
        None => history(&args, threshold),
    }
}

fn repository(args: &Args, baseline: &str, threshold: Severity) -> Result<bool> {
    let repository = Repository::open(&args.schemas, &args.includes.paths, args.staged)?;
    let survey = match baseline {
        "registry" => repository.against(&Registry::new(&args.connection.settings()?)?, Purpose::Check(args.mode))?.0,
        reference => repository.since(reference, args.mode)?,
    };
    // To free every schema one by one would take a tenth of the run.
    let gate = ManuallyDrop::new(Gate::of(survey, &repository.config, threshold, &args.clients.clients()));
    cli::print(&match args.format {
        Format::Text => gate.text(),
        Format::Json => crate::markup::json(&gate.json())?,
        Format::Markdown => gate.markdown(),
        Format::Junit => gate.junit()?,
        Format::Github => gate.github(),
    })?;
    gate.answer()
}

fn history(args: &Args, threshold: Severity) -> Result<bool> {
    let history = args.includes.loader(&args.connection).history(&args.schemas, args.mode)?;
    history.check_new_versions()?;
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
