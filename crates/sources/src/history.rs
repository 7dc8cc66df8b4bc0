//! A history: its versions, which of them are judged, what each is compared with, and in what mode.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail};
use evolution::{Mode, Schema, Severity, check::Change};
use transport::registry::Unloadable;

use crate::order::{is_shell_order, natural_order};
use crate::timeline::Timeline;
use crate::tree::Tree;
use crate::version::{Origin, Series};
use crate::{Loader, Version};

pub struct History {
    /// In the order of the arguments.
    pub versions: Vec<Version>,
    pub mode: Mode,
    /// What the user must be told about how the arguments were taken.
    pub notes: Vec<String>,
    /// Whether it is the history of a key's schema, by the name of a subject, a file or a folder.
    pub is_key: bool,
    /// For each version, the positions of those that it is compared with.
    baselines: Vec<Vec<usize>>,
    /// The last version, those that changed, and those that follow one that did.
    judged: Vec<usize>,
}

impl History {
    /// Versions that simply follow each other.
    pub fn of(schemas: Vec<Arc<Schema>>, mode: Mode) -> History {
        let series =
            schemas.into_iter().map(|schema| Series { versions: vec![Version::given(schema)], ..Series::default() });
        History::merged(series.collect(), mode, Vec::new())
    }

    fn merged(all: Vec<Series>, mode: Mode, notes: Vec<String>) -> History {
        let mut timeline = Timeline::default();
        let is_key = all.iter().any(Series::is_key);
        let own = all.last().map_or(0, |last| last.versions.len());
        for series in all {
            timeline.add(series);
        }
        let (baselines, count) = (timeline.baselines(mode), timeline.versions.len());
        let is_changed = |version: &usize| timeline.changed.contains(version);
        let is_judged =
            |version: &usize| version + 1 == count || is_changed(version) || baselines[*version].iter().any(is_changed);
        let judged = (count - own..count).filter(is_judged).collect();
        History { versions: timeline.versions, mode, notes, is_key, baselines, judged }
    }

    pub fn schemas(&self) -> Vec<Arc<Schema>> {
        self.versions.iter().map(|version| version.schema.clone()).collect()
    }

    /// What a check judges. Of two baselines with the same sources, one is enough.
    pub fn changes(&self) -> Vec<Change> {
        let change = |&position: &usize| {
            let mut baselines: Vec<&Version> = Vec::new();
            for earlier in self.baselines[position].iter().map(|&earlier| &self.versions[earlier]) {
                let is_copy = |other: &&Version| {
                    other.path().is_some()
                        && other.path() == earlier.path()
                        && other.schema.identity() == earlier.schema.identity()
                };
                baselines.retain(|other| !is_copy(other));
                baselines.push(earlier);
            }
            let baselines = baselines.into_iter().map(|version| version.schema.clone()).collect();
            Change { new: self.versions[position].schema.clone(), baselines }
        };
        self.judged.iter().map(change).collect()
    }

    /// Whether a fault of this severity counts when the version at `reader` reads the one at `writer`.
    pub fn counts(&self, severity: Severity, writer: usize, reader: usize) -> bool {
        let mode = self.mode.for_severity(severity);
        writer == reader
            || mode.backward() && self.baselines[reader].contains(&writer)
            || mode.forward() && self.baselines[writer].contains(&reader)
    }

    /// Fails if a version that is being introduced is one that Confluent's registry refuses.
    pub fn check_new_versions(&self) -> Result<()> {
        for &position in &self.judged {
            let version = &self.versions[position];
            let Err(fault) = version.schema.check_as_new() else { continue };
            let (own, is_last) = (version.schema.identity(), position + 1 == self.versions.len());
            let mut baselines = self.baselines[position].iter().map(|&earlier| &self.versions[earlier]);
            let is_known =
                baselines.any(|earlier| (earlier.is_settled() || !is_last) && earlier.schema.identity() == own);
            if !is_known && !matches!(version.origin, Origin::Registered { .. }) {
                return Err(fault.into());
            }
        }
        Ok(())
    }
}

