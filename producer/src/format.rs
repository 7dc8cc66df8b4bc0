//! From one record's text to a message: its value, its key and its headers.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use evolution::{Dialect, Encoder, Plan, Rejected, Schema};
use sources::Version;
use transport::{Header, Outgoing, Registry, TopicWriter, frame, registry::context};

use crate::args::{Args, InputFormat, Schemas};
use crate::{events, mark::Mark, register};

pub type Encoded<T = usize> = Result<T, Box<Rejected>>;

/// A message being put together. Its buffers serve one record after another.
#[derive(Default)]
pub struct Draft {
    pub value: Vec<u8>,
    pub is_tombstone: bool,
    pub key: Vec<u8>,
    pub has_key: bool,
    pub headers: Vec<(Vec<u8>, Option<Vec<u8>>)>,
    /// The Avro body before it is framed.
    body: Vec<u8>,
    key_json: Vec<u8>,
}

/// A registered schema.
struct Pinned {
    id: u32,
    schema: Arc<Schema>,
    encoder: Encoder,
}

pub struct Format {
    /// `None` for raw text.
    value: Option<Pinned>,
    key: Option<Pinned>,
    /// The plan that finds the key in a record, and the field's position.
    key_field: Option<(Plan, usize)>,
    is_events: bool,
    /// Where the schema has no null of its own, `null` stands for a tombstone.
    takes_null: bool,
    headers: Vec<(String, String)>,
}

impl Format {
    pub fn new(args: &Args, schemas: &Schemas, registry: Option<&Registry>) -> Result<Format> {
        let is_events = args.input_format == InputFormat::Events;
        let value = schemas.value.as_ref().filter(|_| !args.raw);
        let key_field =
            args.key_field.as_ref().zip(value).map(|(name, loaded)| key_field(name, &loaded.schema)).transpose()?;
        if schemas.key.is_some() && key_field.is_none() && !is_events {
            bail!("--key-schema needs keys to write. Add --key-field, or --input-format events.");
        }

        let pin = |loaded: Option<&Version>, subject: String, dialect| -> Result<Option<Pinned>> {
            let Some((loaded, registry)) = loaded.zip(registry) else { return Ok(None) };
            let id = register::id_of(registry, &subject, loaded, args)?;
            Ok(Some(Pinned { id, schema: loaded.schema.clone(), encoder: Encoder::new(&loaded.schema, dialect) }))
        };
        let dialect = if args.input_format == InputFormat::AvroJson { Dialect::Avro } else { Dialect::Plain };
        let (of_values, of_keys) = context::of_topic(&args.topic, args.subject.as_deref());
        let (value, key) = (pin(value, of_values, dialect)?, pin(schemas.key.as_ref(), of_keys, Dialect::Plain)?);
        let takes_null = value.as_ref().is_some_and(|value| value.encoder.encode(b"null").is_ok());
        Ok(Format { value, key, key_field, is_events, takes_null, headers: args.headers.clone() })
    }

    /// Fills the draft from the record at the start of `text`, and returns the record's length.
    #[inline]
    pub fn encode(&self, text: &[u8], draft: &mut Draft) -> Encoded {
        (draft.is_tombstone, draft.has_key) = (false, false);
        draft.headers.clear();
        let used = match self.value {
            _ if self.is_events => events::read(self, text, draft)?,
            Some(_) => self.value(text, draft)?,
            None => {
                text.clone_into(&mut draft.value);
                text.len()
            }
        };
        if let Some((plan, position)) = self.key_field.as_ref().filter(|_| !draft.is_tombstone) {
            let mut json = std::mem::take(&mut draft.key_json);
            json.clear();
            plan.write_field(&draft.body, *position, &mut json).map_err(|error| Rejected::new(error.to_string()))?;
            self.key(&json, draft)?;
            draft.key_json = json;
        }
        Ok(used)
    }

    /// Sets the value from the JSON at the start of `text`, and returns that JSON's length.
    #[inline]
    pub fn value(&self, text: &[u8], draft: &mut Draft) -> Encoded {
        if !self.takes_null && text.starts_with(b"null") {
            draft.is_tombstone = true;
            return Ok(4);
        }
        let Some(pinned) = &self.value else { return events::text(text, &mut draft.value) };
        draft.body.clear();
        let used = pinned.encoder.encode_prefix(text, &mut draft.body)?;
        frame::frame(pinned.id, &pinned.schema, &draft.body, &mut draft.value);
        Ok(used)
    }

    /// Sets the key from one JSON value: as Avro if there is a key schema, and otherwise as text.
    pub fn key(&self, json: &[u8], draft: &mut Draft) -> Encoded<()> {
        draft.has_key = json != b"null";
        match &self.key {
            _ if !draft.has_key => {}
            Some(pinned) => {
                let body = pinned.encoder.encode(json).map_err(|error| Rejected::new(format!("the key: {error}")))?;
                frame::frame(pinned.id, &pinned.schema, &body, &mut draft.key);
            }
            None if json.starts_with(b"\"") => drop(events::text(json, &mut draft.key)?),
            None => json.clone_into(&mut draft.key),
        }
        Ok(())
    }

    pub fn is_raw(&self) -> bool {
        self.value.is_none()
    }

    pub fn encodes_keys(&self) -> bool {
        self.key.is_some()
    }

    #[inline]
    pub fn send(&self, draft: &Draft, Mark(mark): Mark, topic: &mut TopicWriter) -> Result<()> {
        // A schema id in a header wins over the one in the message, so it must not outlive the bytes that it described.
        let is_stale = |name: &[u8]| {
            name == frame::VALUE_HEADER.as_bytes() && !self.is_raw()
                || name == frame::KEY_HEADER.as_bytes() && (self.key.is_some() || self.key_field.is_some())
        };
        let own =
            draft.headers.iter().filter(|(name, _)| !is_stale(name)).map(|(name, value)| (&name[..], value.as_deref()));
        let headers: Vec<Header> =
            own.chain(self.headers.iter().map(|(name, value)| (name.as_bytes(), Some(value.as_bytes())))).collect();
        let (key, value) = (draft.has_key.then_some(&draft.key[..]), (!draft.is_tombstone).then_some(&draft.value[..]));
        topic.send(&Outgoing { mark, key, value, headers: &headers })
    }
}

fn key_field(name: &str, schema: &Arc<Schema>) -> Result<(Plan, usize)> {
    let names = || schema[schema.root].fields().iter().map(|field| field.name.as_str());
    let unknown = || {
        format!(
            "--key-field: {} has no field {name}. It has: {}",
            schema.name(),
            names().collect::<Vec<_>>().join(", ")
        )
    };
    Ok((Plan::identity(schema), names().position(|field| field == name).with_context(unknown)?))
}
