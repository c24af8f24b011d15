//! What can go wrong beyond a single request: finding the cluster, logging in, or asking about a kind.

use crate::{Class, Failure};

/// Why a cluster could not be used. Its text holds no credential and no Secret value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}")]
    Kubeconfig(String),
    #[error(transparent)]
    Request(#[from] Failure),
    #[error(
        "the API group {group} is unreachable, so {object} cannot be read; see why with \
         `kubectl get apiservices`, then run again"
    )]
    Unreachable { group: String, object: String },
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn class(&self) -> Class {
        match self {
            Self::Kubeconfig(_) => Class::Invalid,
            Self::Request(failure) => failure.class(),
            Self::Unreachable { .. } => Class::Internal,
        }
    }
}
