//! Avro messages into Parquet files, and Parquet and Avro files of any age back out, all through the same plan.

mod adapt;
mod batch_size;
mod codec;
mod columns;
mod container;
mod embedded;
mod footer;
mod layout;
mod meaning;
mod reader;
mod writer;

pub use container::AvroFile;
pub use reader::{ParquetFile, Refused};
pub use writer::{ParquetWriter, Roll};

/// The field metadata by which Arrow marks 16 bytes as Parquet's UUID type.
const UUID_MARK: (&str, &str) = ("ARROW:extension:name", "arrow.uuid");
