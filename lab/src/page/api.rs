//! What the page asks for. All Avro logic stays on this side, and all of a visitor's work on the other.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router, http::StatusCode};
use evolution::Mode;
use schemas::Version;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::history::History;
use super::rollout::{self, Browser};
use super::words::{Invalid, error_text};
use super::{lab::Lab, lock, workbench};
use crate::exercise::judge::judge;
use crate::tour::lesson::{self, Lesson};

#[derive(Deserialize)]
struct Attempt {
    id: String,
    /// For each file's name, its text.
    edits: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Nothing {}

pub fn router(lab: Arc<Lab>) -> Router {
    Router::new()
        .route("/start", asked(|lab, Nothing {}| describe(lab)))
        .route("/status", asked(|lab, Nothing {}| Ok(json!({ "run": lab.run, "trouble": lab.trouble() }))))
        .route("/live", asked(|lab, Nothing {}| lock(&lab.live).news()))
        .route("/send", posted(|lab, sending| lab.when_well()?.sender.send(sending)))
        .route("/matrix", posted(|lab, history| lab.when_well()?.matrices.of(&history, &lab.stack)))
        .route("/check", posted(check))
        .route("/exercise", posted(mark))
        .route("/rollout", asked(|lab, browser: Browser| Ok(lab.rollouts.watch(&browser))))
        .route("/rollout/start", posted(|lab, start| lab.when_well()?.rollouts.start(start, &lab.stack)))
        .route("/rollout/deploy", posted(|lab, deployment| lab.rollouts.deploy(deployment)))
        .route("/rollout/stop", posted(|lab, browser: Browser| lab.rollouts.stop(&browser)))
        .with_state(lab)
}

fn asked<Q: DeserializeOwned + Send + 'static, A: Serialize + 'static>(
    work: fn(&Lab, Q) -> Result<A>,
) -> MethodRouter<Arc<Lab>> {
    get(move |State(lab): State<Arc<Lab>>, Query(question): Query<Q>| answer(move || work(&lab, question)))
}

fn posted<Q: DeserializeOwned + Send + 'static, A: Serialize + 'static>(
    work: fn(&Lab, Q) -> Result<A>,
) -> MethodRouter<Arc<Lab>> {
    post(move |State(lab): State<Arc<Lab>>, Json(question): Json<Q>| answer(move || work(&lab, question)))
}

/// Each request has a thread of its own, so none waits behind another.
async fn answer<A: Serialize>(work: impl FnOnce() -> Result<A> + Send + 'static) -> Response {
    let answered = tokio::task::spawn_blocking(|| work().map(|found| Json(found).into_response())).await;
    answered
        .unwrap_or_else(|failed| Err(failed.into()))
        .unwrap_or_else(|error| (StatusCode::UNPROCESSABLE_ENTITY, error_text(&error)).into_response())
}

fn describe(lab: &Lab) -> Result<Value> {
    let version = |version: Version| {
        let schema = sources::built_in(version)?;
        let fields: Vec<_> = schema[schema.root].fields().iter().map(|field| &field.name).collect();
        Ok(json!({ "name": version.name(), "text": version.text(), "fields": fields }))
    };
    let lesson = |lesson: &Lesson| json!({ "title": lesson.title, "changes": History::in_lesson(lesson) });
    Ok(json!({
        "stack": lab.stack.describe(),
        "sandbox": lab.stack.is_sandbox(),
        "topic": lab.topic,
        "modes": Mode::ALL,
        "versions": Version::ALL.into_iter().map(version).collect::<Result<Vec<_>>>()?,
        "lessons": lesson::built_in()?.iter().map(lesson).collect::<Value>(),
        "changes": rollout::built_in()?,
        "exercises": lab.exercises,
    }))
}

fn check(lab: &Lab, history: History) -> Result<Box<RawValue>> {
    let named = lab.matrices.readers.clients.iter().filter(|program| program.is_named);
    workbench::check(&history, &named.map(|program| program.client).collect::<Vec<_>>())
}

fn mark(lab: &Lab, Attempt { id, edits }: Attempt) -> Result<Value> {
    let exercise = lab.exercises.iter().find(|exercise| exercise.id == id).context("There is no such exercise.")?;
    let marking = judge(exercise, &edits);
    Ok(
        json!({ "id": id, "solved": marking.solved, "marks": marking.marks, "invalid": marking.invalid.map(Invalid::from) }),
    )
}
