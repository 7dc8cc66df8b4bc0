//! Telling a file in another schema language from broken Avro.

use std::sync::Arc;

use super::{SchemaError, Source, Span, syntax::Node};

const AVRO_ONLY: &str = "Schema Lab reads only Avro schemas, so give it an .avsc or .avdl file";

/// For a source that is not JSON.
pub fn by_text(source: &Arc<Source>) -> Option<SchemaError> {
    let starts_a_line = |words: &[&str]| {
        let mut firsts =
            source.text.lines().filter_map(|line| line.split([' ', '\t', '=']).find(|word| !word.is_empty()));
        firsts.any(|first| words.contains(&first))
    };
    let is_protobuf = source.name.ends_with(".proto") || starts_a_line(&["syntax", "edition", "message"]);
    is_protobuf.then(|| Span::start_of(source).error("this is a Protobuf schema, not Avro", AVRO_ONLY))
}

/// JSON Schema shares some of Avro's words, so `{"$schema": …, "type": "string"}` would otherwise load.
pub fn by_members(top: Node) -> Option<SchemaError> {
    if ["fields", "symbols", "size"].iter().any(|key| top.get(key).is_some()) {
        return None;
    }
    let has_its_type =
        |node: Node| matches!(node.get("type").and_then(Node::text), Some("object" | "integer" | "number"));
    let has_its_member = top.get("$schema").and_then(Node::text).is_some_and(|url| url.contains("json-schema.org"))
        || ["properties", "$ref", "$defs", "oneOf", "anyOf", "allOf"].iter().any(|key| top.get(key).is_some());
    let is_json_schema = has_its_member || has_its_type(top) || top.get("items").is_some_and(has_its_type);
    is_json_schema.then(|| top.error("this is a JSON Schema, not Avro", AVRO_ONLY))
}
