//! librdkafka's batch consume call, which rdkafka does not wrap. It halves the time to read small messages.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::{ptr, ptr::NonNull, sync::Arc, time::Duration};

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::{bindings as native, error::RDKafkaErrorCode, types::RDKafkaMessage};

const BATCH_SIZE: usize = 256;
/// librdkafka 2.16.0, on which tests/test_pair.py has proved the layout that `room_after` rests on.
const PROVED_VERSION: i32 = 0x0210_00ff;

/// Keeps the client alive for as long as anything points into it.
type Owner = Arc<dyn Send + Sync>;

/// A queue for messages alone. Rebalances and commits stay on the consumer's own, where rdkafka serves them.
pub(crate) struct Queue {
    queue: NonNull<native::rd_kafka_queue_t>,
    client: *mut native::rd_kafka_t,
    owner: Owner,
    has_proved_layout: bool,
}

impl Queue {
    pub fn new<C: ConsumerContext + 'static>(consumer: &Arc<BaseConsumer<C>>) -> Option<Queue> {
        let client = consumer.client().native_ptr();
        // SAFETY: the client is alive, and `owner` keeps it so.
        let queue = NonNull::new(unsafe { native::rd_kafka_queue_new(client) })?;
        let has_proved_layout = rdkafka::util::get_rdkafka_version().0 == PROVED_VERSION;
        Some(Queue { queue, client, owner: consumer.clone(), has_proved_layout })
    }

    /// Sends a partition's messages here. It must be called before the partition is assigned.
    pub fn attach(&self, topic: &str, partition: i32) -> Option<()> {
        let topic = CString::new(topic).ok()?;
        // SAFETY: every pointer is alive. Forwarding takes its own reference, so our handle can go.
        unsafe {
            let source = NonNull::new(native::rd_kafka_queue_get_partition(self.client, topic.as_ptr(), partition))?;
            native::rd_kafka_queue_forward(source.as_ptr(), self.queue.as_ptr());
            native::rd_kafka_queue_destroy(source.as_ptr());
        }
        Some(())
    }

    /// What has arrived. With a `wait`, only the next message, since the call would otherwise wait for a full batch.
    pub fn take(&self, wait: Duration) -> Batch {
        let most = if wait.is_zero() { BATCH_SIZE } else { 1 };
        let mut slots = [ptr::null_mut(); BATCH_SIZE];
        let (queue, wait) = (self.queue.as_ptr(), wait.as_millis() as i32);
        // SAFETY: there is room for `most`. Only `count` slots are ours: after a rebalance, the next ones hold freed messages.
        let count = unsafe { native::rd_kafka_consume_batch_queue(queue, wait, slots.as_mut_ptr(), most) };
        let ours = slots[..count.max(0) as usize].iter().filter_map(|&slot| NonNull::new(slot));
        let mut messages = Vec::with_capacity(most);
        messages.extend(ours.map(|native| Message { native, header_room: None }));
        if self.has_proved_layout {
            for next in 1..messages.len() {
                messages[next - 1].header_room = messages[next - 1].room_after(&messages[next]);
            }
        }
        Batch { messages, _owner: self.owner.clone() }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: this is the only handle, and the client is still alive.
        unsafe { native::rd_kafka_queue_destroy(self.queue.as_ptr()) }
    }
}

pub struct Batch {
    pub(crate) messages: Vec<Message>,
    _owner: Owner,
}

impl Batch {
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }
}

pub struct Message {
    native: NonNull<RDKafkaMessage>,
    /// If it is known, the most bytes that the headers can take.
    header_room: Option<usize>,
}

/// A name and a value, which may be null.
pub type Header<'a> = (&'a [u8], Option<&'a [u8]>);

impl Message {
    #[inline]
    fn fields(&self) -> &RDKafkaMessage {
        // SAFETY: the message is ours until it is dropped.
        unsafe { self.native.as_ref() }
    }

    #[inline]
    fn bytes(&self, start: *const c_void, length: usize) -> Option<&[u8]> {
        // SAFETY: callers pass a pointer and a length that librdkafka gave for this message.
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start.cast(), length) })
    }

    #[inline]
    pub fn partition(&self) -> i32 {
        self.fields().partition
    }

    #[inline]
    pub fn offset(&self) -> i64 {
        self.fields().offset
    }

    #[inline]
    pub fn key(&self) -> Option<&[u8]> {
        self.bytes(self.fields().key, self.fields().key_len)
    }

    /// `None` for a tombstone.
    #[inline]
    pub fn value(&self) -> Option<&[u8]> {
        self.bytes(self.fields().payload, self.fields().len)
    }

    /// The bytes between this value and the next message's data. Messages point into the fetched records, where
    /// headers follow the value, so a small gap rules a header out. Asking librdkafka is far slower.
    #[inline]
    fn room_after(&self, next: &Message) -> Option<usize> {
        // Empty data may point anywhere.
        let [own, next] = [self.value(), next.key().or(next.value())].map(|data| data.filter(|data| !data.is_empty()));
        next?.as_ptr().addr().checked_sub(own?.as_ptr_range().end.addr())
    }

    /// Set if this is no message but a notice about its partition.
    #[inline]
    pub(crate) fn error(&self) -> Option<RDKafkaErrorCode> {
        let code = self.fields().err;
        (code != native::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR).then(|| code.into())
    }

    #[inline]
    pub fn headers(&self) -> impl Iterator<Item = Header<'_>> {
        let mut list = ptr::null_mut();
        // SAFETY: the message is alive. With no headers, `list` stays null.
        unsafe { native::rd_kafka_message_headers(self.native.as_ptr(), &mut list) };
        (0..).map_while(move |index| {
            let (mut name, mut value, mut length) = (ptr::null(), ptr::null(), 0);
            // SAFETY: the list belongs to the message. Past its end, `name` stays null; otherwise it is a C string.
            unsafe {
                native::rd_kafka_header_get_all(
                    NonNull::new(list)?.as_ptr(),
                    index,
                    &mut name,
                    &mut value,
                    &mut length,
                );
                (!name.is_null()).then(|| (CStr::from_ptr(name).to_bytes(), self.bytes(value, length)))
            }
        })
    }

    /// The value of the last header with this name.
    #[inline]
    pub fn header(&self, wanted: &str) -> Option<&[u8]> {
        if self.header_room.is_some_and(|room| room < wanted.len()) {
            return None;
        }
        self.headers().filter(|(name, _)| *name == wanted.as_bytes()).last()?.1
    }
}

impl Drop for Message {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the message is ours, and its batch keeps the client alive until after this.
        unsafe { native::rd_kafka_message_destroy(self.native.as_ptr()) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_linked_librdkafka_is_the_proved_one() {
        let advice = "run test_a_header_wins_over_the_prefix_anywhere_in_a_batch with PROVED_VERSION set to this one";
        assert_eq!(rdkafka::util::get_rdkafka_version().0, super::PROVED_VERSION, "{advice}");
    }
}
