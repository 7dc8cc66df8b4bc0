//! `groups`: how far consumer groups lie behind, and the messages that one of them waits at.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use cli::text::{counted, data, one_line};
use cli::{Connection, No, say};
use evolution::{Dialect, json::shortened};
use serde_json::json;
use transport::{Catalog, Group, Groups, Message, Offsets, Progress, Registry, Settings, TopicReader, Unopened};
use transport::{frame, registry::context, timestamp};

use crate::markup::{self, Format};

const EXAMPLES: &str = "\
Examples:
  schema-lab groups --topic orders
  schema-lab groups billing
  schema-lab groups --format json";
/// Of a key or a value, in characters.
const MOST_SHOWN: usize = 400;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show this group's partitions, and the message that each waits at. It is not joined
    group: Option<String>,

    /// Only this topic
    #[arg(short = 't', long)]
    topic: Option<String>,

    /// How to show the report
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<bool> {
    let settings = args.connection.settings_about(args.group.as_deref())?;
    let (cluster, topic) = (Groups::connect(&settings, say)?, args.topic.as_deref());
    let groups = match &args.group {
        Some(name) => vec![cluster.one(name, topic)?.with_context(|| unknown(name, &settings))?],
        None => cluster.all(topic)?,
    };
    match (args.format, &groups[..]) {
        (Format::Json, _) => cli::print(&markup::json(&json!({ "groups": groups }))?)?,
        (Format::Text, []) => say(&format!("no group reads {} at {}", topic.unwrap_or("a topic"), settings.broker())),
        (Format::Text, [group]) if args.group.is_some() => {
            cli::print(&partitions(group))?;
            by_topic(group).try_for_each(|partitions| show_waiting(partitions, &settings))?;
        }
        (Format::Text, _) => cli::print(&overview(&groups))?,
    }
    Ok(true)
}

pub fn unknown(group: &str, settings: &Settings) -> No {
    No(format!("there is no group {group} at {}. `schema-lab groups` lists them.", settings.broker()))
}

fn by_topic(group: &Group) -> impl Iterator<Item = &[Progress]> {
    group.partitions.chunk_by(|a, b| a.topic == b.topic)
}

fn overview(groups: &[Group]) -> String {
    let mut rows = Vec::new();
    for group in groups {
        let about = [one_line(&group.name).into_owned(), group.state.clone(), group.members.to_string()];
        rows.extend(group.partitions.is_empty().then(|| about.to_vec()));
        for partitions in by_topic(group) {
            let lags = || partitions.iter().map(|one| one.lag);
            let behind = format!("{} of {}", lags().filter(|lag| *lag != Some(0)).count(), partitions.len());
            rows.push([&about[..], &[partitions[0].topic.clone(), number(lags().sum(), "unknown"), behind]].concat());
        }
    }
    markup::list(&["group", "state", "members", "topic", "lag", "partitions behind"], rows)
}

fn partitions(group: &Group) -> String {
    let heading = format!("{} is {}, with {}\n", one_line(&group.name), group.state, counted(group.members, "member"));
    if group.partitions.is_empty() {
        return heading + "It has no commit. To see what it has before it, name the topic with --topic.\n";
    }
    let row = |one: &Progress| {
        let (end, lag) = (number(one.end, "offline"), number(one.lag, "unknown"));
        vec![one.topic.clone(), one.partition.to_string(), number(one.committed, "none"), end, lag]
    };
    heading + &markup::list(&["topic", "partition", "committed", "end", "lag"], group.partitions.iter().map(row))
}

fn number(number: Option<i64>, missing: &str) -> String {
    number.map_or(missing.to_owned(), |number| number.to_string())
}

/// The partitions are all of one topic.
fn show_waiting(partitions: &[Progress], settings: &Settings) -> Result<()> {
    let topic = &partitions[0].topic;
    let from: Offsets = partitions.iter().filter_map(|one| Some((one.partition, one.next()?))).collect();
    let mut found = BTreeMap::new();
    if !from.is_empty() {
        let mut catalog = Registry::new(settings).map(|registry| {
            Catalog::new(Arc::new(registry), context::of_topic(topic, None).0, Vec::new(), sources::writer_name)
        });
        TopicReader::first_messages(settings, topic, &from, say, |message| {
            found.insert(message.partition(), describe(message, &mut catalog));
            Ok(())
        })?;
    }
    for one in partitions {
        let mut lines = Vec::from_iter(one.gap().map(|gap| gap.describe(topic)));
        let place = format!("{topic}[{}]", one.partition);
        match found.remove(&one.partition) {
            Some((offset, details)) => {
                lines.extend([format!("{place} waits at offset {offset}")].into_iter().chain(details))
            }
            None if one.next().is_some() => lines.push(format!(
                "{place} waits at no message: its lag is transaction markers, or open or aborted transactions"
            )),
            None if lines.is_empty() => continue,
            None => {}
        }
        cli::print(&format!("\n{}", lines.iter().map(|line| format!("{}\n", one_line(line))).collect::<String>()))?;
    }
    Ok(())
}

/// The offset, and a few lines. Lag matters most when things are failing, so a registry that fails is only named.
fn describe(message: &Message, catalog: &mut Result<Catalog>) -> (i64, Vec<String>) {
    let short = |bytes: &[u8]| shortened(&data(bytes), MOST_SHOWN);
    let mut lines = Vec::from_iter(message.timestamp().map(|time| format!("  time: {}", timestamp::text(time))));
    lines.extend(message.key().map(|key| format!("  key: {}", short(key))));
    match message.value().map(|bytes| (bytes, as_written(message, bytes, catalog))) {
        None => lines.push("  a tombstone: a key with no value".into()),
        Some((_, Ok(value))) => lines.push(format!("  {value}")),
        Some((bytes, Err(why))) => lines.extend([format!("  {why}"), format!("  bytes: {}", short(bytes))]),
    }
    (message.offset(), lines)
}

fn as_written(message: &Message, bytes: &[u8], catalog: &mut Result<Catalog>) -> Result<String, String> {
    let opened = match catalog {
        Ok(catalog) => catalog.open(message, bytes, message.header(frame::VALUE_HEADER)),
        Err(error) => return Err(format!("not decoded: {}", format!("{error:#}").lines().next().unwrap_or_default())),
    };
    match opened {
        Ok(Ok(opened)) => {
            let origin = format!("written as {} ({})", opened.reading.name, opened.reading.id);
            match opened.reading.plans[0].to_json(&opened.body, Dialect::Plain) {
                Ok(json) => Ok(format!("{origin}: {}", shortened(&json, MOST_SHOWN))),
                Err(why) => Err(format!("cannot be read, even as it was {origin}: {why}")),
            }
        }
        Ok(Err(Unopened::NotAvro(why) | Unopened::UnknownSchema(why))) => Err(format!("cannot be read: {why}")),
        Err(error) => {
            *catalog = Err(error);
            as_written(message, bytes, catalog)
        }
    }
}
