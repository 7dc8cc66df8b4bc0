//! What the page asks for. Schemas come as text, never as a path, and all Avro logic stays on this side.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, http::StatusCode};
use cli::findings::grouped;
use evolution::{Library, Mode, Schema, SchemaError, Severity, Source, clients::Client};
use schemas::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue, value::to_raw_value};

use super::live::Live;
use crate::check::json::{JsonFinding, json_finding};
use crate::check::report::Judgement;
use crate::clients::Program;
use crate::matrix::experiment::{self, Readers};
use crate::matrix::{TIMEOUT_SECONDS, result::Matrix};
use crate::stack::Stack;
use crate::tour::lesson::{self, File, Lesson};

const MOST_VERSIONS: usize = 12;
const MOST_FINDINGS: usize = 50;

pub struct Lab {
    live: Mutex<Live>,
    pub stack: Stack,
    topic: String,
    readers: Readers,
    /// Held while processes run, so that many requests cannot start a crowd of them.
    turn: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
struct Named {
    name: String,
    text: String,
}

/// Versions, oldest first.
#[derive(Deserialize)]
struct History {
    versions: Vec<Named>,
    mode: String,
}

#[derive(Deserialize)]
struct Sending {
    version: String,
    record: String,
}

#[derive(Deserialize)]
struct Since {
    after: u64,
}

type Shared = State<Arc<Lab>>;

pub fn router(lab: Arc<Lab>) -> Router {
    Router::new()
        .route("/start", get(|State(lab): Shared| answer(move || lab.describe())))
        .route("/matrix", post(|State(lab): Shared, Json(history): Json<History>| answer(move || lab.matrix(&history))))
        .route("/check", post(|State(lab): Shared, Json(history): Json<History>| answer(move || lab.check(&history))))
        .route("/send", post(|State(lab): Shared, Json(sending): Json<Sending>| answer(move || lab.send(&sending))))
        .route("/live", get(|State(lab): Shared, Query(since): Query<Since>| answer(move || lab.news(since.after))))
        .with_state(lab)
}

async fn answer<T: Serialize + Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(work).await.unwrap_or_else(|failed| Err(failed.into())) {
        Ok(found) => Json(found).into_response(),
        Err(error) => (StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}")).into_response(),
    }
}

impl Lab {
    /// With no `clients`, apache-avro is the matrix's witness.
    pub fn start(stack: Stack, topic: String, mut clients: Vec<Program>) -> Result<Lab> {
        if clients.is_empty() {
            clients.push(Program::witness());
        }
        let readers = Readers { clients, consumers: Vec::new(), timeout: Duration::from_secs(TIMEOUT_SECONDS) };
        Ok(Lab { live: Mutex::new(Live::start(&stack, &topic)?), stack, topic, readers, turn: Mutex::default() })
    }

    fn check(&self, history: &History) -> Result<Box<RawValue>> {
        let named = self.readers.clients.iter().filter(|program| program.is_named);
        judge(history, &named.map(|program| program.client).collect::<Vec<_>>())
    }

    fn describe(&self) -> Result<Value> {
        let version = |version: Version| {
            let schema = sources::built_in(version)?;
            let fields: Vec<_> = schema[schema.root].fields().iter().map(|field| &field.name).collect();
            Ok(json!({ "name": version.name(), "text": version.text(), "fields": fields }))
        };
        let lesson = |lesson: &Lesson| json!({ "title": lesson.title, "changes": changes(lesson) });
        Ok(json!({
            "stack": self.stack.describe(),
            "sandbox": self.stack.is_sandbox(),
            "topic": self.topic,
            "modes": Mode::ALL,
            "versions": Version::ALL.into_iter().map(version).collect::<Result<Vec<_>>>()?,
            "lessons": lesson::built_in()?.iter().map(lesson).collect::<Value>(),
        }))
    }

