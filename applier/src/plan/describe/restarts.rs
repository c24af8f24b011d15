//! Names the workloads whose pods a takeover restarts.
//!
//! A takeover of the installed release is expected to restart nothing. But a field that an earlier
//! release dropped can have stayed in a pod template all along, and clearing it starts a rollout.

use crate::Action;
use crate::plan::{Inputs, Schedule, StepReason};

pub(super) fn note(inputs: Inputs, schedule: &Schedule) -> Option<String> {
    let taken = schedule.steps.iter().filter(|(id, step)| {
        let is_takeover =
            step.action == Action::Adopt || matches!(step.reason, StepReason::TakenOverFrom(_));
        is_takeover && id.kind.group == "apps"
    });
    let restarted = taken.filter(|(id, _)| {
        let dry_run = inputs.observed.answers.dry_runs.get(*id);
        let mut differences = dry_run.into_iter().flat_map(|it| &it.differences);
        differences.any(|it| it.path.starts_with("spec.template."))
    });
    let names = Vec::from_iter(restarted.map(|(id, _)| id.to_string()));
    (!names.is_empty())
        .then(|| format!("This takeover restarts the pods of: {}.", names.join(", ")))
}
