//! Rule 12: what waits for approval, and what no approval frees.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use secateur_crds::PruneMode;
use secateur_inventory::{ObjectId, Owner, hex, sha256};

use super::keeps::Keep;
use super::{Fate, Inputs, Orphan};
use crate::observe::Question;
use crate::{Approval, kinds};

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
    // A terminating object is past holding.
    let is_candidate = |orphan: &Orphan| orphan.fate == Fate::Prune && !orphan.is_terminating;
    let candidates: Vec<_> = orphans
        .iter()
        .filter(|(_, orphan)| is_candidate(orphan))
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
            orphan.tracked.origin != crate::observe::Origin::Legacy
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

/// The objects that have to outlive this release, each with why.
struct Survivors<'a> {
    objects: Vec<(&'a ObjectId, &'static str)>,
    /// By the UID of an owner, whose deletion the garbage collector would follow.
    dependants: BTreeMap<&'a str, (&'a ObjectId, &'static str)>,
}

impl<'a> Survivors<'a> {
    fn of(inputs: Inputs<'a>, orphans: &'a Orphans) -> Self {
        let wanted = inputs.wanted().into_iter();
        let mut objects: Vec<_> = wanted.map(|id| (id, "still rendered")).collect();
        objects.extend(
            orphans
                .iter()
                .filter_map(|(id, orphan)| match &orphan.fate {
                    Fate::Keep(Keep::Child(_)) => None,
                    Fate::Keep(_) => Some((id, "kept")),
                    _ => None,
                }),
        );
        let mut dependants = BTreeMap::new();
        for &(id, why) in &objects {
            let owners = inputs
                .observed
                .live(id)
                .map(|live| &live.metadata.owner_references);
            dependants.extend(
                owners
                    .into_iter()
                    .flatten()
                    .map(|o| (o.uid.as_str(), (id, why))),
            );
        }
        Self {
            objects,
            dependants,
        }
    }
}

fn hold_if_protected(
    inputs: Inputs,
    id: &ObjectId,
    survivors: &Survivors,
    questions: &mut BTreeSet<Question>,
) -> Option<Hold> {
    let protected = |why: String| Some(Hold::Protected(why));
    if id.kind.pair() == kinds::NAMESPACE && id.name == inputs.release.owner.namespace {
        return protected("it is targetNamespace, the home of the records".to_owned());
    }
    if kinds::is_our_crd(id) {
        return protected("secateur itself needs it".to_owned());
    }
    let uid = inputs
        .observed
        .live(id)
        .map(|live| live.metadata.uid.as_str());
    if let Some((dependant, why)) = uid.and_then(|uid| survivors.dependants.get(uid)) {
        return protected(format!("owns {dependant}, which is {why}"));
    }
    if !kinds::is_container(&id.kind) {
        return None;
    }
    let contents = inputs.observed.answers.contents.get(id);
    if contents.is_none() {
        questions.insert(Question::Contents(id.clone()));
    }
    let contains = inputs.discovery.contained_by(id);
    match survivors.objects.iter().find(|(inner, _)| contains(inner)) {
        Some((inner, why)) => protected(format!("contains {inner}, which is {why}")),
        None => {
            let obstacle = contents?.obstacle.clone().map(Hold::Protected);
            obstacle.or(contents?.unreachable_group.clone().map(Hold::PartlyUnknown))
        }
    }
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
        if is_approved && matches!(&orphan.fate, Fate::Hold(hold) if hold.is_approvable()) {
            orphan.fate = Fate::Prune;
        }
        orphan.is_approved = is_approved && orphan.fate == Fate::Prune;
    }
}

/// An engine that is deleted cannot go on holding what is held for its kind, or for good.
pub(super) fn release(orphans: &mut Orphans) {
    for orphan in orphans.values_mut() {
        if let Fate::Hold(
            hold @ (Hold::Kind | Hold::Never | Hold::Protected(_) | Hold::PartlyUnknown(_)),
        ) = &orphan.fate
        {
            orphan.fate = Fate::Keep(Keep::Released(hold.to_string()));
        }
    }
}

/// Extends a hold to what would destroy the held object anyway.
pub(super) fn spread(inputs: Inputs, orphans: &mut Orphans) {
    let stays =
        |orphan: &Orphan| matches!(orphan.fate, Fate::Hold(_) | Fate::Keep(Keep::Released(_)));
    let staying: Vec<_> = orphans.iter().filter(|(_, orphan)| stays(orphan)).collect();
    let doomed = orphans
        .iter()
        .filter(|(_, o)| o.fate == Fate::Prune && !o.is_terminating);
    let mut holds = Vec::new();
    for (id, _) in doomed.filter(|(id, _)| kinds::is_container(&id.kind)) {
        let contains = inputs.discovery.contained_by(id);
        if let Some((inner, orphan)) = staying.iter().find(|(inner, _)| contains(inner)) {
            holds.push((
                id.clone(),
                match &orphan.fate {
                    Fate::Hold(hold) if hold.is_approvable() => Hold::With(inner.to_string()),
                    _ => Hold::Protected(format!("contains {inner}, which stays")),
                },
            ));
        }
    }
    hold(orphans, holds);
    if inputs.release.is_removal {
        release(orphans);
    }
    hold_components_that_clean_up(inputs, orphans);
}

/// Rule 9: an operand cleans up before its objects go, and may destroy the held one as it does.
fn hold_components_that_clean_up(inputs: Inputs, orphans: &mut Orphans) {
    let mut awaited = BTreeMap::new();
    for (id, orphan) in orphans.iter() {
        let component = &orphan.tracked.component;
        if matches!(&orphan.fate, Fate::Hold(hold) if hold.is_approvable())
            && inputs.release.removes(component)
            && inputs.has_operand_cleanup(component)
        {
            awaited
                .entry(component.clone())
                .or_insert_with(|| id.to_string());
        }
    }
    for orphan in orphans
        .values_mut()
        .filter(|o| o.fate == Fate::Prune && !o.is_terminating)
    {
        if let Some(other) = awaited.get(&orphan.tracked.component) {
            orphan.fate = Fate::Hold(Hold::With(other.clone()));
        }
    }
}
