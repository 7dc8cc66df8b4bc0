//! The four User versions, and telling them from a user's own schemas.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use evolution::{Dialect, Encoder, Schema};
use schemas::Version;

pub fn built_in(version: Version) -> Result<Arc<Schema>> {
    Ok(Schema::parse(version.name(), version.text())?)
}

/// Which of the four a schema is. That goes by its content, never by what it is called.
fn built_in_version(schema: &Schema) -> Option<Version> {
    static IDENTITIES: OnceLock<Vec<(Version, String)>> = OnceLock::new();
    let identify = |version| Some((version, built_in(version).ok()?.identity()));
    let (all, own) =
        (IDENTITIES.get_or_init(|| Version::ALL.into_iter().filter_map(identify).collect()), schema.identity());
    all.iter().find(|(_, identity)| *identity == own).map(|(version, _)| *version)
}

/// The sample users as Avro bodies, or none if the schema is not one of the four.
pub fn sample_users(schema: &Arc<Schema>) -> Result<Vec<Vec<u8>>> {
    let Some(version) = built_in_version(schema) else { return Ok(Vec::new()) };
    let encoder = Encoder::new(schema, Dialect::Plain);
    version.samples().iter().map(|user| Ok(encoder.encode(user.to_string().as_bytes())?)).collect()
}

/// A built-in version's name if the schema is one, and otherwise its type's name.
pub fn writer_name(schema: &Schema) -> String {
    let root = &schema[schema.root];
    match built_in_version(schema) {
        Some(version) => version.name().to_owned(),
        None if Version::named(root.tag()).is_some() => schema.describe(schema.root),
        None => root.tag().to_owned(),
    }
}
