//! A broker and a registry inside this process, for trying things with nothing installed.
//!
//! Both keep everything in memory. They are a convenience: real Kafka decides what is true.

mod admin;
mod api;
mod broker;
mod forwarder;
mod requests;
mod store;

use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use rdkafka::error::RDKafkaErrorCode as Code;
use tokio::{net::TcpListener, runtime::Runtime};

pub use admin::MOST_PARTITIONS;

pub struct Sandbox {
    pub broker_address: String,
    pub registry_url: String,
    broker: broker::Broker,
    _runtime: Runtime,
}

impl Sandbox {
    /// Listens on loopback. Port 0 takes any free port.
    pub fn start(kafka_port: u16, registry_port: u16) -> Result<Sandbox> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listen = |port: u16| -> Result<(u16, TcpListener)> {
            let bound = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, port)));
            let listener = bound.with_context(|| format!("cannot listen on port {port}"))?;
            Ok((listener.local_addr()?.port(), listener))
        };
        let ((kafka_port, kafka), (registry_port, registry)) = (listen(kafka_port)?, listen(registry_port)?);
        let broker = broker::Broker::start(kafka_port)?;
        runtime.spawn(forwarder::serve(kafka, broker.clone()));
        runtime.spawn(axum::serve(registry, api::router()).into_future());
        Ok(Sandbox {
            broker_address: format!("localhost:{kafka_port}"),
            registry_url: format!("http://localhost:{registry_port}"),
            broker,
            _runtime: runtime,
        })
    }

    /// A topic that exists is left alone.
    pub fn create_topic(&self, name: &str, partitions: i32) -> Result<()> {
        match self.broker.create_topic(name, partitions) {
            Ok(()) | Err(Code::TopicAlreadyExists) => Ok(()),
            Err(code) => bail!("the sandbox cannot create the topic {name}: {code}"),
        }
    }

    pub fn delete_topic(&self, name: &str) {
        self.broker.delete_topic(name).ok(); // It fails only for a topic that is not there.
    }
}
