//! The connection to the registry: credentials, retries, and telling its own answers from an outage.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::{Method, header::RETRY_AFTER};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::address::{self, Address};
use crate::settings::{HOW_TO_START, Settings};

/// A registry that has never answered is probably not there. One that has is probably restarting.
const FIRST_PATIENCE: Duration = Duration::from_secs(7);
const PATIENCE: Duration = Duration::from_secs(30);

/// The registry's own no.
#[derive(Debug, thiserror::Error)]
#[error("the registry answered {status}: {message}")]
pub struct Refusal {
    pub status: u16,
    /// Such as 40403, or 0 if the answer was not in the registry's format.
    pub code: u64,
    pub message: String,
    /// What its `Retry-After` asks for.
    pause: Option<Duration>,
}

enum Failure {
    Refused(Refusal),
    NoAnswer(String),
    /// No CA that we know has signed its certificate.
    Untrusted(String),
    Tls(String),
}

pub(super) struct Http {
    addresses: Vec<Address>,
    /// The one that answered last, or is to be tried next.
    current: AtomicUsize,
    settings: Settings,
    runtime: Runtime,
    has_answered: AtomicBool,
}

pub(crate) fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

impl Http {
    pub fn new(settings: &Settings) -> Result<Http> {
        let (addresses, mut settings) = (address::all(settings)?, settings.clone());
        for (number, (_, password)) in addresses.iter().filter_map(|address| address.basic.as_ref()).enumerate() {
            settings.set(&format!("password.{number}"), password); // So that messages hide it.
        }
        let (current, has_answered) = Default::default();
        Ok(Http { addresses, current, settings, runtime: runtime()?, has_answered })
    }

    pub fn address(&self) -> &Address {
        &self.addresses[self.current.load(Relaxed) % self.addresses.len()]
    }

