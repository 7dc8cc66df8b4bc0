//! Why a JSON value does not fit a schema, and what would.

use std::fmt;

use jiter::{Jiter, JiterError, JiterErrorType};

use crate::decode::Path;
use crate::json::{Dialect, quoted, shortened};
use crate::logical::Logical;
use crate::schema::{Field, Kind, Schema, TypeId, closest};

#[derive(Clone, Debug)]
pub struct Rejected {
    pub path: Path,
    pub cause: String,
    /// How far into the text the encoder got.
    pub offset: usize,
    /// Broken JSON, or a limit: no other union branch would fit either.
    pub(super) is_final: bool,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.path.with_cause(f, &self.cause)
    }
}

impl std::error::Error for Rejected {}

impl From<JiterError> for Box<Rejected> {
    fn from(error: JiterError) -> Self {
        match error.error_type {
            JiterErrorType::JsonError(cause) => Rejected::limit(&format!("not valid JSON: {cause}")),
            other => Rejected::limit(&other.to_string()),
        }
    }
}

impl Rejected {
    pub fn new(cause: String) -> Box<Self> {
        Box::new(Rejected { path: Path::default(), cause, offset: 0, is_final: false })
    }

    pub(super) fn limit(cause: &str) -> Box<Self> {
        Box::new(Rejected { is_final: true, ..*Self::new(cause.to_owned()) })
    }

    pub fn trailing(offset: usize) -> Box<Self> {
        Box::new(Rejected { offset, ..*Self::limit("not valid JSON: more text follows the value") })
    }

    pub(super) fn unknown(name: &str, fields: &[Field]) -> Box<Self> {
        let names = || fields.iter().map(|field| field.name.as_str());
        let help = match closest(name, names()) {
            Some(meant) => format!("did you mean {meant}?"),
            None => format!("its fields are: {}", shortened(&names().collect::<Vec<_>>().join(", "), 200)),
        };
        Self::new(format!("the schema has no field {}; {help}", quoted(&shortened(name, 60))))
    }

    pub(super) fn twice() -> Box<Self> {
        Self::new("it is given twice; keep one".into())
    }

    pub(super) fn missing(field: &Field, schema: &Schema, dialect: Dialect) -> Box<Self> {
        let why = match &field.default {
            _ if dialect == Dialect::Avro => "avro-json needs every field",
            Some(_) => "its default is wrong, as `schema-lab check` shows",
            None => "it has no default",
        };
        Self::new(format!("missing, and {why}; expected {}", expected(schema, field.ty, dialect))).in_field(&field.name)
    }

    pub(super) fn ambiguous(tags: &[&str]) -> Box<Self> {
        let spellings: Vec<String> = tags.iter().take(4).map(|tag| format!("{{\"{tag}\": ...}}")).collect();
        Self::new(format!("the value fits more than one branch of the union; write {}", spellings.join(" or ")))
    }

    pub(super) fn in_field(mut self: Box<Self>, name: &str) -> Box<Self> {
        self.path.in_field(name);
        self
    }

    pub(super) fn in_item(mut self: Box<Self>, index: usize, key: Option<&[u8]>) -> Box<Self> {
        self.path.in_item(index, key);
        self
    }

    /// The value at the start of `rest` is not of this type.
    pub(super) fn mismatch(rest: &[u8], schema: &Schema, id: TypeId, dialect: Dialect) -> Box<Self> {
        let mut json = Jiter::new(rest);
        let found = match rest.first() {
            Some(b'{') => "an object".to_owned(),
            Some(b'[') => "a list".to_owned(),
            Some(b'"') => json.next_str().map_or("a string".to_owned(), |text| quoted(&shortened(text, 40))),
            _ if json.next_skip().is_ok() => shortened(&String::from_utf8_lossy(json.slice_to_current(0)), 40),
            _ => {
                let line = rest[..rest.len().min(160)].split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
                format!("text that is not valid JSON: {}", quoted(&shortened(&String::from_utf8_lossy(line), 40)))
            }
        };
        let is_float = |id: TypeId| matches!(schema[id].kind, Kind::Float | Kind::Double);
        let would_change = found.starts_with(|first: char| first == '-' || first.is_ascii_digit())
            && schema.with_branches(id).any(is_float)
            && (dialect == Dialect::Plain || is_float(id));
        let why = if would_change { ", which it cannot hold unchanged" } else { "" };
        Rejected::new(format!("expected {}, found {found}{why}", expected(schema, id, dialect)))
    }
}

/// A type, and how to spell a value of it where that is not plain.
fn expected(schema: &Schema, id: TypeId, dialect: Dialect) -> String {
    let ty = &schema[id];
    let hint = match (&ty.kind, ty.logical.filter(|_| dialect == Dialect::Plain)) {
        (_, Some(Logical::Decimal { precision, scale })) => {
            let whole = i64::from(precision) - i64::from(scale);
            format!(" with at most {whole} digits before the point and {scale} after")
        }
        (_, Some(Logical::Date)) => r#" such as "2025-03-31""#.into(),
        (_, Some(Logical::Time(unit))) => format!(r#" such as "14:30:00", to at most {} decimals"#, unit.digits()),
        (_, Some(Logical::Timestamp(unit))) => {
            format!(r#" such as "2025-03-31T14:30:00Z", with a zone and to at most {} decimals"#, unit.digits())
        }
        (_, Some(Logical::LocalTimestamp(unit))) => {
            format!(r#" such as "2025-03-31T14:30:00", with no zone and to at most {} decimals"#, unit.digits())
        }
        (_, Some(Logical::Duration)) => r#" such as "P1M2DT3.5S""#.into(),
        (_, Some(_)) => String::new(),
        (Kind::Enum(choices), _) => format!(" ({})", shortened(&choices.symbols.join(", "), 200)),
        (Kind::Bytes, _) => r" (a string of characters up to \u00ff)".into(),
        (Kind::Fixed(size), _) => format!(r" (a string of {size} characters up to \u00ff)"),
        (Kind::Union(branches), _) if dialect == Dialect::Avro => {
            let tag = branches.iter().map(|&branch| schema[branch].tag()).find(|tag| *tag != "null");
            tag.map_or(String::new(), |tag| format!(r#", tagged as in {{"{tag}": ...}}"#))
        }
        _ => String::new(),
    };
    schema.describe(id) + &hint
}
