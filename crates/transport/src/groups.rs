//! Consumer groups, seen from outside: their members, their commits, and how far those lie behind. It joins none.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::{Offset, error::RDKafkaErrorCode as Code};
use serde::Serialize;

use crate::observer::{Observer, QUIET};
use crate::requests::{Description, groups as requests};
use crate::scout::{Scout, list};
use crate::{Edges, Gap, Notify, Offsets, Settings, broker};

const ANSWER_WAIT: Duration = Duration::from_secs(5);

#[derive(Serialize)]
pub struct Group {
    #[serde(rename = "group")]
    pub name: String,
    /// In Kafka's word, such as `Stable` or `Empty`.
    pub state: String,
    pub members: usize,
    pub partitions: Vec<Progress>,
}

/// How far a group has come in one partition. Of a partition with no leader, only the commit is known.
#[derive(Serialize)]
pub struct Progress {
    pub topic: String,
    pub partition: i32,
    pub committed: Option<i64>,
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// In offsets. With no commit, it is all that the partition holds.
    pub lag: Option<i64>,
}

impl Progress {
    /// Where to look for the message that the group waits at, if it is behind.
    pub fn next(&self) -> Option<i64> {
        self.committed.max(self.start).filter(|next| Some(*next) < self.end)
    }

    /// What Kafka has deleted since the commit.
    pub fn gap(&self) -> Option<Gap> {
        Gap::outside(self.partition, self.committed?, &(self.start?..self.end?))
    }
}

impl ConsumerContext for Observer<()> {}

pub struct Groups {
    client: BaseConsumer<Observer<()>>,
    settings: Settings,
    notify: Notify,
}

impl Groups {
    pub fn connect(settings: &Settings, notify: Notify) -> Result<Groups> {
        settings.require("group.id", None, "a group is named on the command line")?;
        // As in Kafka's own tools, the end is past any open transaction.
        let fixed = [("isolation.level", "read_uncommitted")];
        let client: BaseConsumer<_> = settings.client(&[], &fixed, Observer::new(settings, notify))?;
        broker::greet(client.client(), settings, || drop(client.poll(Duration::ZERO)))?;
        Ok(Groups { client, settings: settings.clone(), notify })
    }

    /// Every group, or with a topic those that read it.
    pub fn all(&self, topic: Option<&str>) -> Result<Vec<Group>> {
        self.refuse_sandbox()?;
        topic.map(|topic| self.description(topic)).transpose()?;
        let mut names = self.ask("the list of groups", || requests::names(self.client.client(), ANSWER_WAIT))?;
        names.sort();
        let mut groups = Vec::new();
        for name in &names {
            groups.extend(self.group(name, topic, false)?);
        }
        Ok(groups)
    }

    /// A group, in all its topics or in this one. `None` if there is no such group.
    pub fn one(&self, name: &str, topic: Option<&str>) -> Result<Option<Group>> {
        self.refuse_sandbox()?;
        self.group(name, topic, true)
    }

    /// A commit past its partition's end is left out, since the group starts over there.
    pub fn commits(&self, group: &str, topic: &str) -> Result<Offsets> {
        let description = self.description(topic)?;
        let wanted = list(topic, description.partitions.keys().map(|&partition| (partition, Offset::Invalid)));
        let found = self.ask(&format!("the commits of {group}"), || {
            requests::commits(self.client.client(), group, Some(&wanted), ANSWER_WAIT)
        })?;
        let edges = self.edges(topic, &description)?;
        let holds = |(partition, offset): &(i32, i64)| edges.get(partition).is_none_or(|held| *offset <= held.end);
        Ok(found.into_iter().map(|(_, partition, offset)| (partition, offset)).filter(holds).collect())
    }

    /// False if the broker refuses, since the group has a member.
    pub fn move_commit(&self, group: &str, topic: &str, partition: i32, offset: i64) -> Result<bool> {
        let offsets = list(topic, [(partition, Offset::Offset(offset))].into_iter());
        self.ask(&format!("a commit for {group}"), || {
            match requests::move_commits(self.client.client(), group, &offsets, ANSWER_WAIT) {
                Err(Code::UnknownMemberId | Code::RebalanceInProgress | Code::IllegalGeneration) => Ok(false),
                moved => moved.map(|()| true),
            }
        })
    }

