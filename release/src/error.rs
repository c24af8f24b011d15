//! Says why a release could not be turned into objects.
//!
//! Rendering and assembling return these errors. They write nothing to the cluster themselves, so a
//! broken chart is reported before any of it is applied.

use secateur_cluster::Class;
use secateur_inventory::ObjectId;

/// A failure to render or assemble a release. Its text names the component, and the file where that
/// is known. It holds no Secret value.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
#[non_exhaustive]
pub struct Error(Box<Fault>);

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("component {component}: {message}")]
    Render {
        component: String,
        message: String,
        class: Class,
    },
    #[error("component {component}: {file}: {problem}")]
    Manifest {
        component: String,
        file: String,
        problem: String,
    },
    #[error(
        "{id} is rendered differently by {first} and by {second}; make them equal, or drop one"
    )]
    Duplicate {
        id: ObjectId,
        first: String,
        second: String,
    },
    #[error(
        "component {component}: {file}: the cluster does not serve {kind} in {api_version}; {advice}"
    )]
    Unserved {
        component: String,
        file: String,
        kind: String,
        api_version: String,
        advice: String,
        may_come: bool,
    },
    #[error(transparent)]
    Reload(secateur_engine::Error),
    #[error("`dependsOn` has a cycle: {}; remove one of these dependencies", .0.join(" -> "))]
    Cycle(Vec<String>),
    #[error(
        "the objects of all components, each with its `ignoreFields`, take more than the limit of \
         {0} MiB of memory; split the Engine"
    )]
    TooLarge(usize),
    #[error("rendering all components takes more than the limit of {0} min; split the Engine")]
    TooSlow(u64),
    /// The thread that rendered this component panicked, or could not be started.
    #[error("rendering {0} ended abruptly")]
    Abrupt(String),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self(Box::new(fault))
    }
}

impl Error {
    /// The class that metrics count this error under.
    pub fn class(&self) -> Class {
        match &*self.0 {
            Fault::Render { class, .. } => *class,
            Fault::Unserved { .. } => Class::NotFound,
            Fault::Reload(error) if error.may_pass() => Class::Internal,
            Fault::Reload(_) => Class::Invalid,
            Fault::Manifest { .. } | Fault::Duplicate { .. } | Fault::Cycle(_) => Class::Invalid,
            Fault::TooLarge(_) => Class::Invalid,
            Fault::TooSlow(_) => Class::Timeout,
            Fault::Abrupt(_) => Class::Internal,
        }
    }

    /// The component that is at fault, if it is a single one.
    pub fn component(&self) -> Option<&str> {
        match &*self.0 {
            Fault::Render { component, .. }
            | Fault::Manifest { component, .. }
            | Fault::Unserved { component, .. } => Some(component),
            _ => None,
        }
    }

    /// The component that names a custom kind that the cluster does not serve, and that kind.
    /// Something may yet register it.
    pub fn awaited_kind(&self) -> Option<(&str, crate::Awaited)> {
        match &*self.0 {
            Fault::Unserved {
                component,
                api_version,
                kind,
                may_come: true,
                ..
            } => {
                let (api_version, kind) = (api_version.clone(), kind.clone());
                Some((component, crate::Awaited::Kind { api_version, kind }))
            }
            _ => None,
        }
    }

    /// The `apiVersion` and kind that the cluster does not serve, if that is what is wrong.
    pub fn missing_kind(&self) -> Option<(&str, &str)> {
        match &*self.0 {
            Fault::Unserved {
                api_version, kind, ..
            } => Some((api_version, kind)),
            _ => None,
        }
    }
}
