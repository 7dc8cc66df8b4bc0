//! Dates, times and durations as ISO 8601 text.

use jiff::fmt::temporal::{DateTimeParser, DateTimePrinter, SpanPrinter};
use jiff::{SignedDuration, civil};

use super::{Logical, Unit};

const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
const SECONDS_A_DAY: i64 = 86_400;

/// Writes a count of days or of some unit as a JSON string. Writes nothing for a value that no calendar holds.
pub fn put(out: &mut Vec<u8>, logical: Logical, count: i64) -> Option<()> {
    let start = out.len();
    out.push(b'"');
    let printed = print(out, logical, count);
    match printed {
        Some(()) => out.push(b'"'),
        None => out.truncate(start),
    }
    printed
}

fn print(out: &mut Vec<u8>, logical: Logical, count: i64) -> Option<()> {
    let printer = |unit: Unit| DateTimePrinter::new().precision(Some(unit.digits()));
    // jiff's own timestamps end before 31 December 9999, which many systems use for "never".
    let moment = |unit: Unit| EPOCH.checked_add(elapsed(count, unit)).ok();
    match logical {
        Logical::Date => {
            let day = EPOCH.date().checked_add(SignedDuration::from_secs(count.checked_mul(SECONDS_A_DAY)?));
            DateTimePrinter::new().print_date(&day.ok()?, out).ok()
        }
        Logical::Time(unit) => {
            let moment = moment(unit).filter(|moment| moment.date() == EPOCH.date())?;
            printer(unit).print_time(&moment.time(), out).ok()
        }
        Logical::Timestamp(unit) => {
            printer(unit).print_datetime(&moment(unit)?, &mut *out).ok().map(|()| out.push(b'Z'))
        }
        Logical::LocalTimestamp(unit) => printer(unit).print_datetime(&moment(unit)?, out).ok(),
        Logical::Elapsed(unit) => SpanPrinter::new().print_duration(&elapsed(count, unit), out).ok(),
        _ => None,
    }
}

#[inline]
fn elapsed(count: i64, unit: Unit) -> SignedDuration {
    let per_second = 1_000_000_000 / unit.nanoseconds();
    SignedDuration::new(count / per_second, (count % per_second * unit.nanoseconds()) as i32)
}

/// The count that `text` stands for, if nothing is rounded, dropped or guessed on the way.
pub fn parse(logical: Logical, text: &str) -> Option<i64> {
    let parser = DateTimeParser::new();
    let without_zone = || {
        let pieces = parser.parse_pieces(text).ok()?;
        (pieces.offset().is_none() && pieces.time_zone_annotation().is_none()).then_some(pieces)
    };
    let (elapsed, unit) = match logical {
        Logical::Date => {
            let date = without_zone().filter(|pieces| pieces.time().is_none())?.date();
            return Some(date.duration_since(EPOCH.date()).as_secs() / SECONDS_A_DAY);
        }
        // jiff would drop a zone or a date.
        Logical::Time(_) if text.trim_start_matches('T').contains(['+', '-', '[', 'T', 't', ' ']) => return None,
        Logical::Time(unit) => (parser.parse_time(text).ok()?.duration_since(EPOCH.time()), unit),
        Logical::Timestamp(unit) => {
            let pieces = parser.parse_pieces(text).ok()?;
            let ahead = SignedDuration::from_secs(pieces.to_numeric_offset()?.seconds().into());
            (pieces.date().to_datetime(pieces.time()?).duration_since(EPOCH) - ahead, unit)
        }
        Logical::LocalTimestamp(unit) => {
            let pieces = without_zone()?;
            (pieces.date().to_datetime(pieces.time().unwrap_or_default()).duration_since(EPOCH), unit)
        }
        Logical::Elapsed(unit) => (text.parse().ok()?, unit),
        _ => return None,
    };
    let (fraction, size) = (i64::from(elapsed.subsec_nanos()), unit.nanoseconds());
    (fraction % size == 0 && !is_leap_second(text)).then_some(())?;
    elapsed.as_secs().checked_mul(1_000_000_000 / size)?.checked_add(fraction / size)
}

/// No count stands for second 60, which jiff reads as 59.
fn is_leap_second(text: &str) -> bool {
    let start = memchr::memchr3(b'T', b't', b' ', text.as_bytes()).map_or(0, |at| at + 1);
    let clock = &text[start..];
    clock.bytes().filter(|&byte| byte != b':').take_while(u8::is_ascii_digit).skip(4).eq(*b"60")
}

/// Avro's duration is months, days and milliseconds, none of which converts into another.
pub fn put_duration(out: &mut Vec<u8>, bytes: &[u8]) -> Option<()> {
    let ([months, days, millis], []) = bytes.as_chunks() else { return None };
    let [months, days, millis] = [*months, *days, *millis].map(u32::from_le_bytes);
    out.extend(format!("\"P{months}M{days}DT{}.{:03}S\"", millis / 1000, millis % 1000).bytes());
    Some(())
}

/// Reads `P1Y2M3DT4H5M6.007S`. A jiff span cannot hold the largest values.
pub fn parse_duration(text: &str) -> Option<Vec<u8>> {
    let sum = |mut text: &str, units: &[(char, u32)], scale: i32| {
        let mut total = 0_u32;
        for &(letter, worth) in units {
            let Some((amount, rest)) = text.split_once(letter) else { continue };
            let amount = super::decimal::small(&super::decimal::parse(amount, 10, scale)?)?;
            (total, text) = (total.checked_add(u32::try_from(amount).ok()?.checked_mul(worth)?)?, rest);
        }
        text.is_empty().then_some(total)
    };
    let body = text.strip_prefix('P').filter(|body| !body.is_empty())?;
    let (date, clock) = body.split_once('T').unwrap_or((body, ""));
    let (months, days) = date.split_at(date.rfind(['Y', 'M']).map_or(0, |at| at + 1));
    let parts = [
        sum(months, &[('Y', 12), ('M', 1)], 0)?,
        sum(days, &[('W', 7), ('D', 1)], 0)?,
        sum(clock, &[('H', 3600), ('M', 60), ('S', 1)], 3)?,
    ];
    Some(parts.into_iter().flat_map(u32::to_le_bytes).collect())
}
