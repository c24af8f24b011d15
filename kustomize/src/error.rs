//! The one error of a build. It gathers its place on the way up: the object, the field, and the
//! kustomization.

use std::fmt::Display;

/// Why a [`Host`](crate::Host) could not read or fetch something.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a folder cannot be built. It names files, fields and objects, never an object's values.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    cause: Option<Cause>,
    /// Whether it names its kustomization. Those that only led to it then add nothing.
    is_placed: bool,
}

impl Error {
    /// The host's own error, if that is what stopped the build.
    pub fn into_cause(self) -> Option<Cause> {
        self.cause
    }

    pub(crate) fn of_host(cause: Cause) -> Self {
        let mut error = Self::from(cause.to_string());
        error.cause = Some(cause);
        error
    }

    pub(crate) fn within(mut self, place: impl Display) -> Self {
        if !self.is_placed {
            self.message = format!("{place}: {}", self.message);
        }
        self
    }

    pub(crate) fn in_kustomization(self, label: &str) -> Self {
        Self {
            is_placed: true,
            ..self.within(label)
        }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self {
            message,
            cause: None,
            is_placed: false,
        }
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl From<secateur_renderer::Error> for Error {
    fn from(error: secateur_renderer::Error) -> Self {
        error.to_string().into()
    }
}
