//! From a message to the plans that read it. Each writer's schema is fetched and planned once.

use std::{borrow::Cow, sync::Arc};

use anyhow::Result;
use evolution::{Plan, Schema};
use foldhash::HashMap;

use crate::Message;
use crate::frame::{self, SchemaId};
use crate::registry::{Entry, Registry, Unloadable, context};

/// The header in which a dead letter names the topic that it came from.
pub const ORIGIN_HEADER: &str = "dead-letter.topic";

/// One writer's schema with a plan for each reader, or with none the plan that shows it as written.
pub struct Reading {
    pub id: SchemaId,
    /// What to call the writer's schema.
    pub name: String,
    /// The subject that it was found under, if the registry says.
    pub subject: Option<String>,
    /// Set if it was taken from the default context only for want of a better one.
    pub doubt: Option<String>,
    pub plans: Vec<Plan>,
}

pub struct Opened<'a> {
    pub reading: &'a Reading,
    /// The writer's schema was fetched for this message.
    pub is_first: bool,
    /// The magic byte and the id, unless they came in a header.
    pub prefix: &'a [u8],
    pub body: Cow<'a, [u8]>,
}

/// Why no reader's schema could read a message.
#[derive(Clone)]
pub enum Unopened {
    NotAvro(String),
    UnknownSchema(String),
}

/// An id, and for a dead letter the topic that it came from.
type Key = (SchemaId, Option<Vec<u8>>);

pub struct Catalog {
    registry: Arc<Registry>,
    /// Says in which context the ids are meant.
    subject: String,
    readers: Vec<Arc<Schema>>,
    name_of: fn(&Schema) -> String,
    readings: Vec<Reading>,
    /// Positions in `readings`.
    known: HashMap<Key, usize>,
    unknown: HashMap<Key, Unopened>,
    last: usize,
    /// Looking for a header is slow, so each message is asked for its origin only once one has had it.
    has_dead_letters: bool,
}

impl Catalog {
    pub fn new(
        registry: Arc<Registry>,
        subject: String,
        readers: Vec<Arc<Schema>>,
        name_of: fn(&Schema) -> String,
    ) -> Self {
        Catalog {
            registry,
            subject,
            readers,
            name_of,
            readings: Vec::new(),
            known: HashMap::default(),
            unknown: HashMap::default(),
            last: 0,
            has_dead_letters: false,
        }
    }

    /// Opens a message's key or value. The inner error says what is wrong with it.
    /// The outer is the registry's, and says nothing about it.
    #[inline(always)]
    pub fn open<'a>(
        &'a mut self,
        message: &Message,
        bytes: &'a [u8],
        header: Option<&[u8]>,
    ) -> Result<Result<Opened<'a>, Unopened>> {
        let (id, rest) = match frame::unframe(bytes, header) {
            Ok(parts) => parts,
            Err(cause) => return Ok(Err(Unopened::NotAvro(cause))),
        };
        let known = self.readings.len();
        if (self.has_dead_letters || self.readings.get(self.last).is_none_or(|last| last.id != id))
            && let Err(cause) = self.find(id, message)?
        {
            return Ok(Err(cause));
        }
        let (reading, prefix) = (&self.readings[self.last], &bytes[..bytes.len() - rest.len()]);
        Ok(Ok(Opened {
            reading,
            is_first: self.last == known,
            prefix,
            body: frame::body(&reading.plans[0].writer, rest),
        }))
    }

    /// Asks again about ids that the registry did not have. They may have been registered since.
    pub fn forget_unknown(&mut self) {
        self.unknown.clear();
    }

    fn doubt(&self, id: SchemaId, found: &str, asked: &str) -> Option<String> {
        let is_default = |subject: &str| !subject.starts_with(":.");
        (is_default(found) && is_default(asked) && found != asked).then_some(())?;
        let other = self.registry.contexts().into_iter().next()?;
        Some(format!(
            "{asked} does not hold {id}, so it is taken from {found}, as Java takes it. \
             If this topic's ids are another context's, name it, as in --subject :{other}:"
        ))
    }

    /// Makes `last` point at this id's reading.
    fn find(&mut self, id: SchemaId, message: &Message) -> Result<Result<(), Unopened>> {
        if !self.has_dead_letters
            && let Some(&position) = self.known.get(&(id, None))
        {
            self.last = position;
            return Ok(Ok(()));
        }
        let key = (id, message.header(ORIGIN_HEADER).map(Vec::from));
        self.has_dead_letters |= key.1.is_some();
        if !self.known.contains_key(&key) && !self.unknown.contains_key(&key) {
            match self.fetch(&key)? {
                Ok(reading) => {
                    self.known.insert(key.clone(), self.readings.len());
                    self.readings.push(reading);
                }
                Err(cause) => drop(self.unknown.insert(key.clone(), cause)),
            }
        }
        Ok(self.known.get(&key).map(|&position| self.last = position).ok_or_else(|| self.unknown[&key].clone()))
    }

    fn fetch(&self, (id, origin): &Key) -> Result<Result<Reading, Unopened>> {
        let (mut asked, mut found) = (self.subject.clone(), self.registry.by_id(*id, &self.subject)?);
        // A dead letter keeps its bytes, so its id is meant in the context of the topic that it came from.
        let is_own = found
            .as_ref()
            .and_then(|entry| entry.subject.as_ref())
            .is_some_and(|found| is_subject(found, &self.subject));
        if let Some(topic) = origin.as_ref().filter(|_| !is_own) {
            let part = if self.subject.ends_with("-key") { "key" } else { "value" };
            asked = context::beside(&self.subject, &format!("{}-{part}", String::from_utf8_lossy(topic)));
            found = self.registry.by_id(*id, &asked)?;
        }
        let Some(Entry { schema, subject, .. }) = found else {
            return Ok(Err(Unopened::UnknownSchema(format!(
                "unknown schema {id}: the registry at {} does not have it, so it was deleted, \
                 or is another registry's, or is in a context that --subject must name",
                self.registry.url()
            ))));
        };
        Ok(match schema {
            Ok(writer) => {
                let mut plans: Vec<Plan> = self.readers.iter().map(|reader| Plan::new(&writer, reader)).collect();
                plans.extend(self.readers.is_empty().then(|| Plan::identity(&writer)));
                let doubt = subject.as_ref().and_then(|found| self.doubt(*id, found, &asked));
                Ok(Reading { id: *id, name: (self.name_of)(&writer), subject, doubt, plans })
            }
            Err(foreign @ Unloadable::NotAvro { .. }) => Err(Unopened::NotAvro(foreign.to_string())),
            Err(Unloadable::Invalid(cause)) => Err(Unopened::UnknownSchema(cause)),
        })
    }
}

/// Whether the registry answered from the subject that was asked about, in whichever context.
fn is_subject(found: &str, asked: &str) -> bool {
    context::split(found).1 == context::split(asked).1
}
