//! An IDL file with all that it imports, from whichever tree it is in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use evolution::schema::{Span, declared_names};
use evolution::{SchemaError, Source, limits};

use super::outline::{Outline, outline};
use crate::order::normal;

/// Gives the file at a path, if there is one.
pub type Read<'a> = &'a dyn Fn(&Path) -> Result<Option<Arc<Source>>>;

pub struct Part {
    pub path: PathBuf,
    pub source: Arc<Source>,
    /// As its import says: `idl`, `protocol` or `schema`.
    pub kind: String,
    pub outline: Outline,
    /// Its text for the compiler, with each import's number for its path.
    pub numbered: String,
}

impl Part {
    fn new(path: PathBuf, source: Arc<Source>, kind: &str) -> Part {
        let mut part = Part { path, source, kind: kind.into(), outline: Outline::default(), numbered: String::new() };
        if kind == "idl" {
            // A doc must not change with the line ends that git checks out.
            part.source = Source::new(&part.source.name, part.source.text.replace("\r\n", "\n"));
            part.outline = outline(&part.source.text);
        }
        part
    }

    /// Fails on JSON that is none, since the compiler would not say where.
    fn count_types(&self) -> Result<usize, SchemaError> {
        Ok(if self.kind == "idl" { self.outline.types.len() } else { declared_names(&self.source)?.len() })
    }
}

/// The file itself comes first. An import counts from its file's folder; or, as on Java's class path, from a folder
/// above that or from one of `roots`.
pub fn gather(path: &Path, source: &Arc<Source>, roots: &[PathBuf], read: Read) -> Result<Vec<Part>, SchemaError> {
    let (mut parts, mut types) = (vec![Part::new(normal(path), source.clone(), "idl")], 0);
    let mut next = 0;
    while let Some(part) = parts.get_mut(next) {
        let (path, source) = (part.path.clone(), part.source.clone());
        types += part.count_types()?;
        if part.outline.depth > 2 * limits::SCHEMA_DEPTH {
            let message = format!("brackets are nested deeper than the limit of {}", 2 * limits::SCHEMA_DEPTH);
            return Err(Span::start_of(&source).error(message, "flatten it"));
        }
        if types.max(next) > limits::IDL_TYPES {
            let message = format!("with its imports, this is over the limit of {} types or files", limits::IDL_TYPES);
            return Err(Span::start_of(&parts[0].source).error(message, "split it, or import less"));
        }
        let mut numbered = source.text.clone();
        for import in std::mem::take(&mut part.outline.imports).into_iter().rev() {
            let literal = Span { source: source.clone(), range: import.literal.clone() };
            let (path, found) = find(&literal, &path, roots, read)?;
            let number = parts.iter().position(|part| part.path == path).unwrap_or(parts.len());
            if number == parts.len() {
                parts.push(Part::new(path, found, &import.kind));
            }
            // Padded, so that the compiler's errors point to the right place.
            let path = format!("\"{number}\"");
            let padding = " ".repeat(import.literal.len().saturating_sub(path.len()));
            numbered.replace_range(import.literal, &(path + &padding));
        }
        parts[next].numbered = numbered;
        next += 1;
    }
    Ok(parts)
}

fn find(literal: &Span, user: &Path, roots: &[PathBuf], read: Read) -> Result<(PathBuf, Arc<Source>), SchemaError> {
    let wanted: String = serde_json::from_str(literal.text()).unwrap_or_else(|_| literal.text().replace('"', ""));
    let folders = user.ancestors().skip(1).chain(roots.iter().map(PathBuf::as_path));
    for path in folders.take(if wanted.starts_with('.') { 1 } else { usize::MAX }).map(|one| normal(&one.join(&wanted)))
    {
        match read(&path) {
            Ok(Some(source)) => return Ok((path, source)),
            Ok(None) => {}
            Err(error) => return Err(literal.error(format!("{error:#}"), "mend the imported file")),
        }
    }
    let help = "check the path. If it counts from another folder, name that with --include";
    Err(literal.error(format!("there is no file {} to import", literal.text()), help))
}
