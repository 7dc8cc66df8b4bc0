//! A record that is to be shown, and where it came from.

use std::fmt;

use evolution::Plan;
use transport::{Message, frame::SchemaId};

use crate::text;

/// Where a record came from: Kafka, a file, or bytes that the user gave.
pub enum Place<'a> {
    Message { topic: &'a str, message: &'a Message, key: Key },
    Row { file: &'a str, number: u64 },
    Given,
}

/// A message's key, as far as it is more than its bytes.
pub enum Key {
    Plain,
    Avro { id: SchemaId, json: String },
}

pub struct Record<'a> {
    pub plan: &'a Plan,
    /// What to call the writer's schema.
    pub writer: &'a str,
    pub id: Option<SchemaId>,
    /// The magic byte and the id, if the message starts with them.
    pub prefix: &'a [u8],
    pub body: &'a [u8],
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Place::Message { topic, message, .. } => write!(f, "{topic}[{}]@{}", message.partition(), message.offset()),
            Place::Row { file, number } => write!(f, "{} row {number}", text::one_line(file)),
            Place::Given => Ok(()),
        }
    }
}
