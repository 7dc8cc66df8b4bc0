//! What a message holds: Avro whose writer the registry knows, or raw text.

use std::sync::Arc;

use anyhow::Result;
use cli::Key;
use evolution::{Dialect, Encoder};
use transport::{Catalog, Message, Opened, Registry, frame};

use crate::{args::Job, keys::Keys, outcome::Setback};

pub enum Content<'a> {
    Avro(Opened<'a>),
    /// Text, or with none a tombstone.
    Raw(Option<&'a [u8]>),
    Unreadable(Box<Setback>),
}

pub struct Decoding {
    /// `None` for raw text.
    values: Option<Catalog>,
    /// `None` where keys are not shown.
    keys: Option<Keys>,
    /// With a pinned schema, raw text must be JSON that fits it.
    check: Option<Encoder>,
}

impl Decoding {
    pub fn connect(job: &Job, shows_keys: bool) -> Result<Decoding> {
        let Some((of_values, of_keys)) = job.subjects.clone() else {
            let check = job.pinned.as_ref().map(|schema| Encoder::new(schema, Dialect::Plain));
            return Ok(Decoding { values: None, keys: None, check });
        };
        let registry = Arc::new(Registry::new(&job.settings)?);
        registry.ping()?;
        let catalog = |subject, readers| Catalog::new(registry.clone(), subject, readers, sources::writer_name);
        let keys = shows_keys.then(|| Keys::new(catalog(of_keys, Vec::new())));
        Ok(Decoding { values: Some(catalog(of_values, Vec::from_iter(job.pinned.clone()))), keys, check: None })
    }

    #[inline]
    pub fn key(&mut self, message: &Message) -> Result<Key> {
        match (&mut self.keys, message.key()) {
            (Some(keys), Some(bytes)) => keys.decode(message, bytes),
            _ => Ok(Key::Plain),
        }
    }

    #[inline]
    pub fn value<'a>(&'a mut self, message: &'a Message) -> Result<Content<'a>> {
        let Some(bytes) = message.value() else { return Ok(Content::Raw(None)) };
        if let Some(values) = &mut self.values {
            let opened = values.open(message, bytes, message.header(frame::VALUE_HEADER))?;
            return Ok(opened.map_or_else(|why| Content::Unreadable(Setback::unopened(why)), Content::Avro));
        }
        Ok(match self.check.as_ref().map(|encoder| encoder.encode(bytes)) {
            Some(Err(misfit)) => Content::Unreadable(Setback::misfit(&misfit)),
            _ => Content::Raw(Some(bytes)),
        })
    }

    pub fn forget_unknown_ids(&mut self) {
        if let Some(values) = &mut self.values {
            values.forget_unknown();
        }
    }
}
