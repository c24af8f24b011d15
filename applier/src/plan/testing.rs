//! Plans a run that only tests: the test hooks, and the entries that track their objects.

use super::{Ahead, Inputs, Schedule, deletes, steps};
use crate::error::{Fault, Result};

pub(super) fn schedule(inputs: Inputs) -> Result<Schedule> {
    let mut schedule = Schedule::default();
    schedule.gate = deletes::gate(inputs, &schedule);
    steps::decide_tests(inputs, &mut schedule)?;
    let (records, owner) = (&inputs.observed.stored.records, &inputs.release.owner);
    if records.all().next().is_none() {
        let text = format!(
            "engine {} is not installed in namespace {}; apply it first",
            owner.name, owner.namespace
        );
        return Err(Fault::NoSuch(text).into());
    }
    for component in &inputs.desired.components {
        let Some(record) = records.latest(component.name()) else {
            continue;
        };
        let mut contents = record.contents.clone();
        for hook in schedule
            .hooks
            .iter()
            .filter(|it| it.component == component.name())
        {
            contents
                .entries
                .insert(hook.id.clone(), hook.version.clone());
            let facts = contents.facts.get_or_insert_default();
            facts.hooks.insert(hook.id.key());
        }
        if contents != record.contents {
            schedule.ahead.push(Ahead {
                name: record.metadata.name.clone(),
                contents,
                replicas: None,
            });
        }
    }
    Ok(schedule)
}
