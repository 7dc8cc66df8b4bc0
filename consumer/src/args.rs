//! The consumer's command line.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use cli::{Connection, Includes, Output};
use evolution::Schema;
use transport::{Settings, TopicWriter, Until};

const EXAMPLES: &str = "\
Examples:
  consumer --schema backward
  consumer --output bytes --max-messages 1
  consumer --schema order.avsc --topic orders --group billing --on-error dead-letter > orders.jsonl
  consumer --schema full --group lake --parquet lake/users --exit-at-end";

/// Reads Avro messages from Kafka as one pinned version of a schema, and shows what became of each field.
#[derive(clap::Parser)]
#[command(name = "consumer", version, after_help = EXAMPLES)]
pub struct Args {
    /// initial, backward, forward, full, an .avsc file, a folder, registry:SUBJECT[@VERSION] or git:REF:PATH
    /// [default: each message as it was written]
    #[arg(long)]
    pub schema: Option<String>,

    #[command(flatten)]
    pub includes: Includes,

    /// The topic to read
    #[arg(long, default_value = "users")]
    pub topic: String,

    /// The subject whose registry context the messages' ids are in, or just that context, as in :.qa:
    /// [default: TOPIC-value]
    #[arg(long, value_name = "NAME", conflicts_with = "raw")]
    pub subject: Option<String>,

    /// Join a consumer group, and commit each offset once its record is written out
    #[arg(long)]
    pub group: Option<String>,

    /// Start at the oldest message, as is the default. It never rewinds a group
    #[arg(long)]
    pub from_beginning: bool,

    /// Stop at the end of the topic instead of waiting for more
    #[arg(long)]
    pub exit_at_end: bool,

    /// Stop after N messages
    #[arg(long, value_name = "N")]
    pub max_messages: Option<usize>,

    /// How to show the records
    #[arg(long, value_name = "FORMAT")]
    pub output: Option<Output>,

    /// What to do with a message that cannot be read, or that Kafka deleted before it was read
    #[arg(long, value_name = "ACTION", default_value = "stop")]
    pub on_error: OnError,

    /// Where dead letters go [default: TOPIC-dead-letter]
    #[arg(long, value_name = "TOPIC")]
    pub dead_letter_topic: Option<String>,

    /// Only move the group past the messages that Kafka deleted before it read them, and exit
    #[arg(long, requires = "group", conflicts_with = "parquet")]
    pub skip_gaps: bool,

    /// Show messages as text, with no Avro and no registry. With --schema, each must be JSON that fits it
    #[arg(long)]
    pub raw: bool,

    /// Write Parquet files into this folder instead of printing
    #[arg(long, value_name = "DIR", requires = "schema", conflicts_with_all = ["output", "raw"])]
    pub parquet: Option<PathBuf>,

    /// Finish a Parquet file at about this many bytes
    #[arg(long, value_name = "N", default_value_t = 128 << 20, requires = "parquet")]
    pub roll_bytes: u64,

    /// Finish a Parquet file this long after its first row
    #[arg(long, value_name = "N", default_value_t = 60, requires = "parquet")]
    pub roll_seconds: u64,

    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OnError {
    /// Exit 1, leaving the message uncommitted
    Stop,
    /// Count it and carry on
    Skip,
    /// Forward its key, bytes and headers to another topic, with the reason
    DeadLetter,
}

impl Args {
    pub fn load_schema(&self) -> Result<Option<Arc<Schema>>> {
        let mut loader = self.includes.loader(&self.connection);
        self.schema.as_ref().map(|argument| Ok(loader.pinned(argument)?.schema)).transpose()
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = self.connection.settings()?;
        if self.from_beginning {
            settings.set(Settings::START, "earliest");
        }
        if !self.raw && !self.skip_gaps {
            settings.registry_url()?;
        }
        if self.on_error == OnError::DeadLetter {
            TopicWriter::check(&settings)?;
        }
        Ok(settings)
    }

    pub fn until(&self) -> Until {
        if self.exit_at_end { Until::End } else { Until::Stopped }
    }
}
