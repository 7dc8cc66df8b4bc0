//! The connection to the registry: credentials, retries, and telling its own answers from an outage.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, bail};
use backon::{BackoffBuilder, ExponentialBuilder};
use native_tls::{Certificate, TlsConnector};
use percent_encoding::percent_decode_str;
use reqwest::{Client, Method, Url, header::RETRY_AFTER};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::settings::{HOW_TO_START, Settings, is_loopback};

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
    /// Without credentials or a final slash.
    pub url: String,
    client: Client,
    pub basic: Option<(String, String)>,
    settings: Settings,
    runtime: Runtime,
    has_answered: AtomicBool,
}

pub(crate) fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

impl Http {
    pub fn new(settings: &Settings) -> Result<Http> {
        let given = settings.registry_url()?;
        let parsed = Url::parse(&if given.contains("://") { given.to_owned() } else { format!("http://{given}") });
        let parsed = parsed.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            parsed.context("the registry's URL is not valid. Write it like http://localhost:8081, without quotes.")?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let in_url = url.password().map(|password| (decoded(url.username()), decoded(password)));
        let owned = |(user, password): (&str, &str)| (user.to_owned(), password.to_owned());
        let basic = match settings.get(Settings::BASIC_SOURCE) {
            Some("URL") => in_url,
            Some("SASL_INHERIT") => settings.get("sasl.username").zip(settings.get("sasl.password")).map(owned),
            _ => settings
                .get(Settings::BASIC_AUTH)
                .map(|pair| owned(pair.split_once(':').unwrap_or((pair, ""))))
                .or(in_url),
        };
        if basic.is_some() && settings.get(Settings::BEARER_TOKEN).is_some() {
            bail!(
                "the registry takes one login, but both basic.auth.user.info and bearer.auth.token are given. Keep one."
            );
        }
        url.set_username("").and(url.set_password(None)).ok();

        let client = Client::builder().tls_backend_preconfigured(tls(settings)?);
        let client = if is_loopback(url.authority()) { client.no_proxy() } else { client };
        let mut settings = settings.clone();
        if let Some((_, password)) = &basic {
            settings.set("password", password); // So that messages hide it.
        }
        Ok(Http {
            url: url.as_str().trim_end_matches('/').to_owned(),
            client: client.build()?,
            basic,
            settings,
            runtime: runtime()?,
            has_answered: AtomicBool::new(false),
        })
    }

    /// Makes a request, again and again while the registry is away or overloaded. No failure is remembered.
    pub fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let start = Instant::now();
        let pauses =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).with_max_delay(Duration::from_secs(1));
        let mut pauses = pauses.without_max_times().build();
        loop {
            let wait = self.patience().saturating_sub(start.elapsed()).max(Duration::from_millis(500));
            let outcome = self.runtime.block_on(self.attempt(method.clone(), path, body, wait));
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
        let mut request = self.client.request(method, format!("{}{path}", self.url)).timeout(wait);
        if let Some(token) = self.settings.get(Settings::BEARER_TOKEN) {
            request = request.bearer_auth(token);
        } else if let Some((user, password)) = &self.basic {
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
        let (url, ca) = (&self.url, Settings::REGISTRY_CA);
        match failure {
            Failure::Tls(why) => anyhow!(
                "TLS with the registry at {url} fails: {why}\nCheck that it takes https there, and needs no client certificate."
            ),
            Failure::Untrusted(why) => {
                anyhow!("cannot trust the registry at {url}: {why}\nName its CA file with -X {ca}=FILE.")
            }
            Failure::NoAnswer(why) => {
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

fn tls(settings: &Settings) -> Result<TlsConnector> {
    let mut tls = TlsConnector::builder();
    if let Some(path) = settings.get(Settings::REGISTRY_CA) {
        let pem = std::fs::read(path).with_context(|| format!("cannot read the registry's CA file {path}"))?;
        let found = Certificate::stack_from_pem(&pem).ok().filter(|found| !found.is_empty());
        for authority in found.with_context(|| format!("{path} holds no PEM certificate"))? {
            tls.add_root_certificate(authority);
        }
    }
    Ok(tls.build()?)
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
            why if why.contains("certificate") || why.contains("wrong version number") => Failure::Tls(why),
            why => Failure::NoAnswer(why),
        }
    }
}
