//! What schemas were before the baseline: its snapshot is taken back one commit at a time.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use evolution::schema::{Schema, Type};

use super::revisions::steps_before;
use super::snapshot::Snapshot;
use super::unit::{Unit, history_of};
use crate::git;

/// One schema on its way back.
struct Trail {
    /// The oldest that it is known as so far, and the types beside it then.
    oldest: Unit,
    siblings: Vec<Unit>,
    /// The files and the types whose change would change it.
    watched: HashSet<String>,
    past: Past,
}

/// Each list is oldest first. What did not load is passed over.
#[derive(Default)]
pub struct Past {
    /// What it was before each commit that changed it.
    pub own: Vec<Arc<Schema>>,
    /// The versions that commits deleted from its folder.
    pub retired: Vec<Arc<Schema>>,
}

pub fn pasts(mut snapshot: Snapshot, revision: &str, units: &[&Unit]) -> Result<Vec<Past>> {
    let steps = steps_before(revision)?;
    let names: Vec<&str> = steps.iter().flat_map(|step| &step.files).filter_map(|(_, name)| name.as_deref()).collect();
    let mut contents = git::contents(&names)?.into_iter();
    let start = |&unit: &&Unit| Trail {
        oldest: unit.clone(),
        siblings: Vec::new(),
        watched: watched(unit),
        past: Past::default(),
    };
    let mut trails: Vec<Trail> = units.iter().map(start).collect();

    for step in &steps {
        snapshot.move_to(&step.parent);
        // `left` are the files that this commit deleted, or took a type out of.
        let (mut touched, mut left) = (Vec::new(), Vec::new());
        for (path, name) in &step.files {
            let path = path.to_string_lossy().into_owned();
            let declared =
                |snapshot: &Snapshot| Vec::from_iter(snapshot.declared(&path).iter().map(|(name, _)| name.clone()));
            let (after, is_deleted) = (declared(&snapshot), !snapshot.has(&path));
            match name {
                Some(_) => snapshot.put(&path, contents.next().flatten()),
                None => snapshot.remove(&path),
            }
            let before = declared(&snapshot);
            left.extend((is_deleted || before.iter().any(|name| !after.contains(name))).then(|| path.clone()));
            touched.extend([after, before, vec![path]].concat());
        }
        for trail in trails.iter_mut().filter(|trail| touched.iter().any(|key| trail.watched.contains(key))) {
            // A schema can have come from elsewhere only in a commit that wrote its file.
            let was_written = touched.contains(&trail.oldest.file);
            trail.step_back(&snapshot, if was_written { &left } else { &[] });
            trail.note_retired(&snapshot, &left);
        }
    }
    Ok(trails.into_iter().map(|trail| trail.past).collect())
}

impl Trail {
    fn step_back(&mut self, snapshot: &Snapshot, left: &[String]) {
        let Ok(units) = Unit::all_in(snapshot, &self.oldest.file) else { return };
        let is_it = |old: &Unit| {
            old.subject == self.oldest.subject || self.oldest.type_names().any(|name| old.type_name() == Some(name))
        };
        let moved = || left.iter().flat_map(|file| Unit::all_in(snapshot, file)).flatten().find(is_it);
        let Some(old) = self.oldest.counterpart(&self.siblings, &units).cloned().or_else(moved) else { return };
        if self.past.own.first().is_none_or(|later| !later.is_same(&old.schema)) {
            self.past.own.insert(0, old.schema.clone());
        }
        (self.watched, self.oldest, self.siblings) = (watched(&old), old, units);
    }

    fn note_retired(&mut self, snapshot: &Snapshot, left: &[String]) {
        let Some(folder) = self.oldest.history() else { return };
        for file in left.iter().filter(|file| history_of(file) == Some(folder) && **file != self.oldest.file) {
            let units = Unit::all_in(snapshot, file).unwrap_or_default();
            if let Some(old) = self.oldest.counterpart(&self.siblings, &units) {
                self.past.retired.insert(0, old.schema.clone());
            }
        }
    }
}

/// Its own nested types are left out: many files may have a copy of one, and none of those matters to it.
fn watched(unit: &Unit) -> HashSet<String> {
    let Unit { schema, uses, file, .. } = unit;
    let is_shared = |ty: &&Type| ty.name.is_some() && !Arc::ptr_eq(&ty.span.source, &schema.source);
    let types = schema.types.iter().filter(is_shared).map(Type::tag).chain(unit.history().and(unit.type_name()));
    types.map(String::from).chain(uses.iter().chain([file]).cloned()).collect()
}