    /// Unless `is_named`, a group that does not read the wanted topic is left out.
    fn group(&self, name: &str, wanted: Option<&str>, is_named: bool) -> Result<Option<Group>> {
        let (client, about) = (self.client.client(), format!("the group {name}"));
        let Some(found) = self.ask(&about, || requests::membership(client, name, ANSWER_WAIT))? else {
            return Ok(None);
        };
        // The commits come first, so that none can be newer than the ends.
        let commits = self.ask(&about, || requests::commits(client, name, None, ANSWER_WAIT))?;
        let commits: BTreeMap<_, _> =
            commits.iter().map(|(topic, one, offset)| ((&topic[..], *one), *offset)).collect();
        let mut topics: BTreeSet<&str> = commits.keys().map(|(topic, _)| *topic).collect();
        topics.extend(found.topics.iter().map(String::as_str));
        match wanted {
            Some(topic) if is_named || topics.contains(topic) => topics = [topic].into(),
            Some(_) => return Ok(None),
            None => {}
        }
        let mut partitions = Vec::new();
        for topic in topics {
            // A group can have a topic that has just been deleted, or is not ours to see.
            let description = if wanted.is_some() { Some(self.description(topic)?) } else { self.find(topic, false)? };
            let Some(description) = description else { continue };
            let edges = self.edges(topic, &description)?;
            for partition in description.partitions.into_keys() {
                let (committed, held) = (commits.get(&(topic, partition)).copied(), edges.get(&partition));
                let (start, end) = (held.map(|held| held.start), held.map(|held| held.end));
                let lag = held.map(|held| (held.end - committed.unwrap_or(held.start)).max(0));
                partitions.push(Progress { topic: topic.to_owned(), partition, committed, start, end, lag });
            }
        }
        Ok(Some(Group { name: name.to_owned(), state: found.state, members: found.members, partitions }))
    }

    fn description(&self, topic: &str) -> Result<Description> {
        broker::check_name(topic)?;
        self.find(topic, true)?.with_context(|| self.settings.lacks(topic))
    }

    fn find(&self, topic: &str, is_named: bool) -> Result<Option<Description>> {
        self.ask(&format!("the topic {topic}"), || match Scout::new(topic).describe(&self.client) {
            Err(Code::UnknownTopicOrPartition) => Ok(None),
            Err(Code::TopicAuthorizationFailed) if !is_named => Ok(None),
            found => found.map(Some),
        })
    }

    fn edges(&self, topic: &str, description: &Description) -> Result<Edges> {
        if !description.partitions.values().any(|is_led| *is_led) {
            return Ok(Edges::new());
        }
        let find = || Scout::new(topic).edges(&self.client, description).ok_or(Code::RequestTimedOut);
        self.ask(&format!("the ends of {topic}"), find)
    }

    fn refuse_sandbox(&self) -> Result<()> {
        if broker::is_sandbox(self.client.client()) {
            bail!(
                "the sandbox's broker cannot say who is in a group. Use real Kafka: `docker compose up` or `scripts/cluster up`."
            );
        }
        Ok(())
    }

    /// Asks again while a broker is away or a coordinator is on the move.
    fn ask<T>(&self, about: &str, request: impl Fn() -> Result<T, Code>) -> Result<T> {
        let (start, broker, mut has_told) = (Instant::now(), self.settings.broker(), false);
        loop {
            let code = match request() {
                Ok(answer) => return Ok(answer),
                Err(code) if may_pass(code) => code,
                Err(code) => bail!("Kafka at {broker} refuses {about}: {code}. Check the name and your rights."),
            };
            self.client.context().serve(|| drop(self.client.poll(Duration::ZERO)));
            if start.elapsed() >= self.settings.patience() {
                bail!(
                    "gave up on {about}: {code}{}.
Check that the brokers are running, or wait longer with --patience.",
                    self.client.context().cause()
                );
            }
            if start.elapsed() >= QUIET && !std::mem::replace(&mut has_told, true) {
                (self.notify)(&format!("waiting for {about} from Kafka at {broker} ({code})"));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

fn may_pass(code: Code) -> bool {
    use Code::*;
    let is_moving = matches!(code, NotCoordinator | CoordinatorNotAvailable | CoordinatorLoadInProgress);
    let is_late = matches!(code, RequestTimedOut | OperationTimedOut | TimedOutQueue | WaitingForCoordinator);
    is_moving || is_late || matches!(code, BrokerTransportFailure | AllBrokersDown | LeaderNotAvailable)
}
