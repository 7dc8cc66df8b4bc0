//! Encoding: one pass from JSON text to Avro bytes, with no value tree between.

mod error;
mod scalar;
mod union;

use std::{ops::Range, sync::Arc};

use foldhash::HashMap;
use jiter::{Jiter, Peek};

use crate::schema::{Field, Kind, Schema, TypeId};
use crate::tagging::{Shape, Tagging, tagging};
use crate::{Dialect, limits, wire};
pub use error::Rejected;

type Outcome<T = ()> = Result<T, Box<Rejected>>;

pub struct Encoder {
    schema: Arc<Schema>,
    dialect: Dialect,
    /// For each type, the positions of its fields, symbols or branches by name.
    positions: Vec<HashMap<Box<[u8]>, usize>>,
    /// For each union and shape of JSON, the one branch that it can be, if there is just one.
    sole_branches: Vec<[Option<usize>; 6]>,
    /// For each union, whether plain JSON shows one of its records or maps without a tag.
    bare_objects: Vec<bool>,
}

impl Encoder {
    pub fn new(schema: &Arc<Schema>, dialect: Dialect) -> Encoder {
        let (mut positions, mut sole_branches, mut bare_objects) = (Vec::new(), Vec::new(), Vec::new());
        for ty in &schema.types {
            let fields = ty.fields().iter().map(|field| field.name.as_str());
            let tags = ty.branches().iter().map(|&branch| schema[branch].tag());
            let names = fields.chain(ty.symbols().iter().map(String::as_str)).chain(tags);
            positions.push(names.map(|name| name.as_bytes().into()).zip(0..).collect());
            sole_branches.push(std::array::from_fn(|shape| {
                let mut alike = (0..ty.branches().len())
                    .filter(|&index| Shape::of(&schema[ty.branches()[index]]) as usize == shape);
                alike.next().filter(|_| alike.next().is_none())
            }));
            let mut branches = ty.branches().iter().zip(tagging(schema, ty.branches()));
            let is_object = |id: TypeId| matches!(schema[id].kind, Kind::Record(_) | Kind::Map(_));
            bare_objects.push(branches.any(|(&id, tagging)| is_object(id) && tagging == Tagging::Never));
        }
        Encoder { schema: schema.clone(), dialect, positions, sole_branches, bare_objects }
    }

    /// Encodes the JSON value at the start of `text` and returns its length. On an error, `out` is left as it was.
    #[inline]
    pub fn encode_prefix(&self, text: &[u8], out: &mut Vec<u8>) -> Outcome<usize> {
        let start = out.len();
        let json = Jiter::new(text);
        let mut run = Run { encoder: self, text, json, base: 0, out, depth: 0, items: 0, reread: 0, keys: Vec::new() };
        let (outcome, end) = (run.next(self.schema.root), run.position());
        outcome.map(|()| end).map_err(|mut error| {
            error.offset = end.min(text.len());
            out.truncate(start);
            error
        })
    }

    /// Encodes a text that holds one JSON value and nothing else.
    pub fn encode(&self, text: &[u8]) -> Outcome<Vec<u8>> {
        let mut out = Vec::new();
        let used = self.encode_prefix(text, &mut out)?;
        if text[used..].trim_ascii().is_empty() { Ok(out) } else { Err(Rejected::trailing(used)) }
    }

    /// The position of a record's field. The key comes as it was spelled, so it may hold escapes.
    fn position(&self, record: TypeId, key: &[u8]) -> Outcome<usize> {
        if let Some(&position) = self.positions[record].get(key) {
            return Ok(position);
        }
        let spelled = [b"\"", key, b"\""].concat();
        let name = Jiter::new(&spelled).next_str()?.to_owned();
        let position = self.positions[record].get(name.as_bytes()).copied();
        position.ok_or_else(|| Rejected::unknown(&name, self.schema[record].fields()))
    }
}

/// The encoding of one value.
struct Run<'a> {
    encoder: &'a Encoder,
    text: &'a [u8],
    /// Reads `text` from `base` on.
    json: Jiter<'a>,
    base: usize,
    out: &'a mut Vec<u8>,
    depth: usize,
    items: usize,
    /// Bytes read again while trying union branches.
    reread: usize,
    /// Where the keys of the open maps lie in `out`.
    keys: Vec<Range<usize>>,
}

impl<'a> Run<'a> {
    #[inline]
    fn position(&self) -> usize {
        self.base + self.json.current_index()
    }

    fn mismatch(&self, id: TypeId, start: usize) -> Box<Rejected> {
        Rejected::mismatch(&self.text[start..], &self.encoder.schema, id, self.encoder.dialect)
    }

    fn seek(&mut self, position: usize) {
        (self.json, self.base) = (Jiter::new(&self.text[position..]), position);
    }

    fn next(&mut self, id: TypeId) -> Outcome {
        let peek = self.json.peek()?;
        self.value(id, peek)
    }

