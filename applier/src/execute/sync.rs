//! Runs the hooks of a component with `lifecycle: Argo`, whose every release is a sync.
//!
//! They are planned, started and deleted like Helm's, in `hooks`. The differences are that they run
//! in waves, that a hook of any kind is awaited, that `HookSucceeded` waits for the end of the whole
//! sync, and that a failure has hooks of its own.

use std::collections::BTreeSet;

use secateur_inventory::{Facts, kinds};
use secateur_release::{Object, Phase, RenderedComponent};

use super::Executor;
use super::hooks::Planned;
use crate::Error;
use crate::error::{Fault, Result};
use crate::plan::{HookState, describe};

/// The waves of the component's objects and of the hooks that run among them. There is at least one.
pub(super) fn waves(component: &RenderedComponent, objects: &[&Object]) -> BTreeSet<i64> {
    let hooks = component.hooks.iter().filter(|it| it.runs_in(Phase::Sync));
    let all = objects.iter().copied().chain(hooks);
    let mut waves = BTreeSet::from_iter(all.map(Object::wave));
    waves.extend(waves.is_empty().then_some(0));
    waves
}

/// Whether a Namespace or CRD belongs to a sync in which nothing needs it before its own wave.
pub(super) fn can_await_its_wave(
    definition: &Object,
    component: &RenderedComponent,
    objects: &[&Object],
) -> bool {
    let name = &definition.id.name;
    let needs_it = |it: &Object| match definition.id.kind.pair() {
        kinds::NAMESPACE => it.id.namespace.as_ref() == Some(name),
        _ => it.resource.crd_name() == *name,
    };
    let is_earlier = |it: &&Object| {
        it.runs_in(Phase::PreSync) || it.runs_in(Phase::SyncFail) || it.wave() < definition.wave()
    };
    let all = objects.iter().copied().chain(&component.hooks);
    component.is_synced() && !all.filter(is_earlier).any(needs_it)
}

/// Whether the sync has failed, rather than being unfinished or never begun.
fn is_failure(error: &Error) -> bool {
    let is_cut_off = matches!(*error.0, Fault::Refused { .. } | Fault::Overtaken);
    !(is_cut_off || error.is_not_ready() || error.is_unreachable())
}

impl Executor<'_> {
    /// Runs the phase's hooks, wave by wave.
    pub(super) async fn run_waves(
        &self,
        component: &RenderedComponent,
        phase: Phase,
    ) -> Result<()> {
        let hooks = component.hooks.iter().filter(|it| it.runs_in(phase));
        for wave in BTreeSet::from_iter(hooks.map(Object::wave)) {
            self.run_wave(component, phase, wave).await?;
        }
        Ok(())
    }

    /// Runs the hooks that the plan has as due in one wave of a phase.
    pub(super) async fn run_wave(
        &self,
        component: &RenderedComponent,
        phase: Phase,
        wave: i64,
    ) -> Result<()> {
        let mut due = self.planned_hooks(&component.hooks, phase);
        due.retain(|(hook, run)| hook.wave() == wave && run.state == HookState::Due);
        if due.is_empty() {
            return Ok(());
        }
        let home = self.home(component.name());
        let facts = self.known_records.facts(&home).await.unwrap_or_default();
        if phase != Phase::SyncFail {
            self.refuse_early_retry(&facts)?;
        }
        let mut lasting = Vec::new();
        for (hook, run) in due {
            self.run_hook(&home, hook, run, &facts).await?;
            self.done(describe::of_hook(run));
            if hook.runs_to_an_end() {
                self.note_done(&home, vec![phase.mark(hook)]).await?;
            } else {
                lasting.push(hook);
            }
        }
        self.await_ready(component, &lasting).await?;
        let marks = Vec::from_iter(lasting.iter().map(|hook| phase.mark(hook)));
        self.note_done(&home, marks).await
    }

    /// Follows the delete policies of a sync that succeeded, or runs the hooks of one that failed.
    pub(super) async fn end_sync(
        &self,
        component: &RenderedComponent,
        applied: Result<()>,
    ) -> Result<()> {
        let error = match applied {
            Ok(()) => {
                let phases = [Phase::PreSync, Phase::Sync, Phase::PostSync];
                return self.close_phases(component, &phases, &Phase::SYNC).await;
            }
            Err(error) if is_failure(&error) => error,
            Err(error) => return Err(error),
        };
        let phase = [Phase::SyncFail];
        let answered = match self.run_waves(component, Phase::SyncFail).await {
            Ok(()) => self.close_phases(component, &phase, &phase).await,
            unfinished => unfinished,
        };
        Error::of_all([Err(error), answered])
    }

    /// Deletes what the hooks of `succeeded` no longer need, and records that no hook of `over` is
    /// to run again in this release.
    async fn close_phases(
        &self,
        component: &RenderedComponent,
        succeeded: &[Phase],
        over: &[Phase],
    ) -> Result<()> {
        let mut passed: Vec<Planned> = Vec::new();
        for phase in succeeded {
            passed.extend(self.planned_hooks(&component.hooks, *phase));
        }
        if passed.is_empty() {
            return Ok(());
        }
        self.delete_succeeded(&passed).await?;
        let names = Vec::from_iter(over.iter().map(|phase| phase.name().to_owned()));
        self.note_done(&self.home(component.name()), names).await
    }

    async fn note_done(&self, home: &str, marks: Vec<String>) -> Result<()> {
        let note = |facts: &mut Facts| facts.hooks_done.extend(marks);
        self.update_facts(home, note).await
    }
}
