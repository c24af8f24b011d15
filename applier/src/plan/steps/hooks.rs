//! Decides which hooks are still to run, whether their objects may be written, and when their
//! delete policies may be followed. See rules 20 and 24 in docs/safety-rules.md.

use secateur_inventory::gate::Purpose;
use secateur_inventory::{Facts, ObjectId, Ownership, Seal, kinds};
use secateur_release::{Moment, Object, Phase, RenderedComponent};

use super::{Decider, Step};
use crate::Action;
use crate::error::Result;
use crate::plan::Hold;
use crate::plan::StepReason;

/// One hook in one phase.
#[derive(Clone, Debug)]
pub(crate) struct HookRun {
    pub(crate) component: String,
    pub(crate) id: ObjectId,
    pub(crate) version: String,
    pub(crate) phase: Phase,
    pub(crate) state: HookState,
    /// `Run`, `Conflict`, or `Adopt` for a run that takes someone's object.
    pub(crate) step: Step,
    /// When its object is deleted. The gate has admitted each of these.
    pub(crate) deletes: Vec<Moment>,
}

/// Whether a hook is to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HookState {
    /// The hook has yet to succeed, or its object is needed again, so it is run.
    Due,
    /// It succeeded in an earlier run, and its object goes once the rest of its phase has ended.
    Succeeded,
    /// A delete hook that waits with its component.
    Held(Hold),
}

impl HookRun {
    pub(super) fn new(hook: &Object, phase: Phase, state: HookState) -> Self {
        Self {
            component: hook.component.clone(),
            id: hook.id.clone(),
            version: hook.resource.version.clone(),
            phase,
            state,
            step: Step::new(Action::Run, StepReason::None),
            deletes: Vec::new(),
        }
    }
}

/// Whether the hook succeeded in this release, or in an earlier try at the same install. A Job or
/// Pod from an earlier try counts only if its manifest has not changed since.
fn has_succeeded(hook: &Object, phase: Phase, facts: &Facts) -> bool {
    let mark = phase.mark(hook);
    let counts = |hash: &String| !hook.runs_to_an_end() || *hash == hook.hash || Seal::covers(hash);
    facts.hooks_done.contains(&mark) || facts.install_hooks.get(&mark).is_some_and(counts)
}