    /// Makes a request, again and again while the registry is away or overloaded. No failure is remembered.
    pub fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let start = Instant::now();
        let pauses =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_delay(Duration::from_secs(1));
        let mut pauses = pauses.without_max_times().build();
        loop {
            let outcome = self.try_each(&method, path, body, self.patience().saturating_sub(start.elapsed()));
            let asked = if let Err(Failure::Refused(refusal)) = &outcome { refusal.pause } else { None };
            let may_pass = outcome.as_ref().is_err_and(Failure::may_pass);
            self.has_answered.fetch_or(!may_pass || asked.is_some(), Relaxed);
            let pause = pauses.next().max(asked).unwrap_or_default();
            if !may_pass || pause >= self.patience().saturating_sub(start.elapsed()) {
                return outcome.map_err(|failure| self.explain(failure));
            }
            std::thread::sleep(pause);
        }
    }

    /// Goes on to the next address while one gives no answer of its own. They share the time that is left.
    fn try_each(&self, method: &Method, path: &str, body: Option<&Value>, left: Duration) -> Result<Value, Failure> {
        let wait = (left / self.addresses.len() as u32).max(Duration::from_millis(500));
        let attempt = || self.runtime.block_on(self.attempt(method.clone(), path, body, wait));
        let mut outcome = attempt();
        for _ in 1..self.addresses.len() {
            let Err(failure) = &outcome else { break };
            if matches!(failure, Failure::Refused(_)) && !failure.may_pass() {
                break;
            }
            self.current.fetch_add(1, Relaxed);
            outcome = attempt();
        }
        outcome
    }

    fn patience(&self) -> Duration {
        let usual = if self.has_answered.load(Relaxed) { PATIENCE } else { FIRST_PATIENCE };
        self.settings.chosen_patience().unwrap_or(usual)
    }

    async fn attempt(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        wait: Duration,
    ) -> Result<Value, Failure> {
        let may_be_empty = matches!(method, Method::PUT | Method::DELETE);
        let Address { url, basic, client } = self.address();
        let mut request = client.request(method, format!("{url}{path}")).timeout(wait);
        if let Some(token) = self.settings.get(Settings::BEARER_TOKEN) {
            request = request.bearer_auth(token);
        } else if let Some((user, password)) = basic {
            request = request.basic_auth(user, Some(password));
        }
        if let Some(body) = body {
            request = request.header("Content-Type", "application/vnd.schemaregistry.v1+json").body(body.to_string());
        }
        let response = request.send().await?;
        let status = response.status();
        let pause = response.headers().get(RETRY_AFTER).and_then(|value| pause_until(value.to_str().ok()?));
        let answer = match serde_json::from_slice::<Value>(&response.bytes().await?) {
            // Without a stated length, only the JSON shows that an answer was cut short.
            Err(error) if status.is_success() && !may_be_empty => {
                let why =
                    if error.is_eof() { "its answer is cut short" } else { "what answers there does not speak JSON" };
                return Err(Failure::NoAnswer(why.into()));
            }
            answer => answer.unwrap_or_default(),
        };
        if status.is_success() {
            return Ok(answer);
        }
        let message = answer["message"].as_str().or(status.canonical_reason()).unwrap_or_default().to_owned();
        let code = answer["error_code"].as_u64().unwrap_or(0);
        Err(Failure::Refused(Refusal { status: status.as_u16(), code, message, pause }))
    }

    fn explain(&self, failure: Failure) -> anyhow::Error {
        let (url, ca) = (&self.address().url, Settings::REGISTRY_CA);
        match failure {
            Failure::Tls(why) => anyhow!(
                "TLS with the registry at {url} fails: {why}\nCheck that it takes https there. If it needs a client \
                 certificate, set {} and {}.",
                Settings::REGISTRY_CERTIFICATE,
                Settings::REGISTRY_KEY
            ),
            Failure::Untrusted(why) => {
                anyhow!("cannot trust the registry at {url}: {why}\nName its CA file with -X {ca}=FILE.")
            }
            Failure::NoAnswer(why) => {
                let url = Vec::from_iter(self.addresses.iter().map(|address| &address.url[..])).join(" or ");
                anyhow!("no schema registry answers at {url} ({why})\n{HOW_TO_START} For another, pass --registry-url.")
            }
            Failure::Refused(mut refusal) => {
                refusal.message = abridged(&self.settings.redact(&refusal.message));
                let advice = match refusal.status {
                    401 | 403 => "refuses the login. Set SCHEMA_REGISTRY_BASIC_AUTH or SCHEMA_REGISTRY_BEARER_TOKEN",
                    429 | 500.. if refusal.pause.is_some() => {
                        "asks for a pause. Run this again later, or with more --patience"
                    }
                    429 | 500.. => "kept failing. Run this again when it is well",
                    _ => "refuses the request",
                };
                anyhow!(refusal).context(format!("the schema registry at {url} {advice}"))
            }
        }
    }
}

/// `Retry-After` is a number of seconds or a date.
fn pause_until(header: &str) -> Option<Duration> {
    let until_date = || httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok();
    header.parse().map(Duration::from_secs).ok().or_else(until_date)
}

impl Failure {
    fn may_pass(&self) -> bool {
        matches!(self, Failure::NoAnswer(_) | Failure::Refused(Refusal { status: 408 | 429 | 500.., .. }))
    }
}

/// A refusal repeats the whole schema, and gives its cause after that.
fn abridged(message: &str) -> String {
    let both_ends = |text: &str, most: usize| {
        let (head, tail) =
            (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len().saturating_sub(most / 2)));
        if text.len() > most { format!("{} … {}", &text[..head], &text[tail..]) } else { text.to_owned() }
    };
    match message.rsplit_once("details: ") {
        Some((before, details)) => format!("{}details: {}", both_ends(before, 200), both_ends(details, 1_000)),
        None => both_ends(message, 1_000),
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Failure {
        // native-tls has one opaque error, so only its words tell a bad certificate from a server that is restarting.
        match root_cause(&error) {
            _ if error.is_timeout() => Failure::NoAnswer("no answer in time".into()),
            why if why.contains("verify failed") => Failure::Untrusted(why),
            why if ["certificate", "SSL alert", "wrong version number"].iter().any(|word| why.contains(word)) => {
                Failure::Tls(why)
            }
            why => Failure::NoAnswer(why),
        }
    }
}
