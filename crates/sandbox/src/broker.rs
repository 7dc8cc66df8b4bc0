//! librdkafka's built-in broker, with the calls that rdkafka does not wrap.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::sync::Arc;

use anyhow::{Result, ensure};
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{ClientConfig, bindings as native, types::RDKafkaRespErr};

/// The key of Kafka's produce request.
pub const PRODUCE: i16 = 0;
/// The keys of JoinGroup, Heartbeat, LeaveGroup and SyncGroup, each with the last version that the broker can parse.
/// It offers later ones too, which librdkafka never sends, but Java and franz-go do.
const GROUP_REQUESTS: [(i16, i16); 4] = [(11, 5), (12, 3), (13, 2), (14, 3)];

/// The client that owns the broker. The broker has a thread of its own, and every call here is safe from any other.
#[derive(Clone)]
pub struct Broker {
    owner: Arc<BaseProducer>,
    /// The port that it chose for itself.
    pub address: String,
}

impl Broker {
    /// Starts a broker that tells clients to come to `advertised_port`.
    pub fn start(advertised_port: u16) -> Result<Broker> {
        let owner = Arc::new(ClientConfig::new().set("test.mock.num.brokers", "1").create()?);
        let mut broker = Broker { owner, address: String::new() };
        let cluster = broker.cluster();
        ensure!(!cluster.is_null(), "librdkafka did not start its built-in broker");
        // SAFETY: the cluster lives as long as its owner, and the strings are copied before the calls return.
        unsafe {
            broker.address = CStr::from_ptr(native::rd_kafka_mock_cluster_bootstraps(cluster)).to_string_lossy().into();
            native::rd_kafka_mock_broker_set_host_port(cluster, 1, c"127.0.0.1".as_ptr(), advertised_port.into());
            native::rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 100);
            for (key, newest) in GROUP_REQUESTS {
                native::rd_kafka_mock_set_apiversion(cluster, key, 0, newest);
            }
        }
        Ok(broker)
    }

    fn cluster(&self) -> *mut native::rd_kafka_mock_cluster_t {
        // SAFETY: the owner is alive.
        unsafe { native::rd_kafka_handle_mock_cluster(self.owner.client().native_ptr()) }
    }

    pub fn create_topic(&self, name: &str) -> Result<()> {
        let topic = CString::new(name)?;
        // SAFETY: the cluster is alive, and the name is copied.
        let outcome = unsafe { native::rd_kafka_mock_topic_create(self.cluster(), topic.as_ptr(), 1, 1) };
        ensure!(outcome == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR, "the sandbox cannot create the topic {name}");
        Ok(())
    }

    pub fn refuse_next_produce(&self) {
        let error = RDKafkaRespErr::RD_KAFKA_RESP_ERR_POLICY_VIOLATION;
        // SAFETY: the cluster is alive, and the one error is copied.
        unsafe { native::rd_kafka_mock_push_request_errors_array(self.cluster(), PRODUCE, 1, &error) }
    }
}
