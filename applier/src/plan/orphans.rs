//! Finds the orphans, and sets aside those that must never be deleted.
//!
//! An orphan is an object that is tracked and that no component renders. The comparison is over the
//! whole engine, so an object that moves between components is not deleted (rule 7 in
//! docs/safety-rules.md). This is the planner's first step; `holds` then decides which of the
//! prunes have to wait.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::keeps::{self, Keep};
use secateur_inventory::{Metadata, OWNER_ID_LABEL, ObjectId, kinds};

use super::reasons::{Gone, OrphanCause};
use super::trackers::{self, Standing};
use super::{Hold, Inputs};
use crate::observe::{Found, Origin, Tracked};

/// A tracked object that is no longer rendered, and what becomes of it.
#[derive(Clone, Debug)]
pub(crate) struct Orphan {
    pub(crate) tracked: Tracked,
    pub(crate) fate: Fate,
    pub(crate) cause: OrphanCause,
    /// The object was already being deleted when it was read.
    pub(crate) is_terminating: bool,
    /// It is a removed component's record. It stands for the component's cleanup (its delete hooks
    /// and its operand's), so that the cleanup can be shown, held and approved like a prune.
    pub(crate) is_record: bool,
    /// An approval freed it.
    pub(crate) is_approved: bool,
}

/// What becomes of an orphan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It is deleted.
    Prune,
    /// It stays on the cluster and in its record, so the next run sees it again.
    Hold(Hold),
    /// It stays on the cluster and leaves its record.
    Keep(Keep),
    /// It is already gone, and leaves its record.
    Forget(Gone),
}

impl Orphan {
    pub(super) fn new(tracked: Tracked, fate: Fate, inputs: Inputs) -> Self {
        let release = inputs.release;
        let cause = match (
            tracked.origin,
            release.engine.spec.component(&tracked.component),
        ) {
            (Origin::Legacy, _) => OrphanCause::Legacy,
            (Origin::Helm, _) => OrphanCause::LeftByHelm,
            (Origin::Tracker, _) => OrphanCause::LeftByTracker,
            (Origin::StandIn, _) => OrphanCause::StandIn,
            _ if release.is_removal => OrphanCause::EngineDeleted,
            (_, None) => OrphanCause::ComponentRemoved,
            (_, Some(component)) if !component.enabled() => OrphanCause::ComponentDisabled,
            _ => OrphanCause::NoLongerRendered,
        };
        Self {
            tracked,
            fate,
            cause,
            is_terminating: false,
            is_record: false,
            is_approved: false,
        }
    }

    /// Whether it is to be pruned and that can still be stopped. A delete that has begun cannot be.
    pub(super) fn can_be_held(&self) -> bool {
        self.fate == Fate::Prune && !self.is_terminating
    }

    pub(super) fn awaits_approval(&self) -> bool {
        matches!(&self.fate, Fate::Hold(hold) if hold.is_approvable())
    }

    /// Whether the orphan is to be pruned or held, and so stays in its record until it is gone.
    pub(crate) fn is_pending(&self) -> bool {
        matches!(self.fate, Fate::Prune | Fate::Hold(_))
    }
}

impl<'a> Inputs<'a> {
    /// What is rendered, or listed by a component that someone else manages.
    pub(super) fn wanted(self) -> BTreeSet<&'a ObjectId> {
        let rendered = self.desired.objects_and_hooks().map(|object| &object.id);
        let install_only = self
            .desired
            .components
            .iter()
            .flat_map(|it| it.install_only.keys());
        (rendered.chain(install_only).chain(self.left_alone())).collect()
    }

    /// What the components that someone else manages list, and what a sweep finds in use.
    pub(super) fn left_alone(self) -> impl Iterator<Item = &'a ObjectId> {
        let records = self.observed.stored.records.iter();
        let left_alone = records.filter(move |(name, _)| self.release.leaves_alone(name));
        let records = left_alone.flat_map(|(_, records)| records);
        let listed = records.flat_map(|record| record.contents.entries.keys());
        listed.chain(self.observed.stored.in_use.keys())
    }

    /// Whether the object is a CRD and the run a rollback. Objects may be stored in a version or with
    /// fields that the earlier CRD lacks, and going back to it would lose them.
    pub(super) fn leaves_crd(self, id: &ObjectId) -> bool {
        self.release.rollback.is_some() && id.kind.pair() == kinds::CRD
    }

    /// The Helm release that the component adopted, while any of its leftovers remain.
    pub(crate) fn helm_release(self, component: &str) -> Option<&'a str> {
        let facts = self
            .desired
            .component(component)
            .map(|component| &component.facts);
        let facts = facts.or(self.observed.stored.records.facts(component));
        facts?.helm_release.as_deref()
    }
}

