//! The producer's command line.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};
use cli::{Connection, Includes};
use evolution::{Plan, Schema};
use sources::Version;

const EXAMPLES: &str = "\
Examples:
  producer --schema full --sample
  echo '{\"name\": \"Ada\", \"age\": 36}' | producer --schema initial
  producer --schema order.avsc --topic orders --key-field order_id --input orders.jsonl
  consumer --output events --exit-at-end | producer --schema full --topic copy --input-format events
  consumer -t orders-dead-letter --raw --output events -e | producer -t orders --raw --input-format events";

/// Sends JSON records to Kafka as Avro, written with one pinned version of a schema.
#[derive(clap::Parser)]
#[command(name = "producer", version, after_help = EXAMPLES)]
pub struct Args {
    /// initial, backward, forward, full, an .avsc or .avdl file, a folder, registry:SUBJECT[@VERSION] or git:REF:PATH
    #[arg(long, required_unless_present = "raw")]
    pub schema: Option<String>,

    #[command(flatten)]
    pub includes: Includes,

    /// The topic to write to
    #[arg(short = 't', long, default_value = "users")]
    pub topic: String,

    /// Read the records from a file [default: stdin]
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,

    /// Send N made-up records instead
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "3", requires = "schema",
          conflicts_with_all = ["input", "input_format"])]
    pub sample: Option<usize>,

    /// How the records are written
    #[arg(long, value_name = "FORMAT", default_value = "json")]
    pub input_format: InputFormat,

    /// The subject to register under, perhaps in a context, as in :.qa:orders-value [default: TOPIC-value]
    #[arg(long, value_name = "NAME")]
    pub subject: Option<String>,

    /// Use this field's value as the message's key
    #[arg(long, value_name = "NAME", conflicts_with = "raw")]
    pub key_field: Option<String>,

    /// Write keys as Avro with this schema, under the subject TOPIC-key in --subject's context [default: as text]
    #[arg(long, value_name = "SCHEMA", conflicts_with = "raw")]
    pub key_schema: Option<String>,

    /// Add a header to every message
    #[arg(short = 'H', long = "header", value_name = "NAME=VALUE", value_parser = header)]
    pub headers: Vec<(String, String)>,

    /// Fail unless the subject already holds the schema
    #[arg(long)]
    pub no_register: bool,

    /// Send bare Avro, with no schema id and no registry. `consumer --writer` reads it
    #[arg(long, conflicts_with_all = ["raw", "subject", "no_register"])]
    pub no_registry: bool,

    /// Give events the time of now, and not the timestamps that they have
    #[arg(long)]
    pub new_timestamps: bool,

    /// What to do with a record that does not fit. On a terminal, the producer always carries on
    #[arg(long, value_name = "ACTION", default_value = "stop")]
    pub on_error: OnError,

    /// Send each line as text, with no Avro and no registry
    #[arg(long)]
    pub raw: bool,

    #[command(flatten)]
    pub connection: Connection,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum InputFormat {
    /// Plain JSON. An omitted field takes its default
    Json,
    /// Avro's own JSON: tagged unions and underlying values
    AvroJson,
    /// What `consumer --output events` prints, with keys, headers, timestamps and tombstones
    Events,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum OnError {
    Stop,
    Skip,
}

pub struct Schemas {
    pub value: Option<Version>,
    pub key: Option<Version>,
    /// The plan that finds the key in a record, and the field's position.
    pub key_field: Option<(Plan, usize)>,
}

impl Args {
    pub fn load_schemas(&self) -> Result<Schemas> {
        let mut loader = self.includes.loader(&self.connection);
        let mut load =
            |argument: &Option<String>| argument.as_ref().map(|argument| loader.pinned(argument)).transpose();
        let (value, key) = (load(&self.schema)?, load(&self.key_schema)?);
        let key_field = match (&self.key_field, &value) {
            (Some(name), Some(value)) => Some((Plan::identity(&value.schema), position_of(name, &value.schema)?)),
            _ => None,
        };
        if key.is_some() && key_field.is_none() && self.input_format != InputFormat::Events {
            bail!("--key-schema needs keys to write. Add --key-field, or --input-format events.");
        }
        Ok(Schemas { value, key, key_field })
    }
}

fn position_of(field: &str, schema: &Arc<Schema>) -> Result<usize> {
    let names: Vec<&str> = schema[schema.root].fields().iter().map(|field| field.name.as_str()).collect();
    let unknown = || format!("--key-field: {} has no field {field}. It has: {}", schema.name(), names.join(", "));
    names.iter().position(|name| *name == field).with_context(unknown)
}

/// kcat writes a header with `=`, and rpk with `:`.
fn header(text: &str) -> Result<(String, String), &'static str> {
    text.split_once(['=', ':']).map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}
