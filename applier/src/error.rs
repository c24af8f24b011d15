//! The errors of this crate.
//!
//! Callers get one opaque [`Error`]. They print its text, and decide what to do next from its
//! [`class`](Error::class) and its other methods. Inside the crate, each way to fail is a variant
//! of `Fault`.

use secateur_cluster::{Class, Failure};
use secateur_inventory::gate::Denial;
use secateur_inventory::{ObjectId, RecordError};
use secateur_release::Awaited;

/// Why a run ended. Its text holds no Secret value.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(pub(crate) Box<Fault>);

/// A result whose error is this crate's [`Error`] unless another is named.
pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// How the name of a Lease's holder ends, if its run only tests.
pub(crate) const TESTER: &str = "-test";

/// Something that a release needs from the cluster and does not create itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing<'a> {
    /// A kind that the cluster does not serve.
    Kind { api_version: &'a str, kind: &'a str },
    /// The name of a Namespace that does not exist.
    Namespace(&'a str),
}

/// Each way in which a run can fail. It is private so that variants can change without breaking
/// callers.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Cluster(secateur_cluster::Error),
    #[error(transparent)]
    Release(secateur_release::Error),
    #[error(
        "the API group {group} is unreachable, so these were left as they are:{}\n\
         see why in the notes or with `kubectl get apiservices`, then run again",
        lines(.objects)
    )]
    Unreachable { group: String, objects: Vec<String> },
    #[error(
        "{id} of component {component} needs the namespace {namespace}, which does not exist; \
         create it, or have a component render it"
    )]
    NoNamespace {
        component: String,
        id: ObjectId,
        namespace: String,
    },
    #[error(
        "component {component} needs {awaited}, which is missing, and nothing that it depends on \
         could bring that; create it, or mark it `optional: true`"
    )]
    NeverComing { component: String, awaited: Awaited },
    #[error(transparent)]
    Record(RecordError),
    #[error(
        "record {record} belongs to the engine {engine}; rename the component, or use another \
         targetNamespace"
    )]
    ForeignRecord { record: String, engine: String },
    #[error(
        "record {record} shows that this engine was installed {how}, and going on would strand \
         its objects. Change that back{}",
        if *.can_be_separate { ", or pass --separate-install if this is a second install" } else { "" }
    )]
    Stranded {
        record: String,
        how: String,
        can_be_separate: bool,
    },
    #[error(
        "component {component} has {count} objects, which need {kib} KiB in its record, and a \
         record holds {limit} KiB; split it into several components"
    )]
    RecordTooLarge {
        component: String,
        count: usize,
        kib: usize,
        limit: usize,
    },
    #[error(
        "the server drops spec.managedResources from records, so nothing could be tracked; \
         run `secateur crds | kubectl apply --server-side --force-conflicts -f -` as an administrator"
    )]
    NarrowRecordCrd,
    #[error("record {0} was changed by someone else during the run; run again")]
    RecordChanged(String),
    #[error("Secret {0} cannot be read as {1}; restore it, or delete it")]
    Damaged(String, &'static str),
    #[error(
        "Secret {namespace}/{name} is missing, and the generated values of component {component} \
         were drawn from it, so nothing was written. Restore it from a backup. Or, to replace \
         those values with new ones, make a new seed and read `secateur plan`:\n  \
         kubectl -n {namespace} create secret generic {name} --type=secateur.dev/seed.v1 \
         --from-literal=seed=\"$(openssl rand -hex 16)\"\n  \
         kubectl -n {namespace} label secret {name} secateur.dev/engine={engine}"
    )]
    LostSeed {
        namespace: String,
        name: String,
        engine: String,
        component: String,
    },
    #[error(
        "Secret {0} is where the component's delete hooks are stored, but it is not this engine's; \
         remove it, or rename the component"
    )]
    ForeignSecret(String),
    #[error(
        "these can change only by being deleted and made again, and that is held:{}\n\
         nothing was written; {advice}",
        lines(.objects)
    )]
    HeldReplace {
        objects: Vec<String>,
        advice: String,
    },
    #[error("{id} was not deleted, because it changed since the plan ({why}); plan again")]
    Denied { id: ObjectId, why: Denial },
    #[error("these objects exist and are not this engine's:{}\n{advice}", lines(.objects))]
    Conflicts {
        objects: Vec<String>,
        advice: &'static str,
    },
    #[error(
        "Flux or Argo CD is still at work on what this would adopt:{}\n\
         nothing was written; run those commands in that order, and try again",
        lines(.0)
    )]
    ActiveTrackers(Vec<String>),
    #[error(
        "Flux or Argo CD may still be at work on {object}, and to find out, {what} must be read: \
         {cause}\nnothing was written"
    )]
    HiddenTracker {
        what: String,
        object: ObjectId,
        cause: Error,
    },
    #[error(
        "{refusal}\n{orphan} has {what}. It is no longer rendered, but is pruned only after this \
         release is in place. Delete it by hand and run again, or drop it in a release of its own"
    )]
    OrphanInTheWay {
        refusal: Error,
        orphan: ObjectId,
        what: String,
    },
    /// A dry run showed that the server would refuse a change.
    #[error("{refusal}\nso the objects of component {component} were left as they are")]
    Refused { component: String, refusal: Error },
    #[error("{0} keeps changing while it is written; run again")]
    Restless(ObjectId),
    #[error("{id} cannot be updated, because {fields} cannot change; {advice}")]
    Immutable {
        id: ObjectId,
        fields: String,
        advice: &'static str,
    },
    #[error(
        "digest {0} is stale, so nothing was written; read the plan again, and approve its digest"
    )]
    StaleDigest(String),
    #[error("the saved plan is out of date, so nothing was written:{}\nplan again", lines(.0))]
    StalePlan(Vec<String>),
    #[error("stopped before any write")]
    Aborted,
    #[error("interrupted; run again to go on from here")]
    Interrupted,
    /// Another part of the run has the error that explains it.
    #[error("stopped because of an earlier error")]
    Skipped,
    #[error("another run ({holder}) holds the Lease {lease}; try again when it has ended")]
    Busy { lease: String, holder: String },
    #[error("other runs keep coming in between; try again when they have ended")]
    Overtaken,
    #[error("{what}:{}\nraise --timeout, or run again to go on", lines(.waiting))]
    NotReady { what: String, waiting: Vec<String> },
    /// The component has not started, because one that it depends on is not ready.
    #[error("component {component} was not applied:{}\nraise --timeout, or run again to go on", lines(.waiting))]
    AwaitsDependency {
        component: String,
        waiting: Vec<String>,
    },
    #[error("{id} of component {component} failed: {reason}")]
    Failed {
        component: String,
        id: ObjectId,
        reason: String,
    },
    #[error("the {phase} hook {id} of component {component} failed: {reason}; {advice}")]
    HookFailed {
        component: String,
        phase: &'static str,
        id: ObjectId,
        reason: String,
        advice: String,
    },
    /// What an earlier run said of a hook that is not yet due to be tried again.
    #[error("{0}")]
    HookStillFailed(String),
    /// A release or a component that was asked for does not exist. The text says which do.
    #[error("{0}")]
    NoSuch(String),
    #[error(
        "the history is in Secrets of namespace {0}, and this user may not list them; grant `list` and `get` there"
    )]
    HiddenHistory(String),
    #[error("{snapshot} {problem}. `secateur apply` does not need it")]
    UnusableSnapshot { snapshot: String, problem: String },
    #[error("this release was rolled back, and waits for its source or its spec to change")]
    Rejected,
    #[error("{0} of the tests did not pass")]
    TestsFailed(usize),
    #[error("{0}")]
    Internal(String),
    #[error("{first}\n{}", .rest.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))]
    Several { first: Error, rest: Vec<Error> },
}

