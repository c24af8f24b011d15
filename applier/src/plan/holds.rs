//! Decides which deletes must wait for a person's approval, and which no approval frees.
//!
//! The planner calls this after the orphans that may never be deleted are set aside. A held object
//! stays in its component's record, so the next run sees it again. See rules 12, 21 and 22 in
//! docs/safety-rules.md.

mod protection;
mod spread;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use secateur_crds::PruneMode;
use secateur_inventory::{ObjectId, Owner, hex, kinds, sha256};

pub(super) use spread::spread;

use secateur_cluster::Resource;

use super::reasons::{Caution, Protection, StepReason};
use super::steps::asks_for_replace;
use super::{Fate, Inputs, Orphan, Schedule};
use crate::Approval;
use crate::observe::{Origin, Question};
pub(super) use protection::taken_along;
use secateur_inventory::keeps::{Keep, asks_for_confirmation};

use protection::{Survivors, hold_if_protected};

type Orphans = BTreeMap<ObjectId, Orphan>;

/// Why a delete has to wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    /// The object's kind cannot be reached, so it cannot be checked.
    Unreachable,
    /// The Engine's `prune.mode` is `Never`.
    Never,
    /// Something that has to stay would go with it.
    Protected(Protection),
    /// Its kind can hold data, or it would take volume claims along.
    Kind,
    /// It has this mark, which asks for a person's approval.
    Confirm(String),
    /// This component's templates asked about this API version, which is down. They may have left
    /// objects out for that reason, so no orphan can be trusted to be one.
    Doubt(String, String),
    /// This component cannot be planned yet, and may turn out to render the object.
    Deferred(String),
    /// This component renders the object, and is set aside. The object moves there in a later run.
    SetAside(String),
    CrdInRollback,
    /// The saved plan showed it as held, since some component could not be planned yet.
    AsSaved,
    /// Something about the release holds everything.
    Everything(Caution),
    /// A template found it with `lookup`. A chart that renders an object only while `lookup` misses
    /// it means "create once", and not "delete the second time".
    LookedUp,
    /// This unreachable API group may have objects that would go with it, so a person has to
    /// decide.
    PartlyUnknown(String),
    /// Pruning it would defeat the hold on this other object.
    With(ObjectId),
}

impl Hold {
    /// Whether approving the prune digest lifts this hold.
    pub(crate) fn is_approvable(&self) -> bool {
        !matches!(
            self,
            Self::Unreachable
                | Self::Never
                | Self::Protected(_)
                | Self::Doubt(..)
                | Self::Deferred(_)
                | Self::SetAside(_)
                | Self::CrdInRollback
                | Self::AsSaved
        )
    }

    /// Whether it is about the release as a whole, and so holds delete hooks too.
    pub(super) fn is_on_release(&self) -> bool {
        matches!(
            self,
            Self::Never | Self::Doubt(..) | Self::Deferred(_) | Self::AsSaved | Self::Everything(_)
        )
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable => f.write_str("its kind cannot be reached"),
            Self::Never => f.write_str("prune.mode is Never"),
            Self::Deferred(component) => write!(f, "until component {component} can be planned"),
            Self::SetAside(component) => {
                write!(
                    f,
                    "component {component} renders it, and is left out of this run"
                )
            }
            Self::CrdInRollback => StepReason::CrdInRollback.fmt(f),
            Self::AsSaved => f.write_str("the saved plan holds it; plan again to prune it"),
            Self::Kind => f.write_str("this kind can hold data"),
            Self::LookedUp => f.write_str("no longer rendered, but a template looks it up"),
            Self::Protected(why) => why.fmt(f),
            Self::Everything(why) => why.fmt(f),
            Self::Confirm(mark) => f.write_str(mark),
            Self::Doubt(component, api) => {
                write!(
                    f,
                    "{api} is unreachable, and component {component} asks about it"
                )
            }
            Self::PartlyUnknown(group) => {
                write!(f, "it may contain objects of {group}, which is unreachable")
            }
            Self::With(other) => write!(f, "held with {other}"),
        }
    }
}