/// Every orphan, with a first fate that `holds` may still change.
pub(super) fn find(inputs: Inputs) -> BTreeMap<ObjectId, Orphan> {
    let observed = inputs.observed;
    let wanted = inputs.wanted();
    let with_uid = |id| Some((observed.live(id)?.metadata.uid.as_str(), id));
    let by_uid: BTreeMap<_, _> = wanted.iter().copied().filter_map(with_uid).collect();
    let mut orphans = BTreeMap::new();
    for (id, tracked) in observed
        .tracked
        .iter()
        .filter(|(id, _)| !wanted.contains(id))
    {
        let fate = match (observed.objects.get(id), tracked.origin) {
            (Some(Found::Present(_, live)), _) => {
                judge(id, &live.metadata, tracked, &by_uid, inputs)
            }
            (Some(Found::Unreachable) | None, _) => Fate::Hold(Hold::Unreachable),
            (Some(Found::Absent), Origin::Record) => Fate::Forget(Gone::Object),
            (Some(Found::Unserved), Origin::Record) => Fate::Forget(Gone::Kind),
            // Only a record has an entry to forget. What the other sources list need not exist.
            (Some(Found::Absent | Found::Unserved), _) => continue,
        };
        let orphan = Orphan {
            is_terminating: observed
                .live(id)
                .is_some_and(|live| live.metadata.is_terminating()),
            ..Orphan::new(tracked.clone(), fate, inputs)
        };
        orphans.insert(id.clone(), orphan);
    }
    orphans
}

/// Keeps a live orphan if any rule says so, and otherwise prunes it.
fn judge(
    id: &ObjectId,
    live: &Metadata,
    tracked: &Tracked,
    wanted: &BTreeMap<&str, &ObjectId>,
    inputs: Inputs,
) -> Fate {
    let claimed;
    let live = match trackers::standing(inputs, id, live, tracked) {
        Standing::Unlisted => live,
        Standing::Theirs(keep) | Standing::Spared(keep) => return Fate::Keep(keep),
        Standing::Dropped => {
            claimed = trackers::as_claimed(live, &inputs.release.owner);
            &claimed
        }
    };
    let helm_release = inputs.helm_release(&tracked.component);
    let occasion = inputs.release.occasion(&tracked.component);
    let keep = keep_if_same_object(live, wanted)
        .or_else(|| keeps::keep(live, &inputs.release.owner, helm_release, occasion))
        .or_else(|| keep_if_never_applied(live, tracked))
        .or_else(|| keep_if_prune_is_off(tracked, inputs))
        .or_else(|| keep_if_skipped(id, inputs))
        .or_else(|| keep_if_immortal(id));
    keep.map_or(Fate::Prune, Fate::Keep)
}

/// An object that is dropped by the release that turns `prune` off has no mark yet.
fn keep_if_prune_is_off(tracked: &Tracked, inputs: Inputs) -> Option<Keep> {
    let component = inputs.release.engine.spec.component(&tracked.component)?;
    (!component.prune()).then(|| Keep::Released("its component has prune: false".to_owned()))
}

/// With no record, only the owner-id shows that secateur wrote it. The operator sets the label too.
fn keep_if_never_applied(live: &Metadata, tracked: &Tracked) -> Option<Keep> {
    let is_unproven = tracked.origin == Origin::StandIn && live.label(OWNER_ID_LABEL).is_none();
    is_unproven.then(|| Keep::Released("secateur never applied it".to_owned()))
}

/// Keeps what the release still renders, and only leaves out for now.
fn keep_if_skipped(id: &ObjectId, inputs: Inputs) -> Option<Keep> {
    let mut skipped = inputs.desired.skipped.iter();
    let skipped = skipped.find(|it| it.id.as_ref() == Some(id))?;
    Some(Keep::Released(skipped.reason.clone()))
}

/// Keeps what the API server refuses to delete. Holding it would ask for an approval that can only
/// end in an error, in every run from then on.
fn keep_if_immortal(id: &ObjectId) -> Option<Keep> {
    kinds::is_immortal(id).then(|| Keep::Released("Kubernetes never deletes it".to_owned()))
}

/// Keeps an orphan that has the UID of a wanted object. It is the same object, served by another
/// API group, and deleting it would delete the wanted one.
fn keep_if_same_object(live: &Metadata, wanted: &BTreeMap<&str, &ObjectId>) -> Option<Keep> {
    let id = wanted.get(live.uid.as_str())?;
    Some(Keep::SameAs(format!("{} {}", id.kind, id.name)))
}
