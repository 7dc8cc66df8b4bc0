//! How many rows to read at once. The parquet crate counts rows, and memory goes by their bytes.

use std::{fs::File, sync::Arc};

use anyhow::Result;
use parquet::basic::Type;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;

const MOST_ROWS: usize = 1_024;
/// Small, since the footer gives only averages, and a row group's largest rows may lie together.
const BYTES: usize = 1 << 20;
/// Each batch is planned anew, at a cost for each column.
const BYTES_A_COLUMN: usize = 1 << 10;

pub fn of(group: &RowGroupMetaData, file: &File) -> Result<usize> {
    let mut bytes: usize = 0;
    for chunk in group.columns() {
        bytes = bytes.saturating_add(unpacked_bytes(chunk, file)?);
    }
    let row_bytes = bytes / group.num_rows().max(1) as usize;
    Ok(((BYTES + BYTES_A_COLUMN * group.num_columns()) / row_bytes.max(1)).clamp(1, MOST_ROWS))
}

fn unpacked_bytes(chunk: &ColumnChunkMetaData, file: &File) -> Result<usize> {
    let count = |number: i64| number.max(0) as usize;
    let values = count(chunk.num_values());
    let texts = match chunk.unencoded_byte_array_data_bytes() {
        Some(bytes) => count(bytes),
        None if chunk.column_type() != Type::BYTE_ARRAY || values == 0 => 0,
        // A dictionary holds a value once, however many rows have it.
        None => match SerializedPageReader::new(Arc::new(file.try_clone()?), chunk, values, None)?.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. }) => {
                values.saturating_mul(buf.len() / num_values.max(1) as usize)
            }
            _ => 0,
        },
    };
    let width = count(chunk.column_descr().type_length().into()).max(8);
    Ok(values.saturating_mul(width).saturating_add(texts).max(count(chunk.uncompressed_size())))
}
