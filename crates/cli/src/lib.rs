//! What `producer`, `consumer` and `schema-lab` share: flags, rendering and exit status.

mod connection;
mod event;
mod exit;
mod explain;
pub mod findings;
mod includes;
mod output;
mod record;
pub mod screen;
pub mod signals;
pub mod style;
pub mod text;

pub use connection::{Connection, connect_child};
pub use exit::{No, print, run, say};
pub use includes::Includes;
pub use output::{Output, Printer};
pub use record::{Key, Place, Record};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
