//! Schema files in the working tree or at a git revision, behind one face.

use std::path::{Component, Path, PathBuf};
use std::{env, sync::Arc};

use anyhow::{Context, Result};
use evolution::Source;
use walkdir::WalkDir;

use crate::idl::{Idl, is_idl};
use crate::order::{is_version_folder, natural_order, normal};
use crate::{git, text};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Tree {
    Disk,
    Git(String),
}

#[derive(Clone)]
pub struct File {
    /// As the user would type it.
    pub path: PathBuf,
    /// The same for one file in every tree.
    pub absolute: PathBuf,
    blob: String,
}

pub struct Listing {
    /// The absolute path, if it is a folder.
    pub folder: Option<PathBuf>,
    /// In natural order.
    pub files: Vec<File>,
}

/// Which of a folder's folders are looked into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    None,
    Versions,
    All,
}

impl Tree {
    /// The file at a path, or a folder's `.avsc` and `.avdl` files. At a revision, the path may also count from the root.
    pub fn find(&self, path: &Path, depth: Depth) -> Result<Listing> {
        let listing = self.list(path, depth)?;
        if listing.files.is_empty() && *self != Tree::Disk && path.is_relative() {
            return self.list(&Path::new(".").join(git::root()?).join(path), depth).or(Ok(listing));
        }
        Ok(listing)
    }

    pub fn list(&self, path: &Path, depth: Depth) -> Result<Listing> {
        let mut listing = match self {
            Tree::Disk => on_disk(path, depth)?,
            Tree::Git(revision) => committed(revision, path, depth)?,
        };
        if let Some(folder) = &listing.folder {
            listing.files.retain(|file| file.absolute.strip_prefix(folder).is_ok_and(|inside| depth.takes(inside)));
        }
        listing.files.sort_by(|a, b| natural_order(&a.path, &b.path));
        Ok(listing)
    }

    pub fn read(&self, files: &[File]) -> Result<Vec<Arc<Source>>> {
        let Tree::Git(revision) = self else {
            let read = |file: &File| Ok(Source::new(file.path.display().to_string(), text::read_file(&file.path)?));
            return files.iter().map(read).collect();
        };
        let read = |(file, content): (&File, Option<Vec<u8>>)| {
            let name = format!("git:{revision}:{}", file.path.display());
            let content = content.with_context(|| format!("git lacks the content of {name}; run `git fetch`"))?;
            Ok(Source::new(&name, text::read(&name, &content[..])?))
        };
        files.iter().zip(git::contents(&files.iter().map(|file| &*file.blob).collect::<Vec<_>>())?).map(read).collect()
    }

    /// Compiles an IDL file with its imports from this same tree.
    pub fn compile(&self, file: &File, source: &Arc<Source>, roots: &[PathBuf]) -> Result<Idl> {
        let read = |path: &Path| {
            // Git refuses to list what is outside the repository.
            let is_file = |listing: &Listing| listing.folder.is_none() && (*self != Tree::Disk || path.is_file());
            let Some(listing) = self.list(path, Depth::None).ok().filter(is_file) else { return Ok(None) };
            Ok(self.read(&listing.files)?.pop())
        };
        Ok(Idl::compile(&file.path, source, roots, &read)?)
    }
}

impl File {
    pub fn is_idl(&self) -> bool {
        is_idl(&self.path)
    }

    /// Its folder as the user would type it.
    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub fn absolute_folder(&self) -> &Path {
        self.absolute.parent().unwrap_or(&self.absolute)
    }
}

impl Depth {
    fn enters(self, folder: Component) -> bool {
        !is_hidden(folder) && (self == Depth::All || self == Depth::Versions && is_version_folder(folder))
    }

    /// Whether a file counts, by its path inside the folder.
    fn takes(self, file: &Path) -> bool {
        let mut parts = file.components();
        is_schema(file) && !parts.next_back().is_some_and(is_hidden) && parts.all(|folder| self.enters(folder))
    }
}

fn is_hidden(name: Component) -> bool {
    name.as_os_str().as_encoded_bytes().starts_with(b".")
}

pub fn is_schema(path: &Path) -> bool {
    is_idl(path) || path.extension().is_some_and(|end| end.eq_ignore_ascii_case("avsc"))
}

fn on_disk(path: &Path, depth: Depth) -> Result<Listing> {
    let real = |folder: &Path| folder.canonicalize().with_context(|| format!("cannot read {}", path.display()));
    if !path.is_dir() {
        let mut file = File { path: path.to_owned(), absolute: PathBuf::new(), blob: String::new() };
        file.absolute = real(file.folder())?.join(path.file_name().unwrap_or_default());
        return Ok(Listing { folder: None, files: vec![file] });
    }
    let (folder, mut files) = (real(path)?, Vec::new());
    let is_wanted =
        |entry: &walkdir::DirEntry| !entry.file_type().is_dir() || depth.enters(Component::Normal(entry.file_name()));
    for entry in WalkDir::new(path).follow_links(true).min_depth(1).into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let absolute = folder.join(entry.path().strip_prefix(path)?);
                files.push(File { path: entry.into_path(), absolute, blob: String::new() });
            }
            // A dangling link to something else hides no schema.
            Err(error) if error.path().is_none_or(|path| is_schema(path) || path.is_dir()) => return Err(error.into()),
            _ => {}
        }
    }
    Ok(Listing { folder: Some(folder), files })
}

fn committed(revision: &str, path: &Path, depth: Depth) -> Result<Listing> {
    let here = env::current_dir()?;
    let absolute = |path: &Path| normal(&here.join(path));
    let blobs = git::list(revision, path, depth != Depth::None)?.into_iter();
    let files: Vec<File> =
        blobs.map(|blob| File { absolute: absolute(&blob.path), path: blob.path, blob: blob.id }).collect();
    let is_file = matches!(&files[..], [only] if only.absolute == absolute(path));
    Ok(Listing { folder: (!is_file).then(|| absolute(path)), files })
}
