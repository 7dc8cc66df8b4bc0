//! A value with a logical type, as its column holds it.

use arrow_buffer::MutableBuffer;
use evolution::decode::Scalar;
use evolution::logical::{Logical, Unit, decimal};

/// Appends a value to a column of `width` bytes, unless it is no value of that logical type.
#[inline]
pub fn push(values: &mut MutableBuffer, width: usize, value: Scalar, logical: Logical) -> Option<()> {
    match (logical, value) {
        (Logical::Date, Scalar::Integer(days)) => values.push(i32::try_from(days).ok()?),
        (Logical::Timestamp(_) | Logical::LocalTimestamp(_), Scalar::Integer(count)) => values.push(count),
        (Logical::Time(unit), Scalar::Integer(count)) => {
            (0..86_400_000_000_000 / unit.nanoseconds()).contains(&count).then_some(())?;
            if unit == Unit::Millis { values.push(count as i32) } else { values.push(count) }
        }
        (Logical::Uuid { binary: true }, Scalar::Bytes(bytes)) => values.extend_from_slice(bytes),
        (Logical::Uuid { .. }, Scalar::Text(text)) => {
            values.extend_from_slice(uuid::Uuid::try_parse_ascii(text).ok()?.as_bytes());
        }
        (Logical::Decimal { precision, .. }, Scalar::Bytes(bytes)) if decimal::fits(bytes, precision) => {
            let bytes = decimal::shortest(bytes);
            let sign = if *bytes.first()? >= 0x80 { 0xff } else { 0 };
            values.resize(values.len() + width.checked_sub(bytes.len())?, sign);
            values.extend_from_slice(bytes);
        }
        _ => return None,
    }
    Some(())
}
