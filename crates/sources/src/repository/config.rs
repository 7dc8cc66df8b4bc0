//! `schema-lab.toml`: subjects, modes, clients and accepted findings.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use evolution::schema::{Span, closest};
use evolution::{Mode, Rule, SchemaError, Source, check::Finding, clients::Client};
use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Deserializer, de::Error};
use toml::Spanned;

use crate::order::default_subject;
use crate::{git, text};

const FILE: &str = "schema-lab.toml";
const KEYS: [&str; 10] = ["mode", "clients", "exclude", "subject", "accept", "files", "name", "rule", "path", "reason"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    mode: Option<Mode>,
    #[serde(deserialize_with = "clients")]
    pub clients: Vec<Client>,
    exclude: Vec<Pattern>,
    subject: Vec<Spanned<Entry>>,
    accept: Vec<Spanned<Accept>>,
    #[serde(skip)]
    source: Option<Arc<Source>>,
    /// Patterns count from the file's own folder, and the files that they match from the root.
    #[serde(skip)]
    folder: PathBuf,
    #[serde(skip)]
    root: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    files: Pattern,
    #[serde(default, deserialize_with = "template")]
    name: Option<String>,
    mode: Option<Mode>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    subject: String,
    #[serde(deserialize_with = "rule")]
    rule: Rule,
    path: Option<String>,
    #[serde(deserialize_with = "reason")]
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(GlobMatcher);

/// The nearest folder that has the file.
pub fn folder_around(here: &Path) -> Option<PathBuf> {
    here.ancestors().find(|folder| folder.join(FILE).is_file()).map(PathBuf::from)
}

impl Config {
    /// Where the index is judged, its copy of the file counts, if it has one.
    pub(super) fn find(here: &Path, root: &Path, staged: Option<&str>) -> Result<Config> {
        let Some(folder) = folder_around(here) else { return Ok(Config { root: root.into(), ..Config::default() }) };
        let path = folder.join(FILE);
        let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
        let in_index = staged.map(|tree| git::contents(&[&format!("{tree}:{name}")])).transpose().unwrap_or_default();
        let text = match in_index.and_then(|mut one| one.pop()?) {
            Some(content) => text::read(&name, &content[..])?,
            None => text::read_file(&path)?,
        };
        let source = Source::new(name, text);
        let config = toml::from_str(&source.text).map_err(|error| explain(&error, &source))?;
        Ok(Config { source: Some(source), folder, root: root.into(), ..config })
    }

    /// A pattern that matches a folder takes all that is in it.
    fn matches(&self, Pattern(glob): &Pattern, file: &str) -> bool {
        let whole = self.root.join(file);
        whole.strip_prefix(&self.folder).is_ok_and(|inside| inside.ancestors().any(|path| glob.is_match(path)))
    }

    fn entry(&self, file: &str) -> Option<&Entry> {
        self.subject.iter().map(Spanned::get_ref).find(|entry| self.matches(&entry.files, file))
    }

    pub(super) fn excludes(&self, file: &str) -> bool {
        self.exclude.iter().any(|pattern| self.matches(pattern, file))
    }

    pub(super) fn mode(&self, file: &str) -> Option<Mode> {
        self.entry(file).and_then(|entry| entry.mode).or(self.mode)
    }

    /// The other types of an IDL file cannot share the main one's subject, so they go by their own names.
    pub(super) fn subject(&self, file: &str, type_name: Option<&str>, is_main: bool) -> String {
        let stem = default_subject(&self.root.join(file));
        let (template, record) = (self.entry(file).and_then(|entry| entry.name.as_ref()), type_name.unwrap_or(&stem));
        match template {
            Some(template) if is_main || template.contains("{record}") => {
                template.replace("{record}", record).replace("{stem}", &stem)
            }
            Some(template) => transport::registry::context::beside(template, record),
            None if is_main => stem,
            None => record.to_owned(),
        }
    }

    pub fn acceptance(&self, subject: &str, finding: &Finding) -> Option<&Accept> {
        let applies = |accept: &&Accept| {
            (&*accept.subject, accept.rule) == (subject, finding.rule)
                && accept.path.as_ref().is_none_or(|path| *path == finding.path)
        };
        self.accept.iter().map(Spanned::get_ref).find(applies)
    }

    /// A note for each settings file that lies nearer to one of the `files` than this one.
    pub(super) fn unread<'a>(&self, files: impl Iterator<Item = &'a str>) -> Vec<String> {
        let folders: BTreeSet<&Path> = files.flat_map(|file| Path::new(file).ancestors().skip(1)).collect();
        let is_unread = |folder: &&Path| {
            let whole = self.root.join(folder);
            !self.folder.starts_with(&whole) && whole.join(FILE).is_file()
        };
        let note = |folder: &Path| format!("{} counts only in a run from its own folder.", folder.join(FILE).display());
        folders.into_iter().filter(is_unread).map(note).collect()
    }

    /// A note for each entry that matches none of the `files`, and each acceptance for none of the `subjects`.
    pub(super) fn unused<'a>(
        &self,
        files: impl Iterator<Item = &'a str> + Clone,
        subjects: impl Iterator<Item = String>,
    ) -> Vec<String> {
        let Some(source) = &self.source else { return Vec::new() };
        let at = |range| format!("{}:{}", source.name, Span { source: source.clone(), range }.position().0);
        let mut notes = Vec::new();
        for entry in &self.subject {
            let pattern = &entry.get_ref().files;
            if !files.clone().any(|file| self.matches(pattern, file)) {
                notes.push(format!("{}: {} matches no schema. Mend or remove it.", at(entry.span()), pattern.0.glob()));
            }
        }
        let subjects: HashSet<String> = subjects.collect();
        for accept in self.accept.iter().filter(|accept| !subjects.contains(&accept.get_ref().subject)) {
            let (Accept { subject, rule, .. }, place) = (accept.get_ref(), at(accept.span()));
            notes.push(format!(
                "{place}: {rule} is accepted for {subject}, and that subject no longer exists. \
                 Remove the entry, or mend the name."
            ));
        }
        notes
    }
}

