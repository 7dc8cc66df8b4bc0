//! Getting the schema's id from the registry, and explaining a refusal.

use std::io::Write;

use anyhow::{Result, bail};
use cli::{No, findings, say};
use evolution::{Dialect, Encoder, Mode, Severity, check::check};
use sources::Version;
use transport::Registry;
use transport::registry::{context, refusal_status};

use crate::args::{Args, InputFormat, Schemas};
use crate::encoding::{Encoding, Pinned};

/// An id, and the version's number if the registry says.
type Place = (u32, Option<u32>);

/// Registers the schemas. With no registry they have no ids, and with --raw records go as text.
pub fn schemas(registry: Option<&Registry>, schemas: Schemas, args: &Args) -> Result<Encoding> {
    let pin = |loaded: Option<Version>, subject: &str, dialect| -> Result<Option<Pinned>> {
        let Some(loaded) = loaded.filter(|_| !args.raw) else { return Ok(None) };
        let id = registry.map(|registry| id_of(registry, subject, &loaded, args)).transpose()?;
        Ok(Some(Pinned { id, encoder: Encoder::new(&loaded.schema, dialect), schema: loaded.schema }))
    };
    let dialect = if args.input_format == InputFormat::AvroJson { Dialect::Avro } else { Dialect::Plain };
    let (of_values, of_keys) = context::of_topic(&args.topic, args.subject.as_deref());
    let (value, key) = (pin(schemas.value, &of_values, dialect)?, pin(schemas.key, &of_keys, Dialect::Plain)?);
    Ok(Encoding::new(value, key, schemas.key_field))
}

fn id_of(registry: &Registry, subject: &str, pinned: &Version, args: &Args) -> Result<u32> {
    let name = pinned.schema.name();
    let placed = find(registry, subject, pinned).and_then(|found| match found {
        Some(found) => Ok(found),
        None if args.no_register => {
            bail!(No(format!("the subject {subject} does not hold {name}. Register it by leaving out --no-register.")))
        }
        None => register(registry, subject, pinned, args),
    });
    let (id, version) = match placed {
        Err(error) if refusal_status(&error) == Some(422) => bail!(No(format!("{name}: {error:#}"))),
        placed => placed?,
    };
    let version = version.map_or(String::new(), |version| format!(", version {version}"));
    say(&format!("writing as {name}: subject {subject}, id {id}{version}"));
    let ((prefix, bare), (of_values, of_keys)) = (context::split(subject), context::of_topic(&args.topic, None));
    if !prefix.is_empty() && bare != of_values && bare != of_keys {
        say(&format!(
            "That id holds only in {prefix}, and the topic's name does not lead there. Read it with --subject {subject}"
        ));
    }
    Ok(id)
}

/// Where the subject holds the schema already, under this text or another.
fn find(registry: &Registry, subject: &str, pinned: &Version) -> Result<Option<Place>> {
    let mut found = pinned.place_in(subject);
    // A registry may refuse even to look for a schema that it would not take today.
    if found.is_none() && pinned.schema.check_as_new().is_ok() {
        found = registry.look_up(subject, &pinned.request(subject))?;
    }
    if found.is_none() {
        found = registry.find_equal(subject, &pinned.schema)?;
    }
    Ok(found)
}

fn register(registry: &Registry, subject: &str, pinned: &Version, args: &Args) -> Result<Place> {
    pinned.schema.check_as_new()?;
    let request = pinned.request(subject);
    match registry.register(subject, &request) {
        Ok(id) => Ok((id, registry.look_up(subject, &request)?.and_then(|(_, version)| version))),
        Err(error) if refusal_status(&error) == Some(409) => bail!(explain(registry, subject, pinned, &error, args)?),
        Err(error) => Err(error),
    }
}

/// Registries word their refusals differently, so the reasons come from our own plan.
fn explain(registry: &Registry, subject: &str, loaded: &Version, refusal: &anyhow::Error, args: &Args) -> Result<No> {
    let versions = registry.versions(subject)?;
    let earlier: Vec<_> = versions.iter().filter_map(|entry| entry.schema.clone().ok()).collect();
    let refused = format!("the registry refuses {} for the subject {subject}", loaded.schema.name());
    if let Some(Err(latest)) = versions.last().map(|entry| &entry.schema) {
        return Ok(No(format!("{refused}: {latest}. Nothing was sent.\nWrite to another topic or --subject.")));
    }
    // Some registries hide the mode or misreport it, so wider ones are tried until one shows a break.
    let reported = [registry.mode(subject).ok(), registry.global_mode().ok().flatten()];
    for (position, mode) in reported.into_iter().chain([Some(Mode::Full), Some(Mode::FullTransitive)]).enumerate() {
        let Some(report) = mode.map(|mode| check(&earlier, &loaded.schema, mode)).filter(|report| !report.compatible)
        else {
            continue;
        };
        for problem in findings::grouped(report.findings.iter().filter(|finding| finding.severity() == Severity::Break))
        {
            writeln!(anstream::stderr(), "{}\n", problem.render(&args.includes)).ok();
        }
        let mode = if position < reported.len() { format!(", whose mode is {}", report.mode) } else { String::new() };
        return Ok(No(format!(
            "{refused}{mode}. Nothing was sent.\nMend the schema as shown above, or write to a new topic."
        )));
    }
    Ok(No(format!("{refused}: {}", refusal.root_cause())))
}
