//! Where the broker and the registry are, and how to log in to them.

use std::{collections::BTreeMap, net::IpAddr, time::Duration};

use anyhow::{Result, anyhow, bail};
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::{ClientConfig, error::KafkaError};

pub const HOW_TO_START: &str = "Start one with `docker compose up`, `schema-lab up`, or `scripts/cluster up` \
                                followed by `eval \"$(scripts/cluster env)\"`.";

const REGISTRY_PREFIX: &str = "schema.registry.";
/// The registry's settings, each with the values that it can have, or with none if any will do.
const REGISTRY_SETTINGS: [(&str, &[&str]); 12] = [
    (Settings::REGISTRY, &[]),
    (Settings::BASIC_AUTH, &[]),
    (Settings::BASIC_SOURCE, &["USER_INFO", "URL", "SASL_INHERIT"]),
    (Settings::BEARER_TOKEN, &[]),
    ("schema.registry.bearer.auth.credentials.source", &["STATIC_TOKEN"]),
    (Settings::REGISTRY_CA, &[]),
    (Settings::REGISTRY_CERTIFICATE, &[]),
    (Settings::REGISTRY_KEY, &[]),
    (Settings::REGISTRY_KEY_PASSWORD, &[]),
    (Settings::REGISTRY_KEYSTORE, &[]),
    (Settings::REGISTRY_KEYSTORE_PASSWORD, &[]),
    ("schema.registry.ssl.keystore.type", &["PKCS12"]),
];

/// librdkafka's settings, and beside them the registry's. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default)]
pub struct Settings {
    properties: BTreeMap<String, String>,
}

impl Settings {
    pub const BROKER: &str = "bootstrap.servers";
    pub const REGISTRY: &str = "schema.registry.url";
    pub const BASIC_AUTH: &str = "schema.registry.basic.auth.user.info";
    pub const BASIC_SOURCE: &str = "schema.registry.basic.auth.credentials.source";
    pub const BEARER_TOKEN: &str = "schema.registry.bearer.auth.token";
    pub const REGISTRY_CA: &str = "schema.registry.ssl.ca.location";
    pub const REGISTRY_CERTIFICATE: &str = "schema.registry.ssl.certificate.location";
    pub const REGISTRY_KEY: &str = "schema.registry.ssl.key.location";
    pub const REGISTRY_KEY_PASSWORD: &str = "schema.registry.ssl.key.password";
    pub const REGISTRY_KEYSTORE: &str = "schema.registry.ssl.keystore.location";
    pub const REGISTRY_KEYSTORE_PASSWORD: &str = "schema.registry.ssl.keystore.password";
    pub const START: &str = "auto.offset.reset";
    /// Our own, and so unknown to librdkafka: `--patience`.
    pub const PATIENCE: &str = "patience.seconds";

    pub fn set(&mut self, key: &str, value: &str) {
        // Confluent's files spell the registry's credentials with or without the prefix.
        let key = match key {
            "request.required.acks" => "acks".to_owned(),
            "sasl.mechanisms" => "sasl.mechanism".to_owned(),
            "delivery.timeout.ms" => "message.timeout.ms".to_owned(),
            "queue.buffering.max.ms" => "linger.ms".to_owned(),
            "metadata.broker.list" => Self::BROKER.to_owned(),
            _ if key.starts_with("basic.auth.") || key.starts_with("bearer.auth.") => format!("schema.registry.{key}"),
            _ => key.to_owned(),
        };
        // librdkafka has several words for these, in any case.
        let value = match (key.as_str(), value.to_lowercase().as_str()) {
            ("acks", "all" | "-1") => "all",
            (Self::START, "earliest" | "smallest" | "beginning") => "earliest",
            (Self::START, "latest" | "largest" | "end") => "latest",
            _ => value,
        };
        self.properties.insert(key, value.to_owned());
    }

