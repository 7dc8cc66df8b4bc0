//! Names: which are valid, and where each is defined. A type may be used before its definition.

use foldhash::HashMap;

use super::{Attributes, SchemaError, Span, split, syntax::Node};
use crate::json::{quoted, shortened};

/// The definitions of each full name, with the namespace around each.
pub type Declarations<'a> = HashMap<String, Vec<(Node<'a>, String)>>;

pub fn is_named(word: &str) -> bool {
    matches!(word, "record" | "error" | "enum" | "fixed")
}

/// Collects the named types at `node`, and with `nested` those in their fields. Faults are left for the parser.
pub fn collect<'a>(node: Node<'a>, namespace: &str, nested: bool, found: &mut Declarations<'a>) {
    let mut inner: Vec<Node> = node.items().into_iter().flatten().collect();
    let mut namespace = namespace.to_owned();
    match node.get("type").and_then(Node::text) {
        Some("array") if nested => inner.extend(node.get("items")),
        Some("map") if nested => inner.extend(node.get("values")),
        Some(word) if is_named(word) => {
            let Ok(full) = full_name(node, &namespace) else { return };
            let around = std::mem::replace(&mut namespace, split(&full).0.to_owned());
            found.entry(full).or_default().push((node, around));
            let fields = node.get("fields").filter(|_| nested).and_then(Node::items).into_iter().flatten();
            inner.extend(fields.filter_map(|field| field.get("type")));
        }
        _ => {}
    }
    for node in inner {
        collect(node, &namespace, nested, found);
    }
}

pub fn full_name(definition: Node, around: &str) -> Result<String, SchemaError> {
    let missing = || definition.error("this type has no name", r#"add a member such as "name": "Order""#);
    let name = definition.get("name").and_then(Node::text).ok_or_else(missing)?;
    Ok(qualified(name, definition.get("namespace").and_then(Node::text).unwrap_or(around)))
}

pub fn qualified(name: &str, namespace: &str) -> String {
    match name.rsplit_once('.') {
        Some(("", short)) => short.to_owned(),
        None if !namespace.is_empty() => format!("{namespace}.{name}"),
        _ => name.to_owned(),
    }
}

/// Why Confluent's registry refuses a name in a new schema. Java Avro alone also takes letters outside ASCII.
pub fn name_fault(name: &str, node: Node) -> Option<SchemaError> {
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return None;
    }
    let message = format!("{} is not a valid Avro name, so the registry refuses it", quoted(&shortened(name, 100)));
    Some(node.error(message, "use only ASCII letters, digits and _, and do not start with a digit"))
}

/// A definition without what may be spelled differently in an equal one.
pub fn outline(node: Node) -> Attributes {
    let mut members = node.attributes(&["name", "namespace", "doc"]);
    members.sort();
    members
}

pub fn redefined(full: &str, first: &Span, again: &Span) -> SchemaError {
    let first = first.as_written();
    let message = format!("{full} is already defined differently, at {}:{}", first.source.name, first.position().0);
    again.error(message, format!("rename one, or refer to the first as {}", quoted(full)))
}
