//! All the schema files of one tree, and which of them define a name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use evolution::schema::{Offer, Span, declared_names};
use evolution::{SchemaError, Source};
use rayon::prelude::*;

use super::Repository;
use super::revisions::{self, Listed};
use crate::idl::{Idl, is_idl, outline};
use crate::tree::is_schema;
use crate::{git, text};

pub struct Snapshot<'a> {
    pub repository: &'a Repository,
    /// None for the disk.
    revision: Option<String>,
    /// What stands before a path in messages: nothing, or `git:REF:`.
    label: String,
    files: BTreeMap<String, File>,
    /// The files that define each full name, or once did. Made on first use, since many schemas stand alone.
    holders: OnceLock<HashMap<String, BTreeSet<String>>>,
    /// Files that lend their types and are not judged.
    included: BTreeSet<PathBuf>,
    submodules: Vec<PathBuf>,
}

struct File {
    source: Result<Arc<Source>, SchemaError>,
    declared: OnceLock<Result<Vec<(String, Offer)>, SchemaError>>,
}

impl File {
    fn new(name: String, text: Result<String>) -> File {
        let source = match text {
            Ok(text) => Ok(Source::new(name, text)),
            Err(error) => Err(Span::start_of(&Source::new(name, "")).error(format!("{error:#}"), "mend or remove it")),
        };
        File { source, declared: OnceLock::new() }
    }
}

impl<'a> Snapshot<'a> {
    pub fn empty(repository: &'a Repository) -> Self {
        let (label, files, holders, included, submodules) = Default::default();
        Snapshot { repository, revision: None, label, files, holders, included, submodules }
    }

    pub fn committed(repository: &'a Repository, revision: &str, label: &str) -> Result<Self> {
        let mut snapshot =
            Snapshot { revision: Some(revision.into()), label: label.into(), ..Snapshot::empty(repository) };
        let (files, submodules) = revisions::files_at(&[], revision)?;
        snapshot.fetch(&[], Path::new(""), files)?;
        for (folder, commit) in submodules {
            snapshot.include_submodule(&folder, &commit).with_context(|| {
                format!("cannot read {} as {revision} has it. Run `git fetch` in that submodule", folder.display())
            })?;
        }
        Ok(snapshot)
    }

    /// What --include names in a submodule is taken as it was at `commit`.
    fn include_submodule(&mut self, folder: &Path, commit: &str) -> Result<()> {
        let Repository { root, includes, .. } = self.repository;
        let git_folder = root.join(folder).join(".git");
        if !git_folder.exists() || !includes.iter().any(|one| one.starts_with(folder) || folder.starts_with(one)) {
            return Ok(());
        }
        let flags = ["--git-dir", &git_folder.to_string_lossy()];
        let (mut files, _) = revisions::files_at(&flags, commit)?;
        files.retain(|(path, _)| includes.iter().any(|one| folder.join(path).starts_with(one)));
        self.included.extend(files.iter().map(|(path, _)| folder.join(path)));
        self.submodules.push(folder.into());
        self.fetch(&flags, folder, files)
    }

    pub fn on_disk(repository: &'a Repository, files: Vec<Listed>) -> Result<Self> {
        let (elsewhere, here): (Vec<_>, Vec<_>) = files.into_iter().partition(|(_, content)| content.is_some());
        let mut snapshot = Snapshot::empty(repository);
        snapshot.read(here.into_iter().map(|(path, _)| path).collect());
        snapshot.fetch(&[], Path::new(""), elsewhere)?;
        Ok(snapshot)
    }

