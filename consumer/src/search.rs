//! The flags that choose which messages to look at.

use anyhow::{Result, ensure};
use cli::Key;
use jiff::{Span, Timestamp, ZonedDateTime, civil::DateTime, tz::TimeZone};
use serde_json::Value;
use transport::{Message, Seek, Window, timestamp};

/// A group would commit past all that these leave out, so they do not go with one.
#[derive(clap::Args)]
#[command(next_help_heading = "Finding messages")]
#[group(conflicts_with = "group")]
pub struct Search {
    /// Read only this partition; give as many as you like
    #[arg(short = 'p', long = "partition", value_name = "N", value_delimiter = ',')]
    partitions: Vec<i32>,

    /// Start each partition at offset N, at its last N messages, or at its beginning or end
    #[arg(short = 'o', long, value_name = "N|-N|end", value_parser = seek, allow_negative_numbers = true,
          conflicts_with = "from_beginning")]
    offset: Option<Seek>,

    /// Only messages from this time on: ISO 8601, as in 2027-01-31T14:30Z, or an age such as 15m
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<i64>,

    /// Only messages up to this time, and then exit
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<i64>,

    /// With --until, read every partition to its end, in case timestamps go back
    #[arg(long, requires = "until")]
    exhaustive: bool,

    /// Only messages with this key, in any partition: its text, an Avro key's JSON, or 0x and its bytes in hex
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    key: Option<String>,
}

impl Search {
    pub fn into_parts(self) -> Result<(Window, Option<WantedKey>)> {
        if let Some((since, until)) = self.since.zip(self.until) {
            let [first, last] = [since, until].map(timestamp::text);
            ensure!(since <= until, "--since ({first}) is later than --until ({last}). Swap them.");
        }
        let window = Window {
            partitions: self.partitions,
            seek: self.offset,
            since: self.since,
            until: self.until,
            is_exhaustive: self.exhaustive,
        };
        Ok((window, self.key.map(WantedKey::new)))
    }
}

/// What was typed, in each way that it can be meant.
pub struct WantedKey {
    text: String,
    bytes: Option<Vec<u8>>,
    json: Option<Value>,
}

impl WantedKey {
    fn new(text: String) -> WantedKey {
        let bytes = text.strip_prefix("0x").and_then(|digits| hex::decode(digits).ok());
        WantedKey { bytes, json: serde_json::from_str(&text).ok(), text }
    }

    #[inline]
    pub fn matches(&self, message: &Message, key: &Key) -> bool {
        let Some(bytes) = message.key() else { return false };
        let is_meant = |value: Value| value == self.text || Some(&value) == self.json.as_ref();
        bytes == self.text.as_bytes()
            || Some(bytes) == self.bytes.as_deref()
            || matches!(key, Key::Avro { json, .. } if serde_json::from_str(json).is_ok_and(is_meant))
    }
}

fn seek(text: &str) -> Result<Seek, &'static str> {
    match (text, text.parse::<i64>()) {
        ("beginning", _) => Ok(Seek::Each(Default::default())),
        ("end", _) => Ok(Seek::Last(0)),
        (_, Ok(number)) if text.starts_with('-') => Ok(Seek::Last(number.unsigned_abs())),
        (_, Ok(offset)) => Ok(Seek::Offset(offset)),
        _ => Err("give an offset, -N for the last N, beginning or end. For a time, there are --since and --until"),
    }
}

/// In milliseconds since 1970. As ISO 8601 has it, a time with no zone is local.
fn moment(text: &str) -> Result<i64, &'static str> {
    let local = || text.parse::<DateTime>()?.to_zoned_datetime(TimeZone::system()).map(|time| time.timestamp());
    let ago = || ZonedDateTime::now().checked_sub(text.parse::<Span>()?.abs()).map(|time| time.timestamp());
    // jiff would take 14:30:00 for an age of fourteen and a half hours.
    let found =
        text.parse::<Timestamp>().or_else(|_| local()).or_else(|why| if text.contains(':') { Err(why) } else { ago() });
    found
        .map(Timestamp::as_millisecond)
        .or(Err("write a time such as 2027-01-31T14:30Z, or an age such as 90s, 15m, 2h or 7d"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_a_moment_or_an_age() {
        for text in ["2001-09-09T01:46:40Z", "2001-09-09 03:46:40+02:00", "2001-09-09T01:46:40.000Z"] {
            assert_eq!(moment(text), Ok(1_000_000_000_000), "{text}");
        }
        for (text, seconds) in [("90s", 90), ("15m", 900), ("1h30m", 5_400), ("2 hours ago", 7_200), ("PT15M", 900)] {
            let (before, found, after) = (timestamp::now(), moment(text).unwrap(), timestamp::now());
            assert!((before..=after).contains(&(found + 1_000 * seconds)), "{text}");
        }
        for text in ["", "15", "14:30:00", "yesterday", "2027-02-30", "99999y"] {
            assert!(moment(text).is_err(), "{text}");
        }
    }
}
