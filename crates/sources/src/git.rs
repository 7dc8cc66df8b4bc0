//! Files as a git revision has them. Paths count from the current folder.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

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
    Ok(String::from_utf8_lossy(&git(&["rev-parse", "--show-cdup"], "")?).trim_end().into())
}

/// The contents of many blobs, from one run of git.
pub fn contents(ids: &[&str]) -> Result<Vec<Vec<u8>>> {
    let output = git(&["cat-file", "--batch=%(objectsize)"], &(ids.join("\n") + "\n"))?;
    let mut rest = &output[..];
    let mut next = || {
        let line = memchr::memchr(b'\n', rest)?;
        let size = std::str::from_utf8(&rest[..line]).ok()?.parse().ok()?;
        let (content, after) = rest[line + 1..].split_at_checked(size)?;
        rest = after.get(1..)?;
        Some(content.to_vec())
    };
    ids.iter().map(|id| next().with_context(|| format!("git lacks the blob {id}; run `git fetch`"))).collect()
}

fn git(args: &[&str], input: &str) -> Result<Vec<u8>> {
    let output = run_with_input(Command::new("git").args(args), input.as_bytes())?;
    if !output.status.success() {
        bail!("git says: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}
