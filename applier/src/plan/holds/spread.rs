//! Extends each hold to the orphans whose delete would destroy the held object anyway.
//!
//! Holding a volume claim is useless if its Namespace or its owner is pruned. The planner calls
//! this after it has applied the approval, when it is known which holds remain.

use std::collections::BTreeMap;

use secateur_inventory::keeps::Keep;
use secateur_inventory::{ObjectId, kinds};

use super::{Hold, Orphans, by_owner, hold, release};
use crate::plan::reasons::{Protection, Relation, Survival};
use crate::plan::{Fate, Inputs, Orphan};

/// Repeats until nothing changes, since each new hold can call for another. It ends because each
/// round leaves less to prune.
pub(in crate::plan) fn spread(inputs: Inputs, orphans: &mut Orphans) {
    loop {
        if inputs.release.is_removal {
            release(orphans);
        }
        let mut holds = hold_containers_and_owners(inputs, orphans);
        if holds.is_empty() {
            holds = hold_components_that_clean_up(inputs, orphans);
        }
        if holds.is_empty() {
            holds = hold_operators(orphans);
        }
        if holds.is_empty() {
            return;
        }
        hold(orphans, holds);
    }
}

/// The orphans that are to be pruned and are not being deleted yet.
fn doomed(orphans: &Orphans) -> impl Iterator<Item = (&ObjectId, &Orphan)> {
    orphans.iter().filter(|(_, orphan)| orphan.can_be_held())
}

fn stays(orphan: &Orphan) -> bool {
    matches!(orphan.fate, Fate::Hold(_) | Fate::Keep(Keep::Released(_)))
}

/// The hold on an orphan that must not go while `other` stays.
fn hold_for(relation: Relation, (other, orphan): (&ObjectId, &Orphan)) -> Hold {
    if orphan.awaits_approval() {
        Hold::With(other.clone())
    } else {
        Hold::Protected(Protection::TakesAlong(
            relation,
            other.clone(),
            Survival::Held,
        ))
    }
}

/// Holds the rest of a component whose HiveConfig or ClusterManager stays. Without its operator,
/// nothing would ever finalize that object or remove what it installed.
fn hold_operators(orphans: &Orphans) -> Vec<(ObjectId, Hold)> {
    let installs = orphans.iter();
    let installs = installs.filter(|(id, it)| kinds::stands_for_an_install(&id.kind) && stays(it));
    let installs = BTreeMap::from_iter(installs.map(|it| (&it.1.tracked.component, it)));
    let held = |(id, orphan): (&ObjectId, &Orphan)| {
        let install = installs.get(&orphan.tracked.component)?;
        Some((id.clone(), hold_for(Relation::Serves, *install)))
    };
    doomed(orphans).filter_map(held).collect()
}

fn hold_containers_and_owners(inputs: Inputs, orphans: &Orphans) -> Vec<(ObjectId, Hold)> {
    let staying: Vec<_> = orphans.iter().filter(|(_, orphan)| stays(orphan)).collect();
    let dependants = by_owner(inputs, staying.iter().copied());
    let owned = |id: &ObjectId| {
        let uid = &inputs.observed.live(id)?.metadata.uid;
        Some((Relation::Owns, *dependants.get(uid.as_str())?))
    };
    let contained = |id: &ObjectId| {
        let contains = kinds::is_container(&id.kind).then(|| inputs.discovery.contained_by(id))?;
        Some((
            Relation::Contains,
            *staying.iter().find(|(inner, _)| contains(inner))?,
        ))
    };
    let held = |(id, _): (&ObjectId, &Orphan)| {
        let (relation, other) = contained(id).or_else(|| owned(id))?;
        Some((id.clone(), hold_for(relation, other)))
    };
    doomed(orphans).filter_map(held).collect()
}

/// Holds all of a removed component that has an operand, if one of its objects awaits approval.
///
/// The operand's cleanup could destroy the held object, so it has to wait. The other objects wait
/// too, since they may only be pruned after that cleanup (rule 9 in docs/safety-rules.md).
fn hold_components_that_clean_up(inputs: Inputs, orphans: &Orphans) -> Vec<(ObjectId, Hold)> {
    let mut awaited = BTreeMap::new();
    for (id, orphan) in orphans {
        let component = &orphan.tracked.component;
        if orphan.awaits_approval()
            && inputs.release.removes(component)
            && inputs.has_operand_cleanup(component)
        {
            awaited.entry(component).or_insert(id);
        }
    }
    let held = |(id, orphan): (&ObjectId, &Orphan)| {
        let other = awaited.get(&orphan.tracked.component)?;
        Some((id.clone(), Hold::With(ObjectId::clone(other))))
    };
    doomed(orphans).filter_map(held).collect()
}
