//! From the registry's answer to a schema, with whatever it refers to.

use std::{collections::HashSet, sync::Arc};

use anyhow::{Context, Result};
use evolution::{Library, Schema, Source, schema::Offer};
use schema_registry_converter::schema_registry_common::{RawRegisteredSchema, RegisteredReference};
use serde_json::{Value, json};

use super::{Registry, context, escaped};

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

impl Registry {
    /// `asked` is the subject that was asked about. The answer may come from another context, and then says so.
    pub(super) fn entry(&self, name: String, asked: &str, raw: RawRegisteredSchema) -> Result<Entry> {
        let request = request_of(&raw);
        let schema = match raw.schema_type.as_deref().unwrap_or("AVRO") {
            "AVRO" => {
                let text = raw.schema.context("the registry's answer has no schema")?;
                let library = self.referred_to(raw.subject.as_deref().unwrap_or(asked), raw.references);
                let library = library.with_context(|| format!("cannot follow the references of {name}"))?;
                Schema::load(&Source::new(name, text), &library).map_err(|error| Unloadable::Invalid(error.to_string()))
            }
            "PROTOBUF" => Err(Unloadable::NotAvro { name, language: "Protobuf".into() }),
            "JSON" => Err(Unloadable::NotAvro { name, language: "JSON Schema".into() }),
            other => Err(Unloadable::NotAvro { name, language: other.into() }),
        };
        Ok(Entry { id: raw.id, version: raw.version, subject: raw.subject, schema, request })
    }

    /// As in Java, references are followed depth first, and of two versions of one type the first one met wins.
    fn referred_to(&self, parent: &str, references: Option<Vec<RegisteredReference>>) -> Result<Library> {
        let in_reverse = |parent: &str, references: Option<Vec<RegisteredReference>>| {
            let qualified = |one: RegisteredReference| (one.name, context::beside(parent, &one.subject), one.version);
            references.into_iter().flatten().rev().map(qualified).collect::<Vec<_>>()
        };
        let (mut library, mut seen, mut pending) = (Library::default(), HashSet::new(), in_reverse(parent, references));
        while let Some((name, subject, version)) = pending.pop() {
            if seen.insert(name) {
                let target = format!("registry:{subject}@{version}");
                // A soft-deleted version can still be referred to.
                let path = format!("/subjects/{}/versions/{version}?deleted=true", escaped(&subject)?);
                let answer: RawRegisteredSchema = self.get(&path).with_context(|| target.clone())?;
                pending.extend(in_reverse(answer.subject.as_deref().unwrap_or(&subject), answer.references));
                library.add(&[Source::new(target, answer.schema.unwrap_or_default())], Offer::All);
            }
        }
        Ok(library)
    }
}

pub(super) fn request_of(raw: &RawRegisteredSchema) -> Value {
    let mut request = json!({ "schema": raw.schema });
    let listed = raw.references.iter().flatten();
    let listed: Vec<_> =
        listed.map(|one| json!({ "name": one.name, "subject": one.subject, "version": one.version })).collect();
    if !listed.is_empty() {
        request["references"] = listed.into();
    }
    request
}
