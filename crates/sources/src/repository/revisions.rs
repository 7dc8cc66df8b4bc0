//! What git says about a whole repository. Each question takes one run of it, however many files there are.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::git::{git, line};
use crate::tree::is_schema;

/// A protocol is never judged, but IDL can import one.
const PATTERNS: [&str; 3] = [":(top,icase)*.avsc", ":(top,icase)*.avdl", ":(top,icase)*.avpr"];
const LINK: &str = "120000";
const DEEPEN: &str = "Run `git fetch --unshallow`; in GitHub Actions, give actions/checkout `fetch-depth: 0`.";

/// A path, and the name by which git gives its content.
pub type Listed = (PathBuf, Option<String>);

/// A folder, and the commit that it is at.
pub type Submodule = (PathBuf, String);

/// A commit's parent, and the files that differ there. One with no content did not exist yet.
pub struct Step {
    pub parent: String,
    pub files: Vec<Listed>,
}

pub fn is_listed(path: &Path) -> bool {
    is_schema(path) || path.extension().is_some_and(|end| end.eq_ignore_ascii_case("avpr"))
}

/// Where HEAD left `reference`, under that name if it has not moved on since. Before the first commit, HEAD is nothing.
pub fn merge_base(reference: &str) -> Result<Option<String>> {
    let resolve =
        |name: &str| line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]);
    let Ok(commit) = resolve(reference) else {
        if reference == "HEAD" {
            return Ok(None);
        }
        let remote = format!("origin/{reference}");
        match resolve(&remote) {
            Ok(_) => bail!("git has no revision {reference} here, but it has {remote}. Pass that to --against."),
            Err(_) if is_shallow() => bail!(
                "git has no revision {reference}, and this is a shallow clone, which may lack it. {DEEPEN} \
                 A clone of one branch also needs `git remote set-branches origin '*'` before that."
            ),
            Err(_) => {
                bail!("git has no revision {reference}. Check the name with `git branch --all`, or run `git fetch`.")
            }
        }
    };
    match line(&["merge-base", &commit, "HEAD"]) {
        Ok(base) if base == commit && !reference.contains(':') => Ok(Some(reference.to_owned())),
        Ok(base) => Ok(Some(shortened(&base).to_owned())),
        Err(_) if is_shallow() => {
            bail!("this is a shallow clone, so git cannot tell where HEAD left {reference}. {DEEPEN}")
        }
        Err(_) => bail!("HEAD and {reference} have no commit in common. Pass the branch that this one began from."),
    }
}

fn shortened(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

fn is_shallow() -> bool {
    line(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
}

pub fn index_tree() -> Result<String> {
    line(&["write-tree"]).context("cannot read what is staged. If a merge has conflicts, resolve them first")
}

/// The files that git tracks or would add. Those that a sparse checkout leaves out come with their content's name.
pub fn working_files() -> Result<Vec<Listed>> {
    let flags = ["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", "--full-name", "--"];
    let listing = git(&[&flags[..], &PATTERNS].concat(), "")?;
    let file = |entry: &[u8]| match entry.strip_prefix(b"? ") {
        Some(untracked) => Some((path(untracked), None)),
        None => {
            let (about, path) = columns(entry)?;
            Some((path, about.get(2).filter(|_| about[0] == "S").map(|id| id.to_string())))
        }
    };
    Ok(listing.split(|byte| *byte == 0).filter_map(file).collect())
}

/// The files of a revision, and the commit that it has of each submodule. `flags` can name another repository.
pub fn files_at(flags: &[&str], revision: &str) -> Result<(Vec<Listed>, Vec<Submodule>)> {
    let listing = git(&[flags, &["ls-tree", "-r", "-z", "--full-tree", revision]].concat(), "")?;
    let (mut files, mut submodules) = (Vec::new(), Vec::new());
    for (about, path) in listing.split(|byte| *byte == 0).filter_map(columns) {
        match about[..] {
            [mode, "blob", id] if is_listed(&path) => {
                files.push((path.clone(), content_name(revision, &path, mode, id)))
            }
            [_, "commit", id] => submodules.push((path, id.to_owned())),
            _ => {}
        }
    }
    Ok((files, submodules))
}

/// Back from `revision` along its own branch. What a merged branch held on its way was never released.
pub fn steps_before(revision: &str) -> Result<Vec<Step>> {
    if is_shallow() {
        bail!("a file's earlier commits are needed, as in any transitive mode, but this is a shallow clone. {DEEPEN}");
    }
    let commits = git(&["rev-list", "--first-parent", "--parents", revision, "--"], "")?;
    // Given only its first parent, a merge is compared with that alone.
    let pair = |line: &str| {
        let mut ids = line.split(' ');
        Some(format!("{} {}\n", ids.next()?, ids.next()?))
    };
    let pairs: String = String::from_utf8_lossy(&commits).lines().filter_map(pair).collect();
    let flags = ["diff-tree", "--stdin", "-r", "-z", "--no-renames", "--"];
    let changes = git(&[&flags[..], &PATTERNS].concat(), &pairs)?;

    let (mut words, mut steps) = (changes.split(|byte| *byte == 0).filter(|word| !word.is_empty()), Vec::<Step>::new());
    while let Some(word) = words.next() {
        let word = String::from_utf8_lossy(word);
        match (word.split(' ').collect::<Vec<_>>().as_slice(), steps.last_mut()) {
            ([mode, _, id, ..], Some(step)) => {
                let path = path(words.next().unwrap_or_default());
                let content = content_name(&step.parent, &path, mode.trim_start_matches(':'), id);
                step.files.push((path, content));
            }
            _ => steps.push(Step { parent: format!("{}~", shortened(&word)), files: Vec::new() }),
        }
    }
    Ok(steps)
}

/// Git follows a link only if it is asked by path.
fn content_name(revision: &str, path: &Path, mode: &str, id: &str) -> Option<String> {
    match mode {
        "000000" => None,
        LINK => Some(format!("{revision}:{}", path.display())),
        _ => Some(id.to_owned()),
    }
}

/// The words before a tab, and the path after it.
fn columns(entry: &[u8]) -> Option<(Vec<&str>, PathBuf)> {
    let (about, rest) = entry.split_at(memchr::memchr(b'\t', entry)?);
    Some((std::str::from_utf8(about).ok()?.split(' ').collect(), path(&rest[1..])))
}

fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
