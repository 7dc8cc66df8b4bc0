//! librdkafka's two produce calls that take a topic's handle. rdkafka's own looks the topic up for every message.
#![allow(unsafe_code)]

use std::{ffi::CString, ops::Range, ptr, ptr::NonNull, sync::Arc, time::Duration};

use rdkafka::producer::{BaseProducer, Producer, ProducerContext};
use rdkafka::types::{RDKafkaMessage, RDKafkaRespErr};
use rdkafka::{bindings as native, error::RDKafkaErrorCode};

use super::Outgoing;

/// Lets the partitioner choose.
pub const ANY_PARTITION: i32 = -1;

/// Messages without headers or timestamps, waiting to be handed over together.
pub struct Outbox {
    topic: NonNull<native::rd_kafka_topic_t>,
    client: *mut native::rd_kafka_t,
    bytes: Vec<u8>,
    /// Each message's mark, and where its key and its value lie in `bytes`.
    waiting: Vec<(usize, [Option<Range<usize>>; 2])>,
    _owner: Arc<dyn Send + Sync>,
}

impl Outbox {
    pub fn new<C: ProducerContext<DeliveryOpaque = usize> + 'static>(
        producer: &Arc<BaseProducer<C>>,
        topic: &str,
    ) -> Option<Outbox> {
        let (client, name) = (producer.client().native_ptr(), CString::new(topic).ok()?);
        // SAFETY: the client is alive and `_owner` keeps it so. The name is copied.
        let topic = unsafe { native::rd_kafka_topic_new(client, name.as_ptr(), ptr::null_mut()) };
        let topic = NonNull::new(topic)?;
        Some(Outbox { topic, client, bytes: Vec::new(), waiting: Vec::new(), _owner: producer.clone() })
    }

    #[inline]
    pub fn push(&mut self, mark: usize, key: Option<&[u8]>, value: Option<&[u8]>) {
        let mut keep = |part: &[u8]| {
            self.bytes.extend_from_slice(part);
            self.bytes.len() - part.len()..self.bytes.len()
        };
        let parts = [key.map(&mut keep), value.map(keep)];
        self.waiting.push((mark, parts));
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    pub fn has_keys(&self) -> bool {
        self.waiting.iter().any(|(_, [key, _])| key.is_some())
    }

    /// Returns librdkafka's reason for the first message that it did not take.
    /// After a full queue it takes none, so those that stay here are still in order.
    pub fn hand_over(&mut self, partition: i32) -> Option<RDKafkaErrorCode> {
        let raw = |part: &Option<Range<usize>>| {
            part.clone().map_or((ptr::null_mut(), 0), |range| {
                (self.bytes[range.clone()].as_ptr().cast_mut().cast(), range.len())
            })
        };
        let (err, rkt) = (RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR, ptr::null_mut());
        let describe = |(mark, [key, value]): &(usize, [_; 2])| {
            let ((key, key_len), (payload, len)) = (raw(key), raw(value));
            let _private = ptr::without_provenance_mut(*mark);
            RDKafkaMessage { err, rkt, partition, payload, len, key, key_len, offset: 0, _private }
        };
        let mut messages: Vec<RDKafkaMessage> = self.waiting.iter().map(describe).collect();
        let (flags, count) = (native::RD_KAFKA_MSG_F_COPY, messages.len() as i32);
        // SAFETY: the messages point into `bytes`, which the call only reads, and copies before it returns.
        unsafe { native::rd_kafka_produce_batch(self.topic.as_ptr(), partition, flags, messages.as_mut_ptr(), count) };
        let mut outcomes = messages.iter();
        self.waiting.retain(|_| outcomes.next().is_some_and(|message| message.err != err));
        if self.waiting.is_empty() {
            self.bytes.clear();
        }
        messages.iter().find(|message| message.err != err).map(|message| message.err.into())
    }

    /// Hands over one message at once, for what the batch call cannot carry.
    pub fn pass(&self, message: &Outgoing) -> Result<(), RDKafkaErrorCode> {
        use native::{rd_kafka_vtype_t::*, rd_kafka_vu_s__bindgen_ty_1 as Value};
        let raw = |part: Option<&[u8]>| part.map_or((ptr::null(), 0), |bytes| (bytes.as_ptr(), bytes.len()));
        let bytes = |part| {
            let (start, size) = raw(part);
            Value { mem: native::rd_kafka_vu_s__bindgen_ty_1__bindgen_ty_1 { ptr: start.cast_mut().cast(), size } }
        };
        // SAFETY: all bytes are copied before the calls return. The headers are ours again only if the message fails.
        unsafe {
            let headers = native::rd_kafka_headers_new(message.headers.len());
            for &(name, value) in message.headers {
                let (start, size) = raw(value);
                native::rd_kafka_header_add(headers, name.as_ptr().cast(), name.len() as _, start.cast(), size as _);
            }
            let parts = [
                (RD_KAFKA_VTYPE_RKT, Value { rkt: self.topic.as_ptr() }),
                (RD_KAFKA_VTYPE_MSGFLAGS, Value { i: native::RD_KAFKA_MSG_F_COPY }),
                (RD_KAFKA_VTYPE_KEY, bytes(message.key)),
                (RD_KAFKA_VTYPE_VALUE, bytes(message.value)),
                (RD_KAFKA_VTYPE_HEADERS, Value { headers }),
                (RD_KAFKA_VTYPE_TIMESTAMP, Value { i64_: message.timestamp.unwrap_or(0) }),
                (RD_KAFKA_VTYPE_OPAQUE, Value { ptr: ptr::without_provenance_mut(message.mark) }),
            ];
            let parts = parts.map(|(vtype, u)| native::rd_kafka_vu_t { vtype, u });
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

    /// Drops what is waiting, and returns its marks.
    pub fn abandon(&mut self) -> Vec<usize> {
        self.bytes.clear();
        self.waiting.drain(..).map(|(mark, _)| mark).collect()
    }

    /// Has librdkafka send all that it holds now, full batch or not, and waits this long for the broker.
    /// rdkafka's own `flush` asks for no time at all, which is too brief for the sending thread to notice.
    pub fn hurry(&self, wait: Duration) {
        // SAFETY: the client is alive.
        unsafe { native::rd_kafka_flush(self.client, wait.as_millis() as i32) };
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the client is still alive.
        unsafe { native::rd_kafka_topic_destroy(self.topic.as_ptr()) }
    }
}
