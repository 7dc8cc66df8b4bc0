//! Writing a [`transport::Event`] by hand, around a value that the plan writes straight into the same buffer.

use evolution::decode::Notes;
use evolution::json::{put_integer, put_string};
use transport::{frame::SchemaId, timestamp};

use crate::record::{Key, Place};

/// The last timestamp as JSON. Messages in a row mostly share theirs.
#[derive(Default)]
pub struct LastTime(Option<i64>, Vec<u8>);

impl LastTime {
    #[inline]
    fn json(&mut self, time: Option<i64>) -> &[u8] {
        let Some(millis) = time else { return b"null" };
        if self.0.replace(millis) != time {
            self.1.clear();
            timestamp::put_json(&mut self.1, millis);
        }
        &self.1
    }
}

#[inline]
pub fn open(out: &mut Vec<u8>, place: &Place, id: Option<SchemaId>, last: &mut LastTime) {
    match place {
        Place::Message { message, key, .. } => {
            out.extend_from_slice(b"{\"partition\":");
            put_integer(out, message.partition());
            out.extend_from_slice(b",\"offset\":");
            put_integer(out, message.offset());
            out.extend_from_slice(b",\"timestamp\":");
            out.extend_from_slice(last.json(message.timestamp()));
            match (key, message.key()) {
                (_, None) => out.extend_from_slice(b",\"key\":null"),
                (Key::Plain, bytes) => {
                    out.push(b',');
                    put_data(out, "key", bytes);
                }
                (Key::Avro { id, json }, Some(bytes)) => {
                    out.extend_from_slice(
                        format!(",\"key\":{json},\"key_hex\":\"{}\",\"key_schema_id\":", hex::encode(bytes)).as_bytes(),
                    );
                    put_id(out, Some(*id));
                }
            }
            out.extend_from_slice(b",\"headers\":[");
            for (index, (name, value)) in message.headers().enumerate() {
                out.extend_from_slice(if index == 0 { b"{" } else { b",{" });
                put_data(out, "key", Some(name));
                out.push(b',');
                put_data(out, "value", value);
                out.push(b'}');
            }
            out.extend_from_slice(b"],\"schema_id\":");
            put_id(out, id);
            out.push(b',');
        }
        Place::Row { file, number } => {
            out.extend_from_slice(b"{\"file\":");
            put_string(out, file.as_bytes());
            out.extend_from_slice(b",\"row\":");
            put_integer(out, *number);
            out.push(b',');
        }
        Place::Given => out.push(b'{'),
    }
}

/// The message's value as it was sent, where `value` does not tell it.
pub fn put_bytes_sent(out: &mut Vec<u8>, place: &Place) {
    if let Place::Message { message, .. } = place
        && let Some(bytes) = message.value()
    {
        out.extend_from_slice(format!(",\"value_hex\":\"{}\"", hex::encode(bytes)).as_bytes());
    }
}

#[inline]
pub fn close(out: &mut Vec<u8>, notes: &Notes) {
    out.extend_from_slice(b",\"defaulted\":[");
    out.extend_from_slice(&notes.defaulted);
    out.extend_from_slice(b"],\"dropped\":[");
    out.extend_from_slice(&notes.dropped);
    if !notes.misread.is_empty() {
        out.extend_from_slice(b"],\"misread\":[");
        out.extend_from_slice(&notes.misread);
    }
    out.extend_from_slice(b"]}");
}

#[inline]
fn put_id(out: &mut Vec<u8>, id: Option<SchemaId>) {
    match id {
        Some(SchemaId::Number(id)) => put_integer(out, id),
        Some(SchemaId::Guid(guid)) => put_string(out, guid.to_string().as_bytes()),
        None => out.extend_from_slice(b"null"),
    }
}

/// `"name":"text"`, or for bytes that are not UTF-8 `"name":null,"name_hex":"…"`.
pub fn put_data(out: &mut Vec<u8>, name: &str, bytes: Option<&[u8]>) {
    put_string(out, name.as_bytes());
    out.push(b':');
    match bytes {
        Some(text) if std::str::from_utf8(text).is_ok() => put_string(out, text),
        Some(bytes) => out.extend_from_slice(format!("null,\"{name}_hex\":\"{}\"", hex::encode(bytes)).as_bytes()),
        None => out.extend_from_slice(b"null"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};
    use transport::{Event, Outgoing, Polled, Settings, TopicReader, TopicWriter, Until};

    use super::*;

    fn members(place: &Place, name: &str, data: &[u8]) -> Map<String, Value> {
        let (mut out, mut notes) = (Vec::new(), Notes::default());
        (notes.defaulted, notes.dropped, notes.misread) = (br#""a""#.into(), br#""b""#.into(), br#""c""#.into());
        open(&mut out, place, Some(SchemaId::Number(5)), &mut LastTime::default());
        put_data(&mut out, name, Some(data));
        close(&mut out, &notes);
        serde_json::from_slice(&out).unwrap()
    }

    #[test]
    fn what_is_written_by_hand_has_the_members_of_the_type() {
        let (sandbox, mut settings) = (sandbox::Sandbox::start(0, 0).unwrap(), Settings::default());
        settings.set(Settings::BROKER, &sandbox.broker_address);
        let mut writer = TopicWriter::open(&settings, "t", |_| ()).unwrap();
        let headers = [(&b"h"[..], Some(&b"\xfd"[..]))];
        writer.send(&Outgoing { key: Some(b"k"), headers: &headers, ..Outgoing::default() }).unwrap();
        assert!(writer.flush().is_ok());
        let mut reader = TopicReader::open(&settings, "t", None, Until::End, |_| ()).unwrap();
        let batch = loop {
            match reader.poll().unwrap() {
                Polled::Messages(batch) => break batch,
                polled => assert!(!matches!(polled, Polled::End)),
            }
        };

        // No one event has every member, so these two are put together.
        let key = Key::Avro { id: SchemaId::Number(4), json: "7".into() };
        let mut written = members(&Place::Message { topic: "t", message: &batch.messages()[0], key }, "value", b"\xff");
        written.extend(members(&Place::Row { file: "a.parquet", number: 3 }, "error", b"it is cut"));
        let event: Event = serde_json::from_str(&json!(written).to_string()).unwrap();
        written["headers"][0]["key_hex"] = Value::Null; // It is left out beside a name that is text.
        assert_eq!(json!(event), json!(written));
    }
}
