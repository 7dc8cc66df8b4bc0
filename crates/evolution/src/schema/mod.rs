//! A parsed schema: its types in a list, addressed by index, each with its place in the source.

mod declare;
mod defaults;
mod foreign;
mod library;
mod misspelt;
mod parse;
mod print;
mod source;
pub(crate) mod syntax;

use std::{ops::Index, sync::Arc};

use crate::logical::Logical;
pub use library::{Homes, Library, Offer, declared_names};
pub use print::Style;
pub use source::{Original, SchemaError, Source, Span};

pub type TypeId = usize;

#[derive(Debug)]
pub struct Schema {
    pub root: TypeId,
    pub types: Vec<Type>,
    pub source: Arc<Source>,
    /// The first of each that history may hold, and a new schema may not.
    bad_name: Option<SchemaError>,
    bad_default: Option<SchemaError>,
}

/// Members that do not shape the data, such as `doc`: each key with its compact JSON.
pub type Attributes = Vec<(String, String)>;

#[derive(Debug)]
pub struct Type {
    pub kind: Kind,
    /// Records, enums and fixeds have one.
    pub name: Option<Name>,
    pub logical: Option<Logical>,
    /// Why its `logicalType` has no effect, if it has none.
    pub ignored: Option<String>,
    /// What its `connect.name` says that it means. JSON and Parquet keep such a value as it is.
    pub connect: Option<Logical>,
    pub attributes: Attributes,
    pub span: Span,
}

#[derive(Debug)]
pub enum Kind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Array(TypeId),
    Map(TypeId),
    Union(Vec<TypeId>),
    Record(Vec<Field>),
    Enum(Enum),
    Fixed(usize),
}

#[derive(Debug)]
pub struct Name {
    pub full: String,
    /// Full names that this type had before.
    pub aliases: Vec<String>,
}

#[derive(Debug)]
pub struct Enum {
    pub symbols: Vec<String>,
    pub default: Option<usize>,
    pub symbols_span: Span,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub ty: TypeId,
    pub aliases: Vec<String>,
    pub default: Option<FieldDefault>,
    pub attributes: Attributes,
    pub span: Span,
    /// Where the field spells its type, which for a named type need not be the definition.
    pub type_span: Span,
}

#[derive(Debug)]
pub struct FieldDefault {
    pub json: String,
    /// The value in Avro's binary form. `None` if it must fail on use, as an unknown symbol does.
    pub bytes: Option<Vec<u8>>,
    pub misspelt: Option<Box<Misspelling>>,
}

/// Text in a default where Avro takes bytes.
#[derive(Clone, Debug)]
pub struct Misspelling {
    /// The string, which may lie inside a larger default.
    pub span: Span,
    /// What Java takes it for, as plain JSON.
    pub taken: String,
    /// What it seems to mean, if that can be told.
    pub meant: Option<String>,
    /// The JSON string for what is meant, or else for zero.
    pub right: String,
    /// A lone "2" is also how Java itself prints the bytes of 0.50.
    pub is_certain: bool,
}

impl Schema {
    /// Fails on what Confluent's registry refuses in a schema that it does not hold yet.
    pub fn check_as_new(&self) -> Result<(), SchemaError> {
        self.bad_name.clone().map_or_else(|| self.check_defaults(), Err)
    }

    /// Fails on a default that is not of its field's type.
    pub fn check_defaults(&self) -> Result<(), SchemaError> {
        self.bad_default.clone().map_or(Ok(()), Err)
    }

    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// The included sources that it takes types from.
    pub fn includes(&self) -> Vec<Arc<Source>> {
        let mut used: Vec<Arc<Source>> = self.types.iter().map(|ty| ty.span.source.clone()).collect();
        used.retain(|source| !Arc::ptr_eq(source, &self.source));
        used.sort_by_key(Arc::as_ptr);
        used.dedup_by_key(|source| Arc::as_ptr(source));
        used
    }

    /// The full names of its records, enums and fixeds.
    pub fn type_names(&self) -> impl Iterator<Item = &str> {
        self.types.iter().filter_map(|ty| Some(ty.name.as_ref()?.full.as_str()))
    }

    /// Each field of each record.
    pub fn all_fields(&self) -> impl Iterator<Item = (&Type, &Field)> {
        self.types.iter().flat_map(|ty| ty.fields().iter().map(move |field| (ty, field)))
    }

