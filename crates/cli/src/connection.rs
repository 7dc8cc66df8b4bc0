//! The connection flags, and the files and variables behind them.

use std::{env, path::PathBuf, process::Command};

use anyhow::{Context, Result, bail};
use sources::text;
use transport::Settings;

/// Holds what a `-F` file would, for secrets that should be in no file and no process list.
const PROPERTIES_VARIABLE: &str = "KAFKA_PROPERTIES";
const VARIABLES: [(&str, &str); 7] = [
    ("KAFKA_BOOTSTRAP_SERVERS", Settings::BROKER),
    ("SCHEMA_REGISTRY_URL", Settings::REGISTRY),
    ("KAFKA_SASL_USERNAME", "sasl.username"),
    ("KAFKA_SASL_PASSWORD", "sasl.password"),
    ("SCHEMA_REGISTRY_BASIC_AUTH", Settings::BASIC_AUTH),
    ("SCHEMA_REGISTRY_BEARER_TOKEN", Settings::BEARER_TOKEN),
    ("SCHEMA_REGISTRY_CA", Settings::REGISTRY_CA),
];

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// Kafka's address [env: KAFKA_BOOTSTRAP_SERVERS] [default: localhost:9092]
    #[arg(short = 'b', long, value_name = "HOST:PORT")]
    pub bootstrap_server: Option<String>,

    /// The schema registry's address, or several with commas between them [env: SCHEMA_REGISTRY_URL] [default: http://localhost:8081]
    #[arg(long, value_name = "URL")]
    pub registry_url: Option<String>,

    /// Give up on a broker or a registry that has kept us waiting this long
    /// [default: 120 for Kafka, or no limit for a consumer without --exit-at-end; 30 for the registry]
    #[arg(long, value_name = "SECONDS")]
    patience: Option<String>,

    /// A librdkafka setting, or the registry's basic.auth.user.info, bearer.auth.token, or
    /// schema.registry.ssl.ca.location, .certificate.location and .key.location [env: KAFKA_SASL_USERNAME, KAFKA_SASL_PASSWORD,
    /// SCHEMA_REGISTRY_BASIC_AUTH, SCHEMA_REGISTRY_BEARER_TOKEN, SCHEMA_REGISTRY_CA]
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    settings: Vec<String>,

    /// A file of such settings, one to a line [env: KAFKA_PROPERTIES holds the lines themselves]
    #[arg(short = 'F', value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Connection {
    /// Flags win over `-X`, that over `-F`, and that over the environment.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        for (name, key) in VARIABLES {
            if let Some(value) = variable(name) {
                settings.set(key, &value);
            }
        }
        add_lines(&mut settings, PROPERTIES_VARIABLE, &variable(PROPERTIES_VARIABLE).unwrap_or_default())?;
        for path in &self.files {
            add_lines(&mut settings, &path.display().to_string(), &text::read_file(path)?)?;
        }
        for (number, setting) in (1..).zip(&self.settings) {
            add(&mut settings, setting).with_context(|| format!("-X number {number} is not KEY=VALUE"))?;
        }
        for (key, flag) in [
            (Settings::BROKER, &self.bootstrap_server),
            (Settings::REGISTRY, &self.registry_url),
            (Settings::PATIENCE, &self.patience),
        ] {
            if let Some(value) = flag {
                settings.set(key, value);
            }
        }
        settings.check()?;
        Ok(settings)
    }

    /// For a command that is about a group without joining it. The group's own settings file may name it too.
    pub fn settings_about(&self, group: Option<&str>) -> Result<Settings> {
        let mut settings = self.settings()?;
        if group.is_some() {
            settings.require("group.id", group, "the command line names another group")?;
            settings.remove("group.id");
            // Where a group starts is its own affair.
            settings.remove(Settings::START);
        }
        Ok(settings)
    }
}

fn add_lines(settings: &mut Settings, source: &str, lines: &str) -> Result<()> {
    let lines = lines.replace("\r\n", "\n");
    for (number, line) in (1..).zip(lines.split(['\n', '\r']).map(str::trim)) {
        if line.starts_with("sasl.jaas.config") {
            bail!(
                "{source}:{number}: sasl.jaas.config is for Java clients. Set sasl.username and sasl.password instead."
            );
        } else if !line.is_empty() && !line.starts_with(['#', '!']) {
            add(settings, line).with_context(|| format!("{source}:{number}: this line is not KEY=VALUE"))?;
        }
    }
    Ok(())
}

/// A malformed setting is never repeated in an error, since it may hold a password.
fn add(settings: &mut Settings, setting: &str) -> Option<()> {
    let (key, value) = setting.split_once(['=', ':'])?;
    let is_key = key.trim().chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_key.then(|| settings.set(key.trim(), value.trim()))
}

/// Gives a child process exactly these settings. They go by a variable, where no process list shows them.
pub fn connect_child(command: &mut Command, settings: &Settings) {
    for (name, _) in VARIABLES {
        command.env_remove(name);
    }
    command.env(PROPERTIES_VARIABLE, settings.to_lines());
}
