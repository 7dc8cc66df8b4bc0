//! A whole producer in one file, to read first and to copy: a serde struct in, registered Avro on Kafka out.

use std::{collections::HashMap, env, process::ExitCode, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rdkafka::{ClientConfig, producer::FutureProducer, producer::FutureRecord};
use schema_registry_converter::async_impl::{avro::AvroEncoder, schema_registry::SrSettings};
use schema_registry_converter::error::SRCError;
use schema_registry_converter::schema_registry_common::{SchemaType, SubjectNameStrategy, SuppliedSchema};
use schemas::{Backward, Forward, Full, Initial, Version};

const PATIENCE: Duration = Duration::from_secs(10);

/// Sends three sample users to Kafka, as the struct of one version of the User schema.
#[derive(Parser)]
#[command(name = "typed-producer", version)]
struct Args {
    /// initial, backward, forward or full
    #[arg(long, value_parser = |name: &str| Version::named(name).ok_or("choose initial, backward, forward or full"))]
    schema: Version,
    /// The topic to write to
    #[arg(long, default_value = "users")]
    topic: String,
    /// Kafka's address [env: KAFKA_BOOTSTRAP_SERVERS] [default: localhost:9092]
    #[arg(long)]
    bootstrap_server: Option<String>,
    /// The schema registry's address [env: SCHEMA_REGISTRY_URL] [default: http://localhost:8081]
    #[arg(long)]
    registry_url: Option<String>,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = produce(Args::parse()).await else { return ExitCode::SUCCESS };
    eprintln!("error: {error}{}", error.source().map_or(String::new(), |cause| format!(": {cause}")));
    let is_refusal = error.downcast_ref().is_some_and(|error: &SRCError| !error.retriable);
    ExitCode::from(if is_refusal { 1 } else { 2 })
}

async fn produce(args: Args) -> Result<()> {
    // 1. Connect. With idempotence a retry repeats nothing, and murmur2 puts keys where Java's clients do.
    let mut kafka = ClientConfig::new();
    kafka.set("enable.idempotence", "true").set("partitioner", "murmur2_random").set("message.timeout.ms", "10000");
    let (kafka, registry) = settings(&args, kafka)?;
    let (producer, encoder): (FutureProducer, _) = (kafka.create()?, AvroEncoder::new(registry));

    // 2. Pin the schema. The encoder registers it under TOPIC-value, and the registry refuses an incompatible one.
    let schema = SuppliedSchema::new(None, SchemaType::Avro, args.schema.text().trim().to_owned());
    let subject = SubjectNameStrategy::TopicNameStrategyWithSchema(args.topic.clone(), false, schema);

    for Full { name, age, email, country } in schemas::sample_users() {
        // 3. Encode the version's struct: a zero byte, the schema's id, and the bare values.
        let key = name.clone();
        let value = match args.schema {
            Version::Initial => encoder.encode_struct(Initial { name, age }, &subject).await,
            Version::Backward => encoder.encode_struct(Backward { name, age, email }, &subject).await,
            Version::Forward => encoder.encode_struct(Forward { name, age, country }, &subject).await,
            Version::Full => encoder.encode_struct(Full { name, age, email, country }, &subject).await,
        };
        let value = value.with_context(|| format!("cannot register under {}-value at --registry-url", args.topic))?;

        // 4. Send it. The record is safe only once the broker has acknowledged it.
        let sent = producer.send(FutureRecord::to(&args.topic).key(&key).payload(&value), PATIENCE).await;
        let at =
            sent.map_err(|(error, _)| error).context("Kafka has not taken the record; check --bootstrap-server")?;
        eprintln!("sent {key} to {}[{}]@{}, in {} bytes", args.topic, at.partition, at.offset, value.len());
    }
    Ok(())
}

/// A secured cluster's settings come as `key=value` lines in KAFKA_PROPERTIES. One that cannot be obeyed is refused.
fn settings(args: &Args, mut kafka: ClientConfig) -> Result<(ClientConfig, SrSettings)> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let (text, mut given) = (variable("KAFKA_PROPERTIES").unwrap_or_default(), HashMap::new());
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (key, value) = line.split_once('=').context("KAFKA_PROPERTIES takes lines of key=value")?;
        given.insert(key.trim(), value.trim().to_owned());
    }
    let broker = args.bootstrap_server.clone().or(given.remove("bootstrap.servers"));
    let broker = broker.or(variable("KAFKA_BOOTSTRAP_SERVERS")).unwrap_or("localhost:9092".into());
    let url = args.registry_url.clone().or(given.remove("schema.registry.url"));
    let local =
        (broker.starts_with("localhost:") || broker.starts_with("127.0.0.1:")).then(|| "http://localhost:8081".into());
    let url = url.or(variable("SCHEMA_REGISTRY_URL")).or(local).context("name the registry with --registry-url")?;

    if !given.contains_key("ssl.ca.pem") {
        kafka.set("ssl.ca.location", "probe"); // The system's CAs, unless a setting names others.
    }
    let mut urls = url.split(|c| c == ',' && !url.contains('@')).map(|url| url.trim().to_owned());
    let mut registry = SrSettings::new_builder(urls.next().unwrap_or_default());
    urls.for_each(|url| _ = registry.add_url(url));
    for (key, value) in given {
        match (key.trim_start_matches("schema.registry."), value.split_once(':')) {
            ("basic.auth.user.info", Some((user, secret))) => _ = registry.set_basic_authorization(user, Some(secret)),
            ("basic.auth.credentials.source", _) if value == "USER_INFO" => {}
            ("bearer.auth.token", _) => _ = registry.set_token_authorization(&value),
            // librdkafka's own refusal would repeat the value, which may be a secret.
            _ => ensure!(kafka.set(key, value).create_native_config().is_ok(), "cannot obey the setting {key}"),
        }
    }
    kafka.set("bootstrap.servers", broker);
    Ok((kafka, registry.set_timeout(PATIENCE).build()?))
}
