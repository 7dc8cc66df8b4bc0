//! Telling Avro keys from other bytes, without asking the registry about each.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use cli::Key;
use evolution::Dialect;
use transport::frame::{self, SchemaId};
use transport::{Catalog, Message};

/// Binary keys, such as numbers, often start like a frame, each with another "id".
const MOST_MISSES: usize = 8;
const LISTING_AGE: Duration = Duration::from_secs(60);

pub struct Keys {
    catalog: Catalog,
    /// Once there are too many of these, only the ids in `likely` are asked about.
    misses: HashSet<SchemaId>,
    /// Those that have decoded a key, and those of the keys' subject.
    likely: HashSet<SchemaId>,
    listed: Option<Instant>,
}

impl Keys {
    pub fn new(catalog: Catalog) -> Keys {
        Keys { catalog, misses: HashSet::new(), likely: HashSet::new(), listed: None }
    }

    /// A key counts as Avro only if it decodes whole with a registered schema.
    pub fn decode(&mut self, message: &Message, bytes: &[u8]) -> Result<Key> {
        let header = message.header(frame::KEY_HEADER);
        let Some((id, _)) = frame::split(header.unwrap_or(bytes)) else { return Ok(Key::Plain) };
        if header.is_none() && !self.is_worth_asking(id)? {
            return Ok(Key::Plain);
        }
        let opened = self.catalog.open(message, bytes, header)?.ok();
        match opened.and_then(|key| key.reading.plans[0].to_json(&key.body, Dialect::Plain).ok()) {
            Some(json) => {
                self.likely.insert(id);
                Ok(Key::Avro { id, json })
            }
            None => {
                self.misses.insert(id);
                Ok(Key::Plain)
            }
        }
    }

    fn is_worth_asking(&mut self, id: SchemaId) -> Result<bool> {
        if self.misses.len() < MOST_MISSES || self.likely.contains(&id) {
            return Ok(true);
        }
        if self.listed.is_none_or(|then| then.elapsed() > LISTING_AGE) {
            self.likely.extend(self.catalog.ids_of_subject()?);
            self.listed = Some(Instant::now());
        }
        Ok(self.likely.contains(&id))
    }
}