    /// Refuses a setting that neither client knows, whichever of them the command will use.
    pub fn check(&self) -> Result<()> {
        let oauth = self.properties.iter().filter(|(key, value)| is_oauth(key, value));
        let oauth: Vec<&str> = oauth.map(|(key, _)| key.as_str()).collect();
        if !oauth.is_empty() {
            bail!(
                "OAuth is not supported, so remove {} from -X and -F. Kafka takes SASL PLAIN, SCRAM or a client \
                 certificate, and the registry a user, a client certificate or a token in bearer.auth.token.",
                oauth.join(", ")
            );
        }
        for (key, value) in self.properties.iter().filter(|(key, _)| key.starts_with(REGISTRY_PREFIX)) {
            match REGISTRY_SETTINGS.iter().find(|(known, _)| known == key) {
                Some((_, values)) if values.is_empty() || values.contains(&value.as_str()) => {}
                Some((_, values)) => bail!("the setting {key} can only be {}. Check -X and -F.", values.join(" or ")),
                None => {
                    let known = REGISTRY_SETTINGS.map(|(known, _)| &known[REGISTRY_PREFIX.len()..]).join(", ");
                    bail!("the setting {key} is not supported. Remove it; the registry's settings are {known}.")
                }
            }
        }
        if self.get(Self::PATIENCE).is_some() && self.chosen_patience().is_none() {
            bail!("--patience takes a whole number of seconds, from 1 to 2,000,000");
        }
        self.config(&[], &[]).create_native_config().map(drop).map_err(|error| self.refusal(error))
    }

    /// Refuses a setting unless it asks for what is done anyway. With no `value`, it must not be set at all.
    pub fn require(&self, key: &str, value: Option<&str>, why: &str) -> Result<()> {
        let is_same =
            |own: &str| value.is_some_and(|value| own.eq_ignore_ascii_case(value) || (own, value) == ("0", "false"));
        match self.get(key) {
            Some(own) if !is_same(own) => bail!("the setting {key}={own} is refused: {why}. Remove it from -X and -F."),
            _ => Ok(()),
        }
    }

    /// The most detailed of librdkafka's log lines that the user has asked to see, as a syslog level.
    pub(crate) fn log_level(&self) -> Option<i32> {
        self.get("debug").map(|_| 7).or_else(|| self.get("log_level")?.parse().ok())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.properties.keys().map(String::as_str)
    }

    pub fn remove(&mut self, key: &str) {
        self.properties.remove(key);
    }

    pub(crate) fn chosen_patience(&self) -> Option<Duration> {
        let seconds = self.get(Self::PATIENCE)?.parse().ok()?;
        (1..=2_000_000).contains(&seconds).then(|| Duration::from_secs(seconds))
    }

    /// How long a run that is meant to end waits for Kafka.
    pub fn patience(&self) -> Duration {
        self.chosen_patience().unwrap_or(Duration::from_secs(120))
    }

    pub fn broker(&self) -> &str {
        self.get(Self::BROKER).unwrap_or("localhost:9092")
    }

    pub(crate) fn lacks(&self, topic: &str) -> String {
        format!("there is no topic {topic} at {}. Check --topic, or send it a record first.", self.broker())
    }

    /// A local registry is assumed only beside a local broker: its ids mean nothing on another cluster.
    pub fn registry_url(&self) -> Result<&str> {
        let host = |address: &str| is_loopback(address.rsplit("://").next().unwrap_or(address).trim());
        let local = self.broker().split(',').all(host).then_some("http://localhost:8081");
        let advice = "so name its registry with --registry-url or SCHEMA_REGISTRY_URL";
        self.get(Self::REGISTRY).or(local).ok_or_else(|| anyhow!("the broker {} is not local, {advice}", self.broker()))
    }

    /// Every setting as a `key=value` line, to hand to a child process.
    pub fn to_lines(&self) -> String {
        self.properties.iter().map(|(key, value)| format!("{key}={}\n", value.replace('\n', "\\n"))).collect()
    }

