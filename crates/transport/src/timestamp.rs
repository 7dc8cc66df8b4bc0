//! A message's timestamp, which is milliseconds since 1970, as ISO 8601.

use std::time::SystemTime;

use evolution::json;
use evolution::logical::{Logical, Unit, time};

const MILLIS: Logical = Logical::Timestamp(Unit::Millis);

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}

/// A JSON string, or the count for a time that no calendar holds.
pub fn put_json(out: &mut Vec<u8>, millis: i64) {
    if time::put(out, MILLIS, millis).is_none() {
        json::put_integer(out, millis);
    }
}

pub fn text(millis: i64) -> String {
    json::written(|out| put_json(out, millis)).trim_matches('"').to_owned()
}

/// Reads what either of those has written.
pub fn parse(text: &[u8]) -> Option<i64> {
    let text = std::str::from_utf8(text).ok()?.trim_matches('"');
    time::parse(MILLIS, text).or_else(|| text.parse().ok())
}
