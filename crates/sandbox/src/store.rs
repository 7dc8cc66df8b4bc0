//! The registry's memory and rules, as Confluent's has them. Verdicts come from the plan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use evolution::check::Finding;
use evolution::schema::{Offer, Style};
use evolution::{Library, Mode, Schema, Severity, Source, check};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use transport::registry::context;
use uuid::Uuid;

/// One of Confluent's error codes, whose first three digits are the HTTP status, and a message.
pub struct Fault(pub u32, pub String);

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub name: String,
    pub subject: String,
    pub version: i64,
}

/// What a request says of a schema.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Submitted {
    pub schema: Option<String>,
    schema_type: Option<String>,
    references: Option<Vec<Reference>>,
    metadata: Option<Value>,
}

pub struct Content {
    pub text: String,
    pub references: Vec<Reference>,
    /// It changes no message, but makes another version with another id.
    pub metadata: Option<Value>,
    pub guid: Uuid,
    pub schema: Arc<Schema>,
    /// The same for schemas that differ only in the order of their attributes.
    normal: String,
}

#[derive(Clone)]
pub struct Version {
    pub subject: String,
    pub number: u32,
    pub id: u32,
    pub deleted: bool,
    pub content: Arc<Content>,
}

#[derive(Clone, Copy, Default)]
pub struct Config {
    pub mode: Option<Mode>,
    /// Whether a new schema's names and defaults are checked.
    pub validates: Option<bool>,
}

/// Subjects go by their qualified names, such as `:.qa:trips-value`.
#[derive(Default)]
pub struct Store {
    /// In the order of registration.
    pub versions: Vec<Version>,
    /// By subject, by context, and under the empty name the registry's own.
    pub configs: BTreeMap<String, Config>,
    /// By context.
    last_ids: BTreeMap<String, u32>,
}

impl Reference {
    fn beside(&self, parent: &str) -> String {
        qualified(parent, &self.subject)
    }
}

impl Version {
    pub fn context(&self) -> &str {
        context::split(&self.subject).0
    }
}

/// The one spelling of the subject that `name` means beside `parent`.
pub fn qualified(parent: &str, name: &str) -> String {
    let whole = context::beside(parent, name);
    let (prefix, name) = context::split(&whole);
    format!("{prefix}{name}")
}

impl Store {
    pub fn of<'a>(&'a self, subject: &'a str, with_deleted: bool) -> impl DoubleEndedIterator<Item = &'a Version> {
        self.versions.iter().filter(move |version| version.subject == subject && (with_deleted || !version.deleted))
    }

    pub fn existing<'a>(&'a self, subject: &'a str, with_deleted: bool) -> Result<Vec<&'a Version>> {
        let versions: Vec<_> = self.of(subject, with_deleted).collect();
        if versions.is_empty() { Err(Fault(40401, format!("Subject '{subject}' not found."))) } else { Ok(versions) }
    }

    /// The version with this number, or the latest.
    pub fn version<'a>(&'a self, subject: &'a str, number: Option<u32>, with_deleted: bool) -> Result<&'a Version> {
        let versions = self.existing(subject, with_deleted)?;
        let found = versions.into_iter().rfind(|version| number.is_none_or(|number| version.number == number));
        found.ok_or_else(|| Fault(40402, format!("Version {} not found.", number.unwrap_or(0))))
    }

    /// A subject's own setting, or else its context's, or else the registry's.
    fn in_force<T>(&self, subject: &str, setting: impl Fn(&Config) -> Option<T>) -> Option<T> {
        [subject, context::split(subject).0, ""].into_iter().find_map(|scope| setting(self.configs.get(scope)?))
    }

    pub fn mode(&self, subject: &str) -> Mode {
        self.in_force(subject, |config| config.mode).unwrap_or_default()
    }

    /// The prefix of each context but the default one.
    pub fn contexts(&self) -> impl Iterator<Item = &String> {
        self.last_ids.keys().filter(|prefix| !prefix.is_empty())
    }

    /// Where a look-up tries a subject: as it is, and if it names no context, then in each of the others.
    pub fn everywhere(&self, subject: &str) -> Vec<String> {
        let others = self.contexts().filter(|_| context::split(subject).0.is_empty());
        [subject.to_owned()].into_iter().chain(others.map(|prefix| format!("{prefix}{subject}"))).collect()
    }

    /// A version with this id: that of `subject` in some context, or else any in the subject's own.
    pub fn by_id(&self, id: u32, subject: &str) -> Option<&Version> {
        let holders = || self.versions.iter().filter(move |version| version.id == id);
        let hinted = self.everywhere(subject).iter().find_map(|subject| holders().find(|one| one.subject == *subject));
        hinted.or_else(|| holders().find(|one| one.context() == context::split(subject).0))
    }

    /// With `is_new`, it must also be a schema that `subject` may take.
    pub fn parse(&self, subject: &str, body: &Submitted, is_new: bool, normalize: bool) -> Result<Content> {
        let (text, references) =
            (body.schema.as_deref().unwrap_or_default(), body.references.clone().unwrap_or_default());
        let invalid = |why: String| Fault(42201, format!("Invalid schema {text}, details: {why}"));
        if body.schema_type.as_ref().is_some_and(|kind| kind != "AVRO") {
            return Err(Fault(42201, "The sandbox's registry holds only Avro schemas.".into()));
        }
        let mut library = Library::default();
        self.follow(subject, &references, &mut BTreeSet::new(), &mut library).map_err(|Fault(_, why)| invalid(why))?;
        let schema =
            Schema::load(&Source::new("schema", text), &library).map_err(|error| invalid(error.to_string()))?;
        if is_new && self.in_force(subject, |config| config.validates).unwrap_or(true) {
            schema.check_as_new().map_err(|error| invalid(error.to_string()))?;
        }
        let [text, normal] =
            [normalize, true].map(|normalize| schema.print(Style { keep_references: true, normalize, without: &[] }));
        let named = references.iter().map(|one| format!("{}{}{}", one.name, one.subject, one.version));
        let all = named.chain(body.metadata.iter().map(Value::to_string)).fold(text.clone(), |all, one| all + &one);
        let guid = Uuid::from_bytes(md5::compute(all).0);
        Ok(Content { text, references, metadata: body.metadata.clone(), guid, schema, normal })
    }

