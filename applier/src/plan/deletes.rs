//! Sets up the gate for a schedule, and admits its prunes.
//!
//! This runs once the holds are final. `steps` then admits the deletes of hooks and replaces, to the
//! same gate, so none of them can get around a hold. See rule 20 in docs/safety-rules.md.

use secateur_inventory::gate::{Gate, Purpose, Terms};

use super::{Fate, Inputs, Schedule};

pub(super) fn gate(inputs: Inputs, schedule: &Schedule) -> Gate {
    let manifests = inputs.desired.objects.keys().chain(inputs.left_alone());
    let orphans = schedule.orphans.iter();
    let held = orphans.filter_map(|(id, it)| matches!(it.fate, Fate::Hold(_)).then_some(id));
    let replaces = schedule.held_replaces.iter();
    let held = held.chain(replaces.filter_map(|(id, hold)| hold.as_ref().map(|_| id)));
    let mut gate = Gate::new(manifests.cloned().collect(), held.cloned().collect());
    for (id, orphan) in &schedule.orphans {
        if orphan.fate == Fate::Prune && !orphan.is_record {
            let mut terms = terms(inputs, &orphan.tracked.component);
            terms.is_approved = orphan.is_approved;
            // An orphan is not rendered, and this one is not held. Were it so, the gate would stay shut.
            let _ = gate.admit(Purpose::Prune, id, terms);
        }
    }
    gate
}

/// What holds for every delete of one component's objects.
pub(super) fn terms(inputs: Inputs, component: &str) -> Terms {
    let mut terms = Terms::default();
    terms.occasion = inputs.release.occasion(component);
    terms.helm_release = inputs.helm_release(component).map(str::to_owned);
    terms
}