    fn matrix(&self, history: &History) -> Result<Matrix> {
        let count = history.versions.len();
        ensure!((1..=MOST_VERSIONS).contains(&count), "The page's matrix takes 1 to {MOST_VERSIONS} versions.");
        let _turn = self.turn.lock();
        let history = sources::History::of(parse(&history.versions)?, history.mode()?);
        experiment::run(&self.stack, &history, &self.readers, true)
    }

    fn send(&self, sending: &Sending) -> Result<String> {
        let version = Version::named(&sending.version).context("There is no such version.")?;
        let (_turn, mut producer) = (self.turn.lock(), self.stack.command("producer"));
        producer.args(["--topic", &self.topic, "--schema", version.name()]);
        let output = sources::run_with_input(&mut producer, sending.record.as_bytes())?;
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() { Ok(said) } else { Err(anyhow!(said)) }
    }

    fn news(&self, after: u64) -> Result<super::live::News> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner).news(after, &self.stack.registry)
    }
}

impl History {
    fn mode(&self) -> Result<Mode> {
        self.mode.parse().map_err(|modes: String| anyhow!(modes))
    }
}

/// As history, which may hold what a draft may not.
fn parse(versions: &[Named]) -> Result<Vec<Arc<Schema>>> {
    let load = |version: &Named| Ok(Schema::load(&Source::new(&version.name, &version.text), &Library::default())?);
    versions.iter().map(load).collect()
}

/// Each schema of a lesson that changes another, as the history that leads to it.
fn changes(lesson: &Lesson) -> Vec<Vec<Named>> {
    let history = |last: &File| {
        let back = std::iter::successors(Some(last), |file| lesson.file(file.follows.as_ref()?)).take(MOST_VERSIONS);
        let mut history: Vec<_> = back
            .map(|file| Named { name: file.name.trim_end_matches(".avsc").into(), text: file.text.clone() })
            .collect();
        history.reverse();
        history
    };
    lesson.files.iter().filter(|file| file.follows.is_some()).map(history).collect()
}

/// A finding as `check --format json` gives it, with the words that the page shows around it.
#[derive(Serialize)]
struct Card<'a> {
    finding: JsonFinding<'a>,
    title: String,
    who: String,
    alike: Option<String>,
    /// As text, since a browser rounds large numbers.
    witness: Option<&'a str>,
    /// The draft, with the finding's edit made.
    fixed: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Judged<'a> {
    Valid { passed: bool, summary: Vec<String>, cards: Vec<Card<'a>> },
    Invalid { line: usize, message: String, help: Option<String> },
}

/// Judges the last version. That it does not load is an ordinary answer, since it is being typed.
fn judge(history: &History, clients: &[Client]) -> Result<Box<RawValue>> {
    let (draft, earlier) = history.versions.split_last().context("There is no schema to check.")?;
    ensure!(earlier.len() <= MOST_VERSIONS, "The page takes at most {MOST_VERSIONS} versions.");
    let (mut versions, mode) = (parse(earlier)?, history.mode()?);
    match Schema::parse(&draft.name, &draft.text) {
        Ok(new) => versions.push(new),
        Err(SchemaError { span, message, help }) => {
            return Ok(to_raw_value(&Judged::Invalid { line: span.position().0, message, help })?);
        }
    }
    let judgement = Judgement::of(&sources::History::of(versions, mode), Severity::Client, clients);
    let cards = grouped(&judgement.report.findings).into_iter().take(MOST_FINDINGS).map(|problem| Card {
        finding: json_finding(problem.finding),
        title: problem.title(),
        who: problem.direction(),
        alike: problem.alike(),
        witness: problem.finding.witness.as_ref().map(|witness| witness.json.as_str()),
        fixed: problem.finding.edit.as_ref().map(|edit| edit.apply()),
    });
    let (passed, summary) = (judgement.passes(), judgement.summary());
    Ok(to_raw_value(&Judged::Valid { passed, summary, cards: cards.collect() })?)
}
