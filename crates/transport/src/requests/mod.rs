//! Requests that rdkafka lacks, offers only on a second client, or waits for without a limit.
#![allow(unsafe_code)]

pub mod groups;

use std::ffi::{CStr, CString, c_char};
use std::{collections::BTreeMap, ptr, ptr::NonNull, slice, time::Duration};

use rdkafka::types::{RDKafkaAdminOp, RDKafkaResourceType, RDKafkaRespErr};
use rdkafka::{ClientContext, TopicPartitionList, bindings as native, client::Client, error::RDKafkaErrorCode as Code};

/// A topic as one broker sees it.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// A topic that is made again gets a new one. Brokers before Kafka 2.8 always say zero.
    pub id: [i64; 2],
    /// Each partition, and whether it has a leader.
    pub partitions: BTreeMap<i32, bool>,
}

/// Something that librdkafka made, with the call that frees it.
struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    fn new(made: *mut T, free: unsafe extern "C" fn(*mut T)) -> Result<Self, Code> {
        NonNull::new(made).map(|made| Owned(made, free)).ok_or(Code::RequestTimedOut)
    }

    fn get(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only handle, and none outlives the call that borrows its client.
        unsafe { self.1(self.get()) }
    }
}

fn checked(outcome: RDKafkaRespErr) -> Result<(), Code> {
    if outcome == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR { Ok(()) } else { Err(outcome.into()) }
}

/// The items of a list that `get` points to and counts.
///
/// # Safety
/// The list must hold that many, and outlive the result.
unsafe fn listed<'a, T>(get: impl FnOnce(&mut usize) -> *mut *const T) -> &'a [*const T] {
    let mut count = 0;
    let first = get(&mut count);
    // SAFETY: as the caller promises.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count) } }
}

/// # Safety
/// The pointer must be null, or to a C string.
unsafe fn text(text: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into())
}

/// The topics, partitions and offsets of a list, unless one of them has an error.
///
/// # Safety
/// The list must be null, or alive.
unsafe fn positions(list: *const native::rd_kafka_topic_partition_list_t) -> Result<Vec<(String, i32, i64)>, Code> {
    // SAFETY: as the caller promises. The list counts its elements.
    unsafe {
        let list = list.as_ref().ok_or(Code::Unknown)?;
        let position = |index| {
            let one = &*list.elems.add(index);
            checked(one.err).map(|()| (text(one.topic).unwrap_or_default(), one.partition, one.offset))
        };
        (0..list.cnt as usize).map(position).collect()
    }
}

/// Has `send` make a request, with options that aim it at `broker` and a queue for the answer.
fn ask<C: ClientContext>(
    client: &Client<C>,
    broker: Option<i32>,
    wait: Duration,
    send: impl FnOnce(*mut native::rd_kafka_AdminOptions_t, *mut native::rd_kafka_queue_t) -> Result<(), Code>,
) -> Result<Owned<native::rd_kafka_event_t>, Code> {
    let (client, wait) = (client.native_ptr(), wait.as_millis() as i32);
    // SAFETY: the client is alive. A request takes its own copy of the options and its own reference to the queue.
    unsafe {
        let queue = Owned::new(native::rd_kafka_queue_new(client), native::rd_kafka_queue_destroy)?;
        let options = native::rd_kafka_AdminOptions_new(client, RDKafkaAdminOp::RD_KAFKA_ADMIN_OP_ANY);
        let options = Owned::new(options, native::rd_kafka_AdminOptions_destroy)?;
        native::rd_kafka_AdminOptions_set_request_timeout(options.get(), wait, ptr::null_mut(), 0);
        if let Some(broker) = broker {
            native::rd_kafka_AdminOptions_set_broker(options.get(), broker, ptr::null_mut(), 0);
        }
        send(options.get(), queue.get())?;
        let answer = Owned::new(native::rd_kafka_queue_poll(queue.get(), wait), native::rd_kafka_event_destroy)?;
        checked(native::rd_kafka_event_error(answer.get())).map(|()| answer)
    }
}

pub fn commit<C: ClientContext>(client: &Client<C>, offsets: &TopicPartitionList, wait: Duration) -> Result<(), Code> {
    // SAFETY: the offsets are copied, and those in the answer live as long as it does.
    unsafe {
        let answer = ask(client, None, wait, |_, queue| {
            checked(native::rd_kafka_commit_queue(client.native_ptr(), offsets.ptr(), queue, None, ptr::null_mut()))
        })?;
        positions(native::rd_kafka_event_topic_partition_list(answer.get())).map(drop)
    }
}

/// Unlike a request for metadata, this never creates the topic.
pub fn describe<C: ClientContext>(
    client: &Client<C>,
    topic: &str,
    broker: Option<i32>,
    wait: Duration,
) -> Result<Description, Code> {
    let name = CString::new(topic).map_err(|_| Code::InvalidTopic)?;
    // SAFETY: the name is copied, and all that is read belongs to the answer, which lives to the end.
    unsafe {
        let topics = native::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1);
        let topics = Owned::new(topics, native::rd_kafka_TopicCollection_destroy)?;
        let answer = ask(client, broker, wait, |options, queue| {
            native::rd_kafka_DescribeTopics(client.native_ptr(), topics.get(), options, queue);
            Ok(())
        })?;
        let found = listed(|count| native::rd_kafka_DescribeTopics_result_topics(answer.get(), count));
        let found = *found.first().ok_or(Code::Unknown)?;
        checked(native::rd_kafka_error_code(native::rd_kafka_TopicDescription_error(found)))?;
        let id = native::rd_kafka_TopicDescription_topic_id(found);
        let partitions = listed(|count| native::rd_kafka_TopicDescription_partitions(found, count)).iter();
        let led = |&one: &_| {
            let leader = native::rd_kafka_TopicPartitionInfo_leader(one);
            let is_led = !leader.is_null() && native::rd_kafka_Node_id(leader) >= 0;
            (native::rd_kafka_TopicPartitionInfo_partition(one), is_led)
        };
        Ok(Description {
            id: [native::rd_kafka_Uuid_most_significant_bits(id), native::rd_kafka_Uuid_least_significant_bits(id)],
            partitions: partitions.map(led).collect(),
        })
    }
}

pub fn topic_settings<C: ClientContext>(
    client: &Client<C>,
    topic: &str,
    broker: i32,
    wait: Duration,
) -> Result<BTreeMap<String, String>, Code> {
    let name = CString::new(topic).map_err(|_| Code::InvalidTopic)?;
    // SAFETY: the name is copied, and all that is read belongs to the answer, which lives to the end.
    unsafe {
        let resource = native::rd_kafka_ConfigResource_new(RDKafkaResourceType::RD_KAFKA_RESOURCE_TOPIC, name.as_ptr());
        let resource = Owned::new(resource, native::rd_kafka_ConfigResource_destroy)?;
        let answer = ask(client, Some(broker), wait, |options, queue| {
            native::rd_kafka_DescribeConfigs(client.native_ptr(), &mut resource.get(), 1, options, queue);
            Ok(())
        })?;
        let found = listed(|count| native::rd_kafka_DescribeConfigs_result_resources(answer.get(), count));
        let found = *found.first().ok_or(Code::Unknown)?;
        checked(native::rd_kafka_ConfigResource_error(found))?;
        let pair = |&entry: &_| {
            text(native::rd_kafka_ConfigEntry_name(entry)).zip(text(native::rd_kafka_ConfigEntry_value(entry)))
        };
        Ok(listed(|count| native::rd_kafka_ConfigResource_configs(found, count)).iter().filter_map(pair).collect())
    }
}
