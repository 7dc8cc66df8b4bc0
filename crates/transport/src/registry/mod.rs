//! A client for Confluent's registry API. It relies only on what other registries do too.

mod address;
pub mod context;
mod entry;
mod http;
mod tls;

use std::{sync::Mutex, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use backon::{BlockingRetryable, ExponentialBuilder};
use evolution::{Mode, Schema};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Settings, frame::SchemaId};
use entry::Answer;
pub use entry::{Entry, Unloadable};
pub use http::Refusal;
pub(crate) use http::runtime;

const ODD_ANSWER: &str = "the answer is not a schema registry's. Check --registry-url";

/// One process registers and deletes one thing at a time. Apicurio can stall when registrations come together, and
/// loses a schema that is registered while the last other subject that holds it is being deleted.
static WRITING: Mutex<()> = Mutex::new(());

pub struct Registry {
    http: http::Http,
}

/// The request that registers a schema whole, with its included types spelled out.
pub fn request_for(schema: &Schema) -> Value {
    json!({ "schema": schema.portable_text() })
}

/// The status, if this error is the registry's own no.
pub fn refusal_status(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Refusal>().map(|refusal| refusal.status)
}

impl Registry {
    pub fn new(settings: &Settings) -> Result<Registry> {
        Ok(Registry { http: http::Http::new(settings)? })
    }

    /// Of several addresses, the one in use.
    pub fn url(&self) -> &str {
        &self.http.address().url
    }

    /// The user and the password, from whichever setting or URL holds them.
    pub fn basic_auth(&self) -> Option<&(String, String)> {
        self.http.address().basic.as_ref()
    }

    /// Fails unless a registry is there and takes our login.
    pub fn ping(&self) -> Result<()> {
        match self.http.request(Method::GET, "/schemas/types", None) {
            Err(error) if !matches!(refusal_status(&error), Some(400 | 403..=405)) => Err(error),
            _ => Ok(()),
        }
    }

    /// An id names a schema only within a context. The registry answers from the one where `subject` has that id,
    /// and failing that from the subject's own.
    pub fn by_id(&self, id: SchemaId, subject: &str) -> Result<Option<Entry>> {
        let found: Result<Answer> = match id {
            // Ids are signed in Java, so no registry has one this large.
            SchemaId::Number(id) if i32::try_from(id).is_err() => return Ok(None),
            SchemaId::Number(id) => self.get(&format!("/schemas/ids/{id}?subject={}", escaped(subject)?)),
            SchemaId::Guid(guid) => {
                match self.get::<Answer>(&format!("/schemas/guids/{guid}?deleted=true")) {
                    // A registry from before GUIDs does not know the path, so no message of its own names one.
                    Err(error) if refusal_status(&error) == Some(404) => return self.ping().map(|()| None),
                    // A GUID's answer does not say in which context its references are meant.
                    Ok(mut answer) if answer.references.iter().flatten().next().is_some() => {
                        answer.subject = self.holder(subject, &answer.request())?.and_then(|holder| holder.subject);
                        Ok(answer)
                    }
                    found => found,
                }
            }
        };
        let Some(answer) = or_missing(found)? else { return Ok(None) };
        self.entry(format!("schema {id}"), subject, answer).map(Some)
    }

    fn entry(&self, name: String, asked: &str, answer: Answer) -> Result<Entry> {
        // A soft-deleted version can still be referred to.
        answer.entry(name, asked, |subject, version| {
            self.get(&format!("/subjects/{}/versions/{version}?deleted=true", escaped(subject)?))
        })
    }

    /// The contexts beside the default one, such as `.qa`. A registry that has no such thing has none.
    pub fn contexts(&self) -> Vec<String> {
        let mut names: Vec<String> = self.get("/contexts").unwrap_or_default();
        names.retain(|name| name != ".");
        names
    }

    /// A version of a subject, or its latest.
    pub fn version(&self, subject: &str, version: Option<u32>) -> Result<Option<Entry>> {
        let version = version.map_or("latest".to_owned(), |number| number.to_string());
        let found = self.get::<Answer>(&format!("/subjects/{}/versions/{version}", escaped(subject)?));
        let Some(answer) = or_missing(found)? else { return Ok(None) };
        self.entry(format!("registry:{subject}@{}", answer.version.unwrap_or(0)), subject, answer).map(Some)
    }

    /// A subject's live versions, oldest first.
    pub fn versions(&self, subject: &str) -> Result<Vec<Entry>> {
        let numbers = self.get::<Vec<u32>>(&format!("/subjects/{}/versions", escaped(subject)?));
        let mut numbers = or_missing(numbers)?.unwrap_or_default();
        numbers.sort();
        numbers.into_iter().filter_map(|number| self.version(subject, Some(number)).transpose()).collect()
    }

    pub fn subjects(&self) -> Result<Vec<String>> {
        self.get("/subjects")
    }

    /// The id and the version under which a subject holds exactly this text.
    pub fn look_up(&self, subject: &str, request: &Value) -> Result<Option<(u32, Option<u32>)>> {
        // The answer may come from another context, where the same references mean other types.
        let means_the_same = |answer: &Answer| {
            request.get("references").is_none()
                || answer.subject.as_ref().is_none_or(|found| context::split(found).0 == context::split(subject).0)
        };
        Ok(self.holder(subject, request)?.filter(means_the_same).and_then(|answer| Some((answer.id?, answer.version))))
    }

