//! Writes the notes at the end of a plan: what it could not know, and what to do after it.
//!
//! They are added to the notes that the planner left in the schedule while it decided.

mod deployer;
mod stored_versions;
mod sync_options;

use secateur_cluster::Class;
use secateur_release::Awaited;

use crate::plan::{Inputs, Schedule};

pub(super) fn notes(inputs: Inputs, schedule: &Schedule) -> Vec<String> {
    let (mut notes, observed) = (schedule.notes.clone(), inputs.observed);
    for component in &inputs.desired.components {
        if let Some(api) = &component.doubted_api {
            notes.push(format!(
                "Component {} asks which kinds {api} has, and that API is unreachable. It may have left \
                 objects out, so nothing is pruned until `kubectl get apiservices` shows it available.",
                component.name()
            ));
        }
    }
    let deferred = inputs.release.deferred.iter();
    for (component, awaited) in deferred.filter(|it| !matches!(it.1, Awaited::Repair(_))) {
        notes.push(format!(
            "Component {component} waits for {awaited}, so it is not in this plan. It is planned when its \
             turn comes, and until then nothing is pruned."
        ));
    }
    for component in inputs.release.set_aside.iter().filter(|it| it.suspend()) {
        let name = &component.name;
        notes.push(format!(
            "Component {name} is suspended, so nothing of it is written or pruned."
        ));
    }
    notes.extend(deployer::note(inputs, schedule));
    if inputs.release.scope.skips_hooks {
        notes.push("No hook runs, and a later run does not make up for it.".to_owned());
    }
    let skipped = inputs.desired.skipped.iter();
    notes.extend(skipped.map(|it| format!("{} is skipped: {}.", it.label, it.reason)));
    notes.extend(sync_options::notes(inputs, schedule));
    let mut unasked = 0;
    for (id, dry_run) in &observed.answers.dry_runs {
        notes.extend(dry_run.note.clone());
        notes.extend(stored_versions::note(inputs, id));
        let Some(refusal) = &dry_run.refusal else {
            continue;
        };
        let component = inputs.desired.objects.get(id).map(|it| &it.component);
        match component.filter(|_| schedule.refused.contains_key(id)) {
            // An apply reports what the server says to the write itself.
            _ if !inputs.diffs => {}
            // Someone who may only read can still plan.
            Some(component) if !refusal.is_lack_of_access() => notes.push(format!(
                "A dry run was refused, so an apply would leave component {component} as it is: {refusal}"
            )),
            _ if refusal.class() == Class::Invalid => notes.push(format!("A dry run was refused: {refusal}")),
            _ => unasked += usize::from(observed.live(id).is_some()),
        }
    }
    if unasked > 0 {
        notes.push(format!(
            "The server gave no dry run for {unasked} of the changes, so their diffs lack removed fields."
        ));
    }
    for helm in observed.stored.helm.values() {
        let (_, name) = helm.key.split_once('/').unwrap_or_default();
        let namespace = &helm.stored_in;
        notes.push(format!(
            "This takes over the Helm release {name}. Do not uninstall it, which would delete its \
             objects. Afterwards, retire its record: \
             kubectl delete secret -n {namespace} -l owner=helm,name={name}"
        ));
    }
    for removal in schedule
        .removals
        .iter()
        .filter(|removal| removal.may_clean_up)
    {
        if inputs.has_operand_cleanup(&removal.component) {
            notes.push(format!(
                "The record of {} has an operand's finalizer. Its cleanup runs before the prune, \
                 and may delete more than this plan lists.",
                removal.component
            ));
        }
    }
    notes
}
