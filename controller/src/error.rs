//! The controller's two kinds of error: one that stops it from starting, and one that fails a
//! single Engine.
//!
//! The second never ends the process. It is counted in a metric by its class, and shown in the
//! Engine's status.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use kube::client::AuthError;
use secateur_applier::Class;

use crate::error_type::ErrorType;

/// Why the controller could not start. Once it runs, no error ends it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The port for metrics or webhooks could not be bound.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        address: SocketAddr,
        cause: io::Error,
    },
    /// The file is unreadable or empty, so no push could ever be verified.
    #[error("cannot read the webhook's secret from {}: {cause}", path.display())]
    WebhookSecret { path: PathBuf, cause: io::Error },
    /// The name goes into a label selector and the name of a Lease, so it must suit both.
    #[error("`{0}` cannot name a shard; use up to 63 lower-case letters, digits and inner dashes")]
    Shard(String),
    /// A metric could not be registered, which is a fault in secateur.
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
}

/// Why work on an Engine failed. Its text holds no Secret value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Load(#[from] secateur_engine::Error),
    #[error(transparent)]
    Apply(#[from] secateur_applier::Error),
    #[error("cannot {attempt}: {}", describe(.cause))]
    Request {
        attempt: &'static str,
        cause: Box<kube::Error>,
    },
    #[error("cannot {0}: the API server did not answer in time")]
    Deadline(&'static str),
    #[error("the Engine cannot be read: {0}")]
    Malformed(String),
    #[error("this controller acts only as a ServiceAccount; set spec.serviceAccountName")]
    NoServiceAccount,
    #[error("Secret {0} does not exist; create it, or remove spec.kubeConfig")]
    NoKubeconfig(String),
    #[error("the kubeconfig in Secret {secret} {problem}")]
    Kubeconfig { secret: String, problem: String },
    #[error("dependsOn forms a cycle: {}; remove one of these dependencies", .0.join(" -> "))]
    Cycle(Vec<String>),
    #[error("sameRevision needs a commit to compare; set spec.source, or remove sameRevision")]
    NoRevision,
    #[error("the release was not ready within its timeout; it waits for {0}")]
    Overdue(String),
    #[error("the run ended abruptly; this is a fault in secateur")]
    Panicked,
    #[error("the controller is stopping")]
    Stopped,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Whether one of the controller's own writes was refused because the object had changed. A
    /// retry mends that, so it is not reported as a failure of the release.
    pub(crate) fn is_lost_race(&self) -> bool {
        matches!(self, Self::Request { .. }) && self.class() == Class::Conflict
    }

    /// What metrics and conditions call it.
    pub(crate) fn error_type(&self) -> ErrorType {
        match self {
            Self::Load(error) if is_outage(error) => ErrorType::Unavailable,
            _ => ErrorType::Class(self.class()),
        }
    }

    pub(crate) fn class(&self) -> Class {
        match self {
            Self::Load(error) => class_of_load(error),
            Self::Apply(error) => error.class(),
            Self::Request { cause, .. } => match &**cause {
                kube::Error::Api(status) => Class::of_status(status.code, &status.reason),
                kube::Error::Auth(_) => Class::Forbidden,
                _ => Class::Internal,
            },
            Self::Deadline(_) | Self::Overdue(_) => Class::Timeout,
            Self::Malformed(_) | Self::NoServiceAccount | Self::Kubeconfig { .. } => Class::Invalid,
            Self::Cycle(_) | Self::NoRevision => Class::Invalid,
            Self::NoKubeconfig(_) => Class::NotFound,
            Self::Panicked | Self::Stopped => Class::Internal,
        }
    }
}

fn is_outage(error: &secateur_engine::Error) -> bool {
    use secateur_engine::Error::{Component, Earlier, Source};
    match error {
        Earlier(cause) => is_outage(cause),
        Component { cause, .. } => is_outage(cause),
        Source(error) => error.class() == secateur_source::Class::Unavailable,
        _ => false,
    }
}

fn class_of_load(error: &secateur_engine::Error) -> Class {
    use secateur_engine::Error::{Cluster, Component, Earlier};
    use secateur_source::Class as Source;
    match error {
        Earlier(cause) => class_of_load(cause),
        Component { cause, .. } => class_of_load(cause),
        Cluster { cause, .. } => cause.downcast_ref().map_or(Class::Internal, Error::class),
        _ => match error.class() {
            Source::NotFound => Class::NotFound,
            Source::Forbidden => Class::Forbidden,
            Source::Timeout => Class::Timeout,
            Source::RateLimited => Class::RateLimited,
            Source::Invalid => Class::Invalid,
            Source::Unavailable | Source::Internal => Class::Internal,
        },
    }
}

/// The server's or the login plugin's own words, without kube's wrapping.
pub(crate) fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        kube::Error::Auth(AuthError::AuthExec(problem)) => problem.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use kube::core::Status;
    use secateur_engine::ObjectRef;

    use super::*;

    #[test]
    fn class_is_found_through_every_wrapper() {
        for (code, reason, expected) in [
            (403, "Forbidden", Class::Forbidden),
            (409, "AlreadyExists", Class::AlreadyExists),
            (409, "Conflict", Class::Conflict),
            (429, "TooManyRequests", Class::RateLimited),
        ] {
            let status = Status::failure("refused", reason).with_code(code);
            let refusal = Error::Request {
                attempt: "read",
                cause: Box::new(kube::Error::Api(status.boxed())),
            };
            let object = ObjectRef {
                api_version: "v1".into(),
                kind: "Secret".into(),
                namespace: "shop".into(),
                name: "values".into(),
            };
            let cause = Box::new(refusal);
            let wrapped = Error::Load(secateur_engine::Error::Component {
                name: "web".into(),
                cause: Box::new(secateur_engine::Error::Cluster { object, cause }),
            });
            assert_eq!(wrapped.class(), expected, "{reason}");
        }
    }
}
