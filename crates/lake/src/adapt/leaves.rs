//! Columns of single values, each as the Avro type that says what it means.

use std::collections::BTreeSet;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, types::*};
use arrow_schema::{DataType, Field, TimeUnit};
use evolution::json;
use evolution::logical::{Logical, decimal};
use evolution::schema::Kind;
use evolution::wire::{put_bytes, put_long, put_size};
use serde_json::{Value, json};

use super::{Adapted, Adapter, Encode, aim::Aim, always};

impl<'a> Adapter<'a> {
    pub(super) fn leaf(&mut self, field: &Field, column: &ArrayRef, aim: Aim<'a>, path: &str) -> Adapted {
        let logical = |base: &str, name: &str| json!({ "type": base, "logicalType": name });
        let timestamp = |unit: &str, zoned: bool| {
            logical("long", &format!("{}timestamp-{unit}", if zoned { "" } else { "local-" }))
        };
        Ok(match column.data_type() {
            DataType::Null => (json!("null"), Box::new(|_, _| Ok(()))),
            DataType::Boolean => {
                let flags = column.as_boolean().clone();
                (json!("boolean"), always(move |row, out| out.push(flags.value(row).into())))
            }
            DataType::Int8 => (json!("int"), integers::<Int8Type>(column, path)),
            DataType::Int16 => (json!("int"), integers::<Int16Type>(column, path)),
            DataType::Int32 => (as_described(json!("int"), aim), integers::<Int32Type>(column, path)),
            DataType::Int64 => (as_described(json!("long"), aim), integers::<Int64Type>(column, path)),
            DataType::UInt8 => (json!("int"), integers::<UInt8Type>(column, path)),
            DataType::UInt16 => (json!("int"), integers::<UInt16Type>(column, path)),
            DataType::UInt32 => (json!("long"), integers::<UInt32Type>(column, path)),
            DataType::UInt64 if aim.wanted.is_none() => {
                let numbers = column.as_primitive::<UInt64Type>().clone();
                self.decimal(20, 0, aim, path, move |row| i128::from(numbers.value(row)).to_be_bytes())
            }
            DataType::UInt64 => (json!("long"), integers::<UInt64Type>(column, path)),
            DataType::Float32 => {
                (json!("float"), each::<Float32Type>(column, |number, out| out.extend(number.to_le_bytes())))
            }
            DataType::Float64 => {
                (json!("double"), each::<Float64Type>(column, |number, out| out.extend(number.to_le_bytes())))
            }
            DataType::Date32 => (logical("int", "date"), integers::<Date32Type>(column, path)),
            DataType::Time32(TimeUnit::Millisecond) => {
                (logical("int", "time-millis"), integers::<Time32MillisecondType>(column, path))
            }
            DataType::Time64(TimeUnit::Microsecond) => {
                (logical("long", "time-micros"), integers::<Time64MicrosecondType>(column, path))
            }
            DataType::Timestamp(TimeUnit::Millisecond, zone) => {
                (timestamp("millis", zone.is_some()), integers::<TimestampMillisecondType>(column, path))
            }
            DataType::Timestamp(TimeUnit::Microsecond, zone) => {
                (timestamp("micros", zone.is_some()), integers::<TimestampMicrosecondType>(column, path))
            }
            DataType::Timestamp(TimeUnit::Nanosecond, zone) => {
                (timestamp("nanos", zone.is_some()), integers::<TimestampNanosecondType>(column, path))
            }
            &DataType::Decimal128(precision, scale @ 0..) => {
                let numbers = column.as_primitive::<Decimal128Type>().clone();
                self.decimal(precision, scale, aim, path, move |row| numbers.value(row).to_be_bytes())
            }
            &DataType::Decimal256(precision, scale @ 0..) => {
                let numbers = column.as_primitive::<Decimal256Type>().clone();
                self.decimal(precision, scale, aim, path, move |row| numbers.value(row).to_be_bytes())
            }
            DataType::Utf8 => self.text("string", column.as_string::<i32>().clone().into(), aim, path),
            DataType::Binary => self.binary(column.as_binary().clone(), aim, path),
            DataType::FixedSizeBinary(_) => self.fixed(field, column, aim),
            other => return Err(format!("column {path}: Avro has no type for {other}; leave it out of the reader")),
        })
    }

    /// DuckDB has no fixed-length type, so bytes are a fixed where the reader wants one, and each length is checked.
    fn binary(&mut self, values: BinaryArray, aim: Aim<'a>, path: &str) -> (Value, Encode) {
        let takes_any = self.guide.wanted(aim, |kind| matches!(kind, Kind::String | Kind::Bytes)).is_some();
        let target = self.guide.wanted(aim, |kind| matches!(kind, Kind::Fixed(_))).filter(|_| !takes_any);
        let Some(&Kind::Fixed(size)) = target.map(|ty| &ty.kind) else {
            let is_enum = aim.described.is_some_and(|ty| matches!(ty.kind, Kind::Enum(_)));
            return self.text(if is_enum { "string" } else { "bytes" }, values, aim, path);
        };
        let complaint = format!("column {path}: the value does not have {size} bytes");
        let encode = move |row, out: &mut Vec<u8>| {
            out.extend_from_slice(values.value(row));
            if values.value(row).len() == size { Ok(()) } else { Err(complaint.clone()) }
        };
        (json!({ "type": "fixed", "name": self.name(target), "size": size }), Box::new(encode))
    }

