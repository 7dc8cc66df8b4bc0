//! The JSON under a schema, with positions. As in Java, comments are allowed and nothing else is lax.

use std::sync::Arc;

use jsonc_parser::{CollectOptions, ParseOptions, ast::ObjectProp, ast::Value, common::Ranged, errors::ParseErrorKind};

use super::{Attributes, SchemaError, Source, Span};
use crate::{json, limits};

const STRICT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn tree(source: &Arc<Source>) -> Result<Value<'_>, SchemaError> {
    let fail = |at: usize, message: String, help: &str| {
        let rest = source.text.get(at..);
        let range = rest.map_or(0..0, |rest| at..at + rest.chars().next().map_or(0, char::len_utf8));
        Span { source: source.clone(), range }.error(message, help)
    };
    if source.text.len() > limits::SCHEMA_BYTES {
        return Err(fail(0, "the schema is over the limit of 16 MiB".into(), "check that this is a schema file"));
    }
    let parsed = jsonc_parser::parse_to_ast(&source.text, &CollectOptions::default(), &STRICT).map_err(|error| {
        let at = error.range().start;
        let curly = source.text.get(at..).is_some_and(|rest| rest.starts_with(['“', '”', '‘', '’']));
        match error.kind() {
            ParseErrorKind::NestingDepthExceeded => fail(at, too_deep(), "flatten it"),
            _ if curly => fail(at, "not valid JSON: this is a curly quote".into(), "use straight double quotes"),
            kind => {
                let cause = kind.to_string().to_lowercase();
                fail(at, format!("not valid JSON: {cause}"), "check the quotes, commas and brackets here")
            }
        }
    })?;
    parsed.value.ok_or_else(|| fail(0, "the schema is empty".into(), "`schema-lab schemas` prints some examples"))
}

pub fn too_deep() -> String {
    format!("the schema is nested deeper than the limit of {} types", limits::SCHEMA_DEPTH)
}

/// A JSON value together with the source that it came from.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub value: &'a Value<'a>,
    pub source: &'a Arc<Source>,
}

impl<'a> Node<'a> {
    pub fn span(self) -> Span {
        Span { source: self.source.clone(), range: self.value.start()..self.value.end() }
    }

    pub fn error(self, message: impl Into<String>, help: impl Into<String>) -> SchemaError {
        self.span().error(message, help)
    }

    pub fn is_object(self) -> bool {
        matches!(self.value, Value::Object(_))
    }

    pub fn members(self) -> impl DoubleEndedIterator<Item = (&'a str, Node<'a>)> {
        let members: &[ObjectProp] = if let Value::Object(object) = self.value { &object.properties } else { &[] };
        members.iter().map(move |member| (member.name.as_str(), Node { value: &member.value, ..self }))
    }

    /// Of two members with one key, the last counts, as in Java.
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.members().rfind(|(name, _)| *name == key).map(|(_, node)| node)
    }

    pub fn items(self) -> Option<impl ExactSizeIterator<Item = Node<'a>>> {
        let Value::Array(array) = self.value else { return None };
        Some(array.elements.iter().map(move |value| Node { value, ..self }))
    }

    pub fn text(self) -> Option<&'a str> {
        if let Value::StringLit(text) = self.value { Some(&text.value) } else { None }
    }

    pub fn number<T: std::str::FromStr>(self) -> Option<T> {
        if let Value::NumberLit(number) = self.value { number.value.parse().ok() } else { None }
    }

    /// The members other than `known`.
    pub fn attributes(self, known: &[&str]) -> Attributes {
        let others = self.members().filter(|(key, _)| !known.contains(key));
        others.map(|(key, node)| (key.to_owned(), node.compact())).collect()
    }

    /// The value without spaces or comments.
    pub fn compact(self) -> String {
        json::written(|out| self.write(out))
    }

    fn write(self, out: &mut Vec<u8>) {
        if let Some(text) = self.text() {
            json::put_string(out, text.as_bytes());
        } else if let Some(items) = self.items() {
            out.push(b'[');
            for (index, item) in items.enumerate() {
                out.extend((index > 0).then_some(b','));
                item.write(out);
            }
            out.push(b']');
        } else if self.is_object() {
            out.push(b'{');
            for (index, (key, value)) in self.members().enumerate() {
                out.extend((index > 0).then_some(b','));
                json::put_string(out, key.as_bytes());
                out.push(b':');
                value.write(out);
            }
            out.push(b'}');
        } else {
            out.extend_from_slice(self.span().text().as_bytes());
        }
    }
}
