//! A file's footer, mended where the parquet crate would otherwise misread or refuse the file.

use std::{fs::File, sync::Arc};

use anyhow::Result;
use arrow_schema::{DataType, Field, TimeUnit};
use evolution::{Schema, schema::Kind};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::file::metadata::{FileMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::schema::types::{ColumnDescriptor, PrimitiveTypeBuilder, SchemaDescriptor, Type, TypePtr};

use crate::embedded;

/// The footer as Arrow's reader needs it, and the Avro schema that it holds, if any.
pub fn read(file: &File, reader: &Schema) -> Result<(ArrowReaderMetadata, Option<Arc<Schema>>)> {
    let stored = ParquetMetaDataReader::new().parse_and_finish(file)?;
    let about = stored.file_metadata();
    let embedded = embedded::find(about.key_value_metadata());
    let takes_int96 = reader.types.iter().any(|ty| matches!(ty.kind, Kind::Fixed(12)) && ty.logical.is_none());
    // parquet-avro can store any fixed of 12 bytes as INT96, and decimals too long for Arrow. Its schema explains both.
    let columns = with_leaves(about.schema_descr(), |leaf| {
        let is_too_long =
            leaf.converted_type() == ConvertedType::DECIMAL && (leaf.type_precision() > 76 || leaf.type_length() > 32);
        match leaf.physical_type() {
            _ if embedded.is_none() => None,
            Physical::INT96 if takes_int96 => Some(bytes_like(leaf, 12)),
            _ => is_too_long.then(|| bytes_like(leaf, leaf.type_length())),
        }
    })?;
    let is_int96: Vec<bool> = columns.columns().iter().map(|leaf| leaf.physical_type() == Physical::INT96).collect();

    // Some writers leave the total at zero, and the parquet crate would then read nothing.
    let rows = stored.row_groups().iter().fold(0_i64, |rows, group| rows.saturating_add(group.num_rows()));
    // Without the key-value pairs, only Parquet's own types count, not the layouts that Arrow's writers note there.
    let about =
        FileMetaData::new(about.version(), rows, about.created_by().map(String::from), None, columns.into(), None);
    let mended = Arc::new(ParquetMetaData::new(about, stored.into_builder().take_row_groups()));
    let mut metadata = ArrowReaderMetadata::try_new(mended.clone(), ArrowReaderOptions::new())?;
    if is_int96.contains(&true) {
        let mut leaves = is_int96.into_iter();
        let fields: Vec<_> = metadata.schema().fields().iter().map(|field| in_micros(field, &mut leaves)).collect();
        let options = ArrowReaderOptions::new().with_schema(Arc::new(arrow_schema::Schema::new(fields)));
        metadata = ArrowReaderMetadata::try_new(mended, options)?;
    }
    Ok((metadata, embedded))
}

/// Spark's INT96 timestamps would be read as nanoseconds, which silently wrap before 1677 and after 2262.
fn in_micros(field: &Field, is_int96: &mut impl Iterator<Item = bool>) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| in_micros(field, is_int96)).collect()),
        DataType::List(inner) => DataType::List(in_micros(inner, is_int96).into()),
        DataType::Map(inner, sorted) => DataType::Map(in_micros(inner, is_int96).into(), *sorted),
        _ if is_int96.next() == Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
        leaf => leaf.clone(),
    })
}

/// The same columns, with those leaves replaced for which `replace` gives another.
pub fn with_leaves<'a>(
    columns: &'a SchemaDescriptor,
    mut replace: impl FnMut(&'a ColumnDescriptor) -> Option<PrimitiveTypeBuilder<'a>>,
) -> Result<SchemaDescriptor> {
    let leaves = columns
        .columns()
        .iter()
        .map(|leaf| replace(leaf).map_or(Ok(leaf.self_type_ptr()), |new| new.build().map(Arc::new)));
    let mut leaves = leaves.collect::<Result<Vec<_>, _>>()?.into_iter();
    Ok(SchemaDescriptor::new(rebuilt(&columns.root_schema_ptr(), &mut leaves)?))
}

fn rebuilt(ty: &TypePtr, leaves: &mut impl Iterator<Item = TypePtr>) -> Result<TypePtr> {
    let Type::GroupType { basic_info, fields } = &**ty else { return Ok(leaves.next().unwrap_or_else(|| ty.clone())) };
    let fields = fields.iter().map(|field| rebuilt(field, leaves)).collect::<Result<_>>()?;
    let (kind, is_repeated) =
        (basic_info.converted_type(), basic_info.has_repetition() && basic_info.repetition() == Repetition::REPEATED);
    if !is_repeated || !matches!(kind, ConvertedType::LIST | ConvertedType::MAP) {
        return Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }));
    }
    // In parquet-avro's older lists, an item that is a list or a map is itself the repeated group, which Arrow
    // misreads or refuses. The standard layout has one more group, and the same levels.
    let item = Type::group_type_builder("element")
        .with_repetition(Repetition::REQUIRED)
        .with_converted_type(kind)
        .with_fields(fields);
    let list =
        Type::group_type_builder("list").with_repetition(Repetition::REPEATED).with_fields(vec![item.build()?.into()]);
    Ok(list.build()?.into())
}

/// A leaf of plain bytes in the place of another, of any length if `length` is not positive.
pub fn bytes_like(leaf: &ColumnDescriptor, length: i32) -> PrimitiveTypeBuilder<'_> {
    let is_fixed = length > 0 && leaf.physical_type() != Physical::BYTE_ARRAY;
    let physical = if is_fixed { Physical::FIXED_LEN_BYTE_ARRAY } else { Physical::BYTE_ARRAY };
    let repetition = leaf.self_type().get_basic_info().repetition();
    Type::primitive_type_builder(leaf.name(), physical).with_repetition(repetition).with_length(length)
}
