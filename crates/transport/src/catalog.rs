//! From a message to the plans that read it. Each writer's schema is fetched and planned once, while there is room.

use std::{borrow::Cow, sync::Arc};

use anyhow::Result;
use evolution::{Plan, Schema};
use foldhash::{HashMap, fast::RandomState};
use quick_cache::{Weighter, unsync::Cache};

use crate::Message;
use crate::dead_letters::ORIGIN_HEADER;
use crate::frame::{self, SchemaId};
use crate::registry::{Entry, Registry, Unloadable, context};

/// For the readings. One that has had to make room is fetched again.
const CACHE_BYTES: u64 = 16 << 20;
const MOST_UNKNOWN: usize = 1_000;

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

#[derive(Clone)]
struct RoughBytes;

impl Weighter<Key, Arc<Reading>> for RoughBytes {
    fn weight(&self, _: &Key, reading: &Arc<Reading>) -> u64 {
        let writer = &reading.plans[0].writer;
        let parts = writer.types.len() + reading.plans.iter().map(|plan| plan.steps.len()).sum::<usize>();
        // A few of even the largest must fit together.
        (1_000 + 2 * writer.source.text.len() as u64 + 400 * parts as u64).min(CACHE_BYTES / 16)
    }
}

pub struct Catalog {
    registry: Arc<Registry>,
    /// Says in which context the ids are meant.
    subject: String,
    readers: Vec<Arc<Schema>>,
    name_of: fn(&Schema) -> String,
    known: Cache<Key, Arc<Reading>, RoughBytes, RandomState>,
    unknown: HashMap<Key, Unopened>,
    last: Option<Arc<Reading>>,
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
            known: Cache::with(CACHE_BYTES, RoughBytes, RandomState::default(), Default::default()),
            unknown: HashMap::default(),
            last: None,
            has_dead_letters: false,
        }
    }

    /// Opens a message's key or value. The inner error says what is wrong with it.
    /// The outer is the registry's, and says nothing about it.
    #[inline]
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
        let (mut is_first, prefix) = (false, &bytes[..bytes.len() - rest.len()]);
        let reading = match self.last.take() {
            Some(last) if last.id == id && !self.has_dead_letters => last,
            _ => match self.find(id, message, &mut is_first)? {
                Ok(reading) => reading,
                Err(cause) => return Ok(Err(cause)),
            },
        };
        let reading = &**self.last.insert(reading);
        Ok(Ok(Opened { reading, is_first, prefix, body: frame::body(&reading.plans[0].writer, rest) }))
    }

    /// The ids of the versions that the subject has now.
    pub fn ids_of_subject(&self) -> Result<Vec<SchemaId>> {
        Ok(self.registry.versions(&self.subject)?.iter().filter_map(|entry| entry.id.map(SchemaId::Number)).collect())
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

    fn find(
        &mut self,
        id: SchemaId,
        message: &Message,
        is_fetched: &mut bool,
    ) -> Result<Result<Arc<Reading>, Unopened>> {
        let origin = || message.header(ORIGIN_HEADER).map(Vec::from);
        if let Some(reading) = self.known.get(&(id, if self.has_dead_letters { origin() } else { None })) {
            return Ok(Ok(reading.clone()));
        }
        let key = (id, origin());
        self.has_dead_letters |= key.1.is_some();
        if let Some(cause) = self.unknown.get(&key) {
            return Ok(Err(cause.clone()));
        }
        if self.unknown.len() >= MOST_UNKNOWN {
            self.forget_unknown();
        }
        let fetched = self.fetch(&key)?.map(Arc::new);
        *is_fetched = true;
        match &fetched {
            Ok(reading) => self.known.insert(key, reading.clone()),
            Err(cause) => drop(self.unknown.insert(key, cause.clone())),
        }
        Ok(fetched)
    }

    fn fetch(&self, (id, origin): &Key) -> Result<Result<Reading, Unopened>> {
        let (mut asked, mut found) = (self.subject.clone(), self.registry.by_id(*id, &self.subject)?);
        // A dead letter keeps its bytes, so its id is meant in the context of the topic that it came from.
        let holder = found.as_ref().and_then(|entry| entry.subject.as_ref());
        let is_own = holder.is_some_and(|holder| context::split(holder).1 == context::split(&self.subject).1);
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