    fn value(&mut self, id: TypeId, peek: Peek) -> Outcome {
        let encoder = self.encoder;
        match (&encoder.schema[id].kind, peek) {
            (Kind::String, Peek::String) => wire::put_bytes(self.out, self.json.known_str()?.as_bytes()),
            (Kind::Union(branches), _) => self.union(id, branches, peek)?,
            (Kind::Record(fields), Peek::Object) => self.nested(|run| run.record(id, fields))?,
            (Kind::Array(items), Peek::Array) => self.nested(|run| run.counted(|run| run.array(*items)))?,
            (Kind::Map(values), Peek::Object) => self.nested(|run| run.counted(|run| run.map(*values)))?,
            _ => {
                let start = self.position();
                if !self.scalar(id, peek)? {
                    return Err(self.mismatch(id, start));
                }
            }
        }
        Ok(())
    }

    fn nested(&mut self, encode: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if self.depth >= limits::VALUE_DEPTH {
            return Err(Rejected::limit("the value is nested deeper than the limit of 1,000"));
        }
        self.depth += 1;
        let outcome = encode(self);
        self.depth -= 1;
        outcome
    }

    /// Keys in the schema's order go straight out. From the first one that is not, the rest is collected and sorted.
    fn record(&mut self, id: TypeId, fields: &[Field]) -> Outcome {
        let (mut in_order, mut tail) = (0, self.out.len());
        let mut collected: Vec<Option<Range<usize>>> = Vec::new();
        let mut key = self.json.next_object_bytes()?;
        while let Some(name) = key {
            let expected =
                collected.is_empty() && fields.get(in_order).is_some_and(|field| field.name.as_bytes() == name);
            let position = if expected { in_order } else { self.encoder.position(id, name)? };
            let start = self.out.len();
            self.next(fields[position].ty).map_err(|error| error.in_field(&fields[position].name))?;
            if expected {
                (in_order, tail) = (in_order + 1, self.out.len());
            } else {
                collected.resize(fields.len(), None);
                if position < in_order || collected[position].replace(start..self.out.len()).is_some() {
                    return Err(Rejected::twice().in_field(&fields[position].name));
                }
            }
            key = self.json.next_key_bytes()?;
        }
        if in_order < fields.len() {
            let unsorted = tail..self.out.len();
            for (position, field) in fields.iter().enumerate().skip(in_order) {
                match collected.get(position).cloned().flatten() {
                    Some(bytes) => self.out.extend_from_within(bytes),
                    None => self.default(field)?,
                }
            }
            self.out.drain(unsorted);
        }
        Ok(())
    }

    fn default(&mut self, field: &Field) -> Outcome {
        let dialect = self.encoder.dialect;
        let bytes =
            field.default.as_ref().and_then(|default| default.bytes.as_ref()).filter(|_| dialect == Dialect::Plain);
        self.out.extend_from_slice(bytes.ok_or_else(|| Rejected::missing(field, &self.encoder.schema, dialect))?);
        if self.out.len() > limits::JSON_BYTES {
            return Err(Rejected::limit("with its defaults, the record is over the limit of 512 MiB"));
        }
        Ok(())
    }

    /// Avro wants the count before the items, so a byte is kept for it and widened if need be.
    fn counted(&mut self, items: impl FnOnce(&mut Self) -> Outcome<usize>) -> Outcome {
        let at = self.out.len();
        self.out.push(0);
        let count = items(self)?;
        self.items += count;
        match count {
            _ if self.items > limits::ITEMS => {
                return Err(Rejected::limit("the record is over the limit of 16 million items"));
            }
            0 => return Ok(()),
            1..64 => self.out[at] = count as u8 * 2,
            _ => {
                let mut wide = Vec::new();
                wire::put_size(&mut wide, count);
                self.out.splice(at..=at, wide);
            }
        }
        self.out.push(0);
        Ok(())
    }

    fn array(&mut self, items: TypeId) -> Outcome<usize> {
        let (mut count, mut next) = (0, self.json.known_array()?);
        while let Some(peek) = next {
            self.value(items, peek).map_err(|error| error.in_item(count, None))?;
            (count, next) = (count + 1, self.json.array_step()?);
        }
        Ok(count)
    }

    fn map(&mut self, values: TypeId) -> Outcome<usize> {
        let first = self.keys.len();
        let (mut count, mut next) = (0, self.json.known_object()?);
        while let Some(key) = next {
            wire::put_bytes(self.out, key.as_bytes());
            let key = self.out.len() - key.len()..self.out.len();
            self.next(values).map_err(|error| error.in_item(count, Some(&self.out[key.clone()])))?;
            // Any map inside the value has left its own keys behind.
            self.keys.truncate(first + count);
            self.keys.push(key);
            (count, next) = (count + 1, self.json.next_key()?);
        }
        let (keys, text) = (&mut self.keys[first..], |key: &Range<usize>| &self.out[key.clone()]);
        keys.sort_unstable_by_key(|key| (key.len(), text(key)));
        match keys.windows(2).find(|pair| text(&pair[0]) == text(&pair[1])) {
            Some(pair) => Err(Rejected::twice().in_item(0, Some(text(&pair[0])))),
            None => Ok(count),
        }
    }
}
