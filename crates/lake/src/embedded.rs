//! The Avro schema in a file's footer. Java's reader goes by it alone, so ours must describe the columns exactly.

use std::sync::Arc;

use evolution::{Library, Schema, Source, schema::Style};
use parquet::file::metadata::KeyValue;
use serde_json::{Value, json};

use crate::layout::decimal_width;

const KEY: &str = "parquet.avro.schema";
const OLD_KEY: &str = "avro.schema";

pub fn find(pairs: Option<&Vec<KeyValue>>) -> Option<Arc<Schema>> {
    let text = [KEY, OLD_KEY].iter().find_map(|key| pairs?.iter().find(|pair| pair.key == *key)?.value.as_ref())?;
    Schema::load(&Source::new(KEY, text), &Library::default()).ok()
}

/// Nothing for a schema that Java's parser may refuse. It then makes one from the columns.
pub fn entry(schema: &Schema) -> Option<KeyValue> {
    schema.check_as_new().ok()?;
    let pinned: Value = serde_json::from_str(&schema.print(Style::default())).unwrap_or_default();
    let mut described = pinned.clone();
    describe_column(&mut described);
    Some(KeyValue::new(KEY.into(), if described == pinned { schema.portable_text() } else { described.to_string() }))
}

fn describe_column(ty: &mut Value) {
    let is_null = |ty: &Value| *ty == "null" || ty["type"] == "null";
    match ty {
        // Java would expect a group with one member.
        Value::Array(branches) if branches.len() == 1 => {
            *ty = branches.remove(0);
            describe_column(ty);
        }
        Value::Array(branches) if !branches.is_empty() => {
            branches.iter_mut().filter(|branch| !is_null(branch)).for_each(describe_column);
        }
        // Java has no column of nulls, and ours is stored as an int that is always absent.
        _ if ty.is_array() || is_null(ty) => *ty = json!(["null", "int"]),
        Value::Object(members) => {
            let number = |key| members.get(key).and_then(Value::as_u64);
            if let Some((precision, size)) = number("precision").zip(number("size"))
                && members.get("logicalType").is_some_and(|name| name == "decimal")
                && number("scale").unwrap_or(0) <= precision
                && decimal_width(precision as u32, None) as u64 <= size
            {
                members["size"] = decimal_width(precision as u32, Some(size as usize)).into();
            }
            let key = match members.get("type").and_then(Value::as_str) {
                Some("array") => "items",
                Some("map") => "values",
                Some("record") => "fields",
                _ => return,
            };
            match &mut members[key] {
                Value::Array(fields) if key == "fields" => {
                    fields.iter_mut().for_each(|field| describe_column(&mut field["type"]))
                }
                inner => describe_column(inner),
            }
        }
        _ => {}
    }
}
