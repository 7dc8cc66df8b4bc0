//! A line of `consumer --output events`.
//!
//! The consumer writes one by hand and the producer finds its members by hand, so that the value is walked only once.
//! A test in each holds that code to this type.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::frame::SchemaId;

/// Bytes that are not text come in a member that ends in `_hex`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Event {
    pub partition: i32,
    pub offset: i64,
    /// ISO 8601, or the count of milliseconds for a time that no calendar holds.
    pub timestamp: Option<Box<RawValue>>,
    /// `schema-lab read` gives these two as the place of a record in a file.
    pub file: Option<String>,
    pub row: Option<u64>,
    pub key: Option<Box<RawValue>>,
    pub key_hex: Option<String>,
    pub key_schema_id: Option<SchemaId>,
    pub headers: Vec<EventHeader>,
    pub schema_id: Option<SchemaId>,
    pub value: Option<Box<RawValue>>,
    pub value_hex: Option<String>,
    /// Why the message has no value here. Its bytes are then in `value_hex`.
    pub error: Option<String>,
    pub defaulted: Vec<String>,
    pub dropped: Vec<String>,
    pub misread: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventHeader {
    pub key: Option<String>,
    pub key_hex: Option<String>,
    pub value: Option<String>,
    pub value_hex: Option<String>,
}