    fn holder(&self, subject: &str, request: &Value) -> Result<Option<Answer>> {
        or_missing(self.post(&format!("/subjects/{}?deleted=false", escaped(subject)?), request))
    }

    /// As [`Registry::look_up`], for any text of the same schema.
    pub fn find_equal(&self, subject: &str, schema: &Schema) -> Result<Option<(u32, Option<u32>)>> {
        let (wanted, versions) = (schema.identity(), self.versions(subject)?);
        let found = versions.iter().rfind(|entry| entry.schema.as_ref().is_ok_and(|held| held.identity() == wanted));
        Ok(found.and_then(|entry| Some((entry.id?, entry.version))))
    }

    /// Some registries also answer 409 when two registrations collide. That is told from an incompatibility by what
    /// the subject holds afterwards: this very schema, or nothing that it could be incompatible with.
    pub fn register(&self, subject: &str, request: &Value) -> Result<u32> {
        let _turn = WRITING.lock();
        let attempt = || match self.post(&format!("/subjects/{}/versions", escaped(subject)?), request) {
            Err(error) if refusal_status(&error) == Some(409) => {
                self.look_up(subject, request)?.map(|(id, _)| id).ok_or(error)
            }
            registered => registered?.id.context("the registry's answer has no id"),
        };
        let collided = |error: &anyhow::Error| {
            refusal_status(error) == Some(409) && matches!(self.version(subject, None), Ok(None))
        };
        let pauses =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(10)).with_max_times(7).with_jitter();
        attempt.retry(pauses).when(collided).call()
    }

    /// The registry's verdict on a schema against the subject's latest version, in the subject's mode.
    pub fn accepts(&self, subject: &str, request: &Value) -> Result<bool> {
        let path = format!("/compatibility/subjects/{}/versions/latest", escaped(subject)?);
        let answer = self.http.request(Method::POST, &path, Some(request))?;
        answer["is_compatible"].as_bool().context("the registry gave no verdict")
    }

    pub fn own_mode(&self, subject: &str) -> Result<Option<Mode>> {
        self.mode_at(&format!("/config/{}", escaped(subject)?))
    }

    /// The mode in force for a subject: its own, its context's or the registry's.
    pub fn mode(&self, subject: &str) -> Result<Mode> {
        match self.mode_at(&format!("/config/{}?defaultToGlobal=true", escaped(subject)?))? {
            Some(mode) => Ok(mode),
            None => self.global_mode()?.with_context(|| format!("the registry does not say which mode {subject} has")),
        }
    }

    pub fn global_mode(&self) -> Result<Option<Mode>> {
        self.mode_at("/config")
    }

    fn mode_at(&self, path: &str) -> Result<Option<Mode>> {
        let answer = or_missing(self.http.request(Method::GET, path, None))?.unwrap_or_default();
        let name = answer["compatibilityLevel"].as_str().or(answer["compatibility"].as_str());
        name.map(|name| name.parse().map_err(|known| anyhow!("the registry gives the mode {name}, but {known}")))
            .transpose()
    }

    pub fn set_mode(&self, subject: &str, mode: Mode) -> Result<()> {
        self.configure(subject, json!({ "compatibility": mode }))
    }

    /// Lets a subject take schemas that older registries took, such as one with a wrong default.
    pub fn allow_old_schemas(&self, subject: &str) -> Result<()> {
        self.configure(subject, json!({ "validateNewSchemas": false }))
    }

    fn configure(&self, subject: &str, config: Value) -> Result<()> {
        self.http.request(Method::PUT, &format!("/config/{}", escaped(subject)?), Some(&config)).map(drop)
    }

    /// Deletes a subject for good, with its mode. What is already gone is no error.
    pub fn delete(&self, subject: &str) -> Result<()> {
        let (_turn, subject) = (WRITING.lock(), escaped(subject)?);
        let soft = format!("/subjects/{subject}");
        for path in [soft.clone(), soft + "?permanent=true", format!("/config/{subject}")] {
            match self.http.request(Method::DELETE, &path, None) {
                Err(error) if !matches!(refusal_status(&error), Some(404 | 405)) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_value(self.http.request(Method::GET, path, None)?).context(ODD_ANSWER)
    }

    fn post(&self, path: &str, request: &Value) -> Result<Answer> {
        serde_json::from_value(self.http.request(Method::POST, path, Some(request))?).context(ODD_ANSWER)
    }
}

/// Only the registry's own 404 means that something is missing. A proxy's means a wrong address or an outage.
fn or_missing<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.downcast_ref().is_some_and(|no: &Refusal| no.status == 404 && no.code > 40_400) => Ok(None),
        other => other.map(Some),
    }
}

fn escaped(subject: &str) -> Result<String> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    // In a URL these would name the folder around them, such as the global config.
    if matches!(subject, "" | "." | "..") {
        bail!("{subject:?} cannot be a subject's name");
    }
    Ok(utf8_percent_encode(subject, RESERVED).to_string())
}
