//! What lessons and exercises share: they are TOML files, built in or a teacher's own, with prose and files.

use std::fs;
use std::path::{Component, Path};

use anstyle::Style;
use anyhow::{Context, Result, bail, ensure};
use cli::{screen, style::paint, text::harmless};
use include_dir::Dir;

/// Longer lines of prose are hard to read.
const WIDEST_PROSE: usize = 96;

/// In the order of their file names, which start with a number.
pub fn built_in<T>(folder: &Dir, parse: fn(&Path, &str) -> Result<T>) -> Result<Vec<T>> {
    let mut files: Vec<_> = folder.files().collect();
    files.sort_by_key(|file| file.path());
    files.iter().map(|file| parse(file.path(), file.contents_utf8().unwrap_or_default())).collect()
}

pub fn load<T>(path: &Path, parse: fn(&Path, &str) -> Result<T>) -> Result<T> {
    parse(path, &sources::text::read_file(path)?.replace("\r\n", "\n"))
}

/// For `04-the-gate.toml`, `the-gate`.
pub fn id_of(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let numbered = stem.split_once('-').filter(|(number, _)| number.parse::<u32>().is_ok());
    numbered.map_or(&*stem, |(_, id)| id).to_owned()
}

/// A sentence to add to an error, if a known id is near.
pub fn suggestion<'a>(wanted: &str, ids: impl Iterator<Item = &'a str>) -> String {
    evolution::schema::closest(wanted, ids).map_or(String::new(), |id| format!(" Did you mean {id}?"))
}

pub fn inside_folder(name: &str) -> Result<()> {
    let is_plain = !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_plain, "{name:?} must be a name inside the folder");
    Ok(())
}

/// Never replaces what a learner has changed.
pub fn write_new(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|there| there != text.as_bytes()) {
        bail!("{} exists with other content. Move it, or name another folder.", path.display());
    }
    write(path, text)
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// With a blank line after it, if there is any text.
pub fn paragraph(style: Style, text: &str) -> String {
    let words = harmless(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let width = screen::width().map_or(WIDEST_PROSE, |width| width.min(WIDEST_PROSE));
    if words.is_empty() { words } else { paint(style, screen::fill(&words, width, "")) + "\n\n" }
}