/// Lists the first few, one on a line.
fn lines(items: &[String]) -> String {
    const SHOWN: usize = 20;
    let mut text: String = (items.iter().take(SHOWN).flat_map(|item| ["\n  ", item])).collect();
    if items.len() > SHOWN {
        text += &format!("\n  and {} more", items.len() - SHOWN);
    }
    text
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self(Box::new(fault))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        secateur_cluster::Error::from(failure).into()
    }
}

impl From<secateur_cluster::Error> for Error {
    fn from(error: secateur_cluster::Error) -> Self {
        Fault::Cluster(error).into()
    }
}

impl From<secateur_release::Error> for Error {
    fn from(error: secateur_release::Error) -> Self {
        Fault::Release(error).into()
    }
}

impl Error {
    /// The broad category of the error, which is safe to use as a metric label.
    pub fn class(&self) -> Class {
        match &*self.0 {
            Fault::Cluster(error) => error.class(),
            Fault::Release(error) => error.class(),
            Fault::Several { first, .. } | Fault::Refused { refusal: first, .. } => first.class(),
            Fault::HiddenTracker { cause, .. } => cause.class(),
            Fault::NoNamespace { .. } | Fault::NeverComing { .. } | Fault::NoSuch(_) => {
                Class::NotFound
            }
            Fault::Conflicts { .. }
            | Fault::ActiveTrackers(_)
            | Fault::ForeignRecord { .. }
            | Fault::ForeignSecret(_) => Class::AlreadyExists,
            Fault::NotReady { .. } | Fault::AwaitsDependency { .. } => Class::Timeout,
            Fault::HiddenHistory(_) => Class::Forbidden,
            Fault::Busy { .. }
            | Fault::Overtaken
            | Fault::RecordChanged(_)
            | Fault::Restless(_)
            | Fault::Denied { .. }
            | Fault::StalePlan(_) => Class::Conflict,
            Fault::Record(_)
            | Fault::Stranded { .. }
            | Fault::RecordTooLarge { .. }
            | Fault::NarrowRecordCrd
            | Fault::Damaged(..)
            | Fault::UnusableSnapshot { .. }
            | Fault::Rejected
            | Fault::LostSeed { .. }
            | Fault::HeldReplace { .. }
            | Fault::Immutable { .. }
            | Fault::OrphanInTheWay { .. }
            | Fault::StaleDigest(_)
            | Fault::Aborted => Class::Invalid,
            Fault::Unreachable { .. }
            | Fault::Failed { .. }
            | Fault::HookFailed { .. }
            | Fault::HookStillFailed(_)
            | Fault::TestsFailed(_)
            | Fault::Interrupted
            | Fault::Skipped
            | Fault::Internal(_) => Class::Internal,
        }
    }

