//! Everything that crosses the network: Confluent's framing, the registry, and reading and writing topics.

mod admin;
mod batch;
mod broker;
mod catalog;
mod event;
pub mod frame;
mod observer;
mod reader;
pub mod registry;
mod requests;
mod settings;
mod writer;

pub use admin::Admin;
pub use batch::{Batch, Header, Message};
pub use catalog::{Catalog, ORIGIN_HEADER, Opened, Reading, Unopened};
pub use event::{Event, EventHeader};
pub use reader::{Cause, Gap, Polled, TopicReader, Until};
pub use registry::Registry;
pub use settings::Settings;
pub use writer::{Doubt, Outgoing, Refused, TopicWriter, Undelivered};

/// Tells the user something that is not a result.
pub type Notify = fn(&str);

/// How long a wait for Kafka goes unannounced. Rebalances and the moves of leaders are mostly over sooner.
const QUIET: std::time::Duration = std::time::Duration::from_secs(5);

pub const HOW_TO_START: &str = "Start one with `docker compose up`, `schema-lab up`, or `scripts/cluster up` \
                                followed by `eval \"$(scripts/cluster env)\"`.";
