//! Reading text from outside, however it was saved.

use std::io::{self, BufRead, BufReader, Read};
use std::{fs::File, path::Path};

use anyhow::{Context, Result, bail};
use evolution::limits;

/// UTF-8 from a stream that may start with a byte-order mark, and may then be UTF-16.
pub fn decoded<'a>(source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut source = BufReader::new(source);
    // The decoder waits for three bytes, which would hold back a short typed line.
    if !matches!(source.fill_buf()?, [0xef | 0xfe | 0xff, ..]) {
        return Ok(Box::new(source));
    }
    Ok(Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)))
}

pub fn read_file(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    read(&name, File::open(path).with_context(|| format!("cannot read {name}"))?)
}

/// The whole of a schema, settings or lesson file.
pub fn read(name: &str, source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    let whole = decoded(source).and_then(|text| text.take(limits::SCHEMA_BYTES as u64 + 1).read_to_end(&mut bytes));
    if whole.with_context(|| format!("cannot read {name}"))? > limits::SCHEMA_BYTES {
        bail!("{name} is over the limit of 16 MiB. Check that it is the right file.");
    }
    match encoding_fault(&bytes) {
        Some((at, why)) => bail!("{name}:{}: {why}", memchr::memchr_iter(b'\n', &bytes[..at]).count() + 1),
        None => Ok(String::from_utf8(bytes)?),
    }
}

/// Where and why some bytes are not UTF-8 text.
pub fn encoding_fault(bytes: &[u8]) -> Option<(usize, &'static str)> {
    let zero =
        memchr::memchr(0, bytes).map(|at| (at, "it has zero bytes, so it is binary or UTF-16; save it as UTF-8"));
    zero.or_else(|| Some((std::str::from_utf8(bytes).err()?.valid_up_to(), "it is not UTF-8 text; save it as UTF-8")))
}
