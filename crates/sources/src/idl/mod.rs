//! Avro IDL. Each named type becomes a source of JSON that remembers where it was written.

mod compiler;
mod imports;
mod outline;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evolution::schema::{Homes, Offer, Original, Span};
use evolution::{Library, Schema, SchemaError, Source};
use serde_json::{Map, Value};

use compiler::{Compiled, Refusal};
use imports::{Part, Read};
pub use outline::outline;

pub struct Idl {
    /// The types that the file itself declares, by their full names.
    pub own: Vec<(String, Arc<Source>)>,
    /// Its `schema` declaration, or else its only record that no other uses.
    pub main: Option<Arc<Source>>,
    pub is_main_declared: bool,
    /// Its own types and the imported ones.
    pub sources: Vec<Arc<Source>>,
    pub library: Library,
    pub imports: Vec<PathBuf>,
    file: Arc<Source>,
}

pub fn is_idl(path: &Path) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case("avdl"))
}

impl Idl {
    pub fn compile(path: &Path, source: &Arc<Source>, roots: &[PathBuf], read: Read) -> Result<Idl, SchemaError> {
        let parts = imports::gather(path, source, roots, read)?;
        let (file, declaration) = (parts[0].source.clone(), parts[0].outline.main.clone());
        let texts = parts.iter().map(|part| part.numbered.clone()).collect();
        let compiled = compiler::run(texts, declaration.is_some()).map_err(|refusal| explain(refusal, &parts))?;
        let main_name = main_name(&compiled, &parts[0]);

        let mut places = HashMap::new();
        for part in &parts {
            places.extend(part.outline.types.iter().map(|declared| (&declared.full_name, (part, declared))));
        }
        let mut types = HashMap::new();
        for (name, members) in &compiled.types {
            // What has no place is from an imported protocol, or from a schema file, which stands for itself.
            let (home, heading, fields) = match places.get(name) {
                Some((part, declared)) => (&part.source, declared.heading.clone(), Some(&declared.fields)),
                None => (&file, 0..0, None),
            };
            let (text, ranges) = with_field_ranges(members);
            let fields = ranges.into_iter().filter_map(|(name, range)| Some((range, fields?.get(name)?.clone())));
            let original =
                Original { heading: Span { source: home.clone(), range: heading }, fields: fields.collect() };
            let label = if main_name == Some(name) { file.name.clone() } else { format!("{}#{name}", file.name) };
            types.insert(name.as_str(), Source::compiled(label, text, original));
        }

        let mut own = Vec::new();
        for declared in &parts[0].outline.types {
            let heading = Span { source: file.clone(), range: declared.heading.clone() };
            let unclear = || heading.error("cannot tell the namespace of this type", "give it a @namespace");
            own.push((declared.full_name.clone(), types.get(&*declared.full_name).ok_or_else(unclear)?.clone()));
        }
        let is_main_declared = declaration.is_some();
        let main = main_name.and_then(|name| types.get(name).cloned()).or_else(|| {
            let original = Original { heading: Span { source: file.clone(), range: declaration? }, fields: Vec::new() };
            Some(Source::compiled(file.name.clone(), compiled.main.as_ref()?.to_string(), original))
        });

        let schema_files = parts.iter().filter(|part| part.kind == "schema").map(|part| part.source.clone());
        let mut sources: Vec<_> = schema_files.collect();
        let mut library = Library::default();
        library.add(&sources, Offer::All);
        types.retain(|name, _| matches!(library.home_of(name, &file), Ok(None)));
        let count = sources.len();
        sources.extend(types.into_values());
        library.add(&sources[count..], Offer::All);
        let imports = parts.into_iter().skip(1).map(|part| part.path).collect();
        Ok(Idl { own, main, is_main_declared, sources, library, imports, file })
    }

    /// The type of this name, full or short, or with none the main one.
    pub fn load(&self, name: Option<&str>) -> Result<Arc<Schema>, SchemaError> {
        let is_meant = |full: &str| Some(full) == name || full.rsplit('.').next() == name;
        let named: Vec<_> = self.own.iter().filter(|(full, _)| is_meant(full)).collect();
        let message = match (name, &named[..], &self.main) {
            (None, _, Some(source)) | (_, [(_, source)], _) => return Schema::load(source, &self.library),
            _ if self.own.is_empty() => {
                return Err(
                    Span::start_of(&self.file).error("this file declares no type", "check that it is the right one")
                );
            }
            (None, ..) => "this file has no `schema` declaration, and not just one record that no other uses".into(),
            (Some(name), [], _) => format!("this file declares no type {name}"),
            (Some(name), ..) => format!("this file declares several types called {name}"),
        };
        let names: Vec<&str> = self.own.iter().map(|(full, _)| full.as_str()).collect();
        let listed = evolution::json::shortened(&names.join(", "), 200).to_string();
        let help = format!("say which type you mean, as in {}#NAME. It has: {listed}", self.file.name);
        Err(Span::start_of(&self.file).error(message, help))
    }
}

/// The full name of the main type, if there is one and it is the file's own.
fn main_name<'a>(compiled: &Compiled, file: &'a Part) -> Option<&'a str> {
    let mut own = file.outline.types.iter().map(|declared| declared.full_name.as_str());
    if let Some(declared) = &compiled.main {
        return own.find(|name| declared == name);
    }
    let (mut used, mut records) = (HashSet::new(), HashSet::new());
    for (name, members) in &compiled.types {
        let namespace = name.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let mut pending: Vec<&Value> = members.get("fields").into_iter().collect();
        while let Some(value) = pending.pop() {
            match value {
                Value::String(word) => used.extend(Some(outline::full_name(word, namespace)).filter(|one| one != name)),
                Value::Array(items) => pending.extend(items),
                _ => pending.extend(value.get("items").or(value.get("values")).or(value.get("type"))),
            }
        }
        records.extend((members.get("type") == Some(&"record".into())).then_some(name.as_str()));
    }
    let mut roots = own.filter(|name| records.contains(name) && !used.contains(*name));
    roots.next().filter(|_| roots.next().is_none())
}

/// A type as JSON, and the range of each field in that.
fn with_field_ranges(members: &Map<String, Value>) -> (String, Vec<(&str, std::ops::Range<usize>)>) {
    let (text, mut ranges, mut done) = (Value::from(members.clone()).to_string(), Vec::new(), 0);
    for field in members.get("fields").and_then(Value::as_array).into_iter().flatten() {
        let json = field.to_string();
        let start = done + text[done..].find(&json).unwrap_or(0);
        done = start + json.len();
        ranges.push((field["name"].as_str().unwrap_or_default(), start..done));
    }
    (text, ranges)
}

fn explain(Refusal { place, message, help }: Refusal, parts: &[Part]) -> SchemaError {
    let (number, range) = place.filter(|(number, _)| *number < parts.len()).unwrap_or((0, 0..0));
    let source = parts[number].source.clone();
    let range = source.text.floor_char_boundary(range.start)..source.text.ceil_char_boundary(range.end);
    Span { source, range }.error(message, help.unwrap_or_else(|| "mend the IDL here".into()))
}