impl Decider<'_> {
    /// The hooks of an enabled component in these phases, less those that `facts` has as done.
    pub(super) fn release_hooks(
        &mut self,
        component: &RenderedComponent,
        phases: impl IntoIterator<Item = Phase>,
        facts: &Facts,
    ) -> Result<()> {
        for phase in phases {
            // A hook that is also a manifest is skipped in a phase after the manifests. It has been
            // applied by then, and must end up as the manifest says.
            let is_in_place = |hook: &Object| {
                phase.follows_objects() && self.inputs.desired.objects.contains_key(&hook.id)
            };
            let hooks = component
                .hooks
                .iter()
                .filter(|hook| !is_in_place(hook))
                .collect();
            for (hook, run) in self.hooks_of_phase(hooks, phase, facts) {
                if run.state == HookState::Due {
                    if self.inputs.observed.live(&hook.id).is_none() {
                        self.require_namespace(hook)?;
                    }
                    self.restore_manifest(&hook.id);
                }
                self.schedule.hooks.push(run);
            }
        }
        Ok(())
    }

    /// Takes over the objects that the component's hooks made under Helm or Argo CD. They would
    /// otherwise be a conflict when the hook next runs, and stay behind when the component
    /// goes.
    pub(super) fn inherit_hooks(&mut self, component: &RenderedComponent) {
        let hooks = component.hooks.iter().map(|hook| &hook.id);
        let mut marks = vec!["helm.sh/hook"];
        marks.extend(component.is_synced().then_some("argocd.argoproj.io/hook"));
        for id in hooks.chain(component.install_only.keys()) {
            let is_theirs = self.inputs.observed.live(id).is_some_and(|live| {
                self.inputs.release.owner.ownership(&live.metadata) == Ownership::Nobodys
                    && marks
                        .iter()
                        .any(|it| live.metadata.annotation(it).is_some())
                    && !live.metadata.is_terminating()
            });
            let is_written = self.schedule.steps.contains_key(id)
                || self.schedule.hooks.iter().any(|it| it.id == *id);
            if is_theirs && !is_written {
                self.schedule
                    .inherited_hooks
                    .insert(id.clone(), component.name().to_owned());
            }
        }
    }

    /// An object that is a manifest too has to be applied again after its hook has overwritten it.
    fn restore_manifest(&mut self, id: &ObjectId) {
        if let Some(step) = self.schedule.steps.get_mut(id) {
            if step.action == Action::Unchanged {
                (step.action, step.reason) = (Action::Update, StepReason::RestoredAfterHook);
            }
            step.writes |= matches!(step.action, Action::Update | Action::Move);
        }
    }

    /// Those of `hooks` that have something left to do in this phase, in their order.
    pub(super) fn hooks_of_phase<'h>(
        &mut self,
        mut hooks: Vec<&'h Object>,
        phase: Phase,
        facts: &Facts,
    ) -> Vec<(&'h Object, HookRun)> {
        hooks.retain(|hook| hook.runs_in(phase) && !facts.hooks_done.contains(phase.name()));
        let is_due_job = |it: &&Object| it.runs_to_an_end() && !has_succeeded(it, phase, facts);
        let has_due_job = hooks.iter().any(is_due_job);
        let mut runs = Vec::new();
        for hook in hooks {
            let exists = self.inputs.observed.live(&hook.id).is_some();
            // A Job that runs again needs the ServiceAccount or ConfigMap that an earlier hook
            // made.
            let is_missed = !exists
                && !hook.runs_to_an_end()
                && (has_due_job || !hook.is_deleted(Moment::Success));
            if is_missed || !has_succeeded(hook, phase, facts) {
                runs.push((hook, self.due(hook, phase)));
            } else if exists {
                self.note_if_changed(hook, phase, facts);
                let mut run = HookRun::new(hook, phase, HookState::Succeeded);
                run.deletes = self.admitted(hook, &run.step, &[Moment::Success]);
                runs.extend((!run.deletes.is_empty()).then_some((hook, run)));
            }
        }
        runs
    }

    fn note_if_changed(&mut self, hook: &Object, phase: Phase, facts: &Facts) {
        let hash = facts.install_hooks.get(&phase.mark(hook));
        if hash.is_some_and(|hash| *hash != hook.hash) {
            self.schedule.notes.push(format!(
                "The hook {} has changed, but it succeeded earlier in this install and may be in use, \
                 so it stays as it is. To have it made anew, delete it before applying.",
                hook.id
            ));
        }
    }

    /// Plans a hook that has to run: whether its object may be written, and when it is deleted.
    fn due(&mut self, hook: &Object, phase: Phase) -> HookRun {
        let mut run = HookRun::new(hook, phase, HookState::Due);
        let live = self
            .inputs
            .observed
            .live(&hook.id)
            .map(|live| &live.metadata);
        let ownership = live.map(|live| (live, self.inputs.release.owner.ownership(live)));
        if self.inputs.left_alone().any(|id| *id == hook.id) {
            run.step = Step::new(Action::Conflict, StepReason::ListedByExternalComponent);
        } else if let Some((live, other)) = ownership.filter(|(_, it)| *it != Ownership::Ours) {
            run.step = self.foreign(hook, live, &other);
        }
        let may_exist = live.is_some() || self.schedule.hooks.iter().any(|it| it.id == hook.id);
        let moments = [
            may_exist.then_some(Moment::BeforeCreation),
            Some(Moment::Success),
            hook.runs_to_an_end().then_some(Moment::Failure),
        ];
        run.deletes = self.admitted(
            hook,
            &run.step,
            &Vec::from_iter(moments.into_iter().flatten()),
        );
        run
    }

    /// Those of `moments` at which the hook asks to be deleted, if the gate lets it.
    fn admitted(&mut self, hook: &Object, step: &Step, moments: &[Moment]) -> Vec<Moment> {
        // Applying over a Job that has ended would not run it again, whatever its policy says.
        let is_needed = |moment| moment == Moment::BeforeCreation && hook.runs_to_an_end();
        let mut moments = moments.to_vec();
        moments.retain(|moment| hook.is_deleted(*moment) || is_needed(*moment));
        if moments.is_empty() || kinds::holds_data(&hook.id.kind) || step.action == Action::Conflict
        {
            return Vec::new();
        }
        let live = self
            .inputs
            .observed
            .live(&hook.id)
            .map(|live| &live.metadata);
        let mut terms = self.terms_of_remaking(hook);
        terms.adopted_uid = live
            .filter(|_| step.action == Action::Adopt)
            .map(|it| it.uid.clone());
        let (gate, owner) = (&mut self.schedule.gate, &self.inputs.release.owner);
        let is_admitted = gate.admit(Purpose::Hook, &hook.id, terms).is_ok()
            && live.is_none_or(|live| gate.pass(Purpose::Hook, &hook.id, live, owner).is_ok());
        if is_admitted { moments } else { Vec::new() }
    }
}
