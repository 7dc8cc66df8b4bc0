//! Every schema of a repository: its subject, its mode, and what it is to be compared with.
//!
//! Each side of a comparison is a snapshot of all the files. Paths count from the repository's root.

mod config;
mod earlier;
mod nearest;
mod pairing;
mod publication;
mod registered;
mod revisions;
mod since;
mod snapshot;
mod unit;

use std::path::{Path, PathBuf};
use std::{env, sync::Arc};

use anyhow::{Result, bail};
use evolution::{Mode, Schema, SchemaError, check::Change};
use rayon::prelude::*;

use crate::order::{normal, version_number};
use crate::tree::{Depth, Tree, is_schema};
use crate::{git, is_key};
pub use config::{Accept, Config};
pub use publication::Registration;
pub use registered::{Purpose, Standing};
use snapshot::Snapshot;
use unit::Unit;

pub struct Repository {
    pub config: Config,
    /// Of the git repository; or with none, the configuration's folder or the current one.
    root: PathBuf,
    is_git: bool,
    /// The index as a tree, if that is judged in place of the working tree.
    staged: Option<String>,
    /// The files and folders that are judged. None means all.
    scope: Vec<PathBuf>,
    /// Files and folders with more types, which git need not know.
    includes: Vec<PathBuf>,
}

/// What comes of a comparison.
pub struct Survey {
    pub subjects: Vec<Subject>,
    /// The baseline in words, such as `main` or `the registry`.
    pub baseline: String,
    pub notes: Vec<String>,
}

/// A file, or one type of an IDL file.
pub struct Subject {
    pub name: String,
    pub file: String,
    pub status: Status,
    pub moved_from: Option<String>,
    pub mode: Mode,
    /// The registry says NONE, and nothing else gives a mode.
    pub is_mode_assumed: bool,
    /// By its name, now or before a move.
    pub is_key: bool,
    /// The files that a command about this one alone must be given with --include.
    pub includes: Vec<PathBuf>,
    pub task: Task,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Added,
    Changed,
    Moved,
    Deleted,
    Unchanged,
}

pub enum Task {
    Nothing,
    Judge(Change),
    /// It is gone, and this is what it was.
    Warn(Arc<Schema>),
    /// It cannot be judged.
    Refuse(SchemaError),
    /// It does not load, but it did not before either, and nobody has touched it.
    Skip(SchemaError),
}

/// A file, and its schemas or why it has none.
type Loaded = (String, Result<Vec<Unit>, SchemaError>);

impl Subject {
    fn new(name: String, file: &str, status: Status, mode: Mode, task: Task) -> Subject {
        let (file, is_key, includes) = (file.into(), is_key(&name), Vec::new());
        Subject { name, file, status, moved_from: None, mode, is_mode_assumed: false, is_key, includes, task }
    }
}

impl Status {
    pub fn word(self) -> &'static str {
        ["added", "changed", "moved", "deleted", "unchanged"][self as usize]
    }
}

impl Task {
    /// A schema that is being introduced must be one that the registry takes.
    fn judging(new: &Arc<Schema>, baselines: Vec<Arc<Schema>>) -> Task {
        new.check_as_new().map_or_else(Task::Refuse, |()| Task::Judge(Change { new: new.clone(), baselines }))
    }
}

