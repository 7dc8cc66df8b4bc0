//! The six ways in which the Avro specification lets a file's blocks be compressed.

use std::{io::Read, thread};

use anyhow::{Context, Result, anyhow, ensure};
use evolution::limits::BLOCK_BYTES;

pub const NAMES: &str = "null, deflate, snappy, bzip2, xz and zstandard";
const TOO_LARGE: &str = "it would be over the limit of 256 MiB";

/// Gives a block's bytes, waiting for them if need be.
pub type Unpacking = Box<dyn FnOnce() -> Result<Vec<u8>>>;

pub struct Codec {
    unpack: fn(&[u8]) -> Result<Vec<u8>>,
    /// It takes far longer than the records do, so each block is worth a thread.
    is_slow: bool,
}

impl Codec {
    pub fn named(name: &[u8]) -> Option<Codec> {
        let unpack: fn(&[u8]) -> _ = match name {
            b"null" => |packed| Ok(packed.to_vec()),
            b"deflate" => |packed| drain(flate2::bufread::DeflateDecoder::new(packed)),
            b"snappy" => snappy,
            b"bzip2" => |packed| drain(bzip2::bufread::MultiBzDecoder::new(packed)),
            b"xz" => |packed| drain(liblzma::bufread::XzDecoder::new_multi_decoder(packed)),
            b"zstandard" => |packed| drain(zstd::Decoder::with_buffer(packed)?),
            _ => return None,
        };
        Some(Codec { unpack, is_slow: matches!(name, b"bzip2" | b"xz") })
    }

    pub fn blocks_at_once(&self) -> usize {
        if self.is_slow { 4 } else { 1 }
    }

    pub fn start(&self, packed: Vec<u8>) -> Result<Unpacking> {
        let unpack = self.unpack;
        let work = move || unpack(&packed).map_err(|why| anyhow!("it does not decompress: {why}"));
        if !self.is_slow {
            return Ok(Box::new(work));
        }
        let worker = thread::Builder::new().spawn(work)?;
        Ok(Box::new(|| worker.join().ok().context("it does not decompress")?))
    }
}

fn drain(decoder: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ensure!(decoder.take(BLOCK_BYTES as u64 + 1).read_to_end(&mut bytes)? <= BLOCK_BYTES, TOO_LARGE);
    Ok(bytes)
}

/// Snappy's own format has no checksum, so Avro adds one.
fn snappy(block: &[u8]) -> Result<Vec<u8>> {
    let (packed, checksum) = block.split_last_chunk().context("it has no checksum")?;
    let length = snap::raw::decompress_len(packed)?;
    // At best, three bytes stand for 64.
    ensure!(length <= packed.len() * 22, "{} bytes cannot hold {length}", packed.len());
    ensure!(length <= BLOCK_BYTES, TOO_LARGE);
    let bytes = snap::raw::Decoder::new().decompress_vec(packed)?;
    ensure!(crc32fast::hash(&bytes) == u32::from_be_bytes(*checksum), "its checksum is wrong");
    Ok(bytes)
}