    /// Depth first, so that of two versions of one type the first one met wins.
    fn follow(
        &self,
        parent: &str,
        references: &[Reference],
        seen: &mut BTreeSet<String>,
        library: &mut Library,
    ) -> Result<()> {
        for reference in references {
            if seen.insert(reference.name.clone()) {
                let subject = reference.beside(parent);
                let target = self.version(&subject, u32::try_from(reference.version).ok(), true)?;
                library.add(std::slice::from_ref(&target.content.schema.source), Offer::All);
                self.follow(&subject, &target.content.references, seen, library)?;
            }
        }
        Ok(())
    }

    /// A request with no metadata finds the latest version that differs only in that.
    pub fn look_up<'a>(&'a self, subject: &'a str, content: &Content, with_deleted: bool) -> Option<&'a Version> {
        self.of(subject, with_deleted).rfind(|version| {
            let held = &version.content;
            (&held.normal, &held.references) == (&content.normal, &content.references)
                && (content.metadata.is_none() || held.metadata == content.metadata)
        })
    }

    pub fn register(&mut self, subject: &str, content: Content) -> Result<Version> {
        if let Some(known) = self.look_up(subject, &content, false) {
            return Ok(known.clone());
        }
        let problems = problems(&self.of(subject, false).collect::<Vec<_>>(), &content, self.mode(subject));
        if !problems.is_empty() {
            let what = "Schema being registered is incompatible with an earlier schema for subject";
            return Err(Fault(40901, format!("{what} \"{subject}\", details: [{}]", problems.join(", "))));
        }
        let number = self.of(subject, true).map(|version| version.number).max().unwrap_or(0) + 1;
        let prefix = context::split(subject).0;
        let shared = self.versions.iter().find(|one| one.content.guid == content.guid && one.context() == prefix);
        let last_id = self.last_ids.entry(prefix.to_owned()).or_default();
        let id = shared.map_or(*last_id + 1, |version| version.id);
        *last_id = id.max(*last_id);
        self.versions.retain(|version| !(version.subject == subject && version.id == id));
        let version = Version { subject: subject.to_owned(), number, id, deleted: false, content: Arc::new(content) };
        self.versions.push(version.clone());
        Ok(version)
    }

    /// The ids of the live schemas that refer to a version.
    pub fn referrers(&self, target: &Version) -> BTreeSet<u32> {
        let refers = |version: &&Version| {
            let mut references = version.content.references.iter();
            references
                .any(|one| one.beside(&version.subject) == target.subject && one.version == i64::from(target.number))
        };
        self.versions.iter().filter(|version| !version.deleted).filter(refers).map(|version| version.id).collect()
    }

    /// Deletes one version or all of a subject's, and returns their numbers. A permanent deletion follows a soft one.
    pub fn delete(&mut self, subject: &str, number: Option<u32>, permanent: bool) -> Result<Vec<u32>> {
        let (mut chosen, codes) = match number {
            Some(_) => (vec![self.version(subject, number, true)?], (40406, 40407)),
            None => (self.existing(subject, true)?, (40404, 40405)),
        };
        if permanent && chosen.iter().any(|version| !version.deleted) {
            return Err(Fault(codes.1, format!("Soft-delete it in '{subject}' before deleting it permanently.")));
        }
        chosen.retain(|version| permanent || !version.deleted);
        if chosen.is_empty() {
            return Err(Fault(codes.0, format!("It is soft-deleted in '{subject}' already. Add permanent=true.")));
        }
        if chosen.iter().any(|version| !self.referrers(version).is_empty()) {
            return Err(Fault(42206, format!("Another schema refers to '{subject}'.")));
        }
        let numbers: Vec<u32> = chosen.iter().map(|version| version.number).collect();
        self.versions.retain_mut(|version| {
            let is_chosen = version.subject == subject && numbers.contains(&version.number);
            version.deleted |= is_chosen;
            !(is_chosen && permanent)
        });
        if permanent && self.of(subject, true).next().is_none() {
            self.configs.remove(subject);
        }
        Ok(numbers)
    }
}

/// Why `content` may not follow `earlier`, in the shape of Confluent's details. Empty if it may.
pub fn problems(earlier: &[&Version], content: &Content, mode: Mode) -> Vec<String> {
    let schemas: Vec<_> = earlier.iter().map(|version| version.content.schema.clone()).collect();
    let mut breaks = check::check(&schemas, &content.schema, mode).findings;
    breaks.retain(|finding| finding.severity() == Severity::Break);
    let earlier = &earlier[mode.covers(earlier.len())];
    let Some(newest) = breaks.first().map(|finding| finding.version) else { return Vec::new() };
    let details =
        breaks.iter().filter(|finding| finding.version == newest).map(|Finding { rule, message, path, .. }| {
            format!("{{errorType:'{rule}', description:'{message}', additionalInfo:'{path}'}}")
        });
    let context = [
        format!("{{oldSchemaVersion: {}}}", earlier[newest].number),
        format!("{{oldSchema: '{}'}}", evolution::json::shortened(&earlier[newest].content.text, 10_240)),
        format!("{{validateFields: 'false', compatibility: '{mode}'}}"),
    ];
    details.chain(context).collect()
}
