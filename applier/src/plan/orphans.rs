//! Rule 7: what is tracked and rendered by no component of the whole engine.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::keeps::{self, Keep};
use secateur_inventory::{Metadata, OWNER_ID_LABEL, ObjectId, kinds};

use super::reasons::{Gone, OrphanCause};
use super::{Hold, Inputs};
use crate::observe::{Found, Origin, Tracked};

#[derive(Clone, Debug)]
pub(crate) struct Orphan {
    pub(crate) tracked: Tracked,
    pub(crate) fate: Fate,
    pub(crate) cause: OrphanCause,
    pub(crate) is_terminating: bool,
    /// It stands for the cleanup of a removed component that has no object left to prune.
    pub(crate) is_record: bool,
    /// An approval freed it.
    pub(crate) is_approved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Prune,
    Hold(Hold),
    Keep(Keep),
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

    /// A terminating object is past holding.
    pub(super) fn can_be_held(&self) -> bool {
        self.fate == Fate::Prune && !self.is_terminating
    }

    pub(super) fn awaits_approval(&self) -> bool {
        matches!(&self.fate, Fate::Hold(hold) if hold.is_approvable())
    }

    /// It is to be pruned or held, and so stays in its record for now.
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

    /// What the components that someone else manages list.
    pub(super) fn left_alone(self) -> impl Iterator<Item = &'a ObjectId> {
        let records = self.observed.stored.records.iter();
        let left_alone = records.filter(move |(name, _)| self.release.leaves_alone(name));
        let records = left_alone.flat_map(|(_, records)| records);
        records.flat_map(|record| record.contents.entries.keys())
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

fn judge(
    id: &ObjectId,
    live: &Metadata,
    tracked: &Tracked,
    wanted: &BTreeMap<&str, &ObjectId>,
    inputs: Inputs,
) -> Fate {
    let helm_release = inputs.helm_release(&tracked.component);
    let occasion = inputs.release.occasion(&tracked.component);
    let keep = keep_if_same_object(live, wanted)
        .or_else(|| keeps::keep(live, &inputs.release.owner, helm_release, occasion))
        .or_else(|| keep_if_never_applied(live, tracked))
        .or_else(|| keep_if_immortal(id));
    keep.map_or(Fate::Prune, Fate::Keep)
}

/// With no record, only the owner-id shows that secateur wrote it. The operator sets the label too.
fn keep_if_never_applied(live: &Metadata, tracked: &Tracked) -> Option<Keep> {
    let is_unproven = tracked.origin == Origin::StandIn && live.label(OWNER_ID_LABEL).is_none();
    is_unproven.then(|| Keep::Released("secateur never applied it".to_owned()))
}

/// Holding it would only ask for an approval that ends in an error, in every run from then on.
fn keep_if_immortal(id: &ObjectId) -> Option<Keep> {
    kinds::is_immortal(id).then(|| Keep::Released("Kubernetes never deletes it".to_owned()))
}

/// Rule 1: one UID is one object, whichever group serves it.
fn keep_if_same_object(live: &Metadata, wanted: &BTreeMap<&str, &ObjectId>) -> Option<Keep> {
    let id = wanted.get(live.uid.as_str())?;
    Some(Keep::SameAs(format!("{} {}", id.kind, id.name)))
}
