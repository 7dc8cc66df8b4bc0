//! Versions as the page sends them: as text, never as a path.

use std::sync::Arc;

use anyhow::{Result, ensure};
use evolution::{Library, Mode, Schema, Source};
use serde::{Deserialize, Serialize};

use crate::tour::lesson::{File, Lesson};

const MOST_VERSIONS: usize = 12;
const LONGEST_NAME: usize = 60;

#[derive(Clone, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub text: String,
    /// What the rollout sends in this version, as lines of JSON. With none, it makes some up.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub records: String,
}

#[derive(Serialize, Deserialize)]
pub struct History {
    /// Oldest first.
    pub versions: Vec<Named>,
    pub mode: Mode,
}

impl History {
    /// Each schema of a lesson that changes another, as the history that leads to it.
    pub fn in_lesson(lesson: &Lesson) -> Vec<History> {
        let named = |file: &File| {
            let name = file.name.trim_end_matches(".avsc").into();
            Named { name, text: file.text.clone(), records: String::new() }
        };
        let history = |last: &File| {
            let back = std::iter::successors(Some(last), |file| lesson.file(file.follows.as_ref()?));
            let mut versions: Vec<_> = back.take(MOST_VERSIONS).map(named).collect();
            versions.reverse();
            History { versions, mode: last.mode }
        };
        lesson.files.iter().filter(|file| file.follows.is_some()).map(history).collect()
    }
}

/// As history, which may hold what a draft may not.
pub fn schemas(versions: &[Named]) -> Result<Vec<Arc<Schema>>> {
    let mut schemas = Vec::new();
    for (position, version) in versions.iter().enumerate() {
        check_place(&versions[..position], &version.name)?;
        schemas.push(Schema::load(&Source::new(&version.name, &version.text), &Library::default())?);
    }
    Ok(schemas)
}

/// Whether a version of this name can follow those.
pub fn check_place(earlier: &[Named], name: &str) -> Result<()> {
    ensure!(earlier.len() < MOST_VERSIONS, "A history has at most {MOST_VERSIONS} versions here. Remove one first.");
    ensure!(!name.trim().is_empty(), "Give the version a name.");
    ensure!(name.chars().count() <= LONGEST_NAME, "A version's name has at most {LONGEST_NAME} characters.");
    let is_taken = earlier.iter().any(|version| version.name.trim() == name.trim());
    ensure!(!is_taken, "There is a version called {} already. Choose another name.", name.trim());
    Ok(())
}
