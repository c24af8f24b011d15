//! Sets up the gate for a schedule, and admits its prunes.
//!
//! This runs once the holds are final. `steps` then admits the deletes of hooks and replaces, to
//! the same gate, so none of them can get around a hold. See rule 20 in docs/safety-rules.md.

use secateur_inventory::gate::{Gate, Purpose, Terms};

use super::{Fate, Inputs, Schedule};

/// The gate for this schedule, with each orphan that is to be pruned admitted.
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
            // `admit` refuses only what is rendered or held, and this orphan is neither. If it did
            // refuse, the delete would not happen, which is the safe outcome.
            let _ = gate.admit(Purpose::Prune, id, terms);
        }
    }
    gate
}

/// The terms that every delete of one component's objects starts from.
pub(super) fn terms(inputs: Inputs, component: &str) -> Terms {
    let mut terms = Terms::default();
    terms.occasion = inputs.release.occasion(component);
    terms.helm_release = inputs.helm_release(component).map(str::to_owned);
    terms
}
