//! Running git, and files as a revision has them. Paths count from the current folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::order::normal;
use crate::process::run_with_input;

pub struct Blob {
    pub path: PathBuf,
    pub id: String,
}

/// The file at `path`, or the files in that folder; with `deep`, also those in its folders.
pub fn list(revision: &str, path: &Path, deep: bool) -> Result<Vec<Blob>> {
    if revision.is_empty() || revision.starts_with('-') {
        bail!("{revision:?} is not a git revision. Write git:REF:PATH, such as git:main:user.avsc.");
    }
    let path = path.to_string_lossy();
    let inside = format!("{}/", path.trim_end_matches('/'));
    let command = [&["--literal-pathspecs", "ls-tree", "-z"][..], if deep { &["-r"] } else { &[] }].concat();
    let listing = git(&[&command[..], &[revision, "--", &path, &inside]].concat(), "")
        .with_context(|| format!("cannot read git:{revision}:{path} (a shallow clone may need `git fetch`)"))?;
    let blob = |entry: &str| {
        let (about, path) = entry.split_once('\t')?;
        Some(Blob { path: path.into(), id: about.split_once(" blob ")?.1.to_owned() })
    };
    Ok(String::from_utf8_lossy(&listing).split('\0').filter_map(blob).collect())
}

/// The way up to the repository's root, such as `../..`.
pub fn root() -> Result<PathBuf> {
    line(&["rev-parse", "--show-cdup"]).map(PathBuf::from)
}

/// Makes a path count from the repository's root. With no repository, it counts from the current folder.
pub fn paths_from_root() -> impl Fn(&str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let root = top().unwrap_or_else(|_| here.clone());
    move |path| normal(&here.join(path)).strip_prefix(&root).map_or(path.into(), |inside| inside.display().to_string())
}

/// The repository's root as an absolute path.
pub fn top() -> Result<PathBuf> {
    line(&["rev-parse", "--show-toplevel"]).map(PathBuf::from)
}

/// The contents of many blobs, from one run of git. Each is named by its id, or as `REF:PATH`.
pub fn contents(names: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
    contents_in(&[], names)
}

/// `flags` can name another repository.
pub fn contents_in(flags: &[&str], names: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let input: String = names.iter().map(|name| name.replace('\n', " ") + "\n").collect();
    let command = ["cat-file", "--batch=%(objecttype) %(objectsize)", "--buffer", "--follow-symlinks"];
    let output = git(&[flags, &command].concat(), &input)?;
    let mut rest = &output[..];
    let mut next = || {
        let (header, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
        rest = after;
        // What is missing has no size, and a link that leads nowhere has another kind.
        let (kind, size) = std::str::from_utf8(header).ok()?.trim_end().rsplit_once(' ')?;
        let (content, after) = rest.split_at_checked(size.parse().ok()?)?;
        rest = after.get(1..)?;
        (kind == "blob").then(|| content.to_vec())
    };
    Ok(names.iter().map(|_| next()).collect())
}

/// A command's one line of output.
pub fn line(args: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&git(args, "")?).trim_end_matches('\n').to_owned())
}

pub fn git(args: &[&str], input: &str) -> Result<Vec<u8>> {
    let output = run_with_input(Command::new("git").args(args), input.as_bytes())?;
    if !output.status.success() {
        bail!("git says: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}
