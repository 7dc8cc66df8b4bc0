//! Confluent's wire format: a zero byte, the schema's id in four bytes, then the Avro body.
//!
//! Newer clients may name the schema by a 16-byte GUID after a one byte, and may move either form into a header.

use std::{borrow::Cow, fmt};

use evolution::{Schema, schema::Kind, wire};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub const KEY_HEADER: &str = "__key_schema_id";
pub const VALUE_HEADER: &str = "__value_schema_id";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum SchemaId {
    Number(u32),
    Guid(Uuid),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            SchemaId::Number(id) => write!(f, "id {id}"),
            SchemaId::Guid(guid) => write!(f, "GUID {guid}"),
        }
    }
}

/// Replaces `out` with the message for an Avro body.
#[inline]
pub fn frame(id: u32, schema: &Schema, body: &[u8], out: &mut Vec<u8>) {
    out.clear();
    out.push(0);
    out.extend_from_slice(&id.to_be_bytes());
    let length = if is_bare(schema) { wire::get_long(body).map_or(0, |(_, width)| width) } else { 0 };
    out.extend_from_slice(&body[length..]);
}

/// The schema id and what follows it, or the likely reason that there is none.
#[inline]
pub fn unframe<'a>(message: &'a [u8], header: Option<&[u8]>) -> Result<(SchemaId, &'a [u8]), String> {
    match header {
        Some(header) => {
            split(header).map(|(id, _)| (id, message)).ok_or_else(|| "its schema id header is damaged".into())
        }
        None => split(message).ok_or_else(|| diagnose(message)),
    }
}

/// What follows the id, as an Avro body.
#[inline]
pub fn body<'a>(schema: &Schema, rest: &'a [u8]) -> Cow<'a, [u8]> {
    if !is_bare(schema) {
        return rest.into();
    }
    let mut body = Vec::new();
    wire::put_bytes(&mut body, rest);
    body.into()
}

/// Confluent's clients leave out the length when the whole schema is `bytes`.
#[inline]
fn is_bare(schema: &Schema) -> bool {
    matches!(schema[schema.root].kind, Kind::Bytes)
}

#[inline]
pub fn split(bytes: &[u8]) -> Option<(SchemaId, &[u8])> {
    match bytes.split_first()? {
        (0, rest) => rest.split_first_chunk().map(|(id, rest)| (SchemaId::Number(u32::from_be_bytes(*id)), rest)),
        (1, rest) => rest.split_first_chunk().map(|(id, rest)| (SchemaId::Guid(Uuid::from_bytes(*id)), rest)),
        _ => None,
    }
}

fn diagnose(message: &[u8]) -> String {
    let is_text =
        std::str::from_utf8(message).is_ok_and(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()));
    match message {
        [] => "it is empty, with no schema id".into(),
        [0 | 1, ..] => "it is truncated inside its schema id".into(),
        [b'O', b'b', b'j', 1, ..] => "it is a whole Avro file, not a registry-framed message".into(),
        [0xc3, 0x01, ..] => "it is in Avro's single-object encoding, not the registry's".into(),
        _ if matches!(message.trim_ascii_start(), [b'{' | b'[', ..]) => "it looks like plain JSON, not Avro".into(),
        _ if is_text => "it looks like plain text, not Avro".into(),
        [first, ..] => {
            format!("it starts with 0x{first:02x}, not the magic byte 0; it may be Avro or Protobuf with no schema id")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_zero_then_the_id_big_endian() {
        let mut out = Vec::new();
        frame(258, &Schema::parse("", r#""int""#).unwrap(), &[2], &mut out);
        assert_eq!(out, [0, 0, 0, 1, 2, 2]);
        assert_eq!(unframe(&out, None), Ok((SchemaId::Number(258), &[2][..])));
    }

    #[test]
    fn top_level_bytes_have_no_length() {
        let (schema, mut out) = (Schema::parse("", r#""bytes""#).unwrap(), Vec::new());
        frame(1, &schema, b"\x04hi", &mut out);
        assert_eq!(out, b"\0\0\0\0\x01hi");
        assert_eq!(*body(&schema, b"hi"), *b"\x04hi");
    }

    #[test]
    fn a_header_wins_and_leaves_the_message_whole() {
        let header = [&[1][..], &[7; 16]].concat();
        assert_eq!(unframe(&[0; 6], Some(&header)), Ok((SchemaId::Guid(Uuid::from_bytes([7; 16])), &[0; 6][..])));
    }

    #[test]
    fn other_formats_are_recognised() {
        for (message, word) in [(&b" {}"[..], "JSON"), (b"a,b", "text"), (b"\0\0", "truncated"), (b"", "empty")] {
            assert!(unframe(message, None).unwrap_err().contains(word), "{word}");
        }
    }
}
