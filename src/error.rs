//! What can go wrong, sorted by whose fault it is.

use std::fmt::Display;
use std::path::Path;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A file or option is wrong. The message names it and the cure.
    #[error("{0}")]
    Input(String),
    /// The case is valid for MFC but needs features that fluxwall lacks.
    #[error("{source_name}: needs {}, which fluxwall does not support yet", .features.join(" and "))]
    Unsupported { source_name: String, features: Vec<String> },
    /// The flow left the physical range, or its step did. Every rank meets this error together.
    #[error("{0}")]
    Flow(String),
    /// The device or the output failed.
    #[error("{0}")]
    Run(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn exit_status(&self) -> u8 {
        if matches!(self, Self::Run(_) | Self::Flow(_)) { 1 } else { 2 }
    }
}

/// Names the file in a library's error.
pub(crate) trait AtPath<T> {
    fn reading(self, path: &Path) -> Result<T>;
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> AtPath<T> for std::result::Result<T, E> {
    fn reading(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::Input(format!("{}: {error}", path.display())))
    }

    fn writing(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::Run(format!("cannot write {}: {error}", path.display())))
    }
}
