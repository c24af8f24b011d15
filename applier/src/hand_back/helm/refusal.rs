//! Why components cannot be handed to Helm.

use std::fmt;

use secateur_cluster::Failure;

use crate::Error;

/// The components that cannot become Helm releases, each with what to do about it.
#[derive(Debug)]
pub struct HelmRefusal(pub(super) Vec<(String, Reason)>);

#[derive(Debug, thiserror::Error)]
pub(super) enum Reason {
    #[error(
        "its chart or values are not those that are installed; apply them first, or name the installed ones with --revision"
    )]
    NotInstalled,
    #[error("its last release did not finish; apply it again first")]
    Unfinished,
    #[error(
        "the seed of its generated values is lost, so `helm rollback` would replace them; restore the seed"
    )]
    LostSeed,
    #[error(
        "its release needs {0} KiB, and Helm can store 1024; split it into several components, or hand back without --to"
    )]
    TooLarge(usize),
    #[error(
        "Helm has another release named {1} in {0}; if that is left over, delete its record with `kubectl delete secret -n {0} -l owner=helm,name={1}`"
    )]
    Taken(String, String),
    #[error("component {0} has the same release name and namespace; give one another releaseName")]
    SharedName(String),
    #[error("its release cannot be packed: {0}")]
    Unpackable(#[from] std::io::Error),
}

impl fmt::Display for HelmRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("these cannot become Helm releases, so nothing was handed back:")?;
        self.0
            .iter()
            .try_for_each(|(component, reason)| write!(f, "\n  component {component}: {reason}"))
    }
}

impl std::error::Error for HelmRefusal {}

/// Why a hand-back did not reach its end.
pub(in crate::hand_back) enum Halt {
    Failed(Error),
    Refused(HelmRefusal),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure.into())
    }
}
