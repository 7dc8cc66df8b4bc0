//! `subjects` and `mode`: a look at the registry.

use std::sync::Arc;

use anyhow::{Result, bail};
use cli::{Connection, No, say, text::one_line};
use evolution::{Mode, Plan, Schema, Verdict, plan::Changes};
use transport::{Registry, registry::Unloadable};

use crate::markup;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  schema-lab subjects\n  schema-lab subjects users-value")]
pub struct SubjectsArgs {
    /// Show this subject's versions
    subject: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  schema-lab mode users-value\n  schema-lab mode users-value full-transitive")]
pub struct ModeArgs {
    /// A subject, which need not exist yet
    subject: String,

    /// none, backward, forward or full, the last three also with -transitive
    mode: Option<Mode>,

    #[command(flatten)]
    connection: Connection,
}

pub fn list(args: SubjectsArgs) -> Result<bool> {
    let registry = Registry::new(&args.connection.settings()?)?;
    let text = match &args.subject {
        Some(subject) => history(&registry, subject)?,
        None => {
            let mut subjects = registry.subjects()?;
            if subjects.is_empty() {
                say(&format!("the registry at {} holds no subjects yet", registry.url()));
            }
            subjects.sort();
            subjects.iter().map(|subject| format!("{}\n", one_line(subject))).collect()
        }
    };
    cli::print(&text).map(|()| true)
}

fn history(registry: &Registry, subject: &str) -> Result<String> {
    let versions = registry.versions(subject)?;
    if versions.is_empty() {
        let url = registry.url();
        bail!(No(format!("the registry at {url} has no subject {subject}. `schema-lab subjects` lists them.")));
    }
    let number = |number: Option<u32>| number.map_or("?".to_owned(), |number| number.to_string());
    let (mut rows, mut before) = (Vec::new(), None);
    for entry in &versions {
        let (name, change) = match &entry.schema {
            Ok(schema) => {
                let first = if rows.is_empty() { "first version" } else { "first version in Avro" };
                let change = before.replace(schema).map_or(first.to_owned(), |old| change(old, schema));
                (sources::writer_name(schema), change)
            }
            Err(Unloadable::NotAvro { language, .. }) => (language.clone(), "not Avro".to_owned()),
            Err(Unloadable::Invalid(why)) => ("does not load".to_owned(), one_line(why).into_owned()),
        };
        rows.push(vec![number(entry.version), number(entry.id), one_line(&name).into_owned(), change]);
    }
    Ok(markup::table(["version", "id", "schema", "change"].map(String::from).into(), rows))
}

fn change(old: &Arc<Schema>, new: &Arc<Schema>) -> String {
    let (ahead, back) = (Plan::new(old, new), Plan::new(new, old));
    let values_that = |verdict: Verdict, plan: &Plan| -> Vec<String> {
        let faults = plan.faults().into_iter().filter(|fault| fault.field.is_none() && fault.verdict() == verdict);
        faults.map(|fault| fault.path).collect()
    };
    let Changes { added, dropped, renamed, promoted } = ahead.changes();
    let broken = [&ahead, &back].map(|plan| values_that(Verdict::Breaks, plan));
    let mut retyped = [promoted, back.changes().promoted, broken.concat()].concat();
    retyped.sort();
    retyped.dedup();
    let kinds = [
        ("adds", added),
        ("removes", dropped),
        ("renames to", renamed),
        ("changes the type of", retyped),
        ("changes the meaning of", values_that(Verdict::Misreads, &ahead)),
    ];
    let found = kinds.iter().filter(|(_, paths)| !paths.is_empty());
    let lines: Vec<String> = found.map(|(verb, paths)| format!("{verb} {}", one_line(&paths.join(", ")))).collect();
    if lines.is_empty() { "the same fields".to_owned() } else { lines.join("\n") }
}

pub fn mode(args: ModeArgs) -> Result<bool> {
    let (registry, subject) = (Registry::new(&args.connection.settings()?)?, &args.subject);
    let mode = match args.mode {
        Some(mode) => registry.set_mode(subject, mode).map(|()| Some(mode))?,
        None => registry.own_mode(subject)?,
    };
    if mode.is_none() {
        say(&format!("{subject} has no mode of its own, so its context's or the registry's applies"));
    }
    cli::print(&format!("{}\n", mode.map_or_else(|| registry.mode(subject), Ok)?)).map(|()| true)
}
