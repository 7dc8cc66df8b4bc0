//! Avro's object container file: a header with the writer's schema, then blocks of records, each ended by a marker.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use evolution::decode::Ignore;
use evolution::{Library, Plan, Schema, Source, limits, wire};

use crate::codec::{self, Codec, Unpacking};

const MAGIC: &[u8] = b"Obj\x01";
const MARKER_BYTES: usize = 16;

pub struct AvroFile {
    pub writer: Arc<Schema>,
    name: String,
    input: Input,
    codec: Codec,
    marker: Vec<u8>,
}

/// A block that has been read from the file, and perhaps is being decompressed.
struct Block {
    count: usize,
    bytes: Unpacking,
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
        let mut input = Input { file: BufReader::new(file), position: 0 };
        if !input.take(MAGIC.len()).is_ok_and(|start| start == MAGIC) {
            bail!(
                "{name} is not an Avro container file, which starts with \"Obj\". \
                 For one bare record, pass --writer SCHEMA --input {name}."
            );
        }
        let header = input.metadata().and_then(|found| Ok((found, input.take(MARKER_BYTES)?)));
        let ((schema, codec), marker) = header.map_err(|why| damaged(&name, "its header", &why))?;
        let codec = Codec::named(&codec).with_context(|| {
            let codec = evolution::json::shortened(&String::from_utf8_lossy(&codec), 40);
            format!(
                "{name} is compressed with {codec}, but Avro's codecs are {}. Write it with one of those.",
                codec::NAMES
            )
        })?;
        let writer = Schema::load(&Source::new(&name, schema), &Library::default())
            .map_err(|why| damaged(&name, "the schema in its header", &anyhow!(why.message)))?;
        Ok(AvroFile { writer, name, input, codec, marker })
    }

    /// Hands over each record's body, with its number from 1. A damaged block gives none.
    pub fn for_each(mut self, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let (plan, mut ahead, mut number) = (Plan::identity(&self.writer), VecDeque::new(), 0);
        for count in 1.. {
            while ahead.len() < self.codec.blocks_at_once() && !self.is_at_end()? {
                ahead.push_back((self.input.position, self.block()));
            }
            let Some((position, block)) = ahead.pop_front() else { break };
            let (bytes, ends) = block.and_then(|block| block.records(&plan)).map_err(|why| {
                damaged(&self.name, &format!("block {count} (at byte {position}, after {number} sound records)"), &why)
            })?;
            let mut start = 0;
            for end in ends {
                number += 1;
                visit(number, &bytes[start..end as usize])?;
                start = end as usize;
            }
        }
        Ok(())
    }

    fn is_at_end(&mut self) -> Result<bool> {
        Ok(self.input.file.fill_buf().with_context(|| format!("cannot read {}", self.name))?.is_empty())
    }

    fn block(&mut self) -> Result<Block> {
        let (count, packed) = (self.input.size()?, self.input.prefixed()?);
        ensure!(self.input.take(MARKER_BYTES)? == self.marker, "it does not end with the file's sync marker");
        Ok(Block { count, bytes: self.codec.start(packed)? })
    }
}

impl Block {
    /// Its bytes, and where each record ends in them, once all have been found sound.
    fn records(self, plan: &Plan) -> Result<(Vec<u8>, Vec<u32>)> {
        let (count, bytes) = (self.count, (self.bytes)()?);
        // Nulls and empty records take no bytes.
        ensure!(count <= bytes.len().max(limits::ITEMS), "{} bytes cannot hold {count} records", bytes.len());
        let (mut end, mut ends) = (0, Vec::new());
        for record in 1..=count {
            let length = plan.decode_from(Plan::ROOT, &bytes[end..], &mut Ignore);
            end += length.map_err(|why| anyhow!("in its record {record}, {why}"))?;
            ends.push(end as u32);
        }
        ensure!(end == bytes.len(), "{} bytes are left over after its {count} records", bytes.len() - end);
        Ok((bytes, ends))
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
        let length = self.size()?;
        self.take(length)
    }

    fn size(&mut self) -> Result<usize> {
        let size = self.long()?;
        usize::try_from(size).map_err(|_| anyhow!("a length or count of {size} is impossible"))
    }

    fn long(&mut self) -> Result<i64> {
        let mut bytes = self.take(1)?;
        while bytes.len() < 10 && bytes.last() >= Some(&0x80) {
            bytes.extend(self.take(1)?);
        }
        Ok(wire::get_long(&bytes).context("a number has more than 64 bits")?.0)
    }

    /// The buffer grows only as the bytes come, so a false length costs nothing.
    fn take(&mut self, length: usize) -> Result<Vec<u8>> {
        ensure!(length <= limits::BLOCK_BYTES, "its length of {length} bytes is over the limit of 256 MiB");
        let mut bytes = Vec::new();
        self.position += self.file.by_ref().take(length as u64).read_to_end(&mut bytes)?;
        ensure!(bytes.len() == length, "the file is cut short");
        Ok(bytes)
    }
}
