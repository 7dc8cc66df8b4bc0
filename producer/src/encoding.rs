//! From JSON to a message's value and key.

use std::sync::Arc;

use evolution::{Dialect, Encoder, Plan, Rejected, Schema, json::put_string};
use jiter::Jiter;
use transport::frame;

use crate::draft::{Draft, Encoded};

pub struct Pinned {
    /// `None` with no registry.
    pub id: Option<u32>,
    pub schema: Arc<Schema>,
    pub encoder: Encoder,
}

impl Pinned {
    /// Replaces `out` with the message for an Avro body.
    #[inline]
    fn wrap(&self, body: &[u8], out: &mut Vec<u8>) {
        match self.id {
            Some(id) => frame::frame(id, &self.schema, body, out),
            None => body.clone_into(out),
        }
    }
}

pub struct Encoding {
    /// `None` for raw text.
    pub value: Option<Pinned>,
    pub key: Option<Pinned>,
    /// The plan that finds the key in a record, and the field's position.
    pub key_field: Option<(Plan, usize)>,
    /// Where the schema has no null of its own, `null` stands for a tombstone.
    takes_null: bool,
}

impl Encoding {
    pub fn new(value: Option<Pinned>, key: Option<Pinned>, key_field: Option<(Plan, usize)>) -> Encoding {
        let takes_null = value.as_ref().is_some_and(|value| value.encoder.encode(b"null").is_ok());
        Encoding { value, key, key_field, takes_null }
    }

    /// Fills the draft from the record at the start of `text`.
    #[inline]
    pub fn record(&self, text: &[u8], draft: &mut Draft) -> Encoded {
        draft.has_key = false;
        if self.value.is_none() {
            text.clone_into(&mut draft.value);
            return Ok(text.len());
        }
        let used = self.value(text, draft)?;
        self.key_from_field(draft).map(|()| used)
    }

    /// Fills the draft from a record that is Avro already.
    pub fn body(&self, plan: &Plan, body: Vec<u8>, draft: &mut Draft) -> Encoded<()> {
        let Some(pinned) = &self.value else {
            draft.value.clear();
            return plan
                .write_json(&body, Dialect::Plain, &mut draft.value)
                .map_err(|why| Rejected::new(why.to_string()));
        };
        draft.body = body;
        pinned.wrap(&draft.body, &mut draft.value);
        self.key_from_field(draft)
    }

    /// Sets the value from the JSON at the start of `text`.
    #[inline]
    pub fn value(&self, text: &[u8], draft: &mut Draft) -> Encoded {
        draft.is_tombstone = !self.takes_null && text.starts_with(b"null");
        if draft.is_tombstone {
            return Ok(4);
        }
        let Some(pinned) = &self.value else { return unquote(text, &mut draft.value) };
        draft.body.clear();
        let used = pinned.encoder.encode_prefix(text, &mut draft.body)?;
        pinned.wrap(&draft.body, &mut draft.value);
        Ok(used)
    }

    /// Sets the key from one JSON value: as Avro if there is a key schema, and otherwise as text.
    pub fn key(&self, json: &[u8], draft: &mut Draft) -> Encoded<()> {
        draft.has_key = json != b"null";
        match &self.key {
            _ if !draft.has_key => {}
            Some(pinned) => {
                let body = pinned.encoder.encode(json).map_err(|error| Rejected::new(format!("the key: {error}")))?;
                pinned.wrap(&body, &mut draft.key);
            }
            None if json.starts_with(b"\"") => drop(unquote(json, &mut draft.key)?),
            None => json.clone_into(&mut draft.key),
        }
        Ok(())
    }

    /// Sets the key from the value's key field, if there is one.
    #[inline]
    pub fn key_from_field(&self, draft: &mut Draft) -> Encoded<()> {
        let Some((plan, position)) = self.key_field.as_ref().filter(|_| !draft.is_tombstone) else { return Ok(()) };
        let mut json = std::mem::take(&mut draft.key_json);
        json.clear();
        match plan.find_field(&draft.body, *position, &mut json).map_err(|error| Rejected::new(error.to_string()))? {
            Some(text) if self.key.is_none() => {
                text.clone_into(&mut draft.key);
                draft.has_key = true;
            }
            Some(text) => {
                put_string(&mut json, text);
                self.key(&json, draft)?;
            }
            None => self.key(&json, draft)?,
        }
        draft.key_json = json;
        Ok(())
    }
}

/// Replaces `out` with the JSON string at the start of `json`.
fn unquote(json: &[u8], out: &mut Vec<u8>) -> Encoded {
    let mut json = Jiter::new(json);
    json.next_str()?.as_bytes().clone_into(out);
    Ok(json.current_index())
}
