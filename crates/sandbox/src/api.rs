//! Confluent's REST API over the store.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header::CONTENT_TYPE};
use axum::{Router, body::Bytes, response::IntoResponse};
use evolution::{Mode, limits, schema::Style};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::store::{self, Content, Fault, Result, Store, Submitted, Version, qualified};

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";

pub fn router() -> Router {
    let state = Arc::new(Mutex::new(Store::default()));
    Router::new().fallback(handle).layer(DefaultBodyLimit::max(2 * limits::SCHEMA_BYTES)).with_state(state)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body {
    #[serde(flatten)]
    submitted: Submitted,
    compatibility: Option<String>,
    validate_new_schemas: Option<bool>,
}

struct Request {
    /// The prefix of the context that the URL starts with, as in `/contexts/.qa/subjects`, or nothing.
    context: String,
    query: HashMap<String, String>,
    body: Body,
}

async fn handle(
    State(store): State<Arc<Mutex<Store>>>,
    Query(query): Query<HashMap<String, String>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let decoded = |part| percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    let parts: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).map(decoded).collect();
    let path: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
    let (context, path) = match &path[..] {
        ["contexts", name, rest @ ..] => (format!(":.{}:", name.trim_matches(':').trim_start_matches('.')), rest),
        all => (String::new(), all),
    };
    let mut store = store.lock().unwrap_or_else(PoisonError::into_inner);
    let (status, answer) = match parse_body(&headers, &body)
        .and_then(|body| Request { context, query, body }.answer(&mut store, method.as_str(), path))
    {
        Ok(answer) => (200, answer),
        Err(Fault(code, message)) => {
            (if code > 999 { code / 100 } else { code }, json!({ "error_code": code, "message": message }))
        }
    };
    (StatusCode::from_u16(status as u16).unwrap_or_default(), [(CONTENT_TYPE, MEDIA_TYPE)], answer.to_string())
}

fn parse_body(headers: &HeaderMap, body: &[u8]) -> Result<Body> {
    let media_type =
        headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next()).unwrap_or_default();
    match media_type.trim() {
        _ if body.is_empty() => Ok(Body::default()),
        MEDIA_TYPE | "application/vnd.schemaregistry+json" | "application/json" | "application/octet-stream" => {
            serde_json::from_slice(body).map_err(|error| Fault(400, error.to_string()))
        }
        _ => Err(Fault(415, format!("Send {MEDIA_TYPE}."))),
    }
}

impl Request {
    fn answer(&self, store: &mut Store, method: &str, path: &[&str]) -> Result<Value> {
        let subject = |name: &str| qualified(&self.context, name);
        Ok(match (method, path) {
            ("GET", []) => json!({}),
            ("GET", ["associations", ..]) => json!([]),
            ("GET", ["contexts"]) => {
                ["."].into_iter().chain(store.contexts().map(|one| one.trim_matches(':'))).collect()
            }
            ("GET", ["schemas", rest @ ..]) => self.schemas(store, rest)?,
            ("GET", ["subjects"]) => self.subjects(store),
            (_, ["subjects", name, rest @ ..]) => self.subject(store, method, &subject(name), rest)?,
            ("POST", ["compatibility", "subjects", name, "versions", number @ ..]) if number.len() < 2 => {
                self.test(store, &subject(name), number.first().copied())?
            }
            (_, ["config"]) => self.config(store, method, &subject(""))?,
            (_, ["config", name]) => self.config(store, method, &subject(name))?,
            _ => return Err(no_such_path()),
        })
    }

    /// Those of every context, unless the URL or the prefix names one.
    fn subjects(&self, store: &Store) -> Value {
        let everywhere = if self.context.is_empty() { ":*:" } else { "" };
        let prefix = self.query.get("subjectPrefix").map_or(everywhere, String::as_str);
        let is_listed = |one: &&Version| match prefix.strip_prefix(":*:") {
            Some(start) => one.subject[one.context().len()..].starts_with(start),
            None => one.subject.starts_with(&qualified(&self.context, prefix)),
        };
        let listed = store.versions.iter().filter(|one| self.flag("deleted") || !one.deleted).filter(is_listed);
        json!(listed.map(|version| &version.subject).collect::<BTreeSet<_>>())
    }