impl Loader<'_> {
    /// The history that some arguments stand for, oldest first. With no `mode`, it has that of its subjects.
    pub fn history(&mut self, arguments: &[String], mode: Option<Mode>) -> Result<History> {
        let (mut arguments, mut notes) = (arguments.to_vec(), Vec::new());
        if is_shell_order(&arguments) && arguments.iter().all(|argument| Path::new(argument).exists()) {
            arguments.sort_by(|a, b| natural_order(a.as_ref(), b.as_ref()));
            notes.push(format!(
                "The versions are taken in the order of their numbers, so {} is the last.",
                arguments.last().map_or("", |last| last)
            ));
        }
        self.comparing(&arguments);
        let mut all = Vec::new();
        for argument in &arguments {
            if schemas::Version::named(argument).is_some()
                && self.files(argument, &Tree::Disk, argument.as_ref(), None).is_ok()
            {
                bail!(
                    "{argument} is a built-in version, and also a schema in this folder. Write ./{argument} for your own."
                );
            }
            all.push(self.series(argument, true)?);
        }
        end_at_the_last_file(&mut all);

        let mut enforced = None;
        if mode.is_none() {
            enforced = self.mode_of_subjects(&all, &mut notes)?;
        }
        let mode = mode.or(enforced).unwrap_or_default();
        for (unloadable, is_latest) in all.iter().flat_map(|series| &series.unloadable) {
            match unloadable {
                _ if !is_latest && !mode.transitive() => {}
                Unloadable::NotAvro { .. } if enforced.is_none() => {
                    notes.push(format!("{unloadable}, so it is left out."))
                }
                Unloadable::NotAvro { .. } => bail!(
                    "{unloadable}, so under {mode} the registry takes no Avro after it. To compare with the subject's Avro versions alone, pass --mode."
                ),
                Unloadable::Invalid(_) => bail!("{unloadable}"),
            }
        }
        Ok(History::merged(all, mode, notes))
    }

    /// The mildest mode that satisfies every subject, unless none of them asks for anything.
    fn mode_of_subjects(&mut self, all: &[Series], notes: &mut Vec<String>) -> Result<Option<Mode>> {
        let mut needed = Mode::None;
        for version in all.iter().filter_map(|series| series.versions.last()) {
            let Origin::Registered { subject, entry } = &version.origin else { continue };
            let subject = entry.subject.as_ref().unwrap_or(subject);
            let mode = self.registry()?.mode(subject);
            let mode = mode.with_context(|| format!("cannot find the mode of {subject}, so name one with --mode"))?;
            notes.push(match mode {
                Mode::None => format!(
                    "The subject {subject} has the mode NONE, which takes anything, so it is judged as BACKWARD."
                ),
                _ => format!("The subject {subject} has the mode {mode}."),
            });
            needed = needed.and(mode);
        }
        Ok((needed != Mode::None).then_some(needed))
    }
}

/// In `FOLDER FOLDER/v2.avsc`, neither v2 itself nor v3 is earlier than v2.
fn end_at_the_last_file(all: &mut [Series]) {
    let Some((Series { versions, folder: None, .. }, earlier)) =
        all.split_last_mut().map(|(last, earlier)| (&*last, earlier))
    else {
        return;
    };
    let Some((last, path)) = versions.last().and_then(|last| Some((last, last.path()?))) else { return };
    for series in earlier {
        let Some(folder) = series.folder.clone().filter(|folder| path.starts_with(folder)) else { continue };
        // A draft with no number has no place among numbered versions, so it follows them all.
        let has_number = |path: &Path| {
            path.strip_prefix(&folder).is_ok_and(|name| name.to_string_lossy().contains(|c: char| c.is_ascii_digit()))
        };
        series.versions.retain(|version| match version.path() {
            Some(other) if other == path => version.is_settled() || last.is_settled(),
            Some(other) => natural_order(other, path).is_lt() || has_number(other) && !has_number(path),
            None => true,
        });
    }
}
