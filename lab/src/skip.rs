//! `skip`: moves a stopped group past exactly one message, once a copy of that is safe.

use anyhow::{Context, Result, bail};
use cli::{Connection, No, say, text::counted};
use transport::{DeadLetters, Groups, Progress, Settings, TopicReader};

use crate::groups;

const EXAMPLES: &str = "\
Examples:
  schema-lab groups billing
  schema-lab skip --group billing --topic orders --partition 7 --offset 4211";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The group to move. It must have no live member
    #[arg(long)]
    group: String,

    /// The message's topic
    #[arg(short = 't', long)]
    topic: String,

    /// Its partition
    #[arg(short = 'p', long, value_name = "N")]
    partition: i32,

    /// Its offset. It must be the message that the group waits at
    #[arg(short = 'o', long, value_name = "N")]
    offset: i64,

    /// Where its copy goes [default: TOPIC-dead-letter]
    #[arg(long, value_name = "TOPIC")]
    dead_letter_topic: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: Args) -> Result<bool> {
    let Args { group, topic, partition, offset, .. } = &args;
    let settings = args.connection.settings_about(Some(group))?;
    let mut dead_letters = DeadLetters::new(&settings, topic, args.dead_letter_topic.as_deref(), say)?;
    let (cluster, place) = (Groups::connect(&settings, say)?, format!("{topic}[{partition}]"));

    // 1. The group must be stopped, and wait at this very message. Any before it would be lost to the group.
    let before = stopped_at(&cluster, &args, &settings)?;
    let mut waits_at = None;
    if let Some(next) = before.next() {
        TopicReader::first_messages(&settings, topic, &[(*partition, next)].into(), say, |message| {
            waits_at = Some(message.offset());
            if waits_at != Some(*offset) {
                return Ok(());
            }
            // 2. The copy comes first, so that a failure at any point loses nothing.
            dead_letters.forward(message, &format!("skipped for the group {group}"))
        })?;
    }
    if waits_at != Some(*offset) {
        bail!(No(format!(
            "{}\nNothing was changed. `schema-lab groups` with its name shows where it waits.",
            mismatch(&args, &before, waits_at)
        )));
    }
    dead_letters.flush()?;

    // 3. A member may have come meanwhile, or have come and gone.
    let copied = format!("The group was not moved, but {} has a copy of the message.", dead_letters.topic);
    let now = cluster.commits(group, topic)?.get(partition).copied();
    if now != before.committed || !cluster.move_commit(group, topic, *partition, offset + 1)? {
        bail!(No(format!("a member of {group} has just been active. Stop them all, and run this again.\n{copied}")));
    }
    if let Some(gap) = before.gap() {
        say(&format!("missing: {}", gap.describe(topic)));
    }
    let done =
        format!("{place}@{offset} is copied to {}, and {group} goes on from offset {}", dead_letters.topic, offset + 1);
    cli::print(&format!("{}\n", cli::text::one_line(&done))).map(|()| true)
}

/// Where the group is in the partition, unless it has a member.
fn stopped_at(cluster: &Groups, args: &Args, settings: &Settings) -> Result<Progress> {
    let Args { group, topic, partition, .. } = args;
    let found = cluster.one(group, Some(topic))?.with_context(|| groups::unknown(group, settings))?;
    if found.members > 0 {
        bail!(No(format!(
            "the group {group} has {}. Stop them all, and run this again; one that crashed counts until its session ends.",
            counted(found.members, "live member")
        )));
    }
    let progress = found.partitions.into_iter().find(|one| one.partition == *partition);
    let progress = progress.with_context(|| No(format!("{topic} has no partition {partition}. Check --partition.")))?;
    progress.end.with_context(|| format!("{topic}[{partition}] is offline. Check that the brokers are running."))?;
    Ok(progress)
}

fn mismatch(Args { group, topic, partition, offset, .. }: &Args, progress: &Progress, waits_at: Option<i64>) -> String {
    let place = format!("{topic}[{partition}]");
    let is_unread = progress.next().is_some_and(|next| next <= *offset) && Some(*offset) < progress.end;
    match waits_at {
        Some(first) if first < *offset => {
            format!(
                "{group} waits at offset {first} of {place}, not at {offset}, and would never see what lies between."
            )
        }
        _ if is_unread => format!(
            "{place} has no message at offset {offset}. \
             If {group} also reads open and aborted transactions, add -X isolation.level=read_uncommitted."
        ),
        Some(first) => format!("{group} is past offset {offset} of {place}: it waits at {first}."),
        None => format!("{group} waits at no message in {place}: it has read all that is there."),
    }
}
