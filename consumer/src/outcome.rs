//! What became of one message.

use cli::Record;
use evolution::{Rejected, Unreadable};
use transport::{Unopened, frame, frame::SchemaId};

const PIN: &str = "Pin a schema that reads it";

pub enum Outcome {
    Written,
    Unreadable(Box<Setback>),
}

pub struct Setback {
    pub id: Option<SchemaId>,
    /// Who wrote the message, if that is known.
    pub origin: String,
    pub cause: String,
    /// What would make it readable, as the start of a sentence.
    pub remedy: &'static str,
}

impl Setback {
    pub fn unopened(unopened: Unopened) -> Box<Setback> {
        let (cause, remedy) = match unopened {
            Unopened::NotAvro(cause) => (cause, "Show its bytes with --raw, or read bare Avro with --writer"),
            Unopened::UnknownSchema(cause) => (cause, "Check --registry-url"),
        };
        Box::new(Setback { id: None, origin: String::new(), cause, remedy })
    }

    pub fn misfit(rejected: &Rejected) -> Box<Setback> {
        Box::new(Setback { id: None, origin: String::new(), cause: rejected.to_string(), remedy: PIN })
    }

    pub fn unreadable(record: &Record, unreadable: &Unreadable) -> Box<Setback> {
        let origin = record.id.map_or(String::new(), |id| format!(", written as {} ({id})", record.writer));
        let may_be_framed = record.id.is_none() && frame::split(record.body).is_some();
        let remedy = if may_be_framed {
            "Pin a schema that reads it, or if it starts with a schema id, leave out --writer"
        } else {
            PIN
        };
        Box::new(Setback { id: record.id, origin, cause: unreadable.to_string(), remedy })
    }
}
