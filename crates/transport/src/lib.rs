//! Everything that crosses the network: Confluent's framing, the registry, and reading and writing topics.

mod admin;
mod batch;
mod broker;
mod catalog;
pub mod dead_letters;
mod event;
pub mod frame;
mod groups;
mod observer;
mod reader;
pub mod registry;
mod requests;
mod scout;
mod settings;
pub mod timestamp;
mod writer;

pub use admin::Admin;
pub use batch::{Batch, Header, Message};
pub use broker::check_name as check_topic_name;
pub use catalog::{Catalog, Opened, Reading, Unopened};
pub use dead_letters::DeadLetters;
pub use event::{Event, EventHeader};
pub use groups::{Group, Groups, Progress};
pub use observer::Notify;
pub use reader::{Cause, Gap, Polled, Seek, TopicReader, Until, Window};
pub use registry::Registry;
pub use scout::{Edges, Offsets};
pub use settings::Settings;
pub use writer::{Doubt, Outgoing, Refused, TopicWriter, Undelivered};
