//! Reading a Parquet file as a reader's schema, by column name.

use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::{iter::repeat_n, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use arrow_array::{ArrayRef, BooleanArray, Date32Array, Int32Array, Int64Array, RecordBatch};
use arrow_array::{Float32Array, Float64Array, NullArray, StringArray, StructArray};
use arrow_schema::Field;
use evolution::logical::{Logical, time};
use evolution::schema::{Kind, Type};
use evolution::{Fault, Library, Plan, Rule, Schema, Source};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};

use crate::adapt::{self, Encode};
use crate::{batch_size, footer};

/// The file is sound, but the reader's schema cannot read it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

pub struct ParquetFile {
    path: PathBuf,
    reader: Arc<Schema>,
    embedded: Option<Arc<Schema>>,
    file: File,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    /// Refuses the file if a column's type, or a missing column, would fail its rows.
    /// With no reader, the columns are read as they are.
    pub fn open(path: &Path, reader: Option<&Arc<Schema>>) -> Result<ParquetFile> {
        let Some(reader) = reader else {
            let empty = Schema::parse("", r#"{"type": "record", "name": "Row", "fields": []}"#)?;
            return ParquetFile::open(path, Some(&ParquetFile::open(path, Some(&empty))?.outline()?.writer));
        };
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let (metadata, embedded) = guarded(path, || footer::read(&file, reader))?;
        let file = ParquetFile { path: path.to_owned(), reader: reader.clone(), embedded, file, metadata };
        match first_problem(&file.outline()?) {
            Some((column, why)) => bail!(Refused(format!("{}: column {column}: {why}", path.display()))),
            None => Ok(file),
        }
    }

    /// Hands over each row as an Avro body, with its number from 1 and the plan that reads it.
    pub fn for_each(self, mut visit: impl FnMut(&Plan, u64, &[u8]) -> Result<()>) -> Result<()> {
        let (mut number, mut body) = (0, Vec::new());
        for (position, group) in self.metadata.metadata().row_groups().iter().enumerate() {
            let mut batches = guarded(&self.path, || {
                let builder =
                    ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.try_clone()?, self.metadata.clone());
                Ok(builder
                    .with_row_groups(vec![position])
                    .with_batch_size(batch_size::of(group, &self.file)?)
                    .build()?)
            })?;
            while let Some(batch) = guarded(&self.path, || Ok(batches.next().transpose()?))? {
                let rows = batch.num_rows();
                let (plan, encode) = self.plan(batch)?;
                for row in 0..rows {
                    number += 1;
                    body.clear();
                    encode(row, &mut body)
                        .map_err(|why| Refused(format!("{} row {number}: {why}", self.path.display())))?;
                    visit(&plan, number, &body)?;
                }
            }
        }
        Ok(())
    }

    /// The plan for the columns, whatever their rows hold.
    fn outline(&self) -> Result<Plan> {
        Ok(self.plan(RecordBatch::new_empty(self.metadata.schema().clone()))?.0)
    }

    fn plan(&self, batch: RecordBatch) -> Result<(Plan, Encode)> {
        let (name, columns) = (self.path.display().to_string(), self.with_partitions(batch)?);
        let adapted = adapt::rows(&columns, &self.reader, self.embedded.as_deref());
        let (writer, encode) = adapted.map_err(|why| Refused(format!("{name}: {why}")))?;
        let writer = Schema::load(&Source::new(&name, writer.to_string()), &Library::default())
            .map_err(|error| anyhow!("{name}: {}", error.message))?;
        Ok((Plan::for_columns(&writer, &self.reader), encode))
    }

    /// A partitioned dataset keeps some columns only in its folders' names, as in `country=UK/`.
    fn with_partitions(&self, batch: RecordBatch) -> Result<StructArray> {
        let (rows, mut fields, mut columns) =
            (batch.num_rows(), batch.schema().fields().to_vec(), batch.columns().to_vec());
        let folders = self.path.parent().into_iter().flatten().filter_map(|folder| folder.to_str()?.split_once('='));
        for (name, text) in folders {
            let field = self.reader[self.reader.root].fields().iter().find(|field| adapt::answers_to(field, name));
            let Some(field) = field
                .filter(|_| !batch.schema().fields().iter().any(|column| column.name().eq_ignore_ascii_case(name)))
            else {
                continue;
            };
            let ty = self.reader.without_null(field.ty);
            let column = constant(&percent_encoding::percent_decode_str(text).decode_utf8_lossy(), ty, rows);
            fields.push(Field::new(name, column.data_type().clone(), true).into());
            columns.push(column);
        }
        Ok(StructArray::try_new_with_length(fields.into(), columns, None, rows)?)
    }
}

/// A folder's value as a column: of the reader's type if it can be that, and otherwise text.
fn constant(text: &str, ty: &Type, rows: usize) -> ArrayRef {
    let typed = || -> Option<ArrayRef> {
        Some(match (&ty.kind, ty.logical) {
            _ if text == "__HIVE_DEFAULT_PARTITION__" || text == "NULL" && !matches!(ty.kind, Kind::String) => {
                Arc::new(NullArray::new(rows))
            }
            (_, Some(Logical::Date)) => {
                Arc::new(Date32Array::from_value(time::parse(Logical::Date, text)? as i32, rows))
            }
            (Kind::Int, None) => Arc::new(Int32Array::from_value(text.parse().ok()?, rows)),
            (Kind::Long, None) => Arc::new(Int64Array::from_value(text.parse().ok()?, rows)),
            (Kind::Float, _) => Arc::new(Float32Array::from_value(text.parse().ok()?, rows)),
            (Kind::Double, _) => Arc::new(Float64Array::from_value(text.parse().ok()?, rows)),
            (Kind::Boolean, _) => Arc::new(BooleanArray::from(vec![text.parse::<bool>().ok()?; rows])),
            _ => return None,
        })
    };
    typed().unwrap_or_else(|| Arc::new(StringArray::from_iter_values(repeat_n(text, rows))))
}

/// Most tools mark every column nullable, so a null fails only a row that really holds one, as does a symbol.
/// A value with another meaning than the reader's is shown as written, unless it is text where a decimal should be.
fn first_problem(plan: &Plan) -> Option<(String, String)> {
    let spoils_the_file = |fault: &Fault| match fault.misread() {
        Some(misread) => misread.written.is_none(),
        None => fault.rule != Rule::MissingEnumSymbols && !matches!(fault.written(plan).kind, Kind::Null),
    };
    plan.faults().into_iter().find(spoils_the_file).map(|fault| (fault.path.clone(), plan.why(&fault)))
}

/// The parquet crate panics on some damaged files, and that must end as an error like any other.
fn guarded<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    panic::set_hook(hook);
    let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("its data is damaged")));
    outcome.with_context(|| format!("{} is not a whole Parquet file; restore it, or move it away", path.display()))
}
