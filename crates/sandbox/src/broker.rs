//! librdkafka's built-in broker, with the calls that rdkafka does not wrap.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_int};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{ClientConfig, bindings as native, types::RDKafkaRespErr};

/// The key of Kafka's produce request, and the last version that the forwarder can look into.
const PRODUCE: (i16, i16) = (0, 8);
/// For each topic. The broker silently discards a partition's oldest messages past this size, so more is refused.
const BUDGET: usize = 5 << 20;
/// The keys of JoinGroup, Heartbeat, LeaveGroup and SyncGroup, each with the last version that the broker can parse.
/// It offers later ones too, which librdkafka never sends, but Java and franz-go do.
const GROUP_REQUESTS: [(i16, i16); 4] = [(11, 5), (12, 3), (13, 2), (14, 3)];

/// The client that owns the broker. The broker has a thread of its own, and every call here is safe from any other.
#[derive(Clone)]
pub struct Broker {
    owner: Arc<BaseProducer>,
    /// The port that it chose for itself.
    pub address: String,
    /// The bytes that were sent to each topic.
    spent: Arc<Mutex<HashMap<String, usize>>>,
}

impl Broker {
    /// Starts a broker that tells clients to come to `advertised_port`.
    pub fn start(advertised_port: u16) -> Result<Broker> {
        let owner = Arc::new(ClientConfig::new().set("test.mock.num.brokers", "1").create()?);
        let mut broker = Broker { owner, address: String::new(), spent: Arc::default() };
        let cluster = broker.cluster();
        ensure!(!cluster.is_null(), "librdkafka did not start its built-in broker");
        // SAFETY: the cluster lives as long as its owner, and the strings are copied before the calls return.
        unsafe {
            broker.address = CStr::from_ptr(native::rd_kafka_mock_cluster_bootstraps(cluster)).to_string_lossy().into();
            native::rd_kafka_mock_broker_set_host_port(cluster, 1, c"127.0.0.1".as_ptr(), advertised_port.into());
            native::rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 100);
            native::rd_kafka_mock_set_group_consumer_heartbeat_interval_ms(cluster, 100);
            // With no controller, every admin call would wait for one until its time is up.
            native::rd_kafka_mock_set_controller_id(cluster, 1);
            for (key, newest) in GROUP_REQUESTS.into_iter().chain([PRODUCE]) {
                native::rd_kafka_mock_set_apiversion(cluster, key, 0, newest);
            }
        }
        Ok(broker)
    }

    fn cluster(&self) -> *mut native::rd_kafka_mock_cluster_t {
        // SAFETY: the owner is alive.
        unsafe { native::rd_kafka_handle_mock_cluster(self.owner.client().native_ptr()) }
    }

    pub fn create_topic(&self, name: &str, partitions: i32) -> Result<(), Code> {
        let topic = CString::new(name).map_err(|_| Code::InvalidTopic)?;
        // SAFETY: the cluster is alive, and the name is copied.
        checked(unsafe { native::rd_kafka_mock_topic_create(self.cluster(), topic.as_ptr(), partitions, 1) })
    }

    pub fn delete_topic(&self, name: &str) -> Result<(), Code> {
        let topic = CString::new(name).map_err(|_| Code::InvalidTopic)?;
        self.spent().remove(name);
        // SAFETY: the cluster is alive, and the name is copied.
        checked(unsafe { native::rd_kafka_mock_topic_delete(self.cluster(), topic.as_ptr()) })
    }

    /// Counts a batch that is on its way. If that is more than its topic has room for, the broker will refuse it.
    pub fn charge(&self, name: &str, partition: i32, bytes: usize) {
        let mut spent = self.spent();
        let spent = spent.entry(name.to_owned()).or_default();
        *spent += bytes;
        if *spent > BUDGET
            && let Ok(topic) = CString::new(name)
        {
            let (cluster, error) = (self.cluster(), RDKafkaRespErr::RD_KAFKA_RESP_ERR_POLICY_VIOLATION as c_int);
            // SAFETY: the cluster is alive, the name is copied, and one error follows the count of one.
            unsafe {
                native::rd_kafka_mock_partition_push_request_errors(
                    cluster,
                    topic.as_ptr(),
                    partition,
                    PRODUCE.0,
                    1,
                    error,
                )
            };
        }
    }

    fn spent(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn checked(outcome: RDKafkaRespErr) -> Result<(), Code> {
    if outcome == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR { Ok(()) } else { Err(outcome.into()) }
}
