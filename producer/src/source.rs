//! Where the input's bytes come from. A thread fetches them, so that the producer can tell when they pause.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{fs::File, path::Path, thread};

use anyhow::{Context, Result};

pub const STDIN: &str = "stdin";
const CHUNK_BYTES: usize = 256 << 10;

pub type Chunk = Result<Vec<u8>>;

/// The input's name and its bytes.
pub fn open(path: Option<&Path>) -> Result<(String, Receiver<Chunk>)> {
    let (name, source): (_, Box<dyn Read + Send>) = match path.filter(|path| *path != "-") {
        Some(path) => {
            let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            (path.display().to_string(), Box::new(file))
        }
        None => (STDIN.to_owned(), Box::new(io::stdin())),
    };
    let (sender, chunks) = mpsc::sync_channel(4);
    thread::Builder::new().spawn(move || copy(source, &sender).map_err(|error| sender.send(Err(error))))?;
    Ok((name, chunks))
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
