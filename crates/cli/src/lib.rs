//! What the three binaries share: flags, rendering and exit status.

mod connection;
mod exit;
mod explain;
pub mod findings;
mod includes;
mod output;
pub mod signals;
pub mod style;
pub mod text;

pub use connection::{Connection, connect_child};
pub use exit::{No, print, run, say};
pub use includes::Includes;
pub use output::{Key, Output, Place, Printer, Record};

// With `override`, librdkafka's allocation for each message goes through it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