    /// `text` without the value of any secret setting.
    pub fn redact(&self, text: &str) -> String {
        let is_secret = |key: &str| {
            ["password", "secret", "token", "user.info", "jaas", "key.pem"].iter().any(|word| key.contains(word))
        };
        let secrets = self.properties.iter().filter(|(key, value)| is_secret(key) && value.len() > 2);
        secrets.fold(text.to_owned(), |text, (_, secret)| text.replace(secret, "[hidden]"))
    }

    /// A Kafka client with `defaults`, then the user's settings, then what the product's promises rest on.
    pub(crate) fn client<C: rdkafka::ClientContext, T: FromClientConfigAndContext<C>>(
        &self,
        defaults: &[(&str, &str)],
        fixed: &[(&str, &str)],
        context: C,
    ) -> Result<T> {
        self.config(defaults, fixed).create_with_context(context).map_err(|error| self.refusal(error))
    }

    fn config(&self, defaults: &[(&str, &str)], fixed: &[(&str, &str)]) -> ClientConfig {
        let mut base =
            vec![("client.id", "schema-lab"), (Self::BROKER, self.broker()), ("reconnect.backoff.max.ms", "1000")];
        // Half of this is also the least time between two new connections, which every start has.
        base.push(("reconnect.backoff.ms", "20"));
        // These find new partitions, and the successor of a frozen broker. The cache must not expire as soon.
        base.extend([("topic.metadata.refresh.interval.ms", "5000"), ("metadata.max.age.ms", "900000")]);
        base.push(("socket.timeout.ms", "30000"));
        // The OpenSSL that is built in obeys its two variables, but does not know where this system keeps its CAs.
        let is_set = |name| std::env::var_os(name).is_some_and(|path| !path.is_empty());
        let has_own_ca = self.get("ssl.ca.pem").is_some() || is_set("SSL_CERT_FILE") || is_set("SSL_CERT_DIR");
        base.extend((!has_own_ca).then_some(("ssl.ca.location", "probe")));
        let own = self.properties.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let own = own.filter(|(key, _)| !key.starts_with(REGISTRY_PREFIX) && *key != Self::PATIENCE);
        let mut config = ClientConfig::new();
        for (key, value) in base.into_iter().chain(defaults.iter().copied()).chain(own).chain(fixed.iter().copied()) {
            config.set(key, if key.ends_with(".pem") { value.replace("\\n", "\n") } else { value.to_owned() });
        }
        config.set_log_level(if self.log_level().is_some() { RDKafkaLogLevel::Debug } else { RDKafkaLogLevel::Info });
        config
    }

    fn refusal(&self, error: KafkaError) -> anyhow::Error {
        match error {
            KafkaError::ClientConfig(_, why, key, _) => {
                anyhow!("the Kafka setting {key} is refused: {}. Check -X and -F.", self.redact(&why))
            }
            other => anyhow!("the Kafka settings are refused: {}. Check -X and -F.", self.redact(&other.to_string())),
        }
    }
}

fn is_oauth(key: &str, value: &str) -> bool {
    match key.strip_prefix("schema.registry.bearer.auth.") {
        Some("token") => false,
        Some("credentials.source") => value.to_uppercase().contains("OAUTH"),
        Some(_) => true,
        None => key.contains("oauthbearer") || key == "sasl.mechanism" && value.eq_ignore_ascii_case("OAUTHBEARER"),
    }
}

/// Whether `host` or `host:port` is this machine.
pub(crate) fn is_loopback(address: &str) -> bool {
    let host =
        address.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(address, |(host, _)| host);
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_broker_implies_a_local_registry() {
        let rows = [
            ("by name", "localhost:9092", true),
            ("loopback addresses", "[::1]:1,127.0.0.2:2", true),
            ("one is remote", "localhost:1,kafka:2", false),
            ("only starts alike", "localhost.example:1", false),
        ];
        for (name, broker, implied) in rows {
            let mut settings = Settings::default();
            settings.set(Settings::BROKER, broker);
            assert_eq!(settings.registry_url().is_ok(), implied, "{name}");
        }
    }
}