    /// Text is an enum where the reader wants one, with whatever symbols the column holds.
    fn text(&mut self, base: &str, texts: BinaryArray, aim: Aim<'a>, path: &str) -> (Value, Encode) {
        let takes_text = self.guide.wanted(aim, |kind| matches!(kind, Kind::String | Kind::Bytes)).is_some();
        let Some(choices) = self.guide.wanted(aim, |kind| matches!(kind, Kind::Enum(_))).filter(|_| !takes_text) else {
            return (as_described(json!(base), aim), always(move |row, out| put_bytes(out, texts.value(row))));
        };
        let distinct: BTreeSet<&[u8]> = texts.iter().flatten().collect();
        let symbols: Vec<String> =
            distinct.into_iter().filter_map(|text| String::from_utf8(text.to_vec()).ok()).collect();
        let (ty, path) =
            (json!({ "type": "enum", "name": self.name(Some(choices)), "symbols": symbols }), path.to_owned());
        let encode = move |row, out: &mut Vec<u8>| {
            let text = texts.value(row);
            let found = symbols.binary_search_by(|symbol| symbol.as_bytes().cmp(text));
            let shown = || json::quoted(&json::shortened(&String::from_utf8_lossy(text), 40));
            found
                .map(|index| put_size(out, index))
                .map_err(|_| format!("column {path}: {} cannot be an enum's symbol", shown()))
        };
        (ty, Box::new(encode))
    }

    fn fixed(&mut self, field: &Field, column: &ArrayRef, aim: Aim<'a>) -> (Value, Encode) {
        let values = column.as_fixed_size_binary().clone();
        let target = self.guide.wanted(aim, |kind| matches!(kind, Kind::Fixed(_) | Kind::Bytes | Kind::String));
        let is_uuid = field.metadata().get(crate::UUID_MARK.0).is_some_and(|name| name == crate::UUID_MARK.1)
            || target.is_some_and(|ty| matches!(ty.logical, Some(Logical::Uuid { .. })));
        match target.map(|ty| &ty.kind) {
            Some(Kind::String) | None if is_uuid && values.value_length() == 16 => {
                let text = move |row| uuid::Uuid::from_slice(values.value(row)).unwrap_or_default().to_string();
                (
                    json!({ "type": "string", "logicalType": "uuid" }),
                    always(move |row, out| put_bytes(out, text(row).as_bytes())),
                )
            }
            Some(Kind::Bytes) => (json!("bytes"), always(move |row, out| put_bytes(out, values.value(row)))),
            _ => {
                let name = self.name(target.or(aim.described));
                (
                    as_described(json!({ "type": "fixed", "name": name, "size": values.value_length() }), aim),
                    always(move |row, out| out.extend_from_slice(values.value(row))),
                )
            }
        }
    }

    fn decimal<const N: usize>(
        &mut self,
        precision: u8,
        scale: i8,
        aim: Aim<'a>,
        path: &str,
        bytes: impl Fn(usize) -> [u8; N] + 'static,
    ) -> (Value, Encode) {
        let target = self.guide.wanted(aim, |kind| matches!(kind, Kind::Fixed(_)));
        let (size, room) = match target.map(|ty| (&ty.kind, ty.logical)) {
            Some((&Kind::Fixed(size), Some(Logical::Decimal { precision, .. }))) if precision >= scale as u32 => {
                (size, precision)
            }
            _ => {
                let ty = json!({ "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale });
                return (ty, always(move |row, out| put_bytes(out, decimal::shortest(&bytes(row)))));
            }
        };
        let (name, path) = (self.name(target), path.to_owned());
        let encode = move |row, out: &mut Vec<u8>| match decimal::shortest(&bytes(row)) {
            number if number.len() > size => Err(format!("column {path}: the decimal needs more than {size} bytes")),
            number => {
                decimal::put_fixed(out, number, size);
                Ok(())
            }
        };
        (
            json!({ "type": "fixed", "name": name, "size": size, "logicalType": "decimal", "precision": room, "scale": scale }),
            Box::new(encode),
        )
    }
}

/// Parquet has no annotation for some meanings, such as Debezium's times, so the file's Avro schema supplies them.
fn as_described(mut ty: Value, aim: Aim) -> Value {
    let kind = ty.get("type").unwrap_or(&ty).clone();
    let Some(described) = aim.described.filter(|own| own.meaning().is_some() && kind == own.kind.word()) else {
        return ty;
    };
    if ty.is_string() {
        ty = json!({ "type": kind });
    }
    for (key, value) in &described.attributes {
        ty[key] = serde_json::from_str(value).unwrap_or_default();
    }
    ty
}

fn each<T: ArrowPrimitiveType>(column: &ArrayRef, write: impl Fn(T::Native, &mut Vec<u8>) + 'static) -> Encode {
    let values = column.as_primitive::<T>().clone();
    always(move |row, out| write(values.value(row), out))
}

fn integers<T: ArrowPrimitiveType<Native: TryInto<i64>>>(column: &ArrayRef, path: &str) -> Encode {
    let (values, path) = (column.as_primitive::<T>().clone(), path.to_owned());
    let too_large = move |number| format!("column {path}: {number:?} is too large for a long");
    Box::new(move |row, out| {
        values.value(row).try_into().map(|number| put_long(out, number)).map_err(|_| too_large(values.value(row)))
    })
}
