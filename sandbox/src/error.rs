//! Why a sandbox did not start. An error about a program quotes the end of its log, since the log
//! is removed with the sandbox.

use std::io;
use std::path::Path;

/// Why a sandbox could not be started or restarted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The version that was asked for cannot be read.
    #[error("`{0}` is not a Kubernetes version; write one such as 1.34 or 1.34.3")]
    Version(String),
    /// No suitable programs were found, and installing them failed.
    #[error(
        "cannot install the sandbox's Kubernetes {version}: {reason}\n\
         put etcd, kube-apiserver and kube-controller-manager on PATH or in KUBEBUILDER_ASSETS instead"
    )]
    Install { version: String, reason: String },
    /// A program ended before it was ready, as it does for a flag that it does not know.
    #[error("the sandbox's {program} stopped as it started; its log ends:\n{log}")]
    Exited { program: &'static str, log: String },
    /// A program kept running, but never became ready.
    #[error("the sandbox's {program} was not ready after {seconds} s; its log ends:\n{log}")]
    NotReady {
        program: &'static str,
        seconds: u64,
        log: String,
    },
    /// The operating system refused something, such as a file or a port.
    #[error("the sandbox cannot {action}: {cause}")]
    System { action: String, cause: io::Error },
}

impl Error {
    pub(crate) fn system(action: impl Into<String>, cause: impl Into<io::Error>) -> Self {
        Self::System {
            action: action.into(),
            cause: cause.into(),
        }
    }

    pub(crate) fn write(path: &Path, cause: io::Error) -> Self {
        Self::system(format!("write {}", path.display()), cause)
    }

    pub(crate) fn is_port_taken(&self) -> bool {
        matches!(self, Self::Exited { log, .. } if log.contains("address already in use"))
    }
}
