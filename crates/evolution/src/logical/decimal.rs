//! Exact decimals: big-endian two's complement on the wire, digits in JSON. No float comes between.

use bigdecimal::{BigDecimal, ToPrimitive, Zero, num_bigint::BigInt};

use crate::{json, limits, wire};

/// The most digits that fit in [`limits::DECIMAL_BYTES`].
const MOST_DIGITS: usize = limits::DECIMAL_BYTES * 12 / 5;

/// The unscaled number, if it has at most 16 bytes.
#[inline]
pub fn small(bytes: &[u8]) -> Option<i128> {
    let sign = -i128::from(*bytes.first()? >> 7);
    (bytes.len() <= 16).then(|| bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte)))
}

/// Writes `bytes` × 10^-`scale` as a JSON number.
pub fn put(out: &mut Vec<u8>, bytes: &[u8], scale: i64) {
    match small(bytes) {
        Some(value) => put_digits(out, itoa::Buffer::new().format(value), scale),
        None => put_digits(out, &BigInt::from_signed_bytes_be(bytes).to_string(), scale),
    }
}

fn put_digits(out: &mut Vec<u8>, signed: &str, scale: i64) {
    let Some(scale) = usize::try_from(scale).ok().filter(|scale| *scale <= MOST_DIGITS) else {
        out.extend(signed.bytes().chain(*b"e"));
        return json::put_integer(out, -scale);
    };
    let digits = signed.trim_start_matches('-');
    out.extend((digits.len() < signed.len()).then_some(b'-'));
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole.as_bytes() });
    if scale > 0 {
        out.push(b'.');
        out.resize(out.len() + scale - fraction.len(), b'0');
        out.extend_from_slice(fraction.as_bytes());
    }
}

/// The unscaled bytes and the scale inside a big-decimal.
pub fn split_big(bytes: &[u8]) -> Option<(&[u8], i64)> {
    let (length, width) = wire::get_long(bytes)?;
    let (unscaled, rest) = bytes[width..].split_at_checked(usize::try_from(length).ok()?)?;
    let (scale, width) = wire::get_long(rest)?;
    (width == rest.len() && !unscaled.is_empty() && i32::try_from(scale).is_ok()).then_some((unscaled, scale))
}

fn number(text: &str) -> Option<BigDecimal> {
    let plain = text.len() <= MOST_DIGITS && !text.contains('_');
    plain
        .then(|| text.parse::<BigDecimal>().ok())?
        .filter(|number| i32::try_from(number.fractional_digit_count()).is_ok())
}

pub fn parse_big(text: &str) -> Option<Vec<u8>> {
    let (unscaled, scale) = number(text)?.into_bigint_and_scale();
    let mut bytes = Vec::new();
    wire::put_bytes(&mut bytes, &unscaled.to_signed_bytes_be());
    wire::put_long(&mut bytes, scale);
    Some(bytes)
}

/// `number` × 10^`scale`, if that is a whole number of at most `precision` digits.
fn unscaled(number: BigDecimal, precision: u32, scale: i32) -> Option<BigInt> {
    if number.is_zero() {
        return Some(BigInt::zero());
    }
    let digits = number.digits() as i64 - number.fractional_digit_count() + i64::from(scale);
    (1..=i64::from(precision).min(MOST_DIGITS as i64)).contains(&digits).then_some(())?;
    let scaled = number.with_scale(scale.into());
    (scaled == number).then(|| scaled.into_bigint_and_scale().0)
}

/// The shortest unscaled bytes for `text`, if it fits without rounding.
pub fn parse(text: &str, precision: u32, scale: i32) -> Option<Vec<u8>> {
    unscaled(number(text)?, precision, scale).map(|number| number.to_signed_bytes_be())
}

/// The shortest unscaled bytes for the same number at another scale, if it fits without rounding.
pub fn rescale(bytes: &[u8], from: i64, precision: u32, scale: i32) -> Option<Vec<u8>> {
    (1..=limits::DECIMAL_BYTES).contains(&bytes.len()).then_some(())?;
    let number = BigDecimal::new(BigInt::from_signed_bytes_be(bytes), from);
    unscaled(number, precision, scale).map(|number| number.to_signed_bytes_be())
}

/// Whether unscaled bytes are a number of at most `precision` digits.
#[inline]
pub fn fits(bytes: &[u8], precision: u32) -> bool {
    match small(bytes) {
        Some(number) => number.unsigned_abs().checked_ilog10().is_none_or(|digits| digits < precision),
        None => rescale(bytes, 0, precision, 0).is_some(),
    }
}

/// A whole number in any spelling, such as `36.0` or `1e3`.
pub fn parse_whole(text: &str) -> Option<i64> {
    unscaled(number(text)?, 19, 0)?.to_i64()
}

/// Writes unscaled bytes as a fixed of `size` bytes, which must be enough.
pub fn put_fixed(out: &mut Vec<u8>, bytes: &[u8], size: usize) {
    let sign = if bytes.first().is_some_and(|first| *first >= 0x80) { 0xff } else { 0 };
    out.resize(out.len() + size.saturating_sub(bytes.len()), sign);
    out.extend_from_slice(bytes);
}

/// Unscaled bytes without those that only repeat the sign.
pub fn shortest(mut bytes: &[u8]) -> &[u8] {
    while let [0, 0..0x80, ..] | [0xff, 0x80..=0xff, ..] = bytes {
        bytes = &bytes[1..];
    }
    bytes
}