    /// A union's branches, and then the type itself.
    pub fn with_branches(&self, id: TypeId) -> impl Iterator<Item = TypeId> {
        self[id].branches().iter().copied().chain([id])
    }

    /// A union's first branch that is not null, or else the type itself.
    pub fn without_null(&self, id: TypeId) -> &Type {
        self.with_branches(id).map(|id| &self[id]).find(|ty| !matches!(ty.kind, Kind::Null)).unwrap_or(&self[id])
    }

    /// A type in a few words, such as `array of string` or `null or record Address`.
    pub fn describe(&self, id: TypeId) -> String {
        let ty = &self[id];
        match (&ty.kind, &ty.name, ty.meaning()) {
            (kind, _, Some(logical)) => format!("{logical} ({})", kind.word()),
            (kind, Some(name), _) => format!("{} {}", kind.word(), name.short()),
            (kind @ (Kind::Array(inner) | Kind::Map(inner)), ..) => match self[*inner].kind {
                Kind::Union(_) => format!("{} of ({})", kind.word(), self.describe(*inner)),
                _ => format!("{} of {}", kind.word(), self.describe(*inner)),
            },
            (Kind::Union(branches), ..) if (1..=6).contains(&branches.len()) => {
                branches.iter().map(|&branch| self.describe(branch)).collect::<Vec<_>>().join(" or ")
            }
            (Kind::Union(branches), ..) => format!("a union of {} types", branches.len()),
            (kind, ..) => kind.word().to_owned(),
        }
    }
}

impl Index<TypeId> for Schema {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

impl Field {
    /// Its aliases, and then its own name.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.aliases.iter().chain([&self.name])
    }
}

impl Type {
    /// What its values stand for, in Avro's terms or in Kafka Connect's.
    pub fn meaning(&self) -> Option<Logical> {
        self.logical.or(self.connect)
    }

    /// What tells it from the other branches of a union: its full name, or else its kind.
    pub fn tag(&self) -> &str {
        self.name.as_ref().map_or(self.kind.word(), |name| &name.full)
    }

    pub fn fields(&self) -> &[Field] {
        if let Kind::Record(fields) = &self.kind { fields } else { &[] }
    }

    pub fn branches(&self) -> &[TypeId] {
        if let Kind::Union(branches) = &self.kind { branches } else { &[] }
    }

    /// The types directly inside it.
    pub fn parts(&self) -> Vec<TypeId> {
        match &self.kind {
            Kind::Array(inner) | Kind::Map(inner) => vec![*inner],
            _ => self.fields().iter().map(|field| field.ty).chain(self.branches().iter().copied()).collect(),
        }
    }

    pub fn symbols(&self) -> &[String] {
        if let Kind::Enum(choices) = &self.kind { &choices.symbols } else { &[] }
    }
}

impl Kind {
    pub fn word(&self) -> &'static str {
        match self {
            Kind::Null => "null",
            Kind::Boolean => "boolean",
            Kind::Int => "int",
            Kind::Long => "long",
            Kind::Float => "float",
            Kind::Double => "double",
            Kind::Bytes => "bytes",
            Kind::String => "string",
            Kind::Array(_) => "array",
            Kind::Map(_) => "map",
            Kind::Union(_) => "union",
            Kind::Record(_) => "record",
            Kind::Enum(_) => "enum",
            Kind::Fixed(_) => "fixed",
        }
    }

    fn primitives() -> [Kind; 8] {
        [Kind::Null, Kind::Boolean, Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Bytes, Kind::String]
    }

    fn primitive(word: &str) -> Option<Kind> {
        Kind::primitives().into_iter().find(|kind| kind.word() == word)
    }
}

impl Name {
    pub fn short(&self) -> &str {
        split(&self.full).1
    }

    pub fn namespace(&self) -> &str {
        split(&self.full).0
    }
}

/// The namespace and the short name.
fn split(full: &str) -> (&str, &str) {
    full.rsplit_once('.').unwrap_or(("", full))
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let word = crate::json::shortened(word, 100).to_lowercase();
    let scored = candidates.map(|candidate| (strsim::jaro(&word, &candidate.to_lowercase()), candidate));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}
