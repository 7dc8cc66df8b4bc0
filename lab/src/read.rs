//! `read`: the consumer's decoding with no Kafka, for one Avro body or for Avro and Parquet files.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, fs::File, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};
use cli::{Connection, Includes, No, Output, Place, Printer, Record};
use evolution::{Plan, Schema, limits};
use lake::{AvroFile, ParquetFile, Refused};

const EXAMPLES: &str = "\
Examples:
  schema-lab read --writer initial --reader full --hex 0641646148
  schema-lab read --writer v1.avsc --reader v2.avsc --input body.bin --output bytes
  schema-lab read orders.avro
  schema-lab read --reader v2.avsc lake/orders";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The schema to read as [default: each record as it was written]
    #[arg(long, value_name = "SCHEMA")]
    reader: Option<String>,

    /// The schema that the bytes were written with
    #[arg(long, value_name = "SCHEMA", required_unless_present = "files")]
    writer: Option<String>,

    /// An Avro body in hex, without the five bytes of the frame
    #[arg(long, value_name = "BODY", conflicts_with = "input")]
    hex: Option<String>,

    /// A file that holds one Avro body [default: stdin]
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,

    /// Avro container files, Parquet files, or folders of them
    #[arg(conflicts_with_all = ["writer", "hex", "input"])]
    files: Vec<PathBuf>,

    /// How to show the records
    #[arg(long, value_name = "FORMAT")]
    output: Option<Output>,

    #[command(flatten)]
    includes: Includes,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<bool> {
    let mut loader = args.includes.loader(&args.connection);
    loader.comparing(&Vec::from_iter(args.writer.iter().chain(&args.reader)));
    let reader = args.reader.as_ref().map(|reader| loader.pinned(reader)).transpose()?.map(|reader| reader.schema);
    let mut printer = Printer::new(args.output, reader.as_deref().map(Schema::name));
    let outcome = match &args.writer {
        Some(writer) => read_body(&args, &Plan::toward(&loader.one(writer)?.schema, reader.as_ref()), &mut printer),
        None => read_files(&args.files, reader.as_ref(), &mut printer),
    };
    let flushed = printer.flush();
    outcome.and(flushed).map(|()| true)
}

fn read_body(args: &Args, plan: &Plan, printer: &mut Printer) -> Result<()> {
    let body = match (&args.hex, args.input.as_ref().filter(|path| *path != "-")) {
        (Some(digits), _) => {
            let digits = digits.replace("0x", "").replace(|c: char| c.is_whitespace() || c == ':' || c == ',', "");
            hex::decode(digits).context("--hex takes pairs of hex digits, such as 0641646148")?
        }
        (_, Some(path)) => bounded(File::open(path)).with_context(|| format!("cannot read {}", path.display()))?,
        _ if io::stdin().is_terminal() => bail!("give the bytes to read with --hex, with --input, or on stdin"),
        _ => bounded(Ok(io::stdin()))?,
    };
    if body.len() > limits::RECORD_BYTES {
        bail!(No("the message is over the limit of 64 MiB".into()));
    }
    printer.warn_of_misreads(plan);
    let record = Record { plan, writer: plan.writer.name(), id: None, prefix: &[], body: &body };
    printer.record(&Place::Given, &record).map_err(|unreadable| {
        printer.unreadable(&Place::Given, None, &unreadable.to_string());
        let is_framed = matches!(&body[..], [0, _, _, _, _, rest @ ..] if plan.decode(rest, &mut evolution::decode::Ignore).is_ok());
        let hint = match &body[..] {
            _ if is_framed => "\nIt starts with a Kafka frame: leave out the first five bytes.",
            [b'O', b'b', b'j', 1, ..] => "\nIt is a whole Avro file: name it with no --writer and no --input.",
            _ => "",
        };
        anyhow!(No(format!("{} cannot read this message from {}: {unreadable}{hint}", plan.reader.name(), plan.writer.name())))
    })
}

fn bounded(source: io::Result<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source?.take(limits::RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_files(paths: &[PathBuf], reader: Option<&Arc<Schema>>, printer: &mut Printer) -> Result<()> {
    let files = paths.iter().map(|path| data_files(path)).collect::<Result<Vec<_>>>()?.concat();
    let as_answer = |error: anyhow::Error| match error.downcast::<Refused>() {
        Ok(refused) => anyhow!(No(format!("{refused}\nRead that file with a schema that fits it, or rewrite it."))),
        Err(other) => other,
    };
    // Columns are judged before any file is read, so that a refusal leaves no partial output.
    for path in files.iter().filter(|path| !AvroFile::is_one(path)) {
        ParquetFile::open(path, reader).map_err(as_answer)?;
    }
    for path in &files {
        let read = if AvroFile::is_one(path) { read_avro } else { read_parquet };
        read(path, reader, printer).map_err(as_answer)?;
    }
    Ok(())
}

fn read_avro(path: &Path, reader: Option<&Arc<Schema>>, printer: &mut Printer) -> Result<()> {
    let (records, file) = (AvroFile::open(path)?, path.display().to_string());
    let plan = Plan::toward(&records.writer, reader);
    printer.warn_of_misreads(&plan);
    records.for_each(|number, body| {
        let place = Place::Row { file: &file, number };
        let shown = printer.record(&place, &Record { plan: &plan, writer: &file, id: None, prefix: &[], body });
        shown.map_err(|why| No(format!("{place}: {why}\nRead that file with a schema that fits it, or with none.")))?;
        printer.flush_if_full()
    })
}

fn read_parquet(path: &Path, reader: Option<&Arc<Schema>>, printer: &mut Printer) -> Result<()> {
    let file = path.display().to_string();
    ParquetFile::open(path, reader)?.for_each(|plan, number, body| {
        let place = Place::Row { file: &file, number };
        let shown = printer.record(&place, &Record { plan, writer: &file, id: None, prefix: &[], body });
        shown.map_err(|unreadable| No(format!("{place}: column {}: {}", unreadable.path, unreadable.cause)))?;
        printer.flush_if_full()
    })
}

/// As other data tools do, this passes over names that start with a dot or an underscore.
fn data_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_data = |entry: &walkdir::DirEntry| !entry.file_name().to_string_lossy().starts_with(['.', '_']);
    let walk = walkdir::WalkDir::new(path)
        .follow_links(true)
        .min_depth(1)
        .sort_by(|a, b| sources::natural_order(a.path(), b.path()));
    let mut files =
        walk.into_iter().filter_entry(is_data).map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<_>>>()?;
    let is_known = |end: &OsStr| end.eq_ignore_ascii_case("avro") || end.eq_ignore_ascii_case("parquet");
    files.retain(|file| file.is_file() && file.extension().is_some_and(is_known));
    if files.is_empty() {
        bail!("there is no .avro or .parquet file in {}. `consumer --parquet DIR` writes some.", path.display());
    }
    Ok(files)
}
