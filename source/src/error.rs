use std::io;
use std::path::Path;

/// What kind of failure an [`Error`] is, for metrics and for deciding when to retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    NotFound,
    /// Credentials are missing or refused, or the server's identity is not trusted.
    Forbidden,
    Timeout,
    RateLimited,
    /// The request or the content is wrong, and trying again will not help.
    Invalid,
    /// The server is unreachable or failing.
    Unavailable,
    Internal,
}

/// Why a source could not be read. It never holds a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    class: Class,
    message: String,
}

impl Error {
    pub fn class(&self) -> Class {
        self.class
    }

    pub(crate) fn new(class: Class, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { class, message }
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(Class::NotFound, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Class::Invalid, message)
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        let class = match error.kind() {
            io::ErrorKind::NotFound => Class::NotFound,
            io::ErrorKind::PermissionDenied => Class::Forbidden,
            _ => Class::Internal,
        };
        Self::new(class, format!("{}: {error}", path.display()))
    }
}
