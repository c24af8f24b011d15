//! Which hooks are still to run, and whether their objects may be written.

use secateur_inventory::{Facts, ObjectId, Ownership};

use super::{Decider, Step};
use crate::Action;
use crate::desired::{Object, Phase};
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct HookRun {
    pub(crate) component: String,
    pub(crate) id: ObjectId,
    pub(crate) version: String,
    pub(crate) phase: Phase,
    /// `Run`, `Conflict`, or `Adopt` for a run that takes someone's object.
    pub(crate) step: Step,
}

impl Decider<'_> {
    pub(super) fn hooks(
        &mut self,
        hooks: &[Object],
        phases: [Phase; 2],
        facts: &Facts,
    ) -> Result<Vec<HookRun>> {
        let mut runs = Vec::new();
        for phase in phases
            .into_iter()
            .filter(|phase| !facts.hooks_done.contains(phase.name()))
        {
            let is_due = |hook: &&Object| {
                hook.runs_in(phase) && !facts.hooks_done.contains(&phase.mark(hook))
            };
            for hook in hooks.iter().filter(is_due) {
                let live = self
                    .inputs
                    .observed
                    .live(&hook.id)
                    .map(|live| &live.metadata);
                let step = match live.map(|live| (live, self.inputs.release.owner.ownership(live)))
                {
                    Some((live, other)) if other != Ownership::Ours => {
                        self.foreign(hook, live, &other)
                    }
                    _ => Step::new(Action::Run, ""),
                };
                if live.is_none() && !Phase::DELETE.contains(&phase) {
                    self.require_namespace(hook)?;
                }
                runs.push(HookRun {
                    component: hook.component.clone(),
                    id: hook.id.clone(),
                    version: hook.resource.version.clone(),
                    phase,
                    step,
                });
            }
        }
        Ok(runs)
    }
}
