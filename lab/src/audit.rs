//! `audit`: what each reader would make of the messages that a topic really retains.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, bail};
use cli::text::{counted, one_line};
use cli::{Connection, Includes, say};
use evolution::{Mode, Plan};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use transport::{Catalog, Cause, Message, Polled, Reading, Registry, Settings, TopicReader, Unopened, Until};
use transport::{Groups, Offsets, Seek, Window, frame, frame::SchemaId, registry::context};

use crate::markup::{self, Format};

const EXAMPLES: &str = "\
Examples:
  schema-lab audit --reader initial --reader full
  schema-lab audit --topic orders --reader git:main:order.avsc --reader order.avsc --format json
  schema-lab audit --topic orders --group billing --reader order.avsc";
const FIRST_OFFSETS: usize = 3;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The topic to read. Nothing is committed
    #[arg(short = 't', long, default_value = "users")]
    topic: String,

    /// Judge only what this group has yet to read. It is not joined
    #[arg(long)]
    group: Option<String>,

    /// A schema to read it with; give as many as you like
    #[arg(long = "reader", value_name = "SCHEMA", required = true, num_args = 1..)]
    readers: Vec<String>,

    /// The subject whose registry context the messages' ids are in, or just that context, as in :.qa:
    /// [default: TOPIC-value]
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,

    /// How to show the report
    #[arg(long, default_value = "text")]
    format: Format,

    #[command(flatten)]
    includes: Includes,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Default, Serialize)]
struct Audit {
    topic: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    ok: bool,
    messages: u64,
    tombstones: Tally,
    /// These two stop every reader.
    non_avro: Tally,
    unknown_schema: Tally,
    #[serde(serialize_with = "values")]
    writers: BTreeMap<SchemaId, Writer>,
}

#[derive(Serialize)]
struct Writer {
    schema_id: SchemaId,
    name: String,
    messages: u64,
    readers: Vec<Outcome>,
}

/// Each message is in exactly one of the four tallies.
#[derive(Default, Serialize)]
struct Outcome {
    reader: String,
    read: Tally,
    lose_fields: Tally,
    misread: Tally,
    #[serde(rename = "break")]
    broken: Tally,
    dropped: Vec<String>,
}

#[derive(Default, Serialize)]
struct Tally {
    count: u64,
    first: Vec<Position>,
    /// Why the first one failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
}

#[derive(Serialize)]
struct Position {
    partition: i32,
    offset: i64,
}

fn values<S: serde::Serializer>(writers: &BTreeMap<SchemaId, Writer>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(writers.values())
}

pub fn run(args: Args) -> Result<bool> {
    let readers = args.includes.loader(&args.connection).history(&args.readers, Some(Mode::FullTransitive))?;
    readers.versions.last().map_or(Ok(()), |newest| newest.check_for_use())?;
    for note in &readers.notes {
        say(note);
    }
    let settings = args.connection.settings_about(args.group.as_deref())?;
    settings.require(Settings::START, Some("earliest"), "an audit reads all that the topic retains")?;
    let registry = Arc::new(Registry::new(&settings)?);
    let (mut window, mut commits) = (Window::default(), Offsets::new());
    if let Some(group) = &args.group {
        commits = Groups::connect(&settings, say)?.commits(group, &args.topic)?;
        if commits.is_empty() {
            say(&format!("the group {group} has no commit in {}, so it has all to read", args.topic));
        }
        window.seek = Some(Seek::Each(commits.clone()));
    }
    let mut topic = TopicReader::within(&settings, &args.topic, &window, Until::End, say)?;
    registry.ping()?;
    let (subject, _) = context::of_topic(&args.topic, args.subject.as_deref());
    let mut catalog = Catalog::new(registry, subject, readers.schemas(), sources::writer_name);
    let progress = ProgressBar::new(topic.retained(&commits)?)
        .with_style(ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} messages")?);
    let mut audit = Audit { topic: args.topic, group: args.group, ..Audit::default() };
    loop {
        match topic.poll()? {
            Polled::Messages(batch) => {
                batch.messages().iter().try_for_each(|message| audit.count(message, &mut catalog))?
            }
            Polled::Missing(gaps) => {
                // What retention takes meanwhile is no longer retained. Any other gap would mix two topics' counts.
                if let Some(gap) = gaps.iter().find(|gap| !matches!(gap.cause, Cause::Deleted { .. })) {
                    bail!("{}. Run the audit again.", gap.describe(&audit.topic));
                }
                for gap in &gaps {
                    progress.suspend(|| say(&gap.describe(&audit.topic)));
                }
            }
            Polled::End => break,
            Polled::Idle | Polled::Settle => {}
        }
        progress.set_position(audit.messages);
    }
    progress.finish_and_clear();
    let mut outcomes = audit.writers.values().flat_map(|writer| &writer.readers);
    audit.ok = audit.non_avro.count + audit.unknown_schema.count == 0
        && outcomes.all(|outcome| outcome.broken.count + outcome.misread.count == 0);
    cli::print(&match args.format {
        Format::Text => audit.text(),
        Format::Json => markup::json(&audit)?,
    })?;
    Ok(audit.ok)
}

