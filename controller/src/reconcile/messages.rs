//! Puts the applier's outcome into words, for an Engine's Events and conditions.

use secateur_applier::{Action, Change, Outcome};
use secateur_crds::APPROVE_ANNOTATION;

use super::events::EngineEvent;
use super::report::held;
use crate::metrics::is_applied;

const NAMED: usize = 8;

/// The Events for what a run did.
pub(super) fn of_changes(done: &[Change]) -> Vec<EngineEvent> {
    let about = |reason, verb: &str, is_meant: fn(&Change) -> bool| {
        let meant = done.iter().filter(|change| is_meant(change));
        let objects: Vec<_> = meant.map(|change| change.object.to_string()).collect();
        (!objects.is_empty())
            .then(|| EngineEvent::normal(reason, format!("{verb} {}", listed(&objects))))
    };
    let events = [
        about("Applied", "applied", |c| is_applied(c) && !c.repairs_drift),
        about("DriftRepaired", "restored", |c| c.repairs_drift),
        about("Pruned", "pruned", |c| c.action == Action::Prune),
        about("Kept", "no longer tracks", |c| c.action == Action::Keep),
    ];
    events.into_iter().flatten().collect()
}

/// What is held, and how to free it.
pub(super) fn of_holds(outcome: &Outcome) -> Option<String> {
    let count = Some(held(outcome).count()).filter(|count| *count > 0)?;
    let digest = outcome.prune_digest.as_ref();
    Some(
        match digest.filter(|_| held(outcome).any(|change| change.approvable)) {
            Some(digest) => {
                format!("{count} held until the Engine is annotated {APPROVE_ANNOTATION}={digest}")
            }
            None => format!("{count} held"),
        },
    )
}

pub(super) fn listed(items: &[String]) -> String {
    match items.split_at_checked(NAMED) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
