//! librdkafka's calls that take a topic's handle. rdkafka's own way to send looks the topic up for every message.
#![allow(unsafe_code)]

use std::{ffi::CString, ptr, ptr::NonNull, sync::Arc, time::Duration};

use rdkafka::producer::{BaseProducer, Producer, ProducerContext};
use rdkafka::types::{RDKafkaMessage, RDKafkaRespErr};
use rdkafka::{bindings as native, error::RDKafkaErrorCode};

use super::Outgoing;

/// Lets the partitioner choose.
pub const ANY_PARTITION: i32 = -1;

pub struct Handle {
    topic: NonNull<native::rd_kafka_topic_t>,
    client: *mut native::rd_kafka_t,
    _owner: Arc<dyn Send + Sync>,
}

#[inline]
fn raw(bytes: Option<&[u8]>) -> (*mut std::ffi::c_void, usize) {
    bytes.map_or((ptr::null_mut(), 0), |bytes| (bytes.as_ptr().cast_mut().cast(), bytes.len()))
}

impl Handle {
    pub fn new<C: ProducerContext<DeliveryOpaque = usize> + 'static>(
        producer: &Arc<BaseProducer<C>>,
        topic: &str,
    ) -> Option<Handle> {
        let (client, name) = (producer.client().native_ptr(), CString::new(topic).ok()?);
        // SAFETY: the client is alive and `_owner` keeps it so. The name is copied.
        let topic = unsafe { native::rd_kafka_topic_new(client, name.as_ptr(), ptr::null_mut()) };
        Some(Handle { topic: NonNull::new(topic)?, client, _owner: producer.clone() })
    }

    /// Where Java's partitioner puts a key, of `count` partitions.
    #[inline]
    pub fn partition_of(&self, key: &[u8], count: i32) -> i32 {
        let ((key, length), nothing) = (raw(Some(key)), ptr::null_mut());
        // SAFETY: the call only reads the key. It divides by the count, which is at least one.
        unsafe {
            native::rd_kafka_msg_partitioner_murmur2(self.topic.as_ptr(), key, length, count.max(1), nothing, nothing)
        }
    }

    /// Queues messages that have no headers and no timestamps, with one look at the clock for all.
    /// Returns each one's outcome. After a full queue it takes none.
    pub fn send_all<'a>(
        &self,
        messages: impl Iterator<Item = Outgoing<'a>>,
        partition: i32,
    ) -> Vec<Result<(), RDKafkaErrorCode>> {
        let (err, rkt) = (RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR, ptr::null_mut());
        let describe = |message: Outgoing| {
            let ((key, key_len), (payload, len)) = (raw(message.key), raw(message.value));
            let _private = ptr::without_provenance_mut(message.mark);
            RDKafkaMessage { err, rkt, partition, payload, len, key, key_len, offset: 0, _private }
        };
        let mut messages: Vec<RDKafkaMessage> = messages.map(describe).collect();
        let (flags, count) = (native::RD_KAFKA_MSG_F_COPY, messages.len() as i32);
        // SAFETY: the messages point to the caller's bytes, which the call only reads, and copies before it returns.
        unsafe { native::rd_kafka_produce_batch(self.topic.as_ptr(), partition, flags, messages.as_mut_ptr(), count) };
        messages.iter().map(|message| if message.err == err { Ok(()) } else { Err(message.err.into()) }).collect()
    }

    /// Queues any one message.
    pub fn send(&self, message: &Outgoing) -> Result<(), RDKafkaErrorCode> {
        use native::{rd_kafka_vtype_t::*, rd_kafka_vu_s__bindgen_ty_1 as Value};
        let bytes = |bytes| {
            let (ptr, size) = raw(bytes);
            Value { mem: native::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 { ptr, size } }
        };
        let part = |vtype, u| native::rd_kafka_vu_t { vtype, u };
        // SAFETY: all bytes are copied before the calls return. The headers are ours again only if the message fails.
        unsafe {
            let headers = native::rd_kafka_headers_new(message.headers.len());
            for &(name, value) in message.headers {
                let (start, size) = raw(value);
                native::rd_kafka_header_add(headers, name.as_ptr().cast(), name.len() as _, start, size as _);
            }
            let parts = [
                part(RD_KAFKA_VTYPE_RKT, Value { rkt: self.topic.as_ptr() }),
                part(RD_KAFKA_VTYPE_MSGFLAGS, Value { i: native::RD_KAFKA_MSG_F_COPY }),
                part(RD_KAFKA_VTYPE_KEY, bytes(message.key)),
                part(RD_KAFKA_VTYPE_VALUE, bytes(message.value)),
                part(RD_KAFKA_VTYPE_HEADERS, Value { headers }),
                part(RD_KAFKA_VTYPE_TIMESTAMP, Value { i64_: message.timestamp.unwrap_or(0) }),
                part(RD_KAFKA_VTYPE_OPAQUE, Value { ptr: ptr::without_provenance_mut(message.mark) }),
            ];
            let error = native::rd_kafka_produceva(self.client, parts.as_ptr(), parts.len());
            if error.is_null() {
                return Ok(());
            }
            let code = native::rd_kafka_error_code(error);
            native::rd_kafka_error_destroy(error);
            native::rd_kafka_headers_destroy(headers);
            Err(code.into())
        }
    }

    /// Has librdkafka send all that it holds now, full batch or not, and waits this long for the broker.
    /// rdkafka's own `flush` asks for no time at all, which is too brief for the sending thread to notice.
    pub fn hurry(&self, wait: Duration) {
        // SAFETY: the client is alive.
        unsafe { native::rd_kafka_flush(self.client, wait.as_millis() as i32) };
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the client is still alive.
        unsafe { native::rd_kafka_topic_destroy(self.topic.as_ptr()) }
    }
}
