//! Creating and deleting the lab's topics.

use std::time::Duration;

use anyhow::{Result, bail};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::{client::DefaultClientContext, error::RDKafkaErrorCode as Code};

use crate::{Settings, TopicReader, Until, broker, requests, scout::ANSWER_WAIT};

pub struct Admin {
    client: AdminClient<DefaultClientContext>,
    runtime: tokio::runtime::Runtime,
    is_sandbox: bool,
}

impl Admin {
    pub fn connect(settings: &Settings) -> Result<Admin> {
        let client: AdminClient<_> = settings.client(&[], &[], DefaultClientContext)?;
        if client.inner().fetch_cluster_id(Duration::from_secs(2)).is_none() {
            // A reader says why it cannot connect, which an admin client does not.
            TopicReader::open(settings, "schema-lab", None, Until::Stopped, |_| ())?;
        }
        let is_sandbox = broker::is_sandbox(client.inner());
        Ok(Admin { client, runtime: crate::registry::runtime()?, is_sandbox })
    }

    pub fn is_sandbox(&self) -> bool {
        self.is_sandbox
    }

    /// Whether a broker answers now.
    pub fn is_alive(&self) -> bool {
        let answer = requests::describe(self.client.inner(), "schema-lab", None, ANSWER_WAIT);
        matches!(answer, Ok(_) | Err(Code::UnknownTopicOrPartition | Code::TopicAuthorizationFailed))
    }

    /// A topic that exists is left alone.
    pub fn create(&self, topic: &str, partitions: i32) -> Result<()> {
        let new = NewTopic::new(topic, partitions, TopicReplication::Fixed(-1));
        match self.runtime.block_on(self.client.create_topics([&new], &options()))?.pop() {
            None | Some(Ok(_) | Err((_, Code::TopicAlreadyExists))) => Ok(()),
            Some(Err((_, code))) => bail!("cannot create the topic {topic}: {code}"),
        }
    }

    pub fn delete(&self, topics: &[String]) -> Result<()> {
        if topics.is_empty() {
            return Ok(());
        }
        let names: Vec<&str> = topics.iter().map(String::as_str).collect();
        for answer in self.runtime.block_on(self.client.delete_topics(&names, &options()))? {
            match answer {
                Ok(_) | Err((_, Code::UnknownTopicOrPartition)) => {}
                Err((topic, code)) => bail!("cannot delete the topic {topic}: {code}"),
            }
        }
        Ok(())
    }
}

fn options() -> AdminOptions {
    let patience = Some(Duration::from_secs(20));
    AdminOptions::new().request_timeout(patience).operation_timeout(patience)
}
