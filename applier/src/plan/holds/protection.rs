//! Finds the deletes that no approval frees, because something that has to stay would go too.
//!
//! Kubernetes deletes what is in a Namespace, the objects of a CRD, and whatever an object owns. So
//! `holds::place` asks here about each orphan before it considers any weaker hold.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::keeps::Keep;
use secateur_inventory::{HASH_ANNOTATION, ObjectId, kinds};

use super::{Hold, Orphans, by_owner};
use crate::observe::{Contents, Question};
use crate::plan::reasons::{Protection, Relation, Survival};
use crate::plan::{Fate, Inputs};

/// The objects that have to outlive this release, each with why.
pub(super) struct Survivors<'a> {
    objects: Vec<(&'a ObjectId, Survival)>,
    /// The same objects, by the UID of each of their owners.
    dependants: BTreeMap<&'a str, (&'a ObjectId, Survival)>,
}

impl<'a> Survivors<'a> {
    pub(super) fn of(inputs: Inputs<'a>, orphans: &'a Orphans) -> Self {
        let wanted = inputs.wanted().into_iter();
        let mut objects: Vec<_> = wanted.map(|id| (id, Survival::Rendered)).collect();
        objects.extend(
            orphans
                .iter()
                .filter_map(|(id, orphan)| match &orphan.fate {
                    Fate::Keep(Keep::Child(_)) => None,
                    Fate::Keep(_) => Some((id, Survival::Kept)),
                    _ => None,
                }),
        );
        let dependants = by_owner(inputs, objects.iter().copied());
        Self {
            objects,
            dependants,
        }
    }
}

/// The hold on an orphan that the engine itself needs, or that would take a survivor along.
pub(super) fn hold_if_protected(
    inputs: Inputs,
    id: &ObjectId,
    survivors: &Survivors,
    questions: &mut BTreeSet<Question>,
) -> Option<Hold> {
    let protected = |why| Some(Hold::Protected(why));
    if id.kind.pair() == kinds::NAMESPACE && id.name == inputs.release.owner.namespace {
        return protected(Protection::TargetNamespace);
    }
    if kinds::is_our_crd(id) {
        return protected(Protection::OurCrd);
    }
    if id.kind.pair() == kinds::ENGINE && id.name == inputs.release.owner.name {
        return protected(Protection::ThisEngine);
    }
    let uid = inputs
        .observed
        .live(id)
        .map(|live| live.metadata.uid.as_str());
    if let Some((dependant, why)) = uid.and_then(|uid| survivors.dependants.get(uid)) {
        return protected(Protection::TakesAlong(
            Relation::Owns,
            (*dependant).clone(),
            *why,
        ));
    }
    let contents = taken_along(inputs, id, questions);
    if kinds::is_container(&id.kind) {
        let contains = inputs.discovery.contained_by(id);
        if let Some((inner, why)) = survivors.objects.iter().find(|(inner, _)| contains(inner)) {
            return protected(Protection::TakesAlong(
                Relation::Contains,
                (*inner).clone(),
                *why,
            ));
        }
    }
    // A Namespace that we never applied is a former deployer's leftover, and may be all that keeps
    // the rest of that deployer's work alive.
    let live = inputs.observed.live(id);
    let is_leftover = live.is_some_and(|it| it.metadata.annotation(HASH_ANNOTATION).is_none());
    let tracker = contents?.tracker.as_ref().filter(|_| is_leftover);
    let tracker = tracker.map(|it| format!("contains {it}, which could take its objects along"));
    let obstacle = (contents?.obstacle.clone().or(tracker))
        .map(Protection::Contents)
        .map(Hold::Protected);
    obstacle.or(contents?.unreachable_group.clone().map(Hold::PartlyUnknown))
}

/// What a delete would take along. `None` for a kind that takes nothing, or until it is answered.
pub(in crate::plan) fn taken_along<'a>(
    inputs: Inputs<'a>,
    id: &ObjectId,
    questions: &mut BTreeSet<Question>,
) -> Option<&'a Contents> {
    let question = if kinds::is_container(&id.kind) || id.kind.pair() == kinds::ENGINE {
        Question::Contents(id.clone())
    } else if kinds::may_own_claims(&id.kind) {
        Question::Claims(id.clone(), inputs.observed.live(id)?.metadata.uid.clone())
    } else {
        return None;
    };
    let contents = inputs.observed.answers.contents.get(id);
    questions.extend(contents.is_none().then_some(question));
    contents
}
