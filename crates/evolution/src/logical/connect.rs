//! Kafka Connect and Debezium name a value's meaning in `connect.name`, often with no logical type beside it.

use super::{Logical, Unit};
use crate::schema::{Kind, Type, syntax::Node};

/// Connect's converter uses this where the source gives no precision.
const USUAL_PRECISION: u32 = 64;

pub(crate) fn meaning(node: Node, kind: &Kind) -> Option<Logical> {
    let name = node.get("connect.name")?.text()?;
    let (is_connects, class) = match name.rsplit_once('.')? {
        ("org.apache.kafka.connect.data", class) => (true, class),
        ("io.debezium.time", class) => (false, class),
        _ => return None,
    };
    Some(match (class, kind) {
        ("Decimal", Kind::Bytes | Kind::Fixed(_)) => {
            let parameter = |key| node.get("connect.parameters")?.get(key)?.text();
            let precision = parameter("connect.decimal.precision").and_then(|digits| digits.parse().ok());
            Logical::Decimal {
                precision: precision.unwrap_or(USUAL_PRECISION),
                scale: parameter("scale")?.parse().ok()?,
            }
        }
        ("Date", Kind::Int) => Logical::Date,
        ("Year", Kind::Int) => Logical::Year,
        ("Time", Kind::Int) => Logical::Time(Unit::Millis),
        ("MicroTime", Kind::Long) => Logical::Time(Unit::Micros),
        ("NanoTime", Kind::Long) => Logical::Time(Unit::Nanos),
        ("Timestamp", Kind::Long) if is_connects => Logical::Timestamp(Unit::Millis),
        // Debezium counts a column with no zone as if it were in UTC.
        ("Timestamp", Kind::Long) => Logical::LocalTimestamp(Unit::Millis),
        ("MicroTimestamp", Kind::Long) => Logical::LocalTimestamp(Unit::Micros),
        ("NanoTimestamp", Kind::Long) => Logical::LocalTimestamp(Unit::Nanos),
        ("MicroDuration", Kind::Long) => Logical::Elapsed(Unit::Micros),
        ("NanoDuration", Kind::Long) => Logical::Elapsed(Unit::Nanos),
        _ => return None,
    })
}

/// Debezium's decimal of no fixed scale: a record of the scale and the unscaled bytes.
pub fn is_variable_decimal(ty: &Type) -> bool {
    ty.tag() == "io.debezium.data.VariableScaleDecimal"
        && matches!(ty.fields(), [scale, value] if scale.name == "scale" && value.name == "value")
}
