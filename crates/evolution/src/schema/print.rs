//! From types back to compact JSON, spelled as Java spells it.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Attributes, Field, Kind, Schema, TypeId, split};
use crate::{json::quoted, limits};

#[derive(Clone, Copy, Default)]
pub struct Style {
    /// Name the types of included sources instead of defining them.
    pub keep_references: bool,
    /// Sort attributes and aliases, so that schemas that differ only in their order print alike.
    pub normalize: bool,
    /// The keys of attributes to leave out, or `aliases`.
    pub without: &'static [&'static str],
}

/// Java's serializer adds this to the strings and maps of what it registers. It changes no byte of a message.
const JAVA_STRING: &str = "avro.java.string";
const IDENTITY: Style = Style { keep_references: false, normalize: true, without: &[JAVA_STRING] };

impl Schema {
    pub fn print(&self, style: Style) -> String {
        // From the root, types nest no deeper than they did when they were parsed.
        self.print_type(self.root, "", style, &HashSet::default()).unwrap_or_default()
    }

    /// Equal for two texts of one schema, however each is laid out, split into files, or passed through Java.
    pub fn identity(&self) -> String {
        self.print(IDENTITY)
    }

    /// Whether a registry takes the two for one schema, and so gives them one id.
    pub fn is_same(&self, other: &Schema) -> bool {
        let style = Style { without: &[], ..IDENTITY };
        let is_copy = self.source.text == other.source.text && self.includes().is_empty();
        is_copy || self.all_fields().count() == other.all_fields().count() && self.print(style) == other.print(style)
    }

    /// Whether its type `id` is the whole of `other`.
    pub fn has_at(&self, id: TypeId, other: &Schema) -> bool {
        self.print_type(id, "", IDENTITY, &HashSet::default()) == Some(other.identity())
    }

    /// Whether `other` is this schema, but for what is inside the types that this takes from other files.
    pub fn has_own_part_of(&self, other: &Schema) -> bool {
        let home = |id: TypeId| self[id].span.as_written().source;
        let is_shared = |&id: &TypeId| self[id].name.is_some() && !Arc::ptr_eq(&home(id), &home(self.root));
        let shared = (0..self.types.len()).filter(is_shared).map(|id| self[id].tag()).collect();
        self.print_type(self.root, "", IDENTITY, &shared) == other.print_type(other.root, "", IDENTITY, &shared)
    }

    /// The text to register with `references`, whose types it only names.
    pub fn text_beside(&self, references: &[&Schema]) -> String {
        let known = references.iter().flat_map(|reference| reference.type_names()).collect();
        self.print_type(self.root, "", Style::default(), &known).unwrap_or_default()
    }

    /// Equal where Java's `Schema.equals` is, which overlooks docs and aliases.
    pub(crate) fn java_identity(&self) -> String {
        self.print(Style { normalize: true, without: &[JAVA_STRING, "doc", "aliases"], ..Style::default() })
    }

    /// One type as it would be spelled inside `namespace`, where the names in `known` are defined.
    /// `None` if it would nest too deep to load, as a long chain of named types does.
    pub(crate) fn print_type(
        &self,
        id: TypeId,
        namespace: &str,
        style: Style,
        known: &HashSet<&str>,
    ) -> Option<String> {
        Printer { schema: self, style, known, defined: HashSet::default() }.any(id, namespace, 0)
    }

    /// Text that stands alone: the source itself, unless it has comments, needs other files or was compiled.
    pub fn portable_text(&self) -> String {
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&self.source.text).is_ok();
        if is_json && self.includes().is_empty() && self.source.original.is_none() {
            self.source.text.trim().to_owned()
        } else {
            self.print(Style::default())
        }
    }
}

struct Printer<'a> {
    schema: &'a Schema,
    style: Style,
    known: &'a HashSet<&'a str>,
    defined: HashSet<&'a str>,
}

impl Printer<'_> {
    fn any(&mut self, id: TypeId, around: &str, depth: usize) -> Option<String> {
        // A union can stand around each level that the limit counts.
        (depth <= 2 * limits::SCHEMA_DEPTH + 1).then_some(())?;
        let (ty, depth) = (&self.schema[id], depth + 1);
        let mut members = vec![("type", quoted(ty.kind.word()))];
        let mut namespace = around;
        if let Some(name) = &ty.name {
            let elsewhere = self.style.keep_references && !Arc::ptr_eq(&ty.span.source, &self.schema.source);
            if elsewhere || self.known.contains(name.full.as_str()) || !self.defined.insert(&name.full) {
                return Some(quoted(relative(&name.full, around)));
            }
            namespace = name.namespace();
            members.push(("name", quoted(name.short())));
            members.extend((namespace != around).then(|| ("namespace", quoted(namespace))));
        }
        match &ty.kind {
            Kind::Union(branches) => {
                let branches = branches.iter().map(|&branch| self.any(branch, namespace, depth));
                return Some(list(branches.collect::<Option<Vec<_>>>()?.into_iter()));
            }
            Kind::Array(items) => members.push(("items", self.any(*items, namespace, depth)?)),
            Kind::Map(values) => members.push(("values", self.any(*values, namespace, depth)?)),
            Kind::Fixed(size) => members.push(("size", size.to_string())),
            Kind::Enum(choices) => members.push(("symbols", list(choices.symbols.iter().map(|symbol| quoted(symbol))))),
            Kind::Record(fields) => {
                let fields = fields.iter().map(|field| self.field(field, namespace, depth));
                members.push(("fields", list(fields.collect::<Option<Vec<_>>>()?.into_iter())));
            }
            _ if !ty.attributes.iter().any(|(key, _)| self.keeps(key)) => return Some(quoted(ty.kind.word())),
            _ => {}
        }
        let aliases = ty.name.iter().flat_map(|name| &name.aliases).map(|alias| match split(alias) {
            ("", short) if !namespace.is_empty() => quoted(&format!(".{short}")),
            _ => quoted(relative(alias, namespace)),
        });
        Some(self.object(members, &ty.attributes, aliases.collect()))
    }

    fn field(&mut self, field: &Field, namespace: &str, depth: usize) -> Option<String> {
        let mut members = vec![("name", quoted(&field.name)), ("type", self.any(field.ty, namespace, depth)?)];
        members.extend(field.default.as_ref().map(|default| ("default", default.json.clone())));
        Some(self.object(members, &field.attributes, field.aliases.iter().map(|alias| quoted(alias)).collect()))
    }

    fn keeps(&self, key: &str) -> bool {
        !self.style.without.contains(&key)
    }

    fn object(&self, members: Vec<(&str, String)>, attributes: &Attributes, mut aliases: Vec<String>) -> String {
        let mut attributes: Vec<_> = attributes.iter().map(|(key, value)| (key.as_str(), value.clone())).collect();
        if self.style.normalize {
            attributes.sort();
            aliases.sort();
        }
        // Where the standard members stood never makes another schema.
        attributes
            .sort_by_key(|(key, _)| ["doc", "default", "order"].iter().position(|known| known == key).unwrap_or(3));
        let aliases = (!aliases.is_empty()).then(|| ("aliases", list(aliases.into_iter())));
        let all = members.into_iter().chain(attributes).chain(aliases).filter(|(key, _)| self.keeps(key));
        format!("{{{}}}", all.map(|(key, value)| format!("{}:{value}", quoted(key))).collect::<Vec<_>>().join(","))
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

fn relative<'a>(full: &'a str, namespace: &str) -> &'a str {
    let (space, short) = split(full);
    if space == namespace && Kind::primitive(short).is_none() { short } else { full }
}