fn explain(error: &toml::de::Error, source: &Arc<Source>) -> SchemaError {
    let span = Span { source: source.clone(), range: error.span().unwrap_or_default() };
    let meant = closest(span.text(), KEYS.into_iter()).filter(|meant| *meant != span.text());
    let help = match meant.filter(|_| error.message().starts_with("unknown field")) {
        Some(meant) => format!("did you mean {meant}?"),
        None => "mend it here; docs/ci.md describes this file".to_owned(),
    };
    span.error(error.message(), help)
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Pattern, globset::Error> {
        let text = text.trim_start_matches("./").trim_matches('/');
        Ok(Pattern(GlobBuilder::new(text).literal_separator(true).build()?.compile_matcher()))
    }
}

fn clients<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Client>, D::Error> {
    let names = Vec::<String>::deserialize(from)?;
    if let Some(unknown) = names.iter().find(|name| Client::named(name).is_empty()) {
        let known = Client::ALL.map(Client::name).join(", ");
        return Err(Error::custom(format!("there is no client {unknown}; the clients are {known}, or all")));
    }
    Ok(Client::ALL.into_iter().filter(|client| names.iter().any(|name| Client::named(name).contains(client))).collect())
}

fn template<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let text = String::deserialize(from)?;
    if text.trim().is_empty() || text.replace("{stem}", "").replace("{record}", "").contains(['{', '}']) {
        return Err(Error::custom("a subject's name is some text, in which only {stem} and {record} are filled in"));
    }
    Ok(Some(text))
}

fn rule<'de, D: Deserializer<'de>>(from: D) -> Result<Rule, D::Error> {
    let name = String::deserialize(from)?;
    Rule::ALL.iter().copied().find(|rule| rule.name() == name).ok_or_else(|| {
        let hint = closest(&name, Rule::ALL.iter().map(|rule| rule.name()));
        let hint = hint.map_or("docs/rules.md lists them".into(), |meant| format!("did you mean {meant}?"));
        Error::custom(format!("there is no rule {name}; {hint}"))
    })
}

fn reason<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let text = String::deserialize(from)?;
    if text.trim().is_empty() { Err(Error::custom("the reason is empty; say why this does no harm")) } else { Ok(text) }
}
