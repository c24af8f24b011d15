//! The one error type of this crate. The CLI prints it, and the controller puts it into an Engine's
//! status and retries according to its class.

use secateur_source::Class;

/// Why an Engine could not be loaded. It never holds a value from a Secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A document or a file that it names is wrong.
    #[error("{0}")]
    Invalid(String),
    /// An object that the Engine names is not on the cluster.
    #[error("{0}")]
    Missing(String),
    /// The release loaded, but applying it now would do harm.
    #[error("{0}")]
    Refused(String),
    /// The operator is between two releases, so it is not known which objects it uses.
    #[error("{0}")]
    Unsettled(String),
    /// A repository, a registry or a folder could not be read.
    #[error(transparent)]
    Source(#[from] secateur_source::Error),
    /// A chart's files, or some YAML, could not be parsed.
    #[error(transparent)]
    Chart(#[from] secateur_renderer::Error),
    /// The cluster did not answer a read, or refused it.
    #[error("cannot read {object}: {cause}")]
    Cluster {
        object: crate::ObjectRef,
        cause: crate::ClusterError,
    },
    /// Names the component in which another error occurred.
    #[error("component `{name}`: {cause}")]
    Component { name: String, cause: Box<Error> },
    /// Found while a repository of Flux or Argo CD was read, before the component's turn came.
    #[error(transparent)]
    Earlier(std::sync::Arc<Error>),
    /// The thread that was loading panicked, or its runtime is shutting down.
    #[error("loading stopped unexpectedly: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

impl From<secateur_secrets::Error> for Error {
    fn from(error: secateur_secrets::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl Error {
    /// What kind of failure it is, for metrics and for deciding whether to retry.
    pub fn class(&self) -> Class {
        match self {
            Self::Invalid(_) | Self::Refused(_) | Self::Chart(_) => Class::Invalid,
            Self::Missing(_) => Class::NotFound,
            Self::Source(error) => error.class(),
            Self::Cluster { .. } | Self::Unsettled(_) => Class::Unavailable,
            Self::Component { cause, .. } => cause.class(),
            Self::Earlier(cause) => cause.class(),
            Self::Interrupted(_) => Class::Internal,
        }
    }

    /// Whether trying again later may help, with nothing changed.
    pub fn may_pass(&self) -> bool {
        !matches!(
            self.class(),
            Class::Invalid | Class::NotFound | Class::Forbidden
        )
    }

    pub(crate) fn in_component(self, name: &str) -> Self {
        Self::Component {
            name: name.to_owned(),
            cause: Box::new(self),
        }
    }
}