impl Audit {
    fn count(&mut self, message: &Message, catalog: &mut Catalog) -> Result<()> {
        self.messages += 1;
        let Some(bytes) = message.value() else {
            self.tombstones.add(message, || None);
            return Ok(());
        };

        match catalog.open(message, bytes, message.header(frame::VALUE_HEADER))? {
            Err(Unopened::UnknownSchema(cause)) => self.unknown_schema.add(message, || Some(cause)),
            Err(Unopened::NotAvro(cause)) => self.non_avro.add(message, || Some(cause)),
            Ok(opened) => {
                if let Some(doubt) = opened.reading.doubt.as_ref().filter(|_| opened.is_first) {
                    say(doubt);
                }
                let writer = self.writers.entry(opened.reading.id).or_insert_with(|| Writer::new(opened.reading));
                writer.messages += 1;
                for (plan, outcome) in opened.reading.plans.iter().zip(&mut writer.readers) {
                    match plan.outcome(&opened.body) {
                        Err(unreadable) => outcome.broken.add(message, || Some(unreadable.to_string())),
                        Ok(read) if read.misread.is_some() => outcome.misread.add(message, || read.why_misread(plan)),
                        Ok(read) if read.drops_fields => outcome.lose_fields.add(message, || None),
                        Ok(_) => outcome.read.add(message, || None),
                    }
                }
            }
        }
        Ok(())
    }

    fn text(&self) -> String {
        let pairs = || {
            self.writers.iter().flat_map(|(id, writer)| writer.readers.iter().map(move |outcome| (id, writer, outcome)))
        };
        let rows = pairs().map(|(id, writer, outcome)| {
            let lost = if outcome.lose_fields.count > 0 { outcome.dropped.join(", ") } else { String::new() };
            vec![
                format!("{} ({id})", one_line(&writer.name)),
                writer.messages.to_string(),
                one_line(&outcome.reader).into_owned(),
                outcome.read.count.to_string(),
                format!("{}\n{}", outcome.lose_fields.text(), one_line(&lost)).trim_end().to_owned(),
                outcome.misread.text(),
                outcome.broken.text(),
            ]
        });
        let header = ["written as", "messages", "reader", "read whole", "lose fields", "misread", "break"];
        let unread =
            self.group.as_ref().map_or(String::new(), |group| format!(" that {} has yet to read", one_line(group)));
        let mut text = format!("{} retains {}{unread}\n", self.topic, counted(self.messages, "message"));
        if !self.writers.is_empty() {
            text += &markup::table(header.map(String::from).into(), rows);
        }
        for (name, tally) in
            [("tombstones", &self.tombstones), ("not Avro", &self.non_avro), ("unknown schema", &self.unknown_schema)]
        {
            let cause = tally.cause.as_ref().map_or(String::new(), |cause| format!(": {}", one_line(cause)));
            text += &format!("{name}: {}{cause}\n", tally.text());
        }
        for (id, writer, outcome) in pairs() {
            for (verb, tally) in [("misreads", &outcome.misread), ("breaks on", &outcome.broken)] {
                if let Some(cause) = &tally.cause {
                    let line = format!("{} {verb} {} ({id}): {cause}", outcome.reader, writer.name);
                    text += &format!("{}\n", one_line(&line));
                }
            }
        }
        text + match (self.ok, self.writers.is_empty()) {
            (true, true) => "There is no message to try the readers on.\n",
            (true, false) => "Every reader reads every Avro message.\n",
            (false, _) => "Some retained messages cannot be read, or would be misread.\n",
        }
    }
}

impl Writer {
    fn new(reading: &Reading) -> Writer {
        let outcome = |plan: &Plan| Outcome {
            reader: plan.reader.name().to_owned(),
            dropped: plan.changes().dropped,
            ..Outcome::default()
        };
        let readers = reading.plans.iter().map(outcome).collect();
        Writer { schema_id: reading.id, name: reading.name.clone(), messages: 0, readers }
    }
}

impl Tally {
    #[inline]
    fn add(&mut self, message: &Message, cause: impl FnOnce() -> Option<String>) {
        self.count += 1;
        if self.first.len() < FIRST_OFFSETS {
            self.first.push(Position { partition: message.partition(), offset: message.offset() });
            self.cause = self.cause.take().or_else(cause);
        }
    }

    fn text(&self) -> String {
        let first = self.first.first().map(|at| format!(", first at [{}]@{}", at.partition, at.offset));
        format!("{}{}", self.count, first.unwrap_or_default())
    }
}
