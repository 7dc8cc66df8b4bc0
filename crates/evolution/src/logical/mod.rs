//! Logical types: what an int, a long or some bytes are meant to stand for.

pub mod connect;
pub mod decimal;
mod misread;
pub mod time;

use std::fmt;

use crate::json::{quoted, shortened};
use crate::schema::{Kind, syntax::Node};
pub use misread::Misread;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logical {
    Decimal {
        precision: u32,
        /// Only Kafka Connect has negative ones.
        scale: i32,
    },
    /// A decimal that carries its scale in each value.
    BigDecimal,
    /// On a string, or on a fixed of 16 bytes.
    Uuid {
        binary: bool,
    },
    Date,
    Time(Unit),
    Timestamp(Unit),
    LocalTimestamp(Unit),
    Duration,
    /// This and `Elapsed` are Debezium's alone.
    Year,
    Elapsed(Unit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Millis,
    Micros,
    Nanos,
}

impl Unit {
    /// Digits after the second's decimal point.
    pub fn digits(self) -> u8 {
        match self {
            Unit::Millis => 3,
            Unit::Micros => 6,
            Unit::Nanos => 9,
        }
    }

    pub fn nanoseconds(self) -> i64 {
        10_i64.pow(9 - u32::from(self.digits()))
    }

    fn word(self) -> &'static str {
        match self {
            Unit::Millis => "millis",
            Unit::Micros => "micros",
            Unit::Nanos => "nanos",
        }
    }
}

/// The logical types that take no parameters, each with the type that it must be on.
const PLAIN: [(&str, &str, Logical); 13] = [
    ("big-decimal", "bytes", Logical::BigDecimal),
    ("uuid", "string", Logical::Uuid { binary: false }),
    ("uuid", "a fixed of 16 bytes", Logical::Uuid { binary: true }),
    ("date", "int", Logical::Date),
    ("time-millis", "int", Logical::Time(Unit::Millis)),
    ("time-micros", "long", Logical::Time(Unit::Micros)),
    ("timestamp-millis", "long", Logical::Timestamp(Unit::Millis)),
    ("timestamp-micros", "long", Logical::Timestamp(Unit::Micros)),
    ("timestamp-nanos", "long", Logical::Timestamp(Unit::Nanos)),
    ("local-timestamp-millis", "long", Logical::LocalTimestamp(Unit::Millis)),
    ("local-timestamp-micros", "long", Logical::LocalTimestamp(Unit::Micros)),
    ("local-timestamp-nanos", "long", Logical::LocalTimestamp(Unit::Nanos)),
    ("duration", "a fixed of 12 bytes", Logical::Duration),
];

impl Logical {
    /// A type's logical type. The specification has an invalid one ignored; the error says why it is.
    pub(crate) fn of(node: Node, kind: &Kind) -> Result<Option<Logical>, String> {
        let Some(name) = node.get("logicalType").and_then(Node::text) else {
            let misspelt = node.members().find(|(key, _)| is_logical_type_key(key) && *key != "logicalType");
            return misspelt.map_or(Ok(None), |(key, _)| Err(format!("the member is spelled logicalType, not {key}")));
        };
        if name == "decimal" {
            return Logical::decimal(node, kind).map(Some);
        }
        let base = if let Kind::Fixed(size) = kind { &format!("a fixed of {size} bytes") } else { kind.word() };
        let rows = || PLAIN.iter().filter(|(known, ..)| *known == name);
        if let Some((.., logical)) = rows().find(|(_, needed, _)| *needed == base) {
            return Ok(Some(*logical));
        }
        let needed: Vec<&str> = rows().map(|(_, needed, _)| *needed).collect();
        if !needed.is_empty() {
            return Err(format!("{name} must be on {}, not on {base}", needed.join(" or ")));
        }
        // Applications may have logical types of their own, so only one that resembles Avro's is taken for a slip.
        let lower = shortened(name.trim(), 60).to_lowercase();
        let known = PLAIN.iter().map(|(known, ..)| *known).chain(["decimal"]);
        match known.map(|known| (strsim::damerau_levenshtein(&lower, known), known)).min() {
            Some((distance, meant)) if distance <= meant.len() / 4 || lower.contains("time") => {
                Err(format!("Avro has no logical type {}; the nearest is {meant}", quoted(&shortened(name, 60))))
            }
            _ => Ok(None),
        }
    }

    fn decimal(node: Node, kind: &Kind) -> Result<Logical, String> {
        let room = match kind {
            Kind::Bytes => i32::MAX,
            Kind::Fixed(size) => ((8.0 * *size as f64 - 1.0) * std::f64::consts::LOG10_2) as i32,
            _ => return Err(format!("decimal must be on bytes or a fixed, not on {}", kind.word())),
        };
        match (node.get("precision").and_then(Node::number::<i32>), node.get("scale").map_or(Some(0), Node::number)) {
            (None | Some(..=0), _) => Err("a decimal needs a precision: a number from 1, without quotes".into()),
            (_, None | Some(..0)) => Err("a decimal's scale must be a number from 0, without quotes".into()),
            (Some(precision), Some(scale)) if scale > precision => {
                Err(format!("the decimal's scale, {scale}, is above its precision, {precision}"))
            }
            (Some(precision), _) if precision > room => {
                Err(format!("the decimal's precision is {precision}, but its fixed holds only {room} digits"))
            }
            (Some(precision), Some(scale)) => Ok(Logical::Decimal { precision: precision.unsigned_abs(), scale }),
        }
    }

    pub fn is_decimal(self) -> bool {
        matches!(self, Logical::Decimal { .. } | Logical::BigDecimal)
    }

    /// If both are timestamps: this one's unit, in UTC or local as the other is.
    fn in_zone_of(self, other: Logical) -> Logical {
        match (self, other) {
            (Logical::Timestamp(unit), Logical::LocalTimestamp(_)) => Logical::LocalTimestamp(unit),
            (Logical::LocalTimestamp(unit), Logical::Timestamp(_)) => Logical::Timestamp(unit),
            _ => self,
        }
    }
}

/// `logicalType`, or a slip for it such as `logical_type`.
pub(crate) fn is_logical_type_key(key: &str) -> bool {
    ["logicalType", "logical_type", "logical-type"].iter().any(|spelling| key.eq_ignore_ascii_case(spelling))
}

impl fmt::Display for Logical {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Logical::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Logical::BigDecimal => f.write_str("big-decimal"),
            Logical::Uuid { .. } => f.write_str("uuid"),
            Logical::Date => f.write_str("date"),
            Logical::Time(unit) => write!(f, "time-{}", unit.word()),
            Logical::Timestamp(unit) => write!(f, "timestamp-{}", unit.word()),
            Logical::LocalTimestamp(unit) => write!(f, "local-timestamp-{}", unit.word()),
            Logical::Duration => f.write_str("duration"),
            Logical::Year => f.write_str("year"),
            Logical::Elapsed(unit) => write!(f, "duration-{}", unit.word()),
        }
    }
}