    /// Nothing went wrong, but something was still awaited when the time was up.
    pub(crate) fn is_not_ready(&self) -> bool {
        self.waiting().is_some()
    }

    /// Whether a component did not start because one that it depends on is not ready.
    pub(crate) fn awaits_dependency(&self) -> bool {
        matches!(*self.0, Fault::AwaitsDependency { .. })
    }

    /// If the run only ran out of time, what it was still waiting for, each with the reason.
    pub fn waiting(&self) -> Option<&[String]> {
        match &*self.0 {
            Fault::Several { first, .. } => first.waiting(),
            Fault::NotReady { waiting, .. } | Fault::AwaitsDependency { waiting, .. } => {
                Some(waiting)
            }
            _ => None,
        }
    }

    /// Whether another run of the same engine was in the way, so that trying later may succeed.
    pub fn is_busy(&self) -> bool {
        matches!(*self.0, Fault::Busy { .. } | Fault::Overtaken)
    }

    /// Whether the run that was in the way only tests, and so changes nothing of the release.
    pub fn awaits_tests(&self) -> bool {
        matches!(&*self.0, Fault::Busy { holder, .. } if holder.ends_with(TESTER))
    }

    /// What the cluster lacks, if that ended the run. It is found before any write.
    pub fn missing(&self) -> Option<Missing<'_>> {
        match &*self.0 {
            Fault::Several { first, .. } => first.missing(),
            Fault::Release(error) => {
                let (api_version, kind) = error.missing_kind()?;
                Some(Missing::Kind { api_version, kind })
            }
            Fault::NoNamespace { namespace, .. } => Some(Missing::Namespace(namespace)),
            _ => None,
        }
    }

    /// The component that could not be rendered, if that is what went wrong.
    pub fn unrendered_component(&self) -> Option<&str> {
        match &*self.0 {
            Fault::Release(error) => error.component(),
            _ => None,
        }
    }

    /// The component that names a kind which may yet be registered, and that kind.
    pub(crate) fn awaited_kind(&self) -> Option<(String, Awaited)> {
        let Fault::Release(error) = &*self.0 else {
            return None;
        };
        error
            .awaited_kind()
            .map(|(name, kind)| (name.to_owned(), kind))
    }

    /// Whether all that went wrong is that some kinds could not be reached.
    pub(crate) fn is_unreachable(&self) -> bool {
        match &*self.0 {
            Fault::Several { first, rest } => rest.iter().chain([first]).all(Self::is_unreachable),
            fault => matches!(fault, Fault::Unreachable { .. }),
        }
    }

    /// A hook was seen to fail in this run. Trying it again at once would most likely fail too.
    pub fn is_hook_failure(&self) -> bool {
        match &*self.0 {
            Fault::Several { first, rest } => rest.iter().chain([first]).any(Self::is_hook_failure),
            fault => matches!(fault, Fault::HookFailed { .. }),
        }
    }

    /// Whether the error should be stored in the component's record. One that shows in the objects'
    /// own status, or that says nothing about the component, is not.
    pub(crate) fn is_worth_recording(&self) -> bool {
        match &*self.0 {
            Fault::Several { first, .. } => first.is_worth_recording(),
            Fault::NotReady { .. }
            | Fault::AwaitsDependency { .. }
            | Fault::Failed { .. }
            | Fault::Skipped
            | Fault::Overtaken => false,
            _ => true,
        }
    }

    /// The error's text, cut short enough to fit in a record's annotation.
    pub(crate) fn for_record(&self) -> String {
        const MOST_BYTES: usize = 2000;
        let mut text = self.to_string();
        text.truncate(text.floor_char_boundary(MOST_BYTES));
        text
    }

    /// Whether the digest in [`Approval::Digest`](crate::Approval::Digest) is not that of the
    /// current plan.
    pub fn is_stale_digest(&self) -> bool {
        matches!(*self.0, Fault::StaleDigest(_))
    }

    /// Whether the cluster could not be asked, so that the same call may succeed later.
    pub fn may_pass(&self) -> bool {
        matches!(*self.0, Fault::Cluster(_))
    }

    /// Whether a rollback stands in place of [`Options::wanted`](crate::Options::wanted).
    pub fn is_rejected(&self) -> bool {
        matches!(*self.0, Fault::Rejected)
    }

    /// Whether another run wrote between our reads and our first write, so that we must plan again.
    pub(crate) fn is_overtaken(&self) -> bool {
        matches!(*self.0, Fault::Overtaken)
    }

    /// Combines the results of concurrent work into one. Errors that only follow from another, such
    /// as a wait that a failure cut short, are left out.
    pub(crate) fn of_all(results: impl IntoIterator<Item = Result<()>>) -> Result<()> {
        const SHOWN: usize = 10;
        let mut errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
        // This one is returned alone, because the caller looks for it to decide to plan again.
        if let Some(index) = errors.iter().position(Self::is_overtaken) {
            return Err(errors.swap_remove(index));
        }
        let is_skipped = |error: &Self| matches!(*error.0, Fault::Skipped);
        for is_minor in [is_skipped, Self::is_not_ready] {
            if !errors.iter().all(is_minor) {
                errors.retain(|error| !is_minor(error));
            }
        }
        errors.dedup_by_key(|error| error.to_string());
        let mut errors = errors.into_iter().take(SHOWN);
        let Some(first) = errors.next() else {
            return Ok(());
        };
        let rest: Vec<_> = errors.collect();
        Err(if rest.is_empty() {
            first
        } else {
            Fault::Several { first, rest }.into()
        })
    }
}
