//! A loaded schema, and where it came from.

use std::{path::PathBuf, sync::Arc};

use evolution::{Schema, SchemaError};
use transport::registry::{self, Entry, Unloadable, context};

use crate::order::default_subject;

pub struct Version {
    pub schema: Arc<Schema>,
    pub(crate) origin: Origin,
}

pub(crate) enum Origin {
    /// A built-in version, or text from the page.
    Given,
    File {
        absolute: PathBuf,
        is_committed: bool,
    },
    Registered {
        subject: String,
        entry: Entry,
    },
}

/// The versions that one argument stands for, oldest first.
#[derive(Default)]
pub(crate) struct Series {
    pub versions: Vec<Version>,
    /// The absolute path, if the argument is a folder.
    pub folder: Option<PathBuf>,
    /// A subject's versions that are no Avro that loads, each with whether it is the latest.
    pub unloadable: Vec<(Unloadable, bool)>,
}

/// Whether a subject holds the schema of a topic's keys.
pub fn is_key(subject: &str) -> bool {
    subject.ends_with("-key")
}

impl Series {
    pub fn is_key(&self) -> bool {
        self.versions.last().is_some_and(|version| match &version.origin {
            Origin::Given => false,
            Origin::File { absolute, .. } => is_key(&default_subject(absolute)),
            Origin::Registered { subject, .. } => is_key(subject),
        })
    }
}

impl Version {
    pub(crate) fn given(schema: Arc<Schema>) -> Version {
        Version { schema, origin: Origin::Given }
    }

    pub(crate) fn path(&self) -> Option<&PathBuf> {
        if let Origin::File { absolute, .. } = &self.origin { Some(absolute) } else { None }
    }

    /// Whether it is history, which nobody can edit any more.
    pub(crate) fn is_settled(&self) -> bool {
        matches!(self.origin, Origin::Registered { .. } | Origin::File { is_committed: true, .. })
    }

    /// A wrong default is refused in a file that one writes or reads with, since it can be mended there.
    pub fn check_for_use(&self) -> Result<(), SchemaError> {
        if self.is_settled() { Ok(()) } else { self.schema.check_defaults() }
    }

    /// Its id and number, if it was taken from this very subject. Another version may have the same text.
    pub fn place_in(&self, subject: &str) -> Option<(u32, Option<u32>)> {
        let Origin::Registered { subject: asked, entry } = &self.origin else { return None };
        (asked == subject || entry.subject.as_deref() == Some(subject)).then_some((entry.id?, entry.version))
    }

    /// The request that registers it under a subject. References hold only within their own context.
    pub fn request(&self, subject: &str) -> serde_json::Value {
        match &self.origin {
            Origin::Registered { subject: asked, entry }
                if context::split(entry.subject.as_ref().unwrap_or(asked)).0 == context::split(subject).0 =>
            {
                entry.request.clone()
            }
            _ => registry::request_for(&self.schema),
        }
    }
}
