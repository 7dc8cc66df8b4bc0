//! Avro schema evolution: text and bytes in, answers out, with no I/O.
//!
//! A [`Plan`] says what becomes of every part of a writer's [`Schema`] under a reader's.
//! Decoding, explanations, [`check`]'s findings and their witnesses all follow that one plan.
//!
//! ```
//! use evolution::{Dialect, Plan, Schema};
//!
//! let writer = Schema::parse("v1", r#"{"type": "record", "name": "User", "fields": []}"#)?;
//! let reader = Schema::parse("v2", r#"{"type": "record", "name": "User", "fields": [
//!     {"name": "country", "type": "string", "default": "USA"}]}"#)?;
//! assert_eq!(Plan::new(&writer, &reader).to_json(&[], Dialect::Plain)?, r#"{"country":"USA"}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod check;
pub mod clients;
pub mod decode;
pub mod encode;
pub mod generate;
pub mod json;
pub mod limits;
pub mod logical;
mod mode;
pub mod plan;
mod rules;
pub mod schema;
mod tagging;
mod verdict;
pub mod wire;

pub use decode::Unreadable;
pub use encode::{Encoder, Rejected};
pub use json::Dialect;
pub use mode::Mode;
pub use plan::Plan;
pub use rules::{Rule, Severity};
pub use schema::{Library, Schema, SchemaError, Source};
pub use verdict::{Fault, Outcome, Verdict};
