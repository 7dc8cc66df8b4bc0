//! Reading what `consumer --output events` prints.

use evolution::{Rejected, json};
use jiter::{Jiter, Peek};

use crate::format::{Draft, Encoded, Format};

/// Fills the draft from the event at the start of `text`, and returns the event's length.
pub fn read(format: &Format, text: &[u8], draft: &mut Draft) -> Encoded {
    let (mut key, mut key_hex, mut value, mut has_schema) = (&b"null"[..], None, None, false);
    let mut at = expect(text, 0, b"{")?;
    while text.get(at) != Some(&b'}') {
        let mut json = Jiter::new(&text[at..]);
        let name = json.next_bytes()?;
        let start = expect(text, at + name.len() + 2, b":")?;
        let rest = &text[start..];
        let used = match name {
            b"value" if value.is_some() => Err(not_an_event("it has two values")),
            b"value" => format.value(rest, draft),
            b"headers" if !rest.starts_with(b"null") => headers(rest, draft),
            _ => skip(rest),
        };
        let used = used.map_err(|mut error| {
            error.offset += start;
            error
        })?;
        let member = &rest[..used];
        match name {
            b"value" => value = Some(member),
            b"value_hex" if format.is_raw() => {
                (draft.value, draft.is_tombstone, value) = (unhex(member)?, false, Some(member))
            }
            b"key" => key = member,
            b"key_hex" => key_hex = Some(member),
            b"schema_id" => has_schema = member != b"null",
            b"headers" | b"partition" | b"offset" | b"key_schema_id" | b"file" | b"row" => {}
            b"defaulted" | b"dropped" | b"misread" => {}
            b"error" => return Err(Rejected::new("this event is a message that the consumer could not read".into())),
            other => {
                return Err(not_an_event(&format!(
                    "it has a member {}",
                    json::quoted(&String::from_utf8_lossy(other))
                )));
            }
        }
        at = after_spaces(text, start + used);
        if text.get(at) != Some(&b'}') {
            at = expect(text, at, b",")?;
        }
    }
    // A null with a schema id was a value, where the schema has one. Without, it was a tombstone.
    draft.is_tombstone |= value.ok_or_else(|| not_an_event("it has no \"value\""))? == b"null" && !has_schema;
    match key_hex {
        Some(hex) if !format.encodes_keys() || key == b"null" => (draft.key, draft.has_key) = (unhex(hex)?, true),
        _ => format.key(key, draft)?,
    }
    Ok(at + 1)
}

/// A list of `{"key": …, "value": …}`, or an object of names and values.
fn headers(text: &[u8], draft: &mut Draft) -> Encoded {
    let mut json = Jiter::new(text);
    let data = |json: &mut Jiter, is_hex: bool| -> Encoded<Option<Vec<u8>>> {
        match json.peek()? {
            Peek::Null => Ok(json.known_null().map(|()| None)?),
            _ if is_hex => {
                hex::decode(json.next_str()?).map(Some).map_err(|_| not_an_event("a header's hex is not hex"))
            }
            _ => Ok(Some(json.next_str()?.into())),
        }
    };
    if json.peek()? == Peek::Object {
        let mut name = json.known_object()?.map(Vec::from);
        while let Some(found) = name {
            draft.headers.push((found, data(&mut json, false)?));
            name = json.next_key()?.map(Vec::from);
        }
        return Ok(json.current_index());
    }
    let mut next = json.next_array()?;
    while next.is_some() {
        let (mut name, mut value) = (None, None);
        let mut member = json.next_object_bytes()?;
        while let Some(which) = member {
            let (slot, is_hex) = match which {
                b"key" | b"key_hex" => (&mut name, which.ends_with(b"_hex")),
                b"value" | b"value_hex" => (&mut value, which.ends_with(b"_hex")),
                _ => return Err(not_an_event("a header has more than \"key\" and \"value\"")),
            };
            *slot = data(&mut json, is_hex)?.or(slot.take());
            member = json.next_key_bytes()?;
        }
        draft.headers.push((name.ok_or_else(|| not_an_event("a header has no \"key\""))?, value));
        next = json.array_step()?;
    }
    Ok(json.current_index())
}

/// Replaces `out` with the JSON string at the start of `json`, and returns its length there.
pub fn text(json: &[u8], out: &mut Vec<u8>) -> Encoded {
    let mut json = Jiter::new(json);
    json.next_str()?.as_bytes().clone_into(out);
    Ok(json.current_index())
}

fn unhex(json: &[u8]) -> Encoded<Vec<u8>> {
    hex::decode(Jiter::new(json).next_str()?).map_err(|_| not_an_event("its hex is not hex"))
}

#[inline]
fn skip(text: &[u8]) -> Encoded {
    let mut json = Jiter::new(text);
    json.next_skip()?;
    Ok(json.current_index())
}

/// The position after `mark` and the spaces around it.
#[inline]
fn expect(text: &[u8], at: usize, mark: &[u8]) -> Encoded {
    let at = after_spaces(text, at);
    if text[at..].starts_with(mark) {
        Ok(after_spaces(text, at + 1))
    } else {
        Err(not_an_event("it is not a JSON object"))
    }
}

#[inline]
fn after_spaces(text: &[u8], at: usize) -> usize {
    text.len() - text[at..].trim_ascii_start().len()
}

#[cold]
fn not_an_event(why: &str) -> Box<Rejected> {
    Rejected::new(format!("not an event as `consumer --output events` prints it: {why}"))
}
