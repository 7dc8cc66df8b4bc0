//! Logical types: what an int, a long or some bytes are meant to stand for.

pub mod connect;
pub mod decimal;
pub(crate) mod declared;
mod misread;
pub mod time;

use std::fmt;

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

impl Logical {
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