/// Holds the orphans that have to wait. Returns the hold on the release as a whole, if there is
/// one.
pub(super) fn place(
    inputs: Inputs,
    orphans: &mut Orphans,
    questions: &mut BTreeSet<Question>,
) -> Option<Hold> {
    let candidates: Vec<_> = orphans
        .iter()
        .filter(|(_, orphan)| orphan.can_be_held())
        .collect();
    let for_good = hold_if_never(inputs)
        .or_else(|| hold_if_in_doubt(inputs))
        .or_else(|| hold_if_partial(inputs));
    let until_approved = hold_everything(inputs, &candidates);
    let mut holds = Vec::new();
    // Lazy, because most runs have nothing to prune.
    let survivors = LazyCell::new(|| Survivors::of(inputs, orphans));
    for (id, orphan) in candidates {
        let protection = hold_if_protected(inputs, id, &survivors, questions);
        // The first hold that applies is the one that counts. So those that no approval frees come
        // first, or an approval of a weaker one would let the delete through.
        let is_looked_up = inputs.desired.looked_up.contains(id);
        let renderer = inputs.observed.stored.set_aside.rendered.get(id);
        let hold = (for_good.clone().or(protection))
            .or_else(|| renderer.cloned().map(Hold::SetAside))
            .or_else(|| inputs.leaves_crd(id).then_some(Hold::CrdInRollback))
            .or_else(|| hold_for_its_kind(inputs, id))
            .or_else(|| hold_if_marked(inputs, id, &orphan.tracked.component))
            .or_else(|| until_approved.clone())
            .or(is_looked_up.then_some(Hold::LookedUp));
        holds.extend(hold.map(|hold| (id.clone(), hold)));
    }
    drop(survivors);
    hold(orphans, holds);
    for_good.or(until_approved)
}

/// A replace is a delete too, so it waits wherever a prune of the same object would.
pub(super) fn on_replaces(inputs: Inputs, on_release: Option<&Hold>) -> BTreeMap<ObjectId, Hold> {
    let dry_runs = inputs.observed.answers.dry_runs.iter();
    let immutable = dry_runs.filter(|(_, dry_run)| dry_run.immutable.is_some());
    let held = |(id, _): (&ObjectId, _)| {
        let object = inputs.desired.objects.get(id);
        let component = &object.filter(|it| asks_for_replace(it))?.component;
        let hold = match on_release {
            // The replace may be what ends the hold, so a person must be able to allow it.
            Some(doubt @ (Hold::Doubt(..) | Hold::Deferred(_) | Hold::AsSaved)) => {
                Some(Hold::Everything(Caution::Softened(Box::new(doubt.clone()))))
            }
            hold => hold.cloned(),
        };
        Some((
            id.clone(),
            hold.or_else(|| hold_if_marked(inputs, id, component))?,
        ))
    };
    immutable.filter_map(held).collect()
}

fn hold(orphans: &mut Orphans, holds: Vec<(ObjectId, Hold)>) {
    for (id, hold) in holds {
        orphans
            .entry(id)
            .and_modify(|orphan| orphan.fate = Fate::Hold(hold));
    }
}

fn hold_if_never(inputs: Inputs) -> Option<Hold> {
    (inputs.release.engine.spec.prune_mode() == PruneMode::Never).then_some(Hold::Never)
}

/// While a group is down, `Capabilities` lacks its kinds, and a chart drops what it guards with
/// them.
fn hold_if_in_doubt(inputs: Inputs) -> Option<Hold> {
    let mut components = inputs.desired.components.iter();
    components.find_map(|component| {
        Some(Hold::Doubt(
            component.name().to_owned(),
            component.doubted_api.clone()?,
        ))
    })
}

/// Until every component is planned, it is not known what the release renders.
fn hold_if_partial(inputs: Inputs) -> Option<Hold> {
    let deferred = inputs.release.deferred.keys().next().cloned();
    (deferred.or_else(|| inputs.observed.stored.set_aside.unknown.clone()))
        .map(Hold::Deferred)
        .or(inputs.prunes_nothing.then_some(Hold::AsSaved))
}

/// Holds an object whose delete loses data, unless `prune.allowKinds` names its kind. One that
/// would take volume claims along counts as a claim.
fn hold_for_its_kind(inputs: Inputs, id: &ObjectId) -> Option<Hold> {
    let contents = inputs.observed.answers.contents.get(id);
    let kind = if contents.is_some_and(|contents| contents.takes_claims) {
        kinds::CLAIM.1
    } else if kinds::holds_data(&id.kind) {
        &id.kind.kind
    } else {
        return None;
    };
    let mut allowed = inputs.release.engine.spec.prune_allow_kinds().iter();
    (!allowed.any(|allowed| allowed == kind)).then_some(Hold::Kind)
}

