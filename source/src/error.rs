//! The one error type of this crate. Its message is for people, and its [`Class`] is for programs.

use std::io::{self, ErrorKind};
use std::path::Path;

/// What kind of failure an [`Error`] is, for metrics and for deciding when to retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The repository, revision, version or path does not exist.
    NotFound,
    /// Credentials are missing or refused, or the server's identity is not trusted.
    Forbidden,
    /// The server, or a credential helper, took too long.
    Timeout,
    /// The server asks for fewer requests.
    RateLimited,
    /// The request or the content is wrong, and trying again will not help.
    Invalid,
    /// The server is unreachable or failing.
    Unavailable,
    /// Something failed on this machine, such as a write to the cache.
    Internal,
}

/// Why a source could not be read. It never holds a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    class: Class,
    message: String,
    symptom: Option<Symptom>,
}

/// A cause that a fetch can work around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Symptom {
    /// No connection was made, so the server has said nothing.
    Offline,
    NoTls,
    /// A download is not what its digest says.
    WrongDigest,
    /// The cache's disk, or our quota on it, has no room.
    DiskFull,
}

impl Error {
    /// Decide by this, never by the message, whose wording may change.
    pub fn class(&self) -> Class {
        self.class
    }

    pub(crate) fn new(class: Class, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            class,
            message,
            symptom: None,
        }
    }

    pub(crate) fn with(mut self, symptom: Symptom) -> Self {
        self.symptom = Some(symptom);
        self
    }

    pub(crate) fn shows(&self, symptom: Symptom) -> bool {
        self.symptom == Some(symptom)
    }

    /// Puts what was being done before the message.
    pub(crate) fn within(&self, context: &str) -> Self {
        let message = format!("{context}: {}", self.message);
        Self { message, ..*self }
    }

    pub(crate) fn with_fix(&self, fix: &str) -> Self {
        let message = format!("{}; {fix}", self.message);
        Self { message, ..*self }
    }

    /// From a socket, or from a reader that wrapped one of our own errors.
    pub(crate) fn network(error: io::Error) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        let unavailable = |why: &str| Self::new(Class::Unavailable, why);
        let text = error.to_string();
        // The standard library has no kind for a name that does not resolve.
        let is_unresolved = text.starts_with("failed to lookup address");
        match error.kind() {
            ErrorKind::TimedOut => Self::new(Class::Timeout, "timed out"),
            ErrorKind::UnexpectedEof => unavailable("the server hung up before it had finished"),
            ErrorKind::ConnectionRefused
            | ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable => unavailable(&text).with(Symptom::Offline),
            _ if is_unresolved => unavailable(&text).with(Symptom::Offline),
            _ => unavailable(&text),
        }
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(Class::NotFound, message)
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Class::Invalid, message)
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        let class = match error.kind() {
            ErrorKind::NotFound => Class::NotFound,
            ErrorKind::PermissionDenied => Class::Forbidden,
            _ => Class::Internal,
        };
        Self::new(class, format!("{}: {error}", path.display()))
    }
}

/// A server's words as one short line that cannot steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    let shown = |c: char| if c.is_control() { ' ' } else { c };
    text.trim().chars().map(shown).take(400).collect()
}
