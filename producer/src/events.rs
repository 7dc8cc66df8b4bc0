//! Reading a [`transport::Event`] member by member, so that its value goes straight to the encoder.

use evolution::{Rejected, json};
use jiter::Jiter;
use transport::{EventHeader, frame};

use crate::draft::{Draft, Encoded};
use crate::{encoding::Encoding, replay::Replay};

/// Fills the draft from the event at the start of `text`.
pub fn read(encoding: &Encoding, replay: &mut Replay, text: &[u8], draft: &mut Draft) -> Encoded {
    let (mut key, mut key_hex, mut value, mut has_schema) = (&b"null"[..], None, None, false);
    let (mut time, mut value_hex, mut is_unread) = (&b"null"[..], None, false);
    let mut at = expect(text, 0, b"{")?;
    draft.headers.clear();
    while text.get(at) != Some(&b'}') {
        let mut json = Jiter::new(&text[at..]);
        let name = json.next_bytes()?;
        let start = expect(text, at + name.len() + 2, b":")?;
        let rest = &text[start..];
        let used = match name {
            b"value" if value.is_some() => Err(not_an_event("it has two values")),
            b"value" => encoding.value(rest, draft),
            _ => skip(rest),
        };
        let placed = |mut error: Box<Rejected>| {
            error.offset += start;
            error
        };
        let used = used.map_err(placed)?;
        match (name, &rest[..used]) {
            (b"value", member) => value = Some(member),
            (b"key", member) => key = member,
            (b"key_hex" | b"value_hex" | b"schema_id" | b"headers" | b"error", b"null" | b"[]") => {}
            (b"value_hex", member) => value_hex = Some(unhex(Jiter::new(member).next_str()?)?),
            (b"timestamp", member) => time = member,
            (b"key_hex", member) => key_hex = Some(member),
            (b"schema_id", _) => has_schema = true,
            (b"headers", member) => headers(encoding, member, draft).map_err(placed)?,
            (b"partition" | b"offset" | b"key_schema_id" | b"file" | b"row", _) => {}
            (b"defaulted" | b"dropped" | b"misread", _) => {}
            (b"error", _) => is_unread = true,
            _ => {
                return Err(not_an_event(&format!("it has a member {}", json::quoted(&String::from_utf8_lossy(name)))));
            }
        }
        at = after_spaces(text, start + used);
        if text.get(at) != Some(&b'}') {
            at = expect(text, at, b",")?;
        }
    }
    match (value_hex, value) {
        (Some(bytes), _) if encoding.value.is_none() => (draft.value, draft.is_tombstone) = (bytes, false),
        // Bare Avro's null has no id to tell it from a tombstone, so it comes with its one byte, or none.
        (Some(bytes), Some(b"null")) if !draft.is_tombstone && matches!(bytes[..], [] | [..0x80]) => {}
        (Some(_), _) => {
            return Err(Rejected::new(
                "this event is a message that the consumer could not read; --raw sends its bytes".into(),
            ));
        }
        _ if is_unread => return Err(Rejected::new("this event is a message that the consumer could not read".into())),
        // A null with a schema id was a value, where the schema has one. Without, it was a tombstone.
        (None, Some(value)) => draft.is_tombstone |= value == b"null" && !has_schema,
        (None, None) => return Err(not_an_event("it has no \"value\"")),
    }
    match key_hex {
        Some(hex) if encoding.key.is_none() || key == b"null" => {
            (draft.key, draft.has_key) = (unhex(Jiter::new(hex).next_str()?)?, true)
        }
        _ => encoding.key(key, draft)?,
    }
    encoding.key_from_field(draft)?;
    replay.finish(draft, time).map(|()| at + 1)
}

/// A list as the consumer prints it, or an object of names and values.
fn headers(encoding: &Encoding, text: &[u8], draft: &mut Draft) -> Encoded<()> {
    if text.starts_with(b"{") {
        let mut json = Jiter::new(text);
        let mut next = json.next_object()?.map(Vec::from);
        while let Some(name) = next {
            let is_null = json.peek()? == jiter::Peek::Null;
            draft
                .headers
                .push((name, if is_null { json.known_null().map(|()| None)? } else { Some(json.next_str()?.into()) }));
            next = json.next_key()?.map(Vec::from);
        }
    } else {
        let list = serde_json::from_slice::<Vec<EventHeader>>(text);
        for header in list.map_err(|why| not_an_event(&format!("in its headers, {why}")))? {
            let name = bytes(header.key, header.key_hex)?.ok_or_else(|| not_an_event("a header has no \"key\""))?;
            draft.headers.push((name, bytes(header.value, header.value_hex)?));
        }
    }
    // A schema id in a header wins over the one in the message, so it must not outlive the bytes that it described.
    let is_stale = |name: &[u8]| {
        name == frame::VALUE_HEADER.as_bytes() && encoding.value.is_some()
            || name == frame::KEY_HEADER.as_bytes() && (encoding.key.is_some() || encoding.key_field.is_some())
    };
    draft.headers.retain(|(name, _)| !is_stale(name));
    Ok(())
}

fn bytes(text: Option<String>, hex: Option<String>) -> Encoded<Option<Vec<u8>>> {
    hex.map_or(Ok(text.map(String::into_bytes)), |hex| unhex(&hex).map(Some))
}

fn unhex(digits: &str) -> Encoded<Vec<u8>> {
    hex::decode(digits).map_err(|_| not_an_event("its hex is not hex"))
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

fn not_an_event(why: &str) -> Box<Rejected> {
    Rejected::new(format!("not an event as `consumer --output events` prints it: {why}"))
}

#[cfg(test)]
mod tests {
    use serde_json::value::to_raw_value;
    use transport::{Event, frame::SchemaId};

    use super::*;

    #[test]
    fn every_member_of_the_type_is_read() {
        let text = |text: &str| Some(text.to_owned());
        let mut event = Event {
            partition: 1,
            offset: 2,
            timestamp: to_raw_value("1970-01-01T00:00:01.500Z").ok(),
            file: text("a.parquet"),
            row: Some(3),
            key: to_raw_value("shown").ok(),
            key_hex: text("ff"),
            key_schema_id: Some(SchemaId::Number(4)),
            headers: vec![EventHeader { key: text("h"), key_hex: None, value: None, value_hex: text("fe") }],
            schema_id: Some(SchemaId::Number(5)),
            value: None,
            value_hex: text("fd"),
            error: None,
            defaulted: vec!["a".into()],
            dropped: vec!["b".into()],
            misread: vec!["c".into()],
        };
        let (raw, mut draft) = (Encoding::new(None, None, None), Draft::default());
        let mut replay = Replay::new("t", true);
        let line = serde_json::to_vec(&event).unwrap();
        assert_eq!(read(&raw, &mut replay, &line, &mut draft).unwrap(), line.len());
        assert_eq!((&draft.key[..], &draft.value[..], draft.is_tombstone), (&[0xff][..], &[0xfd][..], false));
        assert_eq!(draft.headers, [(b"h".to_vec(), Some(vec![0xfe]))]);
        assert_eq!(draft.timestamp, Some(1_500));

        (event.error, event.value_hex) = (text("it is cut"), None);
        let refusal = read(&raw, &mut replay, &serde_json::to_vec(&event).unwrap(), &mut draft).unwrap_err();
        assert!(refusal.to_string().contains("could not read"));
    }
}
