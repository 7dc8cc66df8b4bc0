//! Writing rows into Parquet files that appear under their names only when they are whole.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use evolution::{Plan, Schema, Unreadable};
use parquet::arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions};
use parquet::basic::Compression;
use parquet::file::{metadata::KeyValue, properties::EnabledStatistics, properties::WriterProperties};
use parquet::schema::types::SchemaDescriptor;
use tempfile::NamedTempFile;

use crate::{columns::Columns, embedded, layout};

const BATCH_ROWS: usize = 8_192;
const BATCH_BYTES: usize = 2 << 20;
/// A row group is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 8 << 20;
/// Shared among all the columns.
const DICTIONARY_BYTES: usize = 512 << 10;
/// Past this many columns, their own buffers take most of the memory. So row groups are smaller,
/// and there are no dictionaries, which take 40 KB each before they hold anything.
const WIDE: usize = 500;
/// The footer has an entry for each column of each row group, and is held in memory until the end.
const MOST_COLUMN_CHUNKS: usize = 9_000;
/// Data tools pass over names that start with a dot.
const UNFINISHED: &str = ".schema-lab-unfinished-";

/// When to finish one file and start the next.
#[derive(Clone, Copy)]
pub struct Roll {
    pub bytes: u64,
    pub age: Duration,
}

pub struct ParquetWriter {
    folder: PathBuf,
    prefix: String,
    roll: Roll,
    avro_schema: Option<KeyValue>,
    parquet_schema: SchemaDescriptor,
    columns: Columns,
    is_wide: bool,
    file: Option<(ArrowWriter<File>, NamedTempFile)>,
    /// When the first row came that is not yet in a finished file.
    since: Option<Instant>,
    rows: u64,
}

impl ParquetWriter {
    /// Fails at once on a schema that Parquet cannot hold, or a folder that cannot be written.
    pub fn new(folder: &Path, prefix: &str, schema: &Schema, roll: Roll) -> Result<ParquetWriter> {
        let (root, parquet_schema) = layout::root(schema)?;
        let prepared = fs::create_dir_all(folder).and_then(|()| sweep(folder)).and_then(|()| unfinished_file(folder));
        prepared.with_context(|| format!("cannot write files in {}", folder.display()))?;
        let (folder, prefix) = (folder.to_owned(), prefix.trim_start_matches(['.', '_']).to_owned());
        let columns = Columns::new(&root);
        Ok(ParquetWriter {
            folder,
            prefix,
            roll,
            avro_schema: embedded::entry(schema),
            parquet_schema,
            is_wide: columns.count() > WIDE,
            columns,
            file: None,
            since: None,
            rows: 0,
        })
    }

    /// Adds a message as a row. The inner error is the message's fault, and leaves the file as it was.
    #[inline]
    pub fn append(&mut self, plan: &Plan, body: &[u8]) -> Result<Result<(), Box<Unreadable>>> {
        if let Err(unreadable) = self.columns.append(plan, body) {
            return Ok(Err(unreadable));
        }
        self.since.get_or_insert_with(Instant::now);
        self.rows += 1;
        if self.columns.rows() >= BATCH_ROWS || self.columns.bytes() >= BATCH_BYTES {
            self.write_batch().with_context(|| self.failure())?;
        }
        Ok(Ok(()))
    }

    /// Whether every row so far is in a finished file.
    pub fn is_settled(&self) -> bool {
        self.since.is_none()
    }

    pub fn is_due(&self) -> bool {
        let is_full = |(file, _): &(ArrowWriter<File>, _)| {
            (file.bytes_written() + file.in_progress_size()) as u64 >= self.roll.bytes
                || file.flushed_row_groups().len() * self.columns.count() >= MOST_COLUMN_CHUNKS
        };
        self.file.as_ref().is_some_and(is_full) || self.since.is_some_and(|since| since.elapsed() >= self.roll.age)
    }

    /// Finishes the current file, if there is one, and returns its path and its number of rows.
    pub fn finish(&mut self) -> Result<Option<(PathBuf, u64)>> {
        self.publish().with_context(|| self.failure())
    }

    /// Forgets the rows that are not yet in a finished file.
    pub fn discard(&mut self) {
        self.columns.clear();
        (self.file, self.since, self.rows) = (None, None, 0);
    }

    fn failure(&self) -> String {
        format!("cannot write a Parquet file in {}", self.folder.display())
    }

    fn publish(&mut self) -> Result<Option<(PathBuf, u64)>> {
        self.write_batch()?;
        let Some((writer, file)) = self.file.take() else { return Ok(None) };
        writer.close()?;
        file.as_file().sync_all()?;
        let (now, unique) = (jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%6fZ"), uuid::Uuid::new_v4().as_fields().0);
        let path = self.folder.join(format!("{}-{now}-{unique:08x}.parquet", self.prefix));
        file.persist_noclobber(&path)?;
        File::open(&self.folder)?.sync_all()?;
        self.since = None;
        Ok(Some((path, std::mem::take(&mut self.rows))))
    }

    fn write_batch(&mut self) -> Result<()> {
        if self.columns.rows() == 0 {
            return Ok(());
        }
        let batch = self.columns.take()?;
        let (writer, _) = match &mut self.file {
            Some(open) => open,
            none => {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_statistics_enabled(EnabledStatistics::Chunk)
                    .set_dictionary_enabled(!self.is_wide)
                    // A column with many distinct values gains little from a dictionary, and pays in time.
                    .set_dictionary_page_size_limit((DICTIONARY_BYTES / self.columns.count()).clamp(2 << 10, 64 << 10))
                    .set_key_value_metadata(Some(Vec::from_iter(self.avro_schema.clone())));
                // Arrow's own schema would call the decimals plain bytes.
                let options =
                    ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
                let options = options.with_parquet_schema(self.parquet_schema.clone());
                let file = unfinished_file(&self.folder)?;
                none.insert((
                    ArrowWriter::try_new_with_options(file.as_file().try_clone()?, batch.schema(), options)?,
                    file,
                ))
            }
        };
        writer.write(&batch)?;
        if writer.memory_size() >= if self.is_wide { ROW_GROUP_BYTES / 2 } else { ROW_GROUP_BYTES } {
            writer.flush()?;
        }
        Ok(())
    }
}

/// The lock tells other consumers that its writer is alive.
fn unfinished_file(folder: &Path) -> std::io::Result<NamedTempFile> {
    let file =
        tempfile::Builder::new().prefix(UNFINISHED).permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.as_file().try_lock().ok();
    Ok(file)
}

/// Removes what killed consumers left. Those rows were never committed, so they come again.
fn sweep(folder: &Path) -> std::io::Result<()> {
    for entry in
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(UNFINISHED))
    {
        if File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}
