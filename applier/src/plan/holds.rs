//! Rule 12: what waits for approval, and what no approval frees.

mod protection;
mod spread;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use secateur_crds::PruneMode;
use secateur_inventory::{ObjectId, Owner, hex, sha256};

pub(super) use spread::spread;

use super::{Fate, Inputs, Orphan};
use crate::observe::{Origin, Question};
use crate::{Approval, kinds};
use protection::{Survivors, hold_if_protected};
use secateur_inventory::keeps::Keep;

type Orphans = BTreeMap<ObjectId, Orphan>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    Unreachable,
    Never,
    Protected(String),
    Kind,
    /// Something about the release holds everything.
    Everything(String),
    /// A chart that renders an object only while `lookup` misses it means "create once".
    LookedUp,
    /// Rule 5: this group could not say what it has in the Namespace, so only a person may decide.
    PartlyUnknown(String),
    /// Pruning it would defeat the hold on this other object.
    With(String),
}

impl Hold {
    pub(crate) fn is_approvable(&self) -> bool {
        !matches!(self, Self::Unreachable | Self::Never | Self::Protected(_))
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable => f.write_str("its kind cannot be reached"),
            Self::Never => f.write_str("prune.mode is Never"),
            Self::Kind => f.write_str("this kind can hold data"),
            Self::LookedUp => f.write_str("no longer rendered, but a template looks it up"),
            Self::Protected(why) | Self::Everything(why) => f.write_str(why),
            Self::PartlyUnknown(group) => {
                write!(f, "it may contain objects of {group}, which is unreachable")
            }
            Self::With(other) => write!(f, "held with {other}"),
        }
    }
}

pub(super) fn place(inputs: Inputs, orphans: &mut Orphans, questions: &mut BTreeSet<Question>) {
    let candidates: Vec<_> = orphans
        .iter()
        .filter(|(_, orphan)| orphan.can_be_held())
        .collect();
    if candidates.is_empty() {
        return;
    }
    let survivors = Survivors::of(inputs, orphans);
    let everything = hold_everything(inputs, &candidates);
    let mut holds = Vec::new();
    for (id, _) in candidates {
        let protection = hold_if_protected(inputs, id, &survivors, questions);
        let hold = hold_if_never(inputs)
            .or(protection)
            .or_else(|| hold_for_its_kind(inputs, id))
            .or_else(|| everything.clone())
            .or_else(|| {
                inputs
                    .desired
                    .looked_up
                    .contains(id)
                    .then_some(Hold::LookedUp)
            });
        holds.extend(hold.map(|hold| (id.clone(), hold)));
    }
    hold(orphans, holds);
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

fn hold_for_its_kind(inputs: Inputs, id: &ObjectId) -> Option<Hold> {
    let is_allowed = inputs
        .release
        .engine
        .spec
        .prune_allow_kinds()
        .contains(&id.kind.kind);
    (kinds::holds_data(&id.kind) && !is_allowed).then_some(Hold::Kind)
}

fn hold_everything(inputs: Inputs, candidates: &[(&ObjectId, &Orphan)]) -> Option<Hold> {
    let (spec, count) = (&inputs.release.engine.spec, candidates.len());
    let mut emptied = inputs
        .desired
        .parts
        .iter()
        .filter(|part| !part.renders_objects);
    // A component of nothing but CRDs may drop one of them like any other.
    let emptied = emptied.find(|part| {
        let mut own = candidates
            .iter()
            .filter(|(_, orphan)| orphan.tracked.component == part.name());
        own.any(|(id, orphan)| {
            orphan.tracked.origin != Origin::Legacy
                && (part.entries.is_empty() || id.kind.pair() != kinds::CRD)
        })
    });
    let why = if let Some(part) = emptied {
        format!("component {} suddenly renders nothing", part.name())
    } else if spec.components.is_empty() && !inputs.release.is_removal {
        "the engine has no components".to_owned()
    } else if let Some(limit) = spec.prune_limit().filter(|limit| count > *limit as usize) {
        format!("{count} objects to prune pass prune.limit ({limit})")
    } else if spec.prune_mode() == PruneMode::Approve {
        "prune.mode is Approve".to_owned()
    } else {
        return None;
    };
    Some(Hold::Everything(why))
}

pub(crate) fn digest<'a>(
    owner: &Owner,
    orphans: impl IntoIterator<Item = (&'a ObjectId, &'a Orphan)>,
) -> String {
    let pending = orphans
        .into_iter()
        .filter(|(_, orphan)| orphan.is_pending());
    let parts = std::iter::once(owner.id.clone()).chain(pending.map(|(id, _)| id.key()));
    hex(&sha256(parts)[..16])
}

pub(super) fn approve(approval: &Approval, digest: &str, orphans: &mut Orphans) {
    for (id, orphan) in orphans {
        let is_approved = match approval {
            Approval::None => false,
            Approval::Digest(approved) => approved == digest,
            Approval::Carried(keys) => keys.contains(&id.key()),
        };
        if is_approved && orphan.awaits_approval() {
            orphan.fate = Fate::Prune;
        }
        orphan.is_approved = is_approved && orphan.fate == Fate::Prune;
    }
}

/// An engine that is deleted cannot go on holding what is held for its kind, or for good.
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

/// Each object under the UID of each owner, whose deletion the garbage collector would follow.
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
