//! What librdkafka reports apart from the calls that fail: connection errors, and logs if the user asked for them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{ClientContext, config::RDKafkaLogLevel};

use crate::Settings;

/// Tells the user something that is not a result.
pub type Notify = fn(&str);

/// How long a wait for Kafka goes unannounced. Rebalances and the moves of leaders are mostly over sooner.
pub const QUIET: std::time::Duration = std::time::Duration::from_secs(5);

const HANGING_UP: [&str; 4] = ["Disconnected", "Broken pipe", "Connection reset", "Invalid response size"];

/// A client's context. `role` is what only a consumer or only a producer keeps.
pub struct Observer<Role> {
    pub role: Role,
    settings: Settings,
    notify: Notify,
    trouble: Mutex<Option<Trouble>>,
    served: AtomicU64,
}

/// A connection error, in words with no secret.
#[derive(Clone)]
pub struct Trouble {
    pub kind: TroubleKind,
    pub reason: String,
}

/// From the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TroubleKind {
    NoAnswer,
    /// The broker hung up, as it does when the two sides disagree about TLS or SASL.
    HungUp,
    Tls,
    Login,
}

impl Trouble {
    /// Waiting does not mend this. A bootstrap address does not count, since another may have served.
    pub fn is_untrusted_broker(&self) -> bool {
        self.kind == TroubleKind::Tls && self.reason.contains("certificate") && !self.reason.contains("/bootstrap")
    }
}

impl<Role: Default> Observer<Role> {
    pub fn new(settings: &Settings, notify: Notify) -> Self {
        let (role, trouble, served) = Default::default();
        Observer { role, settings: settings.clone(), notify, trouble, served }
    }
}

impl<Role> Observer<Role> {
    /// The most telling connection error so far.
    pub fn trouble(&self) -> Option<Trouble> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// That error in brackets, to end a sentence with.
    pub fn cause(&self) -> String {
        self.trouble().map_or(String::new(), |trouble| format!(" ({})", trouble.reason))
    }

    /// Calls `poll`, which serves one event, for as long as those are counted, and returns what it gave.
    pub fn serve<T>(&self, poll: impl Fn() -> T) -> Vec<T> {
        let mut results = Vec::new();
        loop {
            let before = self.served.load(Relaxed);
            results.push(poll());
            if self.served.load(Relaxed) == before {
                return results;
            }
        }
    }

    #[inline]
    pub fn count_event(&self) {
        self.served.fetch_add(1, Relaxed);
    }

    fn note(&self, code: Code, reason: &str) {
        let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
        let kind = match code {
            Code::AllBrokersDown | Code::PartitionEOF => return,
            Code::Authentication => TroubleKind::Login,
            // Under TLS 1.3, a client's certificate is refused only after the handshake.
            _ if code == Code::SSL || says(&["certificate", "SSL alert"]) => TroubleKind::Tls,
            _ if says(&HANGING_UP) => TroubleKind::HungUp,
            _ => TroubleKind::NoAnswer,
        };
        let mut last = self.trouble.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref().is_none_or(|last| last.kind <= kind) {
            *last = Some(Trouble { kind, reason: self.settings.redact(reason) });
        }
    }
}

impl<Role: Send + Sync> ClientContext for Observer<Role> {
    fn error(&self, error: KafkaError, reason: &str) {
        self.count_event();
        self.note(error.rdkafka_error_code().unwrap_or(Code::Unknown), reason);
    }

    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.count_event();
        // A broker that hangs up is only logged, and raises no error.
        if facility == "FAIL" && level as i32 <= RDKafkaLogLevel::Info as i32 {
            self.note(Code::BrokerTransportFailure, line.split_once("]: ").map_or(line, |(_thread, reason)| reason));
        }
        if self.settings.log_level().is_some_and(|most| level as i32 <= most) {
            (self.notify)(&format!("librdkafka {facility}: {}", self.settings.redact(line)));
        }
    }

    fn stats_raw(&self, statistics: &[u8]) {
        self.count_event();
        (self.notify)(&format!("librdkafka statistics: {}", String::from_utf8_lossy(statistics)));
    }
}
