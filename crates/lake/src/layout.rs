//! The Arrow type, and so the Parquet type, of each Avro type.

use std::collections::HashMap;

use anyhow::{Result, bail};
use arrow_schema::{DataType, Field, Fields, TimeUnit};
use evolution::logical::{Logical, Unit};
use evolution::schema::{Kind, Schema, TypeId};
use evolution::{limits, plan::join};
use parquet::{arrow::ArrowSchemaConverter, basic::LogicalType, schema::types::SchemaDescriptor};

use crate::footer;

/// Each takes up to 20 KB while a file is written. Each use of a named type is spelled out in Parquet, so a short
/// schema can stand for very many.
const MOST_COLUMNS: usize = 2_000;

/// The whole record as one struct field and as Parquet's schema, or the reason that Parquet cannot hold it.
pub fn root(schema: &Schema) -> Result<(Field, SchemaDescriptor)> {
    if !matches!(schema[schema.root].kind, Kind::Record(_)) {
        bail!("Parquet needs a record, but {} is {}. Wrap it in one.", schema.name(), schema.describe(schema.root));
    }
    let mut layout = Layout { schema, open: Vec::new(), columns: 0, leaves: Vec::new() };
    let root = layout.field("", schema.root, "")?;
    let fields = if let DataType::Struct(fields) = root.data_type() { fields.clone() } else { Fields::empty() };
    let plain = ArrowSchemaConverter::new().convert(&arrow_schema::Schema::new(fields))?;

    // Arrow would store a small decimal as an integer, which Java's reader cannot take for Avro's bytes.
    let mut leaves = layout.leaves.into_iter();
    let annotated = footer::with_leaves(&plain, |leaf| {
        let Some(Some(Logical::Decimal { precision, scale })) = leaves.next() else { return None };
        let decimal = footer::bytes_like(leaf, leaf.type_length()).with_precision(precision as i32).with_scale(scale);
        Some(decimal.with_logical_type(Some(LogicalType::decimal(scale, precision as i32))))
    })?;
    Ok((root, annotated))
}

/// A decimal column's bytes: its fixed's, unless pyarrow would refuse that many, and otherwise the fewest that do.
pub fn decimal_width(precision: u32, fixed: Option<usize>) -> usize {
    let fewest = ((f64::from(precision) * std::f64::consts::LOG2_10 + 1.0) / 8.0).ceil() as usize;
    fixed.filter(|&size| size <= if precision <= 38 { 16 } else { 32 }).unwrap_or(fewest)
}

struct Layout<'a> {
    schema: &'a Schema,
    /// The types around the current one.
    open: Vec<TypeId>,
    columns: usize,
    /// The logical type of each column that holds values, in Parquet's order.
    leaves: Vec<Option<Logical>>,
}

impl Layout<'_> {
    fn field(&mut self, name: &str, id: TypeId, path: &str) -> Result<Field> {
        let schema = self.schema;
        let refuse = |why: &str| {
            let what = if path.is_empty() { "the record".to_owned() } else { format!("the field {path}") };
            bail!("Parquet cannot hold {what} of {}: {why}. Pin a reader schema without it.", schema.name())
        };
        self.columns += usize::from(!path.is_empty() && !matches!(schema[id].kind, Kind::Union(_)));
        if self.open.contains(&id) {
            return refuse("its type contains itself");
        } else if self.columns > MOST_COLUMNS || self.open.len() > 2 * limits::SCHEMA_DEPTH {
            return refuse("it passes the limit of 2,000 columns or 100 levels");
        }
        self.open.push(id);
        let ty = &schema[id];
        let data_type = match (&ty.kind, ty.logical) {
            (Kind::Union(branches), _) => {
                let values: Vec<_> =
                    branches.iter().filter(|&&branch| !matches!(schema[branch].kind, Kind::Null)).collect();
                let field = match values[..] {
                    [] => {
                        self.leaves.push(None);
                        Field::new(name, DataType::Null, true)
                    }
                    [&only] => self.field(name, only, path)?.with_nullable(branches.len() > 1),
                    _ => return refuse(&format!("a column has one type, and this is {}", schema.describe(id))),
                };
                self.open.pop();
                return Ok(field);
            }
            (kind, Some(Logical::Decimal { precision: precision @ ..=76, .. })) => {
                let fixed = if let Kind::Fixed(size) = kind { Some(*size) } else { None };
                DataType::FixedSizeBinary(decimal_width(precision, fixed) as i32)
            }
            (_, Some(Logical::Decimal { .. })) => return refuse("its readers take decimals of at most 76 digits"),
            (_, Some(Logical::BigDecimal)) => return refuse("a decimal column needs one fixed scale"),
            (_, Some(Logical::Duration)) => return refuse("Arrow cannot write its months, days and milliseconds"),
            (_, Some(Logical::Uuid { .. })) => DataType::FixedSizeBinary(16),
            (_, Some(Logical::Date)) => DataType::Date32,
            (_, Some(Logical::Time(Unit::Millis))) => DataType::Time32(TimeUnit::Millisecond),
            (_, Some(Logical::Time(unit))) => DataType::Time64(time_unit(unit)),
            (_, Some(Logical::Timestamp(unit))) => DataType::Timestamp(time_unit(unit), Some("UTC".into())),
            (_, Some(Logical::LocalTimestamp(unit))) => DataType::Timestamp(time_unit(unit), None),
            (Kind::Null, _) => DataType::Null,
            (Kind::Boolean, _) => DataType::Boolean,
            (Kind::Int, _) => DataType::Int32,
            (Kind::Long, _) => DataType::Int64,
            (Kind::Float, _) => DataType::Float32,
            (Kind::Double, _) => DataType::Float64,
            (Kind::Bytes, _) => DataType::Binary,
            // pyarrow reads Parquet's ENUM annotation as bytes. A dictionary-encoded string is as small.
            (Kind::String | Kind::Enum(_), _) => DataType::Utf8,
            (Kind::Fixed(size @ 1..=65_536), _) => DataType::FixedSizeBinary(*size as i32),
            (Kind::Fixed(_), _) => return refuse("a fixed column takes 1 to 65,536 bytes"),
            (Kind::Array(items), _) => DataType::List(self.field("element", *items, &format!("{path}[]"))?.into()),
            (Kind::Map(values), _) => {
                self.leaves.push(None);
                let pair = vec![
                    Field::new("key", DataType::Utf8, false),
                    self.field("value", *values, &format!("{path}{{}}"))?,
                ];
                DataType::Map(Field::new_struct("key_value", pair, false).into(), false)
            }
            (Kind::Record(fields), _) if fields.is_empty() => return refuse("it has no fields"),
            (Kind::Record(fields), _) => {
                let fields = fields.iter().map(|field| self.field(&field.name, field.ty, &join(path, &field.name)));
                DataType::Struct(fields.collect::<Result<_>>()?)
            }
        };
        self.open.pop();
        if !data_type.is_nested() {
            self.leaves.push(ty.logical);
        }
        let mark = matches!(ty.logical, Some(Logical::Uuid { .. })).then_some(crate::UUID_MARK);
        let metadata: HashMap<String, String> =
            mark.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Ok(Field::new(name, data_type, matches!(ty.kind, Kind::Null)).with_metadata(metadata))
    }
}

fn time_unit(unit: Unit) -> TimeUnit {
    match unit {
        Unit::Millis => TimeUnit::Millisecond,
        Unit::Micros => TimeUnit::Microsecond,
        Unit::Nanos => TimeUnit::Nanosecond,
    }
}
