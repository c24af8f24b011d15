//! The error that commands return to `main`.
//!
//! The libraries' errors already say what is wrong and what to do, so they pass through unchanged.

use std::io;
use std::path::PathBuf;

/// Why a command failed. `main` prints it, once.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Engine(#[from] secateur_engine::Error),
    #[error(transparent)]
    Applier(#[from] secateur_applier::Error),
    #[error(transparent)]
    Operation(#[from] secateur_operations::Error),
    #[error(transparent)]
    Sandbox(#[from] secateur_sandbox::Error),
    #[error(transparent)]
    Source(#[from] secateur_source::Error),
    #[error(transparent)]
    Renderer(#[from] secateur_renderer::Error),
    #[error(transparent)]
    Template(Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot {verb} {}: {cause}", path.display())]
    File {
        verb: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("cannot {what}: {cause}")]
    System {
        what: &'static str,
        cause: io::Error,
    },
    #[error("stopped unexpectedly: {0}")]
    Task(#[from] tokio::task::JoinError),
    /// Says what is wrong and what to do.
    #[error("{0}")]
    Message(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// For `map_err`. An `io::Error` names neither the file nor what was tried.
    pub(crate) fn file(
        verb: &'static str,
        path: impl Into<PathBuf>,
    ) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        move |cause| Self::File { verb, path, cause }
    }

    /// For `map_err`, where no file is involved.
    pub(crate) fn system(what: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::System { what, cause }
    }
}
