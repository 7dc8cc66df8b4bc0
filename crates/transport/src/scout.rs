//! Asking the brokers about the topic.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::{Offset, TopicPartitionList, error::RDKafkaErrorCode as Code};

use crate::broker;
use crate::requests::{self, Description};

/// For each partition, from its start to its end.
pub type Edges = BTreeMap<i32, Range<i64>>;
/// For each partition, the offset of the next message.
pub type Offsets = BTreeMap<i32, i64>;

pub const ANSWER_WAIT: Duration = Duration::from_secs(2);

pub struct Scout<C: ConsumerContext> {
    topic: String,
    /// The broker that answered last. Any other may be frozen.
    pub informant: Option<i32>,
    /// A question can queue behind a slow fetch. So once one goes unanswered, they get connections of their own.
    pub own: Option<BaseConsumer<C>>,
}

impl<C: ConsumerContext> Scout<C> {
    pub fn new(topic: &str) -> Self {
        Scout { topic: topic.to_owned(), informant: None, own: None }
    }

    pub fn describe(&mut self, reader: &BaseConsumer<C>) -> Result<Description, Code> {
        let client = self.own.as_ref().unwrap_or(reader).client();
        let informant = match self.informant.take() {
            Some(informant) => informant,
            None => broker::informant(
                &client.fetch_metadata(Some(&self.topic), ANSWER_WAIT).map_err(|_| Code::RequestTimedOut)?,
            ),
        };
        let topic = requests::describe(client, &self.topic, Some(informant), ANSWER_WAIT)?;
        self.informant = Some(informant);
        Ok(topic)
    }

    /// Asks the leaders where an edge is, or the first message at or after a time. One that has none is left out.
    pub fn find(&self, reader: &BaseConsumer<C>, topic: &Description, what: Offset) -> Option<Offsets> {
        let led = topic.partitions.iter().filter(|(_, is_led)| **is_led).map(|(&partition, _)| (partition, what));
        let found = self.own.as_ref().unwrap_or(reader).offsets_for_times(list(&self.topic, led), ANSWER_WAIT);
        found.ok().map(|found| offsets_in(&found))
    }

    pub fn edges(&self, reader: &BaseConsumer<C>, topic: &Description) -> Option<Edges> {
        let (starts, ends) = (self.find(reader, topic, Offset::Beginning)?, self.find(reader, topic, Offset::End)?);
        Some(
            starts
                .into_iter()
                .filter_map(|(partition, start)| Some((partition, start..*ends.get(&partition)?)))
                .collect(),
        )
    }
}

pub fn list(topic: &str, offsets: impl Iterator<Item = (i32, Offset)>) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        // Only a negative offset is refused, and those all have names.
        list.add_partition(topic, partition).set_offset(offset).ok();
    }
    list
}

pub fn offsets_in(list: &TopicPartitionList) -> Offsets {
    let found = list.elements().into_iter().filter_map(|element| match element.offset() {
        Offset::Offset(offset) if element.error().is_ok() => Some((element.partition(), offset)),
        _ => None,
    });
    found.collect()
}
