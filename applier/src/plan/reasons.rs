//! The reasons for the planner's decisions, and their wording.
//!
//! The planner and the executor match on these types. `describe` turns them into the `reason` of
//! each change through `Display`, so the wording can change without changing what a run does.

use std::fmt;

use secateur_inventory::{ObjectId, Ownership};

use super::Hold;

/// Why a rendered object is written, or is not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum StepReason {
    /// The action says it all, as for an unchanged object.
    None,
    New,
    /// It was applied before, the release has not changed, and someone deleted it.
    Missing,
    /// The object is being deleted, and is created again once it is gone.
    AfterTermination,
    GroupUnreachable,
    MovedFrom(String),
    /// A Job that its TTL removed, with whether it succeeded if its end was seen.
    ExpiredJob(Option<bool>),
    /// The object loses its ownerReference to the MultiClusterEngine, so as to outlive that.
    Untied,
    /// The object loses the marks by which Flux or Argo CD would delete it.
    Unmarked,
    /// It is marked to be created once and then left to whoever edits it.
    CreateOnly,
    CrdInRollback,
    /// The field manager or the tracker that wrote it before secateur did.
    TakenOverFrom(String),
    ManifestChanged,
    /// The manifest is unchanged, but someone changed the live object.
    Edited,
    /// It was edited, in fields that keep coming back and whose repair is not due yet.
    Contested,
    /// It exists, and is not this engine's.
    Foreign(Ownership),
    ListedByExternalComponent,
    /// It is a hook too, and is applied again after the hook has overwritten it.
    RestoredAfterHook,
    /// It can change only by being deleted and made again.
    Immutable {
        fields: String,
        spares_dependants: bool,
        hold: Option<Hold>,
    },
}

impl fmt::Display for StepReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::None => "",
            Self::New => "new",
            Self::Missing => "missing from the cluster",
            Self::AfterTermination => "once the one that is being deleted is gone",
            Self::GroupUnreachable => "blocked: its API group is unreachable",
            Self::MovedFrom(component) => return write!(f, "from component {component}"),
            Self::ExpiredJob(Some(true)) => "finished, and removed by its TTL",
            Self::ExpiredJob(Some(false)) => "failed, and removed by its TTL",
            Self::ExpiredJob(None) => "ended unseen, and removed by its TTL",
            Self::Untied => "freed from the MultiClusterEngine",
            Self::Unmarked => "loses the marks of Flux or Argo CD",
            Self::CreateOnly => "created once, then left alone",
            Self::CrdInRollback => "a rollback leaves CRDs as they are",
            Self::TakenOverFrom(manager) => return write!(f, "taken over from {manager}"),
            Self::ManifestChanged => "its manifest changed",
            Self::Edited => "edited on the cluster",
            Self::Contested => "edited again and again, so its repair waits",
            Self::Foreign(Ownership::OtherEngine(name)) => {
                return write!(f, "belongs to the engine {name}");
            }
            Self::Foreign(Ownership::OtherInstall(_)) => "has another engine's owner-id",
            Self::Foreign(_) => "exists without this engine's label",
            Self::ListedByExternalComponent => "an externally managed component lists it",
            Self::RestoredAfterHook => "restored after its hook",
            Self::Immutable {
                fields,
                spares_dependants,
                hold,
            } => {
                if let Some(hold) = hold {
                    write!(f, "{hold}; to be replaced, since ")?;
                }
                write!(f, "{fields} cannot change")?;
                if !spares_dependants {
                    return Ok(());
                }
                "; its claims and whatever else it owns stay"
            }
        };
        f.write_str(text)
    }
}

/// How an object came to be an orphan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OrphanCause {
    NoLongerRendered,
    ComponentDisabled,
    ComponentRemoved,
    EngineDeleted,
    /// The engine is deleted, and the release's own objects take the place of a lost record.
    StandIn,
    Legacy,
    LeftByHelm,
    LeftByTracker,
}

impl fmt::Display for OrphanCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoLongerRendered => "no longer rendered",
            Self::ComponentDisabled => "its component is disabled",
            Self::ComponentRemoved => "its component was removed",
            Self::EngineDeleted => "the engine is deleted",
            Self::StandIn => "the engine is deleted, and this stands in for its lost record",
            Self::Legacy => "listed in legacyResources",
            Self::LeftByHelm => "in the Helm release, and no longer rendered",
            Self::LeftByTracker => "deployed by Flux or Argo CD, and no longer rendered",
        })
    }
}

/// How it is known that an orphan needs no delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gone {
    Object,
    Kind,
}

impl fmt::Display for Gone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Object => "already gone",
            Self::Kind => "its kind no longer exists",
        })
    }
}

/// What it is about a release that makes all its deletes wait for an approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Caution {
    /// This component had objects and now renders none, which is more often a mistake than a wish.
    RendersNothing(String),
    NoComponents,
    OverLimit {
        count: usize,
        limit: u32,
    },
    ModeIsApprove,
    /// A hold that no approval frees for a prune, made approvable for a replace.
    Softened(Box<Hold>),
}

impl fmt::Display for Caution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RendersNothing(name) => write!(f, "component {name} suddenly renders nothing"),
            Self::NoComponents => f.write_str("the engine has no components"),
            Self::OverLimit { count, limit } => {
                write!(f, "{count} objects to prune pass prune.limit ({limit})")
            }
            Self::ModeIsApprove => f.write_str("prune.mode is Approve"),
            Self::Softened(hold) => hold.fmt(f),
        }
    }
}

/// Why no approval frees a delete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Protection {
    TargetNamespace,
    OurCrd,
    ThisEngine,
    /// Deleting it would destroy this other object.
    TakesAlong(Relation, ObjectId, Survival),
    /// The obstacle that was found by listing its contents, already in words.
    Contents(String),
}

/// How deleting one object destroys another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    /// By an ownerReference, which the garbage collector follows.
    Owns,
    /// As a Namespace or a CRD.
    Contains,
    /// As part of the operator that keeps it working.
    Serves,
}

/// Why an object has to outlive the release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Survival {
    Rendered,
    Kept,
    Held,
}

impl fmt::Display for Protection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::TargetNamespace => "it is targetNamespace, the home of the records",
            Self::OurCrd => "secateur itself needs it",
            Self::ThisEngine => "it is this engine, and all its components would go with it",
            Self::Contents(found) => found,
            Self::TakesAlong(relation, other, survival) => {
                match relation {
                    Relation::Owns => write!(f, "owns {other}, which ")?,
                    Relation::Contains => write!(f, "contains {other}, which ")?,
                    Relation::Serves => write!(f, "serves {other}, which ")?,
                }
                match survival {
                    Survival::Rendered => "is still rendered",
                    Survival::Kept => "is kept",
                    Survival::Held => "stays",
                }
            }
        };
        f.write_str(text)
    }
}
