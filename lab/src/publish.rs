//! `publish`: registering a repository's schemas, once all of them have passed the gate.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use cli::text::{counted, one_line};
use cli::{Connection, Includes, No, say};
use evolution::{Mode, Severity};
use sources::repository::{Purpose, Registration, Repository, Standing};
use transport::Registry;
use transport::registry::{refusal_status, request_for};

use crate::check::gate::Gate;

const EXAMPLES: &str = "\
Examples:
  schema-lab publish --dry-run
  schema-lab publish schemas/billing --registry-url https://registry.example.com";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The files and folders to publish, with the shared types that they use [default: the whole repository]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Check, and say what would be done
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    includes: Includes,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<bool> {
    let repository = Repository::open(&args.paths, &args.includes.paths, false)?;
    let registry = Registry::new(&args.connection.settings()?)?;

    // 1. Judge everything, and write nothing unless all of it passes.
    let (survey, mut standings) = repository.against(&registry, Purpose::Publish)?;
    if survey.subjects.is_empty() {
        bail!("there is no .avsc or .avdl file here to publish. Run this in the repository that holds them.");
    }
    let notes = survey.notes.clone();
    let gate = Gate::of(survey, &repository.config, Severity::Client, &[]);
    if !gate.passes() {
        cli::print(&gate.text())?;
        say("Nothing was published.");
        return gate.answer();
    }
    notes.iter().for_each(|note| say(note));
    for (verdict, standing) in gate.verdicts.iter().zip(&standings) {
        if standing.is_pending && !verdict.report.compatible && !takes_a_break(&registry, standing)? {
            bail!(No(format!(
                "the break in {} is accepted in schema-lab.toml, but the registry would refuse it for {}. Nothing was \
                 published.\nTo register it anyway, give that subject `mode = \"none\"` for this one change.",
                standing.file, standing.subject
            )));
        }
    }

    for Standing { file, remark, .. } in &standings {
        if let Some(remark) = remark {
            say(&format!("{file} {remark}."));
        }
    }

    // 2. Set the modes, since the registry judges each new version by its subject's.
    let mut modes = 0;
    for versions in standings.chunk_by(|a, b| a.subject == b.subject) {
        let Standing { subject, configured: Some(mode), .. } = &versions[0] else { continue };
        if registry.own_mode(subject)? != Some(*mode) {
            if !args.dry_run {
                registry.set_mode(subject, *mode).with_context(|| format!("cannot set the mode of {subject}"))?;
            }
            report(&format!("{subject}: mode {mode}"))?;
            modes += 1;
        }
    }

    // 3. Register the new versions, shared types first.
    let mut registrations = Registration::all(&standings);
    for (done, registration) in registrations.iter_mut().enumerate() {
        let mut what = "a new version".to_owned();
        if !args.dry_run {
            let (id, version) = register(&registry, registration, &standings).with_context(|| {
                let (file, before) = (&standings[registration.standing].file, counted(done, "version"));
                format!("cannot register {file}. The {before} before it stay, and a second run goes on from here")
            })?;
            standings[registration.standing].held = Some(version);
            what = format!("version {version}, id {id},");
        }
        let Standing { subject, file, .. } = &standings[registration.standing];
        let targets: Vec<&str> = registration.references.iter().map(|&at| standings[at].subject.as_str()).collect();
        let references =
            if targets.is_empty() { String::new() } else { format!(", referring to {}", targets.join(", ")) };
        report(&format!("{subject}: {what} from {file}{references}"))?;
    }

    let (versions, modes_set) = (counted(registrations.len(), "version"), counted(modes, "mode"));
    report(&match (registrations.len() + modes, args.dry_run) {
        (0, _) => {
            format!("Nothing to publish: the registry needs no change for {}.", counted(standings.len(), "schema"))
        }
        (_, true) => format!("This would register {versions} and set {modes_set}. Nothing was written."),
        (_, false) => format!("Registered {versions} and set {modes_set}."),
    })?;
    Ok(true)
}

/// Only a subject whose mode is NONE does. Some registries say that of one that inherits another, so they are asked.
fn takes_a_break(registry: &Registry, standing: &Standing) -> Result<bool> {
    let has_no_mode = standing.configured.is_none() && standing.enforced == Mode::None;
    Ok(has_no_mode && registry.accepts(&standing.subject, &request_for(&standing.schema))?)
}

/// Gives the id and the version. A registry that has no references gets the same schema with its types spelled out.
fn register(registry: &Registry, registration: &mut Registration, standings: &[Standing]) -> Result<(u32, u32)> {
    let (subject, request) = (&standings[registration.standing].subject, registration.request(standings));
    match registry.register(subject, &request) {
        Err(error) if refusal_status(&error) == Some(422) && !registration.references.is_empty() => {
            say(&format!("The registry refuses the references of {subject}, so its shared types are spelled out."));
            registration.references.clear();
            register(registry, registration, standings)
        }
        id => {
            let (id, version) = (id?, registry.look_up(subject, &request)?.and_then(|(_, version)| version));
            Ok((id, version.context("the registry does not say which version it is")?))
        }
    }
}

fn report(line: &str) -> Result<()> {
    cli::print(&format!("{}\n", one_line(line)))
}
