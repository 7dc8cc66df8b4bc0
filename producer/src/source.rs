//! Where the input's bytes come from. A thread fetches them, so that the producer can tell when they pause.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};

use anyhow::{Context, Result};
use evolution::{Dialect, Plan, Schema, generate::Generator};
use schemas::Version;

use crate::args::Args;

pub const STDIN: &str = "stdin";
const CHUNK_BYTES: usize = 256 << 10;

pub type Chunk = Result<Vec<u8>>;

/// The input's name and its bytes.
pub fn open(args: &Args, schema: Option<&Arc<Schema>>) -> Result<(String, Receiver<Chunk>)> {
    let (sender, chunks) = mpsc::sync_channel(4);
    let name = match (args.sample.zip(schema.cloned()), args.input.as_ref().filter(|path| *path != "-")) {
        (Some((count, schema)), _) => {
            fetch(sender, move |sender| samples(&schema, count, sender));
            "the sample".to_owned()
        }
        (_, Some(path)) => {
            let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            fetch(sender, move |sender| copy(file, sender));
            path.display().to_string()
        }
        _ => {
            fetch(sender, |sender| copy(io::stdin(), sender));
            STDIN.to_owned()
        }
    };
    Ok((name, chunks))
}

fn fetch(sender: SyncSender<Chunk>, work: impl FnOnce(&SyncSender<Chunk>) -> Result<()> + Send + 'static) {
    // Room for a sample that is nested as deep as the limits allow.
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    let report = sender.clone();
    if let Err(error) = thread.spawn(move || work(&sender).map_err(|error| sender.send(Err(error)))) {
        report.send(Err(error.into())).ok();
    }
}

fn copy(source: impl Read, sender: &SyncSender<Chunk>) -> Result<()> {
    let (mut text, mut buffer) = (sources::text::decoded(source)?, vec![0; CHUNK_BYTES]);
    loop {
        match text.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => sender.send(Ok(buffer[..length].to_vec()))?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// The sample users for a built-in version, and generated records for any other schema, as JSON lines.
fn samples(schema: &Arc<Schema>, count: u64, sender: &SyncSender<Chunk>) -> Result<()> {
    let plan = Plan::identity(schema);
    let users = sources::built_in_version(schema).map(Version::encoded_samples).transpose()?;
    let (mut users, mut generator, mut lines) =
        (users.into_iter().flatten().cycle(), Generator::new(&plan, 1), Vec::new());
    for _ in 0..count {
        let body =
            users.next().or_else(|| generator.sample()).context("the schema has no value of a reasonable size")?;
        plan.write_json(&body, Dialect::Plain, &mut lines)?;
        lines.push(b'\n');
        if lines.len() >= CHUNK_BYTES {
            sender.send(Ok(std::mem::take(&mut lines)))?;
        }
    }
    Ok(sender.send(Ok(lines))?)
}