    /// A file that git lists and the disk lacks has been deleted.
    fn read(&mut self, paths: Vec<PathBuf>) {
        let read = |path: PathBuf| {
            let (name, whole) = (path.to_string_lossy().into_owned(), self.repository.root.join(&path));
            let text = match std::fs::File::open(&whole) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound && !whole.is_symlink() => return None,
                opened => {
                    opened.with_context(|| format!("cannot read {name}")).and_then(|file| text::read(&name, file))
                }
            };
            Some((name.clone(), File::new(name, text)))
        };
        let files: Vec<_> = paths.into_par_iter().filter_map(read).collect();
        self.files.extend(files);
    }

    fn fetch(&mut self, flags: &[&str], folder: &Path, files: Vec<Listed>) -> Result<()> {
        let names: Vec<&str> = files.iter().filter_map(|(_, content)| content.as_deref()).collect();
        for ((path, _), content) in files.iter().zip(git::contents_in(flags, &names)?) {
            self.put(&folder.join(path).to_string_lossy(), content);
        }
        Ok(())
    }

    /// Takes what git gives for a path. It gives nothing for a link that leads out of the repository.
    pub fn put(&mut self, path: &str, content: Option<Vec<u8>>) {
        let name = format!("{}{path}", self.label);
        let text = content.context("git does not have its content").and_then(|content| text::read(&name, &content[..]));
        self.files.insert(path.into(), File::new(name, text));
        if let Some(mut holders) = self.holders.take() {
            self.enter(path, &mut holders);
            self.holders = holders.into();
        }
    }

    pub fn remove(&mut self, path: &str) {
        self.files.remove(path);
    }

    /// From now on it stands for another revision, whose differences are put in.
    pub fn move_to(&mut self, revision: &str) {
        (self.revision, self.label) = (Some(revision.into()), format!("git:{revision}:"));
    }

    /// Adds files from the disk that only lend their types.
    pub fn include(&mut self, mut paths: Vec<PathBuf>) {
        paths.retain(|path| {
            !self.has(&path.to_string_lossy()) && !self.submodules.iter().any(|one| path.starts_with(one))
        });
        self.included.extend(paths.iter().cloned());
        self.read(paths);
    }

    pub fn included(&self) -> Vec<PathBuf> {
        self.included.iter().cloned().collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn own_files(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str).filter(|path| !self.included.contains(Path::new(path)))
    }

    /// Whatever line ends git has checked it out with.
    pub fn text(&self, path: &str) -> Option<String> {
        Some(self.files.get(path)?.source.as_ref().ok()?.text.replace("\r\n", "\n"))
    }

    /// Under a name that leads to this very revision.
    pub fn source(&self, path: &str) -> Option<Result<Arc<Source>, SchemaError>> {
        let source = self.files.get(path)?.source.clone();
        let is_named = |source: &Source| source.name.starts_with(&self.label);
        Some(source.map(|one| if is_named(&one) { one } else { Source::new(self.label.clone() + path, &one.text) }))
    }

    pub fn compile(&self, path: &str, source: &Arc<Source>) -> Result<Idl, SchemaError> {
        let read = |import: &Path| {
            let path = import.to_string_lossy();
            if revisions::is_listed(import) {
                return Ok(self.source(&path).transpose()?);
            }
            let content = match &self.revision {
                Some(revision) => git::contents(&[&format!("{revision}:{path}")])?.pop().flatten(),
                None => std::fs::read(self.repository.root.join(import)).ok(),
            };
            let name = format!("{}{path}", self.label);
            content.map(|content| Ok(Source::new(&name, text::read(&name, &content[..])?))).transpose()
        };
        Idl::compile(path.as_ref(), source, &self.repository.includes, &read)
    }

    /// The full names that a file defines. One that is not JSON defines none.
    pub fn declared(&self, path: &str) -> &[(String, Offer)] {
        self.parsed(path).and_then(|names| names.as_deref().ok()).unwrap_or_default()
    }

    fn parsed(&self, path: &str) -> Option<&Result<Vec<(String, Offer)>, SchemaError>> {
        let file = self.files.get(path).filter(|_| is_schema(path.as_ref()))?;
        Some(file.declared.get_or_init(|| {
            let source = file.source.clone()?;
            if !is_idl(path.as_ref()) {
                return declared_names(&source);
            }
            Ok(outline(&source.text).types.into_iter().map(|ty| (ty.full_name, Offer::TopLevel)).collect())
        }))
    }

    /// The fault of a file that is not JSON, and may define this name.
    pub fn spoilt_home(&self, name: &str) -> Option<&SchemaError> {
        let short = name.rsplit('.').next()?;
        let mut faults = self.holders().get("")?.iter().filter_map(|path| self.parsed(path)?.as_ref().err());
        faults.find(|fault| fault.span.source.text.contains(short))
    }

    pub fn holders(&self) -> &HashMap<String, BTreeSet<String>> {
        self.holders.get_or_init(|| {
            let mut holders = HashMap::new();
            self.files.keys().for_each(|path| self.enter(path, &mut holders));
            holders
        })
    }

    /// A file that is not JSON goes under the empty name.
    fn enter(&self, path: &str, holders: &mut HashMap<String, BTreeSet<String>>) {
        let spoilt = self.parsed(path).is_some_and(Result::is_err).then_some("");
        for name in self.declared(path).iter().map(|(name, _)| name.as_str()).chain(spoilt) {
            holders.entry(name.into()).or_default().insert(path.into());
        }
    }
}
