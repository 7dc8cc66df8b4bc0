//! The consumer's command line, and the job that it describes.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use cli::{Connection, Includes, Output};
use evolution::Schema;
use lake::Roll;
use transport::{Settings, Until, Window, registry::context};

use crate::search::{Search, WantedKey};

const EXAMPLES: &str = "\
Examples:
  consumer --schema backward
  consumer --output bytes --max-messages 1
  consumer -t orders -p 7 -o 4211 -c 1
  consumer -t orders --since 15m --key order-42 -e
  consumer --schema order.avsc --topic orders --group my-export --on-error dead-letter > orders.jsonl
  consumer --schema full --group lake --parquet lake/users --exit-at-end";

/// Reads Avro messages from Kafka as one pinned version of a schema, and shows what became of each field.
#[derive(clap::Parser)]
#[command(name = "consumer", version, after_help = EXAMPLES)]
pub struct Args {
    /// initial, backward, forward, full, an .avsc or .avdl file, a folder, registry:SUBJECT[@VERSION] or git:REF:PATH
    /// [default: each message as it was written]
    #[arg(long)]
    schema: Option<String>,

    /// The messages are bare Avro, written with this schema: they have no id, and there is no registry
    #[arg(long, value_name = "SCHEMA", conflicts_with_all = ["raw", "subject"])]
    writer: Option<String>,

    #[command(flatten)]
    includes: Includes,

    /// The topic to read
    #[arg(short = 't', long, default_value = "users")]
    topic: String,

    /// The subject whose registry context the messages' ids are in, or just that context, as in :.qa:
    /// [default: TOPIC-value]
    #[arg(long, value_name = "NAME", conflicts_with = "raw")]
    subject: Option<String>,

    /// Join a consumer group, and commit each offset once its record is written out.
    /// Never another application's: it would not see what is read here
    #[arg(long)]
    group: Option<String>,

    /// Start at the oldest message, as is the default. It never rewinds a group
    #[arg(long)]
    from_beginning: bool,

    /// Stop at the end of the topic instead of waiting for more
    #[arg(short = 'e', long)]
    exit_at_end: bool,

    /// Stop after N messages
    #[arg(short = 'c', long, value_name = "N")]
    max_messages: Option<usize>,

    /// How to show the records
    #[arg(long, value_name = "FORMAT")]
    output: Option<Output>,

    /// What to do with a message that cannot be read, or that Kafka deleted before it was read
    #[arg(long, value_name = "ACTION", default_value = "stop")]
    on_error: OnError,

    /// Where dead letters go [default: TOPIC-dead-letter]
    #[arg(long, value_name = "TOPIC")]
    dead_letter_topic: Option<String>,

    /// Only move the group past the messages that Kafka deleted before it read them, and exit
    #[arg(long, requires = "group", conflicts_with = "parquet")]
    skip_gaps: bool,

    /// Show messages as text, with no Avro and no registry. With --schema, each must be JSON that fits it
    #[arg(long)]
    raw: bool,

    /// Write Parquet files into this folder instead of printing
    #[arg(long, value_name = "DIR", requires = "schema", conflicts_with_all = ["output", "raw"])]
    parquet: Option<PathBuf>,

    /// Finish a Parquet file at about this many bytes
    #[arg(long, value_name = "N", default_value_t = 128 << 20, requires = "parquet")]
    roll_bytes: u64,

    /// Finish a Parquet file this long after its first row
    #[arg(long, value_name = "N", default_value_t = 60, requires = "parquet")]
    roll_seconds: u64,

    #[command(flatten)]
    search: Search,

    #[command(flatten)]
    connection: Connection,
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

pub enum Encoding {
    /// With the subjects of the values and of the keys.
    Framed(String, String),
    /// With the writer's schema.
    Bare(Arc<Schema>),
    Raw,
}

/// What the flags ask for: checked, with the defaults filled in and the schema loaded.
pub struct Job {
    pub settings: Settings,
    pub topic: String,
    pub group: Option<String>,
    pub until: Until,
    pub max_messages: usize,
    pub pinned: Option<Arc<Schema>>,
    pub window: Window,
    pub key: Option<WantedKey>,
    pub encoding: Encoding,
    pub output: Option<Output>,
    pub parquet: Option<(PathBuf, Roll)>,
    pub on_error: OnError,
    pub dead_letter_topic: Option<String>,
    pub only_skips_gaps: bool,
}

impl Args {
    pub fn into_job(self) -> Result<Job> {
        let (window, key) = self.search.into_parts()?;
        let mut loader = self.includes.loader(&self.connection);
        if let Some((writer, reader)) = self.writer.as_ref().zip(self.schema.as_ref()) {
            loader.comparing(&[writer, reader]);
        }
        let pinned = match &self.schema {
            Some(argument) if !self.skip_gaps => Some(loader.pinned(argument)?.schema),
            _ => None,
        };
        let mut settings = self.connection.settings()?;
        if self.from_beginning || window.seek.is_some() || window.since.is_some() {
            settings.set(Settings::START, "earliest");
        }
        if self.skip_gaps {
            // Otherwise an open transaction would make a partition seem to end early.
            settings.set("isolation.level", "read_uncommitted");
        }
        let encoding = match &self.writer {
            Some(writer) => Encoding::Bare(loader.one(writer)?.schema),
            None if self.raw || self.skip_gaps => Encoding::Raw,
            None => {
                settings.registry_url()?;
                let (of_values, of_keys) = context::of_topic(&self.topic, self.subject.as_deref());
                Encoding::Framed(of_values, of_keys)
            }
        };
        let roll = Roll { bytes: self.roll_bytes, age: Duration::from_secs(self.roll_seconds) };
        let has_end = self.exit_at_end || self.skip_gaps || window.until.is_some();
        Ok(Job {
            settings,
            topic: self.topic,
            group: self.group,
            until: if has_end { Until::End } else { Until::Stopped },
            max_messages: self.max_messages.unwrap_or(usize::MAX),
            pinned,
            window,
            key,
            encoding,
            output: self.output,
            parquet: self.parquet.map(|folder| (folder, roll)),
            on_error: self.on_error,
            dead_letter_topic: self.dead_letter_topic,
            only_skips_gaps: self.skip_gaps,
        })
    }
}
