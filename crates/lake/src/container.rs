//! Avro's object container file: a header with the writer's schema, then blocks of records, each ended by a marker.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use evolution::decode::Ignore;
use evolution::{Library, Plan, Schema, Source, limits, wire};

use crate::codec::{self, Unpack};

const MAGIC: &[u8] = b"Obj\x01";
const MARKER_BYTES: usize = 16;

pub struct AvroFile {
    pub writer: Arc<Schema>,
    name: String,
    input: Input,
    unpack: Unpack,
    marker: Vec<u8>,
}

/// One block, whose records have all been found sound. Its buffers serve one block after another.
#[derive(Default)]
struct Block {
    packed: Vec<u8>,
    bytes: Vec<u8>,
    /// Where each record ends in `bytes`.
    ends: Vec<u32>,
}

impl AvroFile {
    /// Goes by the first bytes, and failing those by the name. Only Avro can come through a pipe.
    pub fn is_one(path: &Path) -> bool {
        let mut start = [0; 4];
        if path.exists() && !path.is_file() {
            return true;
        }
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).ok();
        start == MAGIC || &start != b"PAR1" && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("avro"))
    }

    pub fn open(path: &Path) -> Result<AvroFile> {
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        let (mut input, mut bytes) = (Input { file: BufReader::new(file), position: 0 }, Vec::new());
        if input.take(MAGIC.len(), &mut bytes).is_err() || bytes != MAGIC {
            bail!(
                "{name} is not an Avro container file, which starts with \"Obj\". \
                 For one bare record, pass --writer SCHEMA --input {name}."
            );
        }
        let header = input.metadata().and_then(|found| input.take(MARKER_BYTES, &mut bytes).map(|()| found));
        let (schema, codec) = header.map_err(|why| damaged(&name, "its header", &why))?;
        let unpack = codec::named(&codec).with_context(|| {
            let codec = evolution::json::shortened(&String::from_utf8_lossy(&codec), 40);
            format!(
                "{name} is compressed with {codec}, but Avro's codecs are {}. Write it with one of those.",
                codec::NAMES
            )
        })?;
        let writer = Schema::load(&Source::new(&name, schema), &Library::default())
            .map_err(|why| damaged(&name, "the schema in its header", &anyhow!(why.message)))?;
        Ok(AvroFile { writer, name, input, unpack, marker: bytes })
    }

    /// Hands over each record's body, with its number from 1. A damaged block gives none.
    pub fn for_each(mut self, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let (plan, mut block, mut number) = (Plan::identity(&self.writer), Block::default(), 0);
        for count in 1.. {
            if self.input.file.fill_buf().with_context(|| format!("cannot read {}", self.name))?.is_empty() {
                break;
            }
            let position = self.input.position;
            self.fill(&mut block, &plan).map_err(|why| {
                damaged(&self.name, &format!("block {count} (at byte {position}, after {number} sound records)"), &why)
            })?;
            let mut start = 0;
            for &end in &block.ends {
                number += 1;
                visit(number, &block.bytes[start..end as usize])?;
                start = end as usize;
            }
        }
        Ok(())
    }

    fn fill(&mut self, Block { packed, bytes, ends }: &mut Block, plan: &Plan) -> Result<()> {
        let (count, size) = (self.input.size()?, self.input.size()?);
        self.input.take(size, packed)?;
        self.input.take(MARKER_BYTES, bytes)?;
        ensure!(*bytes == self.marker, "it does not end with the file's sync marker");
        bytes.clear();
        (self.unpack)(packed, bytes).map_err(|why| anyhow!("it does not decompress: {why}"))?;
        ensure!(bytes.len() <= limits::BLOCK_BYTES, "it is over the limit of 256 MiB");
        // Nulls and empty records take no bytes.
        ensure!(count <= bytes.len().max(limits::ITEMS), "{} bytes cannot hold {count} records", bytes.len());
        let mut end = 0;
        ends.clear();
        for record in 1..=count {
            let length = plan.decode_from(Plan::ROOT, &bytes[end..], &mut Ignore);
            end += length.map_err(|why| anyhow!("in its record {record}, {why}"))?;
            ends.push(end as u32);
        }
        ensure!(end == bytes.len(), "{} bytes are left over after its {count} records", bytes.len() - end);
        Ok(())
    }
}

fn damaged(file: &str, place: &str, why: &anyhow::Error) -> anyhow::Error {
    anyhow!("{file}: cannot read {place}: {why}\nRestore the file, or write it again.")
}

struct Input {
    file: BufReader<File>,
    position: usize,
}

impl Input {
    /// The header's map, of which the schema and the codec are kept.
    fn metadata(&mut self) -> Result<(String, Vec<u8>)> {
        let (mut schema, mut codec) = (None, b"null".to_vec());
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok((schema.context("it has no avro.schema")?, codec));
            } else if count < 0 {
                self.long()?; // The size of these entries.
            }
            for _ in 0..count.unsigned_abs() {
                let (key, value) = (self.prefixed()?, self.prefixed()?);
                match &key[..] {
                    b"avro.schema" => schema = Some(String::from_utf8_lossy(&value).into_owned()),
                    b"avro.codec" => codec = value,
                    _ => {}
                }
            }
        }
    }

    fn prefixed(&mut self) -> Result<Vec<u8>> {
        let (length, mut bytes) = (self.size()?, Vec::new());
        self.take(length, &mut bytes).map(|()| bytes)
    }

    fn size(&mut self) -> Result<usize> {
        let size = self.long()?;
        usize::try_from(size).map_err(|_| anyhow!("a length or count of {size} is impossible"))
    }

    fn long(&mut self) -> Result<i64> {
        let (mut bytes, mut next) = (Vec::new(), Vec::new());
        while bytes.len() < 10 && bytes.last().is_none_or(|byte| *byte >= 0x80) {
            self.take(1, &mut next)?;
            bytes.append(&mut next);
        }
        Ok(wire::get_long(&bytes).context("a number has more than 64 bits")?.0)
    }

    /// Replaces `out` with the next bytes. It grows only as they come, so a false length costs nothing.
    fn take(&mut self, length: usize, out: &mut Vec<u8>) -> Result<()> {
        ensure!(length <= limits::BLOCK_BYTES, "its length of {length} bytes is over the limit of 256 MiB");
        out.clear();
        self.position += io::Read::take(&mut self.file, length as u64).read_to_end(out)?;
        ensure!(out.len() == length, "the file is cut short");
        Ok(())
    }
}
