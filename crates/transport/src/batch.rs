//! librdkafka's batch consume call, which rdkafka does not wrap. Small messages read about three times as fast with it.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::{ptr, ptr::NonNull, sync::Arc, time::Duration};

use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::{bindings as native, error::RDKafkaErrorCode, types::RDKafkaMessage};

const BATCH_SIZE: usize = 256;

/// Keeps the client alive for as long as anything points into it.
type Owner = Arc<dyn Send + Sync>;

/// A queue for messages alone. Rebalances and commits stay on the consumer's own, where rdkafka serves them.
pub(crate) struct Queue {
    queue: NonNull<native::rd_kafka_queue_t>,
    client: *mut native::rd_kafka_t,
    owner: Owner,
}

impl Queue {
    pub fn new<C: ConsumerContext + 'static>(consumer: &Arc<BaseConsumer<C>>) -> Option<Queue> {
        let client = consumer.client().native_ptr();
        // SAFETY: the client is alive, and `owner` keeps it so.
        let queue = NonNull::new(unsafe { native::rd_kafka_queue_new(client) })?;
        Some(Queue { queue, client, owner: consumer.clone() })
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
        let mut messages: Vec<Message> = Vec::with_capacity(most);
        // SAFETY: `Message` is a transparent pointer, there is room for `most`, and the call says how many it set.
        unsafe {
            let slots = messages.as_mut_ptr().cast();
            let count = native::rd_kafka_consume_batch_queue(self.queue.as_ptr(), wait.as_millis() as i32, slots, most);
            messages.set_len(count.max(0) as usize);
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

#[repr(transparent)]
pub struct Message(NonNull<RDKafkaMessage>);

/// A name and a value, which may be null.
pub type Header<'a> = (&'a [u8], Option<&'a [u8]>);

impl Message {
    #[inline]
    fn fields(&self) -> &RDKafkaMessage {
        // SAFETY: the message is ours until it is dropped.
        unsafe { self.0.as_ref() }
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

    /// In milliseconds since 1970.
    #[inline]
    pub fn timestamp(&self) -> Option<i64> {
        // SAFETY: the message is alive, and the kind of its timestamp need not be taken.
        Some(unsafe { native::rd_kafka_message_timestamp(self.0.as_ptr(), ptr::null_mut()) }).filter(|time| *time >= 0)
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
        unsafe { native::rd_kafka_message_headers(self.0.as_ptr(), &mut list) };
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
        self.headers().filter(|(name, _)| *name == wanted.as_bytes()).last()?.1
    }
}

impl Drop for Message {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the message is ours, and its batch keeps the client alive until after this.
        unsafe { native::rd_kafka_message_destroy(self.0.as_ptr()) }
    }
}