impl Repository {
    /// The one around the current folder.
    pub fn open(paths: &[impl AsRef<Path>], includes: &[PathBuf], is_staged: bool) -> Result<Repository> {
        let (here, top) = (env::current_dir()?, git::top());
        // Git can refuse a repository, as it does another user's. To go on without it would take in ignored files.
        if let Err(error) = &top
            && (is_staged || here.ancestors().any(|folder| folder.join(".git").exists()))
        {
            bail!("cannot read the git repository here: {error:#}");
        }
        let staged = if is_staged { Some(revisions::index_tree()?) } else { None };
        let is_git = top.is_ok();
        let root = top.ok().or_else(|| config::folder_around(&here)).unwrap_or_else(|| here.clone());
        let config = Config::find(&here, &root, staged.as_deref())?;

        let from_root = |path: &Path| {
            let whole = path.canonicalize().unwrap_or_else(|_| normal(&here.join(path)));
            whole.strip_prefix(&root).unwrap_or(&whole).to_owned()
        };
        if let Some(missing) = includes.iter().find(|path| !path.exists()) {
            bail!("there is no file or folder {} to include. Check the path.", missing.display());
        }
        let scope: Vec<PathBuf> = paths.iter().map(|path| from_root(path.as_ref())).collect();
        if let Some(outside) = scope.iter().find(|path| path.is_absolute()) {
            bail!("{} is outside {}. Run this from the folder that holds it.", outside.display(), root.display());
        }
        let includes = includes.iter().map(|path| from_root(path)).collect();
        Ok(Repository { config, root, is_git, staged, scope, includes })
    }

    /// The side that is judged.
    fn present(&self) -> Result<Snapshot<'_>> {
        let mut snapshot = match &self.staged {
            Some(tree) => Snapshot::committed(self, tree, "")?,
            None if self.is_git => Snapshot::on_disk(self, revisions::working_files()?)?,
            None => {
                Snapshot::on_disk(self, self.files_in(Path::new(""))?.into_iter().map(|path| (path, None)).collect())?
            }
        };
        for folder in &self.includes {
            snapshot.include(self.files_in(folder)?);
        }
        Ok(snapshot)
    }

    fn files_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let files = Tree::Disk.list(&self.root.join(folder), Depth::All)?.files.into_iter();
        Ok(files.map(|file| file.path.strip_prefix(&self.root).unwrap_or(&file.path).to_owned()).collect())
    }

    /// Every file that holds subjects, with a folder's versions in the order of their numbers.
    fn load(&self, snapshot: &Snapshot) -> Vec<Loaded> {
        let mut files: Vec<&str> = snapshot.own_files().filter(|file| self.holds_subjects(file)).collect();
        files.sort_by_cached_key(|file| {
            (file.rsplit_once('/').map(|(folder, _)| folder), version_number(file.as_ref()))
        });
        files.into_par_iter().map(|file| (file.to_owned(), Unit::all_in(snapshot, file))).collect()
    }

    fn holds_subjects(&self, file: &str) -> bool {
        is_schema(file.as_ref()) && !self.config.excludes(file)
    }

    fn is_in_scope(&self, file: &str) -> bool {
        self.scope.is_empty() || self.scope.iter().any(|path| Path::new(file).starts_with(path))
    }

    /// Refuses a path that has no schema on either side, and names the settings that have no effect.
    fn check_against_files(&self, sides: &[&[Loaded]]) -> Result<Vec<String>> {
        let all = || sides.iter().copied().flatten();
        if let Some(empty) = self.scope.iter().find(|path| !all().any(|(file, _)| Path::new(file).starts_with(path))) {
            bail!(
                "there is no .avsc or .avdl file at ./{}, counted from {}. Check the path, and that neither git nor \
                 schema-lab.toml leaves it out.",
                empty.display(),
                self.root.display()
            );
        }
        let subjects = all().flat_map(|(file, units)| match units {
            Ok(units) => units.iter().map(|unit| unit.subject.clone()).collect(),
            Err(_) => vec![self.config.subject(file, None, true)],
        });
        let files = all().map(|(file, _)| file.as_str());
        let judged = files.clone().filter(|file| self.is_in_scope(file));
        Ok([self.config.unused(files, subjects), self.config.unread(judged)].concat())
    }

    /// For a file that does not load.
    fn subject_of_file(&self, file: &str, status: Status, mode: Mode, task: Task) -> Subject {
        let name = self.config.subject(file, None, true);
        Subject::new(name, file, status, mode, task)
    }
}
