//! The error of an operation. Its text says what is wrong and what to do.

use secateur_applier::Class;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Engine(#[from] secateur_engine::Error),
    #[error(transparent)]
    Applier(#[from] secateur_applier::Error),
    /// The server did not take a request for the controller.
    #[error("cannot change Engine {name}: {why}")]
    Unchanged {
        name: String,
        why: String,
        class: Class,
    },
    /// What is held is no longer what the digest stands for.
    #[error(
        "digest {digest} is stale, so nothing was approved; `secateur approve {name}` shows what is held now"
    )]
    StaleDigest { name: String, digest: String },
    #[error("{0}")]
    Message(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The broad sort of the error. Whatever is wrong with a source counts as invalid input.
    pub fn class(&self) -> Class {
        match self {
            Self::Applier(error) => error.class(),
            Self::Unchanged { class, .. } => *class,
            Self::StaleDigest { .. } => Class::Conflict,
            Self::Engine(_) | Self::Message(_) => Class::Invalid,
        }
    }
}
