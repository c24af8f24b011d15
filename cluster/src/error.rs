//! The error of operations that are more than one request, such as logging in or a lookup.
//!
//! A single request fails with a [`Failure`], which [`Error`] wraps.

use crate::{Class, Failure};

/// Why a cluster could not be used. Its text holds no credential and no Secret value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kubeconfig is missing or unusable, or logging in with it failed.
    #[error("{0}")]
    Kubeconfig(String),
    /// A request failed.
    #[error(transparent)]
    Request(#[from] Failure),
    /// The object's API group did not answer, so whether the object exists is unknown.
    #[error(
        "the API group {group} is unreachable, so {object} cannot be read; see why with \
         `kubectl get apiservices`, then run again"
    )]
    Unreachable { group: String, object: String },
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The class that metrics count this error under.
    pub fn class(&self) -> Class {
        match self {
            Self::Kubeconfig(_) => Class::Invalid,
            Self::Request(failure) => failure.class(),
            Self::Unreachable { .. } => Class::Internal,
        }
    }
}