fn hold_if_marked(inputs: Inputs, id: &ObjectId, component: &str) -> Option<Hold> {
    let live = &inputs.observed.live(id)?.metadata;
    asks_for_confirmation(live, inputs.release.occasion(component)).map(Hold::Confirm)
}

/// The hold on all deletes, if the release looks like a mistake or the Engine asks for approval.
fn hold_everything(inputs: Inputs, candidates: &[(&ObjectId, &Orphan)]) -> Option<Hold> {
    let (spec, count) = (&inputs.release.engine.spec, candidates.len());
    let mut emptied = inputs
        .desired
        .components
        .iter()
        .filter(|component| !component.renders_objects);
    // A component of nothing but CRDs may drop one of them like any other.
    let emptied = emptied.find(|component| {
        let mut own = candidates
            .iter()
            .filter(|(_, orphan)| orphan.tracked.component == component.name());
        own.any(|(id, orphan)| {
            orphan.tracked.origin != Origin::Legacy
                && (component.entries.is_empty() || id.kind.pair() != kinds::CRD)
        })
    });
    let why = if let Some(component) = emptied {
        Caution::RendersNothing(component.name().to_owned())
    } else if spec.components.is_empty() && !inputs.release.is_removal {
        Caution::NoComponents
    } else if let Some(limit) = spec.prune_limit().filter(|limit| count > *limit as usize) {
        Caution::OverLimit { count, limit }
    } else if spec.prune_mode() == PruneMode::Approve {
        Caution::ModeIsApprove
    } else {
        return None;
    };
    Some(Hold::Everything(why))
}

/// What a person gives to approve the deletes of exactly these objects.
pub(crate) fn digest<'a>(owner: &Owner, pending: impl Iterator<Item = &'a ObjectId>) -> String {
    let parts = std::iter::once(owner.id.clone()).chain(pending.map(ObjectId::key));
    hex(&sha256(parts)[..16])
}

/// Lifts the holds that the caller's approval covers, on orphans and on `replaces`.
pub(super) fn approve(inputs: Inputs, schedule: &mut Schedule, replaces: BTreeMap<ObjectId, Hold>) {
    let covers = |id: &ObjectId| match inputs.approval {
        Approval::None => false,
        Approval::Digest(approved) => *approved == schedule.digest,
        Approval::Carried(keys) => keys.contains(&id.key()),
    };
    for (id, orphan) in &mut schedule.orphans {
        // A delete hook makes its object only after the approval, which was given for its record.
        let component = &orphan.tracked.component;
        let mut hooks = inputs.observed.stored.delete_hooks_of(component).iter();
        let is_hook =
            matches!(orphan.fate, Fate::Hold(Hold::Everything(_))) && hooks.any(|it| it.id == *id);
        let record = || Resource::records().id(&inputs.release.owner.namespace, component);
        let is_approved = covers(id) || (is_hook && covers(&record()));
        if is_approved && orphan.awaits_approval() {
            orphan.fate = Fate::Prune;
        }
        orphan.is_approved = is_approved && orphan.fate == Fate::Prune;
    }
    for (id, hold) in replaces {
        let is_freed = hold.is_approvable() && covers(&id);
        schedule
            .held_replaces
            .insert(id, (!is_freed).then_some(hold));
    }
}

/// Turns holds into keeps for an engine that is being deleted. No later run will come back to them,
/// and the removal has to end. Other holds, such as by `prune.limit`, still wait.
fn release(orphans: &mut Orphans) {
    for orphan in orphans.values_mut() {
        if let Fate::Hold(
            hold @ (Hold::Kind | Hold::Never | Hold::Protected(_) | Hold::PartlyUnknown(_)),
        ) = &orphan.fate
        {
            orphan.fate = Fate::Keep(Keep::Released(hold.to_string()));
        }
    }
}

/// Indexes objects by the UIDs of their owners, since the garbage collector deletes an object after
/// its owner. One object for each owner is enough to name in a reason.
fn by_owner<'a, T: Copy>(
    inputs: Inputs<'a>,
    objects: impl Iterator<Item = (&'a ObjectId, T)>,
) -> BTreeMap<&'a str, (&'a ObjectId, T)> {
    let mut dependants = BTreeMap::new();
    for object in objects {
        let live = inputs.observed.live(object.0).into_iter();
        let owners = live.flat_map(|live| &live.metadata.owner_references);
        dependants.extend(owners.map(|owner| (owner.uid.as_str(), object)));
    }
    dependants
}
