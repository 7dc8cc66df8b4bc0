//! No code. `cargo install` picks features for each package alone, and builds a library again if they differ.
//! All three packages depend on this crate, so they pick the same ones.
