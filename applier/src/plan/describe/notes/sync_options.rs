//! Says where an object's sync options would make Argo CD write it in another way than this plan.

use crate::plan::{Inputs, Schedule};

/// Each option, with what happens here instead. The others are honoured, or ask for what secateur
/// does anyway.
const DIFFERENT: [(&str, &str); 3] = [
    (
        "Force=true",
        "Argo CD may delete and create such an object at every sync. Here that happens only when a field that cannot change does",
    ),
    (
        "Replace=true",
        "Argo CD would overwrite the whole object. Here it is applied on the server, and the fields of other writers stay",
    ),
    (
        "Validate=false",
        "Here the server still refuses a field that it does not know",
    ),
];

pub(super) fn notes(inputs: Inputs, schedule: &Schedule) -> Vec<String> {
    let note = |(option, difference): (&str, &str)| {
        let steps = inputs.desired.objects.values().zip(schedule.steps.values());
        let mut marked = steps.filter(|(it, step)| step.writes && it.has_sync_option(option));
        let first = &marked.next()?.0.id;
        Some(match marked.count() {
            0 => format!("{first} has the sync option {option}. {difference}."),
            more => format!("{first} and {more} more have the sync option {option}. {difference}."),
        })
    };
    DIFFERENT.into_iter().filter_map(note).collect()
}
