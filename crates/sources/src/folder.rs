//! A folder as one history: which of its files are versions, and whether they are versions of one schema.

use std::{collections::HashSet, path::Path};

use anyhow::{Result, bail};
use evolution::Schema;

use crate::Version;
use crate::order::are_numbered_alike;
use crate::tree::File;

/// Beside .avsc files, an IDL file counts only if it is numbered as they are, and none of them is made from it.
pub fn leave_out_spare_idl(folder: &Path, files: &mut Vec<File>) {
    let inside = |file: &File| file.absolute.strip_prefix(folder).unwrap_or(folder).to_owned();
    let json: Vec<File> = files.iter().filter(|file| !file.is_idl()).cloned().collect();
    let is_version = |idl: &File| {
        let is_alike = |other: &File| are_numbered_alike(&[idl, other].map(inside));
        json.iter().any(is_alike) && json.iter().all(|other| other.path != idl.path.with_extension("avsc"))
    };
    files.retain(|file| json.is_empty() || !file.is_idl() || is_version(file));
}

/// Leaves out the files that only hold types for the others. `versions` are the folder's files in natural order.
pub fn history(argument: &str, folder: &Path, mut versions: Vec<Version>) -> Result<Vec<Version>> {
    // One file can go by two names, through --include, so it is known by its text.
    let used: Vec<_> = versions.iter().flat_map(|version| version.schema.includes()).collect();
    let used: HashSet<&str> = used.iter().map(|source| source.text.as_str()).collect();
    let names: Vec<String> = versions.iter().map(|version| version.schema.name().to_owned()).collect();
    let all: Vec<_> = versions.iter().filter_map(|version| version.path()?.strip_prefix(folder).ok()).collect();
    if !are_numbered_alike(&all) {
        versions.retain(|version| !used.contains(version.schema.source.text.as_str()));
    }

    let inside: Vec<&Path> = versions.iter().filter_map(|version| version.path()?.strip_prefix(folder).ok()).collect();
    let is_nested = |at: usize| inside[at].components().nth(1).is_some();
    let is_numbered = are_numbered_alike(&inside);
    let follows = |at: usize| match (is_nested(at - 1), is_nested(at)) {
        (true, true) if inside[at - 1].parent() == inside[at].parent() => false,
        (true, false) | (false, true) => false,
        _ => is_numbered || are_one_type(&versions[at - 1].schema, &versions[at].schema),
    };
    let strangers = match (1..versions.len()).find(|&at| !follows(at)) {
        Some(at) => [versions[at - 1].schema.name(), versions[at].schema.name()].join(" and "),
        None if versions.is_empty() => names[..names.len().min(2)].join(" and "),
        None => return Ok(versions),
    };
    bail!(
        "{argument} is no history: {strangers} are unrelated schemas, not versions of one.\n\
         Name the files that you mean, oldest first, or call the versions v1.avsc, v2.avsc and so on."
    )
}

/// The same full name, but for a number in the namespace, or an alias for it. Connectors call every record `Value`.
fn are_one_type(old: &Schema, new: &Schema) -> bool {
    let (old, new) = (&old[old.root], &new[new.root]);
    let (Some(old), Some(new)) = (&old.name, &new.name) else { return old.tag() == new.tag() };
    let unnumbered = |namespace: &str| namespace.replace(|c: char| c.is_ascii_digit() || c == '_', "");
    old.short() == new.short() && unnumbered(old.namespace()) == unnumbered(new.namespace())
        || new.aliases.contains(&old.full)
        || old.aliases.contains(&new.full)
}
