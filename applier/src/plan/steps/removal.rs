//! Decides which delete hooks of a removed component run.
//!
//! A removal has to end, so a hook that cannot run is skipped with a note rather than tried for
//! ever. See rule 25 in docs/safety-rules.md.

use secateur_cluster::Resource;
use secateur_inventory::gate::Purpose;
use secateur_inventory::keeps::Keep;
use secateur_inventory::{Facts, kinds};
use secateur_release::{Moment, Object, Phase};

use super::{Decider, HookRun, HookState};
use crate::Action;
use crate::observe::Question;
use crate::plan::{Fate, Removal};

impl Decider<'_> {
    pub(super) fn delete_hooks(&mut self, removal: &Removal) {
        let (stored, component) = (&self.inputs.observed.stored, &removal.component);
        let found = stored.delete_hooks.get(component);
        let Some((found, facts)) = found.zip(stored.records.facts(component)) else {
            return;
        };
        for what in &found.unusable {
            self.note_skipped(component, what);
        }
        let mut hooks = Vec::new();
        for hook in &found.hooks {
            match self.obstacle(hook, removal, facts) {
                Some(why) => self.note_skipped(component, &format!("{}, because {why}", hook.id)),
                None => hooks.push(hook),
            }
        }
        for phase in Phase::DELETE {
            if let Some(hold) = &removal.hold {
                let waits =
                    |it: &&&Object| it.runs_in(phase) && !facts.hooks_done.contains(phase.name());
                let held =
                    |hook: &&Object| HookRun::new(hook, phase, HookState::Held(hold.clone()));
                self.schedule
                    .hooks
                    .extend(hooks.iter().filter(waits).map(held));
                continue;
            }
            for (hook, mut run) in self.hooks_of_phase(hooks.clone(), phase, facts) {
                if run.step.action == Action::Conflict {
                    let what = format!("{}, because one of that name {}", hook.id, run.step.reason);
                    self.note_skipped(component, &what);
                    continue;
                }
                if run.state == HookState::Due && self.admit_prune(hook) {
                    run.deletes.push(Moment::Removal);
                }
                self.schedule.hooks.push(run);
            }
        }
    }

    fn note_skipped(&mut self, component: &str, what: &str) {
        let note = format!("Skipped among the delete hooks of {component}: {what}.");
        self.schedule.notes.push(note);
    }

    /// Why the hook cannot run, or must not.
    fn obstacle(&mut self, hook: &Object, removal: &Removal, facts: &Facts) -> Option<String> {
        let (inputs, component) = (self.inputs, &removal.component);
        let orphan = self.schedule.orphans.get(&hook.id);
        let is_manifest = !facts.hooks.contains(&hook.id.key());
        let mut others = inputs
            .observed
            .stored
            .records
            .iter()
            .filter(|it| it.0 != component);
        let is_anothers = others.any(|(_, records)| {
            records.iter().any(|record| {
                let is_hook = |facts: &Facts| facts.hooks.contains(&hook.id.key());
                record.contents.entries.contains_key(&hook.id)
                    && !record.contents.facts.as_ref().is_some_and(is_hook)
            })
        });
        let why = if !removal.may_clean_up && removal.hold.is_none() {
            "prune.mode is Never"
        } else if is_anothers || inputs.wanted().contains(&hook.id) {
            "another component has that object"
        } else if self.was_never_installed(component, facts) {
            "the component was never installed"
        } else if is_manifest
            && removal.may_clean_up
            && orphan.is_some_and(|it| matches!(it.fate, Fate::Hold(_) | Fate::Keep(_)))
        {
            "that object is a manifest too, and stays"
        } else if !self.has_namespace(hook) {
            "its namespace is gone"
        } else {
            return None;
        };
        Some(why.to_owned())
    }

    /// Whether the component's first install never got as far as creating its objects. Its delete
    /// hooks would then wait for ever on a ServiceAccount or a server that does not exist.
    fn was_never_installed(&self, component: &str, facts: &Facts) -> bool {
        let (observed, stored) = (self.inputs.observed, &self.inputs.observed.stored);
        let is_live = |id| observed.live(id).is_some();
        let has_begun_removal = stored.delete_hooks_of(component).iter().any(|hook| {
            let is_only_for_delete =
                !(hook.runs_in(Phase::PreInstall) || hook.runs_in(Phase::PostInstall));
            is_only_for_delete && facts.hooks.contains(&hook.id.key()) && is_live(&hook.id)
        }) || facts
            .hooks_done
            .iter()
            .any(|done| done.starts_with(Phase::PreDelete.name()));
        let entries = stored.records.entries(component);
        let mut manifests = entries.keys().filter(|id| !facts.hooks.contains(&id.key()));
        let is_incomplete = match facts.seeded {
            Some(_) => facts.unapplied && !manifests.all(|id| observed.live(id).is_some()),
            // A record this old does not say how far its install came.
            None => !manifests.any(|id| observed.live(id).is_some()),
        };
        facts.install && facts.pending && is_incomplete && !has_begun_removal
    }

    /// Whether the hook's Namespace can take new objects, or is created by another delete hook.
    fn has_namespace(&mut self, hook: &Object) -> bool {
        let Some(name) = &hook.id.namespace else {
            return true;
        };
        let id = Resource::namespaces().id("", name);
        let siblings = self.inputs.observed.stored.delete_hooks_of(&hook.component);
        siblings.iter().any(|sibling| sibling.id == id)
            || self.exists(Question::NamespaceIsActive(name.clone()))
    }

    /// Whether the object that the hook creates is pruned with its component. If the gate does not
    /// know of that delete yet, it is admitted here.
    fn admit_prune(&mut self, hook: &Object) -> bool {
        match self
            .schedule
            .orphans
            .get(&hook.id)
            .map(|orphan| &orphan.fate)
        {
            Some(Fate::Prune) => true,
            Some(Fate::Hold(_) | Fate::Keep(Keep::Released(_) | Keep::SameAs(_))) | None => false,
            // The hook creates a new object, so the verdict on the old one does not apply. The gate
            // checks the new one's marks and owner before the delete.
            Some(Fate::Keep(_) | Fate::Forget(_)) => {
                let terms = self.terms_of_remaking(hook);
                !kinds::holds_data(&hook.id.kind)
                    && self
                        .schedule
                        .gate
                        .admit(Purpose::Prune, &hook.id, terms)
                        .is_ok()
            }
        }
    }
}
