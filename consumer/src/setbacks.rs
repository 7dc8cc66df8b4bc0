//! Messages that cannot be read, or are gone: stopping at them, skipping them, or forwarding them as dead letters.

use anyhow::{Result, bail};
use cli::{No, Place, say, text::counted};
use transport::{Cause, DeadLetters, Gap, Message, Seek, Settings};

use crate::args::{Job, OnError};
use crate::{destination::Destination, outcome::Setback};

/// Past this many, setbacks are only counted.
const MOST_TOLD: u64 = 20;

pub struct Setbacks<'a> {
    job: &'a Job,
    dead_letters: Option<DeadLetters>,
    count: u64,
}

impl<'a> Setbacks<'a> {
    pub fn new(job: &'a Job) -> Result<Self> {
        let dead_letters = match job.on_error {
            OnError::DeadLetter => {
                Some(DeadLetters::new(&job.settings, &job.topic, job.dead_letter_topic.as_deref(), say)?)
            }
            OnError::Stop | OnError::Skip => None,
        };
        Ok(Setbacks { job, dead_letters, count: 0 })
    }

    pub fn handle(
        &mut self,
        place: &Place,
        message: &Message,
        setback: &Setback,
        destination: &mut Destination,
    ) -> Result<()> {
        let Setback { id, origin, cause, remedy } = setback;
        destination.unreadable(place, *id, cause)?;
        if self.job.on_error == OnError::Stop {
            let (topic, partition, offset) = (&self.job.topic, message.partition(), message.offset());
            // The group may be another application's, so no hint may have this command run again with other flags.
            let way_on = match &self.job.group {
                Some(group) => {
                    let flags = format!("--partition {partition} --offset {offset}");
                    let look =
                        self.command(&format!("consumer {flags} --max-messages 1 --raw --output bytes"), None)?;
                    let skip = self.command(&format!("schema-lab skip {flags}"), Some(group))?;
                    format!(
                        "Whatever is read as {group} is committed, and its other members never see it. \
                         These read nothing in its name; give them the same -X and -F.\n\
                         To look at the message:\n  {look}\n\
                         To move the group past it alone, once its members are stopped:\n  {skip}"
                    )
                }
                None => format!("{remedy}. To see the messages after it, pass --on-error skip and no --group."),
            };
            bail!(No(format!(
                "cannot read {place} (topic {topic}, partition {partition}, offset {offset}){origin}:\n  {cause}\n\
                 {way_on}"
            )));
        }
        if let Some(dead_letters) = &mut self.dead_letters {
            dead_letters.forward(message, cause)?;
        }
        self.count += 1;
        if self.count <= MOST_TOLD {
            destination.flush()?;
            say(&format!("cannot read {place}{origin}: {cause}"));
        }
        Ok(())
    }

    /// Returns if the consumer is to go on without these.
    pub fn miss(&mut self, gaps: &[Gap]) -> Result<()> {
        let topic = &self.job.topic;
        if self.job.on_error == OnError::Stop && !gaps.is_empty() {
            let has = |cause| gaps.iter().any(|gap| gap.cause == cause);
            let way_on = match &self.job.group {
                Some(_) if has(Cause::Refilled) => {
                    "To read them, move the group back with kafka-consumer-groups.sh.".to_owned()
                }
                Some(group) if !has(Cause::TopicMadeAgain) => {
                    let command = self.command("consumer --skip-gaps", Some(group))?;
                    format!("To accept that and read nothing else, run with the same -X and -F: {command}")
                }
                None if matches!(self.job.window.seek, Some(Seek::Offset(_))) => {
                    "Pass a later --offset, or --offset beginning.".to_owned()
                }
                _ => "Run this again to read what the topic holds now.".to_owned(),
            };
            let lines: Vec<String> = gaps.iter().map(|gap| gap.describe(topic)).collect();
            bail!(No(format!("messages are missing:\n  {}\n{way_on}", lines.join("\n  "))));
        }
        for gap in gaps {
            say(&format!("missing: {}", gap.describe(topic)));
            if let Some(dead_letters) = &mut self.dead_letters {
                dead_letters.record(gap)?;
            }
        }
        Ok(())
    }

    /// A command for the user to run, completed with this topic and broker.
    fn command(&self, start: &str, group: Option<&str>) -> Result<String> {
        let Job { topic, settings, .. } = self.job;
        let flags =
            [("--topic", Some(&topic[..])), ("--group", group), ("--bootstrap-server", settings.get(Settings::BROKER))];
        let words = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        Ok(format!("{start} {}", shlex::try_join(words)?))
    }

    /// Returns once the broker has acknowledged every dead letter.
    pub fn settle(&mut self) -> Result<()> {
        self.dead_letters.as_mut().map_or(Ok(()), DeadLetters::flush)
    }

    pub fn report(&mut self) {
        if self.settle().is_ok() && self.count > 0 {
            let messages = counted(self.count, "unreadable message");
            say(&match &self.dead_letters {
                Some(dead_letters) => format!("forwarded {messages} to {}", dead_letters.topic),
                None => format!("skipped {messages}"),
            });
        }
    }
}
