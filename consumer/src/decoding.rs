//! What a message holds: Avro whose writer the registry knows, bare Avro, or raw text.

use std::sync::Arc;

use anyhow::Result;
use cli::{Key, Record};
use evolution::{Dialect, Encoder, Plan};
use transport::{Catalog, Message, Opened, Registry, frame};

use crate::args::{Encoding, Job};
use crate::{destination::Destination, keys::Keys, outcome::Setback};

pub enum Content<'a> {
    Framed(Opened<'a>),
    Bare(Record<'a>),
    /// Text, or with none a tombstone.
    Raw(Option<&'a [u8]>),
    Unreadable(Box<Setback>),
}

pub struct Decoding {
    values: Values,
    /// `None` where keys are neither shown nor searched, or there is no registry.
    keys: Option<Keys>,
}

enum Values {
    Framed(Box<Catalog>),
    Bare(Plan),
    /// With a pinned schema, raw text must be JSON that fits it.
    Raw(Option<Encoder>),
}

impl Decoding {
    pub fn connect(job: &Job, destination: &Destination) -> Result<Decoding> {
        let mut keys = None;
        let values = match &job.encoding {
            Encoding::Framed(of_values, of_keys) => {
                let registry = Arc::new(Registry::new(&job.settings)?);
                registry.ping()?;
                let catalog = |subject: &str, readers| {
                    Catalog::new(registry.clone(), subject.into(), readers, sources::writer_name)
                };
                if destination.shows_keys() || job.key.is_some() {
                    keys = Some(Keys::new(catalog(of_keys, Vec::new())));
                }
                Values::Framed(Box::new(catalog(of_values, Vec::from_iter(job.pinned.clone()))))
            }
            Encoding::Bare(writer) => {
                let plan = Plan::toward(writer, job.pinned.as_ref());
                destination.warn_of_misreads(&plan);
                Values::Bare(plan)
            }
            Encoding::Raw => Values::Raw(job.pinned.as_ref().map(|schema| Encoder::new(schema, Dialect::Plain))),
        };
        Ok(Decoding { values, keys })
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
        Ok(match &mut self.values {
            Values::Framed(catalog) => {
                let opened = catalog.open(message, bytes, message.header(frame::VALUE_HEADER))?;
                opened.map_or_else(|why| Content::Unreadable(Setback::unopened(why)), Content::Framed)
            }
            Values::Bare(plan) => {
                Content::Bare(Record { plan, writer: plan.writer.name(), id: None, prefix: &[], body: bytes })
            }
            Values::Raw(check) => match check.as_ref().map(|encoder| encoder.encode(bytes)) {
                Some(Err(misfit)) => Content::Unreadable(Setback::misfit(&misfit)),
                _ => Content::Raw(Some(bytes)),
            },
        })
    }

    pub fn forget_unknown_ids(&mut self) {
        if let Values::Framed(catalog) = &mut self.values {
            catalog.forget_unknown();
        }
    }
}
