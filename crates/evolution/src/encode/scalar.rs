//! Single values: numbers, bytes, symbols and what logical types stand for.

use jiter::Peek;

use super::{Outcome, Run};
use crate::json::Dialect;
use crate::logical::{Logical, decimal, time};
use crate::schema::{Kind, TypeId};
use crate::wire;

impl Run<'_> {
    /// Encodes the next value, or answers that it does not fit the type.
    #[inline]
    pub(super) fn scalar(&mut self, id: TypeId, peek: Peek) -> Outcome<bool> {
        let encoder = self.encoder;
        let (kind, logical) = (&encoder.schema[id].kind, encoder.schema[id].logical);
        // Connect's times are counts in JSON, but may be given as `explain` shows them.
        let connect = encoder.schema[id].connect.filter(|meaning| !meaning.is_decimal());
        let logical = logical.or(connect).filter(|_| encoder.dialect == Dialect::Plain);
        let fits = match (kind, peek) {
            (Kind::Null, Peek::Null) => Some(self.json.known_null()?),
            (Kind::Boolean, Peek::True | Peek::False) => {
                self.out.push(self.json.known_bool(peek)?.into());
                Some(())
            }
            (Kind::Enum(_), Peek::String) => encoder.positions[id]
                .get(self.json.known_str()?.as_bytes())
                .map(|&index| wire::put_size(self.out, index)),
            (_, Peek::String) => string(self.out, kind, logical, self.json.known_str()?),
            (Kind::Double, _) if starts_number(peek) => {
                let (start, number) = (self.position(), self.json.known_float(peek)?);
                let is_held = holds(number, f64::MANTISSA_DIGITS, &self.text[start..self.position()]);
                is_held.then(|| self.out.extend_from_slice(&number.to_le_bytes()))
            }
            _ if starts_number(peek) => {
                let digits = self.json.known_number_bytes(peek)?;
                match small_integer(digits).filter(|_| matches!(kind, Kind::Int | Kind::Long)) {
                    Some(value) => integer(self.out, kind, value),
                    None => std::str::from_utf8(digits).ok().and_then(|digits| number(self.out, kind, logical, digits)),
                }
            }
            _ => None,
        };
        Ok(fits.is_some())
    }
}

/// The commonest number: digits alone, and too few to overflow.
#[inline]
fn small_integer(digits: &[u8]) -> Option<i64> {
    let add = |value: i64, digit: &u8| digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0'));
    if digits.len() < 19 { digits.iter().try_fold(0, add) } else { None }
}

/// Whether the nearest float may stand for `digits`. It may for a fraction, unless that becomes zero or infinite.
/// An integer must stay what it is, as all do that fit in the mantissa's `bits`.
#[inline]
fn holds(nearest: f64, bits: u32, digits: &[u8]) -> bool {
    if nearest == 0.0 {
        let mut mantissa = digits.iter().take_while(|byte| !b"eE".contains(byte));
        return !mantissa.any(|byte| matches!(byte, b'1'..=b'9'));
    }
    let is_fraction = || digits.iter().any(|byte| b".eE".contains(byte));
    nearest.abs() < (1_u64 << bits) as f64
        || nearest.is_finite() && (is_fraction() || format!("{nearest:.0}").as_bytes() == digits)
}

#[inline]
fn starts_number(peek: Peek) -> bool {
    matches!(peek.into_inner(), b'-' | b'0'..=b'9')
}

#[inline]
fn number(out: &mut Vec<u8>, kind: &Kind, logical: Option<Logical>, digits: &str) -> Option<()> {
    match (kind, logical) {
        (Kind::Int | Kind::Long, _) => {
            integer(out, kind, digits.parse().ok().or_else(|| decimal::parse_whole(digits))?)
        }
        (Kind::Float, _) => {
            let number: f32 = digits.parse().ok()?;
            holds(number.into(), f32::MANTISSA_DIGITS, digits.as_bytes()).then(|| out.extend(number.to_le_bytes()))
        }
        (_, Some(Logical::BigDecimal)) => bytes(out, kind, &decimal::parse_big(digits)?),
        (Kind::Fixed(size), Some(Logical::Decimal { precision, scale })) => {
            decimal::parse(digits, precision, scale).map(|unscaled| decimal::put_fixed(out, &unscaled, *size))
        }
        (_, Some(Logical::Decimal { precision, scale })) => {
            bytes(out, kind, &decimal::parse(digits, precision, scale)?)
        }
        _ => None,
    }
}

fn string(out: &mut Vec<u8>, kind: &Kind, logical: Option<Logical>, text: &str) -> Option<()> {
    let non_finite = || matches!(text, "NaN" | "Infinity" | "-Infinity").then(|| text.parse::<f64>().ok())?;
    let latin1 = || text.chars().map(|code| u8::try_from(code).ok()).collect::<Option<Vec<u8>>>();
    match (kind, logical) {
        (Kind::Float, _) => non_finite().map(|number| out.extend((number as f32).to_le_bytes())),
        (Kind::Double, _) => non_finite().map(|number| out.extend(number.to_le_bytes())),
        (Kind::Int | Kind::Long, _) => integer(out, kind, time::parse(logical?, text)?),
        (_, Some(Logical::Decimal { .. } | Logical::BigDecimal)) if !text.is_empty() => {
            number(out, kind, logical, text)
        }
        (_, Some(Logical::Uuid { .. })) => bytes(out, kind, uuid::Uuid::try_parse(text).ok()?.as_bytes()),
        (_, Some(Logical::Duration)) => bytes(out, kind, &time::parse_duration(text)?),
        _ => bytes(out, kind, &latin1()?),
    }
}

#[inline]
fn integer(out: &mut Vec<u8>, kind: &Kind, value: i64) -> Option<()> {
    (matches!(kind, Kind::Long) || i32::try_from(value).is_ok()).then(|| wire::put_long(out, value))
}

fn bytes(out: &mut Vec<u8>, kind: &Kind, bytes: &[u8]) -> Option<()> {
    match kind {
        Kind::Bytes => wire::put_bytes(out, bytes),
        Kind::Fixed(size) if *size == bytes.len() => out.extend_from_slice(bytes),
        _ => return None,
    }
    Some(())
}
