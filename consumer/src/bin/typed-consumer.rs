//! A whole consumer in one file, to read first and to copy: Avro of any version in, one version's serde struct out.

use std::io::{self, Write};
use std::{collections::HashMap, env, fs, process::ExitCode, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use apache_avro::{AvroResult, Schema, from_value, types::Value, writer::datum::GenericDatumWriter};
use clap::Parser;
use rdkafka::consumer::{CommitMode, Consumer, StreamConsumer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList, error::KafkaError, message::Headers};
use schema_registry_converter::async_impl::{avro::AvroDecoder, schema_registry::SrSettings};
use schema_registry_converter::{error::SRCError, schema_registry_common::VALUE_SCHEMA_ID_HEADER as ID_HEADER};
use schemas::{Backward, Forward, Full, Initial, Version};
use serde_json::json;

const PATIENCE: Duration = Duration::from_secs(10);

/// Reads users from Kafka into the struct of one version of the schema, and prints each as a line of JSON.
#[derive(Parser)]
#[command(name = "typed-consumer", version)]
struct Args {
    /// initial, backward, forward, full or an .avsc file
    #[arg(long)]
    schema: String,
    /// The topic to read
    #[arg(long, default_value = "users")]
    topic: String,
    /// Stop after N messages
    #[arg(long, value_name = "N")]
    max_messages: Option<usize>,
    /// Go on where this consumer group left off [default: start at the beginning, and commit nothing]
    #[arg(long)]
    group: Option<String>,
    /// Read only this partition, and join no group
    #[arg(long, value_name = "N", conflicts_with = "group")]
    partition: Option<i32>,
    /// Print {"value", "avro"} or {"error"} for each message and go on, as every client of the matrix does
    #[arg(long, conflicts_with = "group")]
    report: bool,
    /// Kafka's address [env: KAFKA_BOOTSTRAP_SERVERS] [default: localhost:9092]
    #[arg(long)]
    bootstrap_server: Option<String>,
    /// The schema registry's address [env: SCHEMA_REGISTRY_URL] [default: http://localhost:8081]
    #[arg(long)]
    registry_url: Option<String>,
}

#[tokio::main]
async fn main() -> ExitCode {
    // The converter panics at a schema that refers to a type with no namespace.
    std::panic::set_hook(Box::new(|why| {
        eprintln!("error: a library gave up ({}); try `consumer`", why.payload_as_str().unwrap_or_default());
        std::process::exit(2)
    }));
    let Err(error) = consume(Args::parse()).await else { return ExitCode::SUCCESS };
    if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error}{}", error.source().map_or(String::new(), |cause| format!(": {cause}")));
    let is_refusal = error.downcast_ref().is_some_and(|error: &SRCError| !error.retriable);
    ExitCode::from(if is_refusal || error.is::<apache_avro::Error>() { 1 } else { 2 })
}

async fn consume(args: Args) -> Result<()> {
    // 1. Pin the schema. Every message is read as this version, whichever one wrote it.
    let version = Version::named(&args.schema);
    let text = version.map_or_else(|| fs::read_to_string(&args.schema), |version| Ok(version.text().into()));
    let text = text.with_context(|| format!("{} is no version's name, and no file that can be read", args.schema))?;
    let pinned = Schema::parse_str(text.trim_start_matches('\u{feff}'));
    if let (Err(error), true) = (&pinned, args.report) {
        print(json!({ "error": error.to_string() }))?;
    }
    let pinned = pinned.map_err(|error| anyhow!("{} is not an Avro schema: {error}", args.schema))?;

    // 2. Connect, and join a group: without --group, one that nobody else is in.
    let mut kafka = ClientConfig::new();
    kafka.set("group.id", args.group.clone().unwrap_or(format!("typed-{}", uuid::Uuid::new_v4())));
    kafka.set("auto.offset.reset", "earliest").set("enable.auto.commit", "false");
    kafka.set("topic.metadata.refresh.interval.ms", "2000"); // How soon a topic that is made later is seen.
    let (kafka, registry) = settings(&args, kafka)?;
    let (consumer, decoder): (StreamConsumer, _) = (kafka.create()?, AvroDecoder::new(registry));
    consumer.fetch_metadata(Some(&args.topic), PATIENCE).context("no broker answers; check --bootstrap-server")?;
    match args.partition {
        Some(n) => consumer
            .assign(&TopicPartitionList::from_topic_map(&[((args.topic.clone(), n), Offset::Beginning)].into())?)?,
        None => consumer.subscribe(&[&args.topic])?,
    }

    for _ in 0..args.max_messages.unwrap_or(usize::MAX) {
        let message = loop {
            match consumer.recv().await {
                Err(KafkaError::MessageConsumption(why)) => eprintln!("waiting: {why}"), // librdkafka tries again.
                received => break received?,
            }
        };
        let place = || format!("cannot read {}[{}]@{}", args.topic, message.partition(), message.offset());

        // 3. Decode with the writer's schema, which is fetched by the id at the front of the message or in a header.
        let header = message.headers().and_then(|all| all.iter().filter(|one| one.key == ID_HEADER).last()?.value);
        let written = decoder.decode_with_header_id(header, message.payload()).await.with_context(place);

        // 4. Resolve to ours: defaults come in, and unknown fields go. A tombstone has no value to resolve.
        let resolve = |value: Value| message.payload().map(|_| value.resolve(&pinned)).transpose().with_context(place);
        match written.and_then(|written| resolve(written.value)) {
            resolved if args.report => print(report(resolved, &pinned))?,
            resolved => print(json!(resolved?.map(|value| shown_as(value, version)).transpose().with_context(place)?))?,
        }

        // 5. Commit after the work, so that a crash repeats a record and never loses one.
        if args.group.is_some() {
            consumer.commit_message(&message, CommitMode::Sync)?;
        }
    }
    Ok(())
}

fn shown_as(value: Value, version: Option<Version>) -> AvroResult<serde_json::Value> {
    Ok(match version {
        Some(Version::Initial) => json!(from_value::<Initial>(&value)?),
        Some(Version::Backward) => json!(from_value::<Backward>(&value)?),
        Some(Version::Forward) => json!(from_value::<Forward>(&value)?),
        Some(Version::Full) => json!(from_value::<Full>(&value)?),
        None => value.try_into()?,
    })
}

/// The value is also written back as Avro, which shows the branches of unions where JSON does not.
fn report(resolved: Result<Option<Value>>, pinned: &Schema) -> serde_json::Value {
    let value = match resolved {
        Ok(value) => value.unwrap_or(Value::Null),
        Err(error) => return json!({ "error": error.root_cause().to_string() }),
    };
    let avro = GenericDatumWriter::builder(pinned).build().and_then(|writer| writer.write_value_to_vec(value.clone()));
    json!({ "avro": avro.map(hex::encode).unwrap_or_default(), "value": shown_as(value, None).ok() })
}

/// serde_json lets some control characters through that a terminal would obey.
fn print(line: serde_json::Value) -> io::Result<()> {
    let escaped = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    writeln!(io::stdout(), "{}", line.to_string().chars().map(escaped).collect::<String>())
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
