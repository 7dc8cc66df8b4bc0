//! The six ways in which the Avro specification lets a file's blocks be compressed.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use evolution::limits::BLOCK_BYTES;

pub const NAMES: &str = "null, deflate, snappy, bzip2, xz and zstandard";

/// Appends a block's records to `out`. Of a block past the limit, it may stop just after that.
pub type Unpack = fn(&[u8], &mut Vec<u8>) -> Result<()>;

pub fn named(name: &[u8]) -> Option<Unpack> {
    Some(match name {
        b"null" => |packed, out| drain(packed, out),
        b"deflate" => |packed, out| drain(flate2::bufread::DeflateDecoder::new(packed), out),
        b"snappy" => snappy,
        b"bzip2" => |packed, out| drain(bzip2::bufread::MultiBzDecoder::new(packed), out),
        b"xz" => |packed, out| drain(liblzma::bufread::XzDecoder::new_multi_decoder(packed), out),
        b"zstandard" => |packed, out| drain(zstd::Decoder::with_buffer(packed)?, out),
        _ => return None,
    })
}

fn drain(decoder: impl Read, out: &mut Vec<u8>) -> Result<()> {
    decoder.take(BLOCK_BYTES as u64 + 1).read_to_end(out)?;
    Ok(())
}

/// Snappy's own format has no checksum, so Avro adds one.
fn snappy(block: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let (packed, checksum) = block.split_last_chunk().context("it has no checksum")?;
    let length = snap::raw::decompress_len(packed)?;
    // At best, three bytes stand for 64.
    ensure!(length <= packed.len() * 22, "{} bytes cannot hold {length}", packed.len());
    out.resize(length.min(BLOCK_BYTES + 1), 0);
    if length <= BLOCK_BYTES {
        snap::raw::Decoder::new().decompress(packed, out)?;
        ensure!(crc32fast::hash(out) == u32::from_be_bytes(*checksum), "its checksum is wrong");
    }
    Ok(())
}
