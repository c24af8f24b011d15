//! Names what a [deferred](crate::Release::defer) component waits for.

use std::fmt;

/// What a component cannot be planned without.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Awaited {
    /// A kind that the cluster does not serve.
    Kind { api_version: String, kind: String },
    /// A ConfigMap or Secret of `valuesFrom`, in `targetNamespace`.
    Values { kind: String, name: String },
    /// A component that is itself set aside.
    Component(String),
    /// A fix for this error, which keeps the component from being fetched or rendered.
    Repair(String),
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kind { api_version, kind } => write!(f, "the kind {kind} in {api_version}"),
            Self::Values { kind, name } => write!(f, "its values in {kind} {name}"),
            Self::Repair(error) => write!(f, "a fix for this error: {error}"),
            Self::Component(name) => write!(f, "component {name}"),
        }
    }
}
