//! Makes the plan that `plan` returns, and reads what its review needs.
//!
//! A run reads only the metadata of most objects. Risks need the whole of those that change, so
//! they are read here, after the planner has finished. An apply never comes here.

use std::collections::BTreeMap;

use secateur_cluster::Form;
use secateur_inventory::{ObjectId, kinds};

use super::{Planned, Run};
use crate::error::{Error, Result};
use crate::observe::{self, Found, snapshots};
use crate::plan::describe::review::{self, Earlier};
use crate::plan::immutable;
use crate::snapshot::Unpacked;
use crate::{Action, Plan, risks};

pub(super) async fn report(run: &Run<'_>, planned: &Planned) -> Result<Plan> {
    let mut refusals = refusals(planned);
    if !run.options.for_review && !refusals.is_empty() {
        return Err(refusals.swap_remove(0));
    }
    // Reading a Secret teaches the redactor its values, so the reads come before any wording.
    let mut earlier = Earlier::default();
    if run.options.for_review {
        read_snapshot(run, planned, &mut earlier).await?;
        read_objects(run, planned, &mut earlier).await?;
    }
    let mut plan = planned.report(run);
    if run.options.for_review {
        let (inputs, redactor) = (planned.inputs(run), run.client.redactor());
        review::add(inputs, &planned.schedule, &earlier, redactor, &mut plan);
        plan.refusals = refusals.iter().map(Error::to_string).collect();
    }
    Ok(plan)
}

/// One error for each object with a field that cannot change, and that is not to be replaced.
fn refusals(planned: &Planned) -> Vec<Error> {
    let steps = planned
        .desired
        .objects
        .values()
        .zip(planned.schedule.steps.values());
    let updated = steps.filter(|(_, step)| step.writes && step.action != Action::Replace);
    let refused = updated.filter_map(|(object, _)| {
        let dry_run = planned.observed.answers.dry_runs.get(&object.id)?;
        Some(immutable(object, dry_run.immutable.clone()?).into())
    });
    refused.collect()
}

/// The installed release's chart versions, and its hooks, whose objects are mostly gone.
async fn read_snapshot(run: &Run<'_>, planned: &Planned, earlier: &mut Earlier) -> Result<()> {
    let stored = &planned.observed.stored;
    let is_same = planned.desired.components.iter().all(|component| {
        let facts = stored.records.facts(component.name());
        facts.is_some_and(|it| *it == component.facts && !it.pending)
    });
    let Some((serial, summary)) = stored.snapshots.in_use().pop().filter(|_| !is_same) else {
        return Ok(());
    };
    let snapshot: Option<Unpacked> =
        snapshots::read(run.client, &run.release.owner, serial, summary).await?;
    let hooks = planned.desired.components.iter().flat_map(|it| &it.hooks);
    let hooks = BTreeMap::from_iter(hooks.map(|hook| (hook.id.key(), &hook.id)));
    for component in snapshot.into_iter().flat_map(|it| it.components) {
        for hook in component.hooks {
            if let Some(id) = hooks.get(&hook.key)
                && let Ok(manifest) = serde_json::from_str(hook.object.get())
            {
                earlier.manifests.insert(ObjectId::clone(id), manifest);
            }
        }
        earlier
            .charts
            .insert(component.name, (component.chart, component.version));
    }
    Ok(())
}

async fn read_objects(run: &Run<'_>, planned: &Planned, earlier: &mut Earlier) -> Result<()> {
    let (schedule, discovery) = (&planned.schedule, &planned.prerequisites.discovery);
    let changed = schedule
        .steps
        .iter()
        .filter(|(_, it)| it.action != Action::Unchanged);
    let ids = changed.map(|(id, _)| id).chain(schedule.orphans.keys());
    let ids = ids.chain(schedule.hooks.iter().map(|hook| &hook.id));
    let wanted = ids.filter_map(|id| match planned.observed.objects.get(id)? {
        Found::Present(resource, live)
            if live.body.is_null() && risks::needs_earlier_manifest(&id.kind) =>
        {
            Some((id, resource.version.as_str()))
        }
        _ => None,
    });
    let (client, owner, wanted) = (run.client, &run.release.owner, wanted.collect());
    for (id, found) in observe::find(client, owner, discovery, wanted, |_| Form::Whole).await? {
        if let Found::Present(_, live) = found {
            earlier.manifests.insert(id, live.body);
        }
    }
    for (id, before) in &earlier.manifests {
        if id.kind.pair() == kinds::CRD
            && let Some(after) = planned.desired.objects.get(id)
            && risks::crd::drops_a_stored_version(before, &after.body)
        {
            let contents = observe::contents(client, owner, discovery, id).await?;
            let count: usize = contents.counts.values().sum();
            let is_known =
                count > 0 || (contents.obstacle.is_none() && contents.unreachable_group.is_none());
            earlier
                .populations
                .extend(is_known.then(|| (id.clone(), count)));
        }
    }
    Ok(())
}
