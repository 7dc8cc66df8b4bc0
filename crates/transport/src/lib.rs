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
pub use observer::Notify;
pub use reader::{Cause, Gap, Polled, TopicReader, Until};
pub use registry::Registry;
pub use settings::Settings;
pub use writer::{Doubt, Outgoing, Refused, TopicWriter, Undelivered};
