//! The flag that names files of shared types.

use std::path::PathBuf;

use sources::Loader;

use crate::Connection;

#[derive(clap::Args, Clone, Default)]
pub struct Includes {
    /// A file or folder of named types that the schemas use, beside those in each schema's own folder
    #[arg(long = "include", value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

impl Includes {
    pub fn loader<'a>(&self, connection: &'a Connection) -> Loader<'a> {
        Loader::new(&self.paths, || connection.settings())
    }
}
