//! Kafka's requests to create and delete topics, which the built-in broker lacks.

use rdkafka::error::RDKafkaErrorCode as Code;

use crate::broker::Broker;
use crate::requests::{name, number, short_text};

pub const MOST_PARTITIONS: i32 = 1_000;
/// The key, the first version and the last of CreateTopics, and of DeleteTopics, in two bytes each.
const OFFER: [u8; 12] = [0, 19, 0, 2, 0, 4, 0, 20, 0, 1, 0, 3];

/// The broker's list of the requests that it takes, with these two added.
pub fn offered(versions: &[u8]) -> Option<Vec<u8>> {
    let mut rest = versions.strip_prefix(&[0, 0])?; // No error.
    let count = number(&mut rest)? + 2;
    Some([&[0, 0][..], &count.to_be_bytes(), &OFFER, rest].concat())
}

/// Carries a request out, and returns the reply to it. `None` for any other request.
pub fn answer(request: &[u8], broker: &Broker) -> Option<Vec<u8>> {
    let [0, key @ (19 | 20), 0, _, _, _, _, _, ref rest @ ..] = *request else { return None };
    let mut rest = rest;
    short_text(&mut rest)?;
    let (count, only_validates) = (number(&mut rest)?, rest.last() == Some(&1));
    let mut reply = [[0; 4], count.to_be_bytes()].concat(); // No throttle.
    for _ in 0..count {
        let topic = name(&mut rest)?;
        put_text(&mut reply, topic);
        if key == 20 {
            reply.extend((broker.delete_topic(topic).err().unwrap_or(Code::NoError) as i16).to_be_bytes());
            continue;
        }
        let (code, why) = match partitions_wanted(&mut rest)? {
            Err(refusal) => refusal,
            Ok(_) if only_validates => (Code::InvalidRequest, "The sandbox cannot only validate."),
            Ok(_) if transport::check_topic_name(topic).is_err() => (Code::InvalidTopic, ""),
            Ok(partitions) => (broker.create_topic(topic, partitions).err().unwrap_or(Code::NoError), ""),
        };
        reply.extend((code as i16).to_be_bytes());
        put_text(&mut reply, why);
    }
    Some(reply)
}

/// Reads what follows a new topic's name. In both of its counts, -1 leaves the choice to the broker.
fn partitions_wanted(rest: &mut &[u8]) -> Option<Result<i32, (Code, &'static str)>> {
    let (partitions, replicas) = (number(rest)?, rest.split_off(..2)?);
    let placements = number(rest)?;
    for _ in 0..placements {
        number(rest)?;
        for _ in 0..number(rest)? {
            number(rest)?;
        }
    }
    let settings = number(rest)?;
    for _ in 0..settings {
        short_text(rest)?;
        short_text(rest)?;
    }
    Some(if settings > 0 {
        Err((Code::InvalidConfig, "The sandbox takes no topic settings. Use real Kafka."))
    } else if placements > 0 || !matches!(replicas, [0, 1] | [255, 255]) {
        Err((Code::InvalidReplicationFactor, "The sandbox has one broker, and places each partition itself."))
    } else if matches!(partitions, -1 | 1..=MOST_PARTITIONS) {
        Ok(partitions.max(1))
    } else {
        Err((Code::InvalidPartitions, "The sandbox takes 1 to 1,000 partitions."))
    })
}

/// Empty text goes as null.
fn put_text(reply: &mut Vec<u8>, text: &str) {
    reply.extend(if text.is_empty() { -1 } else { text.len() as i16 }.to_be_bytes());
    reply.extend(text.as_bytes());
}
