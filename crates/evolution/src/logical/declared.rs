//! Reading a type's `logicalType`: <https://avro.apache.org/docs/1.12.0/specification/#logical-types>

use super::{Logical, Unit};
use crate::json::{quoted, shortened};
use crate::schema::{Kind, syntax::Node};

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

/// A type's logical type. The specification has an invalid one ignored; the error says why it is.
pub fn meaning(node: Node, kind: &Kind) -> Result<Option<Logical>, String> {
    let Some(name) = node.get("logicalType").and_then(Node::text) else {
        let misspelt = node.members().find(|(key, _)| is_logical_type_key(key) && *key != "logicalType");
        return misspelt.map_or(Ok(None), |(key, _)| Err(format!("the member is spelled logicalType, not {key}")));
    };
    if name == "decimal" {
        return decimal(node, kind).map(Some);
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

/// `logicalType`, or a slip for it such as `logical_type`.
pub fn is_logical_type_key(key: &str) -> bool {
    ["logicalType", "logical_type", "logical-type"].iter().any(|spelling| key.eq_ignore_ascii_case(spelling))
}
