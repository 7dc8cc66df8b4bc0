//! From the registry's answer to a schema, with whatever it refers to.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context, Result};
use evolution::{Library, Schema, Source, schema::Offer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context;

/// A schema as the registry gives it. Each path of its API leaves out other members.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub id: Option<u32>,
    pub version: Option<u32>,
    pub subject: Option<String>,
    pub references: Option<Vec<Reference>>,
    schema: Option<String>,
    schema_type: Option<String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Reference {
    name: String,
    subject: String,
    version: u32,
}

/// What the registry holds under an id or a version.
#[derive(Clone)]
pub struct Entry {
    pub id: Option<u32>,
    pub version: Option<u32>,
    /// With its context, if the registry says.
    pub subject: Option<String>,
    pub schema: Result<Arc<Schema>, Unloadable>,
    /// The request that registers it again, references and all.
    pub request: Value,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Unloadable {
    #[error("{name} is {language}, not Avro")]
    NotAvro { name: String, language: String },
    #[error("{0}")]
    Invalid(String),
}

impl Answer {
    /// `asked` is the subject that was asked about. The answer may come from another context, and then says so.
    pub fn entry(self, name: String, asked: &str, fetch: impl Fn(&str, u32) -> Result<Answer>) -> Result<Entry> {
        let schema = match self.schema_type.as_deref().unwrap_or("AVRO") {
            "AVRO" => {
                let text = self.schema.as_ref().context("the registry's answer has no schema")?;
                let library = self.library(asked, fetch);
                let library = library.with_context(|| format!("cannot follow the references of {name}"))?;
                Schema::load(&Source::new(name, text), &library).map_err(|error| Unloadable::Invalid(error.to_string()))
            }
            "PROTOBUF" => Err(Unloadable::NotAvro { name, language: "Protobuf".into() }),
            "JSON" => Err(Unloadable::NotAvro { name, language: "JSON Schema".into() }),
            other => Err(Unloadable::NotAvro { name, language: other.into() }),
        };
        Ok(Entry { request: self.request(), id: self.id, version: self.version, subject: self.subject, schema })
    }

    pub fn request(&self) -> Value {
        match self.references.as_deref() {
            None | Some([]) => json!({ "schema": self.schema }),
            Some(references) => json!({ "schema": self.schema, "references": references }),
        }
    }

    /// As in Java, references are followed depth first, and of two versions of one type the first one met wins.
    fn library(&self, asked: &str, fetch: impl Fn(&str, u32) -> Result<Answer>) -> Result<Library> {
        let (mut library, mut seen, mut pending) = (Library::default(), HashSet::new(), self.last_first(asked));
        while let Some(Reference { name, subject, version }) = pending.pop() {
            if seen.insert(name) {
                let target = format!("registry:{subject}@{version}");
                let answer = fetch(&subject, version).with_context(|| target.clone())?;
                pending.extend(answer.last_first(&subject));
                library.add(&[Source::new(target, answer.schema.unwrap_or_default())], Offer::All);
            }
        }
        Ok(library)
    }

    /// Its references, each with the context that it is meant in.
    fn last_first(&self, asked: &str) -> Vec<Reference> {
        let parent = self.subject.as_deref().unwrap_or(asked);
        let qualified = |one: &Reference| Reference { subject: context::beside(parent, &one.subject), ..one.clone() };
        self.references.iter().flatten().rev().map(qualified).collect()
    }
}