    fn subject(&self, store: &mut Store, method: &str, subject: &str, path: &[&str]) -> Result<Value> {
        let deleted = self.flag("deleted");
        Ok(match (method, path) {
            ("GET", ["versions"]) => store.existing(subject, deleted)?.iter().map(|one| one.number).collect(),
            ("GET", ["versions", number, rest @ ..]) => {
                let (number, places) = (version_number(number)?, store.everywhere(subject));
                let found = places.iter().find_map(|place| store.version(place, number, deleted).ok());
                let version = found.map_or_else(|| store.version(subject, number, deleted), Ok)?;
                match rest {
                    [] => self.entry(version, &[]),
                    ["schema"] => self.bare(version),
                    ["referencedby"] => json!(store.referrers(version)),
                    _ => return Err(no_such_path()),
                }
            }
            ("POST", ["versions"]) => match store.version(subject, None, false) {
                Ok(latest) if self.body.submitted.schema.is_none() => self.entry(latest, &["subject"]),
                _ => self.entry(&store.register(subject, self.content(store, subject, true)?)?, &["subject"]),
            },
            ("POST", []) => {
                let places = store.everywhere(subject);
                let held = |place| store.look_up(place, &self.content(store, place, false).ok()?, deleted);
                if let Some(version) = places.iter().map(String::as_str).find_map(held) {
                    return Ok(self.entry(version, &[]));
                }
                store.existing(subject, deleted)?;
                self.content(store, subject, false)?;
                return Err(no_such_schema());
            }
            ("DELETE", []) => json!(store.delete(subject, None, self.flag("permanent"))?),
            ("DELETE", ["versions", number]) => {
                let number = version_number(number)?
                    .map_or_else(|| store.version(subject, None, false).map(|latest| latest.number), Ok)?;
                json!(store.delete(subject, Some(number), self.flag("permanent"))?.first())
            }
            _ => return Err(no_such_path()),
        })
    }

    fn schemas(&self, store: &Store, path: &[&str]) -> Result<Value> {
        let hint = qualified(&self.context, self.query.get("subject").map_or("", String::as_str));
        let (found, without, rest) = match path {
            ["types"] => return Ok(json!(["AVRO"])),
            ["ids", id, rest @ ..] => (id.parse().ok().and_then(|id| store.by_id(id, &hint)), &["id"][..], rest),
            ["guids", guid, rest @ ..] => {
                let holders = store.versions.iter().filter(|one| guid.parse() == Ok(one.content.guid));
                (holders.min_by_key(|one| one.context()), &["id", "subject", "version"][..], rest)
            }
            _ => return Err(no_such_path()),
        };
        let version = found.ok_or_else(no_such_schema)?;
        let holders = store.versions.iter().filter(|one| (one.id, one.context()) == (version.id, version.context()));
        let listed = holders.filter(|one| self.flag("deleted") || !one.deleted);
        Ok(match rest {
            [] => self.entry(version, without),
            ["schema"] => self.bare(version),
            ["subjects"] => listed.map(|one| json!(one.subject)).collect(),
            ["versions"] => listed.map(|one| json!({ "subject": one.subject, "version": one.number })).collect(),
            _ => return Err(no_such_path()),
        })
    }

    /// With a version, only that one is compared, whatever the mode.
    fn test(&self, store: &Store, subject: &str, number: Option<&str>) -> Result<Value> {
        let earlier: Vec<&Version> = match number.map(version_number).transpose()? {
            None => store.of(subject, false).collect(),
            Some(None) => store.of(subject, false).next_back().into_iter().collect(),
            Some(number) => vec![store.version(subject, number, false).map_err(|Fault(_, why)| Fault(40402, why))?],
        };
        let messages = match self.content(store, subject, true) {
            Ok(content) => store::problems(&earlier, &content, store.mode(subject)),
            Err(Fault(_, why)) if self.flag("verbose") => vec![why],
            Err(fault) => return Err(fault),
        };
        let mut answer = json!({ "is_compatible": messages.is_empty() });
        if self.flag("verbose") {
            answer["messages"] = json!(messages);
        }
        Ok(answer)
    }

