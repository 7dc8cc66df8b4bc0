//! Comparing the repository with what a registry holds.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use evolution::schema::Span;
use evolution::{Mode, Schema, SchemaError};
use rayon::prelude::*;
use transport::Registry;
use transport::registry::Entry;

use super::unit::{Unit, is_of_topic};
use super::{Repository, Status, Subject, Survey, Task};

/// The work is waiting for answers, so it takes more threads than there are cores.
const REQUESTS_AT_ONCE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// In each subject's mode as it is, unless this one overrides it.
    Check(Option<Mode>),
    /// In the modes that are about to be set, and with the files that the chosen ones take types from.
    Publish,
}

/// What the registry has of one schema.
pub struct Standing {
    pub subject: String,
    pub file: String,
    pub schema: Arc<Schema>,
    /// The number of the version that is this very schema.
    pub held: Option<u32>,
    /// Whether it would be the subject's next version.
    pub is_pending: bool,
    /// Why the registry will still differ from it, as the end of a sentence about its file.
    pub remark: Option<String>,
    /// The subject's mode now, and the one that the configuration gives it.
    pub enforced: Mode,
    pub configured: Option<Mode>,
}

impl Repository {
    /// Each schema against its subject. The standings are those of the survey's last subjects, in the same order.
    pub fn against(&self, registry: &Registry, purpose: Purpose) -> Result<(Survey, Vec<Standing>)> {
        let loaded = self.load(&self.present()?);
        let notes = self.check_against_files(&[&loaded])?;
        let units = || loaded.iter().flat_map(|(_, units)| units).flatten();
        let needs_types = units().filter(|unit| purpose == Purpose::Publish && self.is_in_scope(&unit.file));
        let used: HashSet<&String> = needs_types.flat_map(|unit| &unit.uses).collect();
        let is_wanted = |file: &String| self.is_in_scope(file) || used.contains(file);

        let mut subjects = Vec::new();
        for (file, units) in loaded.iter().filter(|(file, _)| is_wanted(file)) {
            let fault = match units.as_deref() {
                Err(fault) => Some(fault.clone()),
                Ok([first, ..]) if !first.is_main() => self.left_behind(registry, first)?,
                Ok(_) => None,
            };
            let mode = self.config.mode(file).unwrap_or_default();
            subjects.extend(fault.map(|fault| self.subject_of_file(file, Status::Changed, mode, Task::Refuse(fault))));
        }
        let mut by_subject: BTreeMap<&String, Vec<&Unit>> = BTreeMap::new();
        for unit in units() {
            by_subject.entry(&unit.subject).or_default().push(unit);
        }
        let mut histories = Vec::new();
        for versions in by_subject.values() {
            let Some(last) = versions.iter().rposition(|unit| is_wanted(&unit.file)) else { continue };
            match rival(versions) {
                Some((unit, fault)) => {
                    subjects.push(unit.to_subject(Status::Changed, Mode::default(), Task::Refuse(fault)))
                }
                None => histories.push((versions, last)),
            }
        }

        let compare = |(versions, last): (&Vec<&Unit>, usize)| {
            Ok(self.compare(registry, versions, purpose)?.into_iter().take(last + 1))
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(REQUESTS_AT_ONCE).build()?;
        let compared = pool.install(|| histories.into_par_iter().map(compare).collect::<Result<Vec<_>>>())?;
        let (judged, standings): (Vec<_>, Vec<_>) = compared.into_iter().flatten().unzip();
        subjects.extend(judged);
        Ok((Survey { subjects, baseline: "the registry".into(), notes }, standings))
    }

    /// An IDL file with no main type would silently stop feeding the subject that is named after it.
    fn left_behind(&self, registry: &Registry, first: &Unit) -> Result<Option<SchemaError>> {
        let subject = self.config.subject(&first.file, first.type_name(), true);
        let is_needed =
            subject != first.subject && (is_of_topic(&subject) || registry.version(&subject, None)?.is_some());
        Ok(is_needed.then(|| first.without_main(&subject)))
    }

    /// `versions` are one subject's files, oldest first.
    fn compare(&self, registry: &Registry, versions: &[&Unit], purpose: Purpose) -> Result<Vec<(Subject, Standing)>> {
        let Some(last) = versions.last() else { return Ok(Vec::new()) };
        let (subject, configured) = (&last.subject, self.config.mode(&last.file));
        let identities: Vec<String> = versions.iter().map(|unit| unit.schema.identity()).collect();
        let identity = |entry: &Entry| entry.schema.as_ref().ok().map(|schema| schema.identity());
        let mut entries = Vec::from_iter(registry.version(subject, None)?);
        let is_latest = entries.last().and_then(identity).as_ref() == identities.last();
        if !entries.is_empty() && (!is_latest || versions.len() > 1) {
            entries = registry.versions(subject)?;
        }
        let registered: Vec<_> = entries.iter().map(|entry| (identity(entry), entry.version)).collect();
        let holder = |own: &String| registered.iter().rfind(|(its, _)| its.as_ref() == Some(own))?.1;
        let held: Vec<Option<u32>> = identities.iter().map(holder).collect();

        // A version was published, even if a type that it shares has changed since. Then only the last is due again.
        let was_published = |at: usize| {
            let mut schemas = entries.iter().filter_map(|entry| entry.schema.as_ref().ok());
            held[at].is_some() || schemas.any(|schema| versions[at].schema.has_own_part_of(schema))
        };
        let first_new = (0..versions.len()).rfind(|&at| was_published(at)).map_or(0, |at| at + 1);

        let enforced = registry.mode(subject).with_context(|| format!("cannot find the mode of {subject}"))?;
        // Some registries say NONE of a subject that inherits its mode.
        let in_force = Some(enforced).filter(|mode| *mode != Mode::None);
        let mode = match purpose {
            Purpose::Check(Some(mode)) => Some(mode),
            Purpose::Check(None) if !entries.is_empty() => in_force.or(configured),
            _ => configured.or(in_force),
        };
        let (mode, is_mode_assumed) = (mode.unwrap_or_default(), mode.is_none());

        let mut earlier: Vec<_> = entries.iter().map(|entry| entry.schema.clone()).collect();
        let mut compared = Vec::new();
        for (at, unit) in versions.iter().enumerate() {
            let is_last = at + 1 == versions.len();
            let is_pending = at >= first_new || is_last && held[at].is_none();
            let remark = match held[at] {
                _ if is_pending => None,
                Some(number) if is_last && !is_latest => {
                    Some(format!("is version {number} of {subject}, and not its latest"))
                }
                _ => (!was_published(at)).then(|| format!("is left out, since {subject} holds a later version")),
            };
            // A return to an earlier version registers nothing, yet it must live with the latest.
            let (status, task) = if is_pending || is_last && !is_latest {
                let covered = earlier[mode.covers(earlier.len())].iter().cloned().collect::<Result<Vec<_>, _>>();
                let task = match covered {
                    Ok(baselines) => Task::judging(&unit.schema, baselines),
                    Err(why) => Task::Refuse(refusal(unit, why.to_string(), "give this file another subject")),
                };
                earlier.push(Ok(unit.schema.clone()));
                (if entries.is_empty() { Status::Added } else { Status::Changed }, task)
            } else {
                (Status::Unchanged, Task::Nothing)
            };
            let (file, schema) = (unit.file.clone(), unit.schema.clone());
            let standing = Standing {
                subject: subject.clone(),
                file,
                schema,
                held: held[at],
                is_pending,
                remark,
                enforced,
                configured,
            };
            compared.push((Subject { is_mode_assumed, ..unit.to_subject(status, mode, task) }, standing));
        }
        Ok(compared)
    }
}

/// Only the versions in one folder can share a subject.
fn rival<'a>(units: &[&'a Unit]) -> Option<(&'a Unit, SchemaError)> {
    let (first, rest) = units.split_first()?;
    let other = rest.iter().find(|unit| unit.history().is_none() || unit.history() != first.history())?;
    let (one, another) = (first.schema.name(), other.schema.name());
    let message = format!("{one} and {another} both have the subject {}", first.subject);
    let help = match other.is_main() {
        true => "rename one file, or give it another name in a [[subject]] entry of schema-lab.toml",
        false => r#"declare the type once and import it, or give a [[subject]] entry `name = "{stem}.{record}"`"#,
    };
    Some((other, refusal(other, message, help)))
}

fn refusal(unit: &Unit, message: String, help: &str) -> SchemaError {
    Span::start_of(&unit.schema.source).error(message, help)
}
