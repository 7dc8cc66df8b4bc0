//! Where a schema comes from, and what it is compared with.
//!
//! A [`Loader`] turns SCHEMA arguments into versions, each with its own named types. A [`History`] puts them in
//! order, and says which are judged, against which, and in what mode. A [`repository`] does both for all its files.

mod built_in;
mod folder;
mod git;
mod history;
mod idl;
mod load;
mod order;
mod process;
pub mod repository;
pub mod text;
mod timeline;
mod tree;
mod types;
mod version;

pub use built_in::{built_in, sample_users, writer_name};
pub use git::paths_from_root;
pub use history::History;
pub use load::Loader;
pub use order::natural_order;
pub use process::run_with_input;
pub use version::Version;
use version::is_key;