    /// `scope` is a subject, a context, or for the whole registry nothing.
    fn config(&self, store: &mut Store, method: &str, scope: &str) -> Result<Value> {
        let own = store.configs.get(scope).and_then(|config| config.mode);
        let own = own.or(scope.is_empty().then(Mode::default));
        let lacks = |code| Fault(code, format!("Subject '{scope}' has no compatibility level of its own."));
        let mode = match method {
            "GET" if self.flag("defaultToGlobal") => store.mode(scope),
            "GET" => own.ok_or_else(|| lacks(40408))?,
            "DELETE" => {
                store.configs.remove(scope);
                own.ok_or_else(|| lacks(40401))?
            }
            "PUT" => return self.configure(store, scope),
            _ => return Err(Fault(405, "Method not allowed.".into())),
        };
        Ok(json!({ "compatibilityLevel": mode }))
    }

    fn configure(&self, store: &mut Store, scope: &str) -> Result<Value> {
        let validates = self.body.validate_new_schemas;
        let mode = match self.body.compatibility.as_deref() {
            None if validates.is_some() => None,
            name => {
                let invalid = |why| Fault(42203, format!("Invalid compatibility level: {why}."));
                Some(name.unwrap_or_default().parse::<Mode>().map_err(invalid)?)
            }
        };
        let config = store.configs.entry(scope.to_owned()).or_default();
        (config.mode, config.validates) = (mode.or(config.mode), validates.or(config.validates));
        let members = [("compatibility", json!(mode)), ("validateNewSchemas", json!(validates))];
        Ok(members.into_iter().filter(|(_, value)| !value.is_null()).collect())
    }

    fn flag(&self, name: &str) -> bool {
        self.query.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn content(&self, store: &Store, subject: &str, is_new: bool) -> Result<Content> {
        store.parse(subject, &self.body.submitted, is_new, self.flag("normalize"))
    }

    fn text(&self, version: &Version) -> String {
        let resolved = self.query.get("format").is_some_and(|format| format == "resolved");
        if resolved { version.content.schema.print(Style::default()) } else { version.content.text.clone() }
    }

    fn bare(&self, version: &Version) -> Value {
        serde_json::from_str(&self.text(version)).unwrap_or_else(|_| self.text(version).into())
    }

    fn entry(&self, version: &Version, without: &[&str]) -> Value {
        let members = [
            ("subject", json!(version.subject)),
            ("version", json!(version.number)),
            ("id", json!(version.id)),
            ("guid", json!(version.content.guid.to_string())),
            ("schemaType", json!("AVRO")),
            ("references", json!(version.content.references)),
            ("metadata", json!(version.content.metadata)),
            ("schema", json!(self.text(version))),
            ("deleted", json!(version.deleted)),
        ];
        let blanks = [json!([]), json!(false), json!(null)];
        members.into_iter().filter(|(key, value)| !without.contains(key) && !blanks.contains(value)).collect()
    }
}

/// `None` for the latest.
fn version_number(text: &str) -> Result<Option<u32>> {
    match text.parse::<i32>() {
        Ok(number @ 1..) => Ok(Some(number.unsigned_abs())),
        _ if text == "latest" || text == "-1" => Ok(None),
        _ => Err(Fault(42202, format!("'{text}' is not a version. Use a positive number or \"latest\"."))),
    }
}

fn no_such_schema() -> Fault {
    Fault(40403, "Schema not found".into())
}

fn no_such_path() -> Fault {
    Fault(404, "HTTP 404 Not Found".into())
}
