//! Whether the value that a client made of a message is the one that was meant.

use evolution::clients::Outcome;
use evolution::{Dialect, Plan, json::shortened, plan::join};
use serde::Deserialize;
use serde_json::Value;

/// What a client prints for each message.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    /// Only those that read several say.
    #[serde(default)]
    pub topic: String,
    /// In the client's own terms.
    #[serde(default)]
    value: Value,
    /// The value written back with the reader's schema, in hex. A Python value has lost its union's branch, so
    /// those clients leave this out.
    avro: Option<String>,
    error: Option<String>,
}

impl Line {
    /// `None` for a line that is a library's own chatter.
    pub fn parse(text: String) -> Option<Line> {
        Line::deserialize(&mut deep(&text)).ok()
    }
}

pub struct Observation {
    pub outcome: Outcome,
    pub why: String,
}

impl Default for Observation {
    fn default() -> Self {
        Observation { outcome: Outcome::Reads, why: String::new() }
    }
}

/// `meant` is the body of the message's twin, and `own` the plan that reads it.
pub fn judge(own: &Plan, meant: Option<&[u8]>, line: &Line, twin: Option<&Line>) -> Observation {
    if let Some(error) = &line.error {
        return Observation { outcome: Outcome::Fails, why: brief(error) };
    }
    let why = match meant.zip(twin) {
        Some((meant, twin)) => misread(own, meant, line, twin),
        None => Some(format!("it gives {}, though the reader has no value for this message", brief(&line.value))),
    };
    why.map_or_else(Observation::default, |why| Observation { outcome: Outcome::Misreads, why })
}

fn misread(own: &Plan, meant: &[u8], line: &Line, twin: &Line) -> Option<String> {
    // A fault that touches both reads, such as a wrong branch, shows only when the value is written back.
    if let Some(written_back) = &line.avro {
        let plain = |body: &[u8]| Value::deserialize(&mut deep(&own.to_json(body, Dialect::Plain).ok()?)).ok();
        let found = hex::decode(written_back).ok().and_then(|body| plain(&body));
        let Some(found) = found else { return Some(format!("{} is no value of the reader's", brief(&line.value))) };
        if let Some(difference) = plain(meant).and_then(|meant| difference("", &found, &meant)) {
            return Some(difference);
        }
    }
    match &twin.error {
        None => difference("", &line.value, &twin.value),
        Some(_) if line.avro.is_some() => None,
        Some(error) => Some(format!("it gives {}, but fails on the right value: {}", brief(&line.value), brief(error))),
    }
}

/// The first place where two values differ, in words.
fn difference(path: &str, found: &Value, meant: &Value) -> Option<String> {
    match (found, meant) {
        (Value::Object(found), Value::Object(meant))
            if found.len() == meant.len() && meant.keys().all(|key| found.contains_key(key)) =>
        {
            meant.iter().find_map(|(key, meant)| difference(&join(path, key), &found[key], meant))
        }
        (Value::Array(found), Value::Array(meant))
            if found.len() == meant.len() && !meant.iter().all(Value::is_u64) =>
        {
            found.iter().zip(meant).find_map(|(found, meant)| difference(&format!("{path}[]"), found, meant))
        }
        // Python and JavaScript have no 32-bit float, so a default of 0.1 is not rounded as a written one is.
        (Value::Number(found), Value::Number(meant))
            if meant.is_f64()
                && found.as_f64().is_some_and(|own| [own, (own as f32).into()].map(Some).contains(&meant.as_f64())) =>
        {
            None
        }
        _ if found == meant => None,
        _ => {
            let place = if path.is_empty() { "the value" } else { path };
            Some(format!("{place} is {}, where {} was meant", brief(found), brief(meant)))
        }
    }
}

/// The plan's own limit on nesting is the one that counts.
fn deep(text: &str) -> serde_json::Deserializer<serde_json::de::StrRead<'_>> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    deserializer.disable_recursion_limit();
    deserializer
}

/// Libraries put whole schemas into their errors.
fn brief(text: impl ToString) -> String {
    shortened(&text.to_string().split_whitespace().collect::<Vec<_>>().join(" "), 200)
}
