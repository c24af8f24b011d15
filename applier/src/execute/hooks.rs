//! Runs a phase's hooks one after another, once for each release.
//!
//! The planner has said which hooks are due and when their objects may be deleted. Each success is
//! recorded at once, so that a run which is cut off does not repeat it. See rule 24 in
//! docs/safety-rules.md.

use std::collections::BTreeMap;

use secateur_cluster::Live;
use secateur_inventory::gate::Purpose;
use secateur_inventory::{Facts, Metadata};
use secateur_release::{Moment, Object, Phase, stored};
use serde_json::json;

use super::Executor;
use super::goal::{Goal, Target};
use super::write::ATTEMPTS;
use crate::error::{Fault, Result};
use crate::observe::Found;
use crate::plan::{HookRun, HookState, describe};
use crate::{Error, Wait};

/// Says which run a hook's object was made for, so that the next process can resume the wait.
const RUN_ANNOTATION: &str = "secateur.dev/hook-run";
/// The least TTL that a hook's Job is given, in seconds. A Job that vanished the moment it finished
/// could not be told from one that never ran.
const SHORTEST_TTL: i64 = 300;

/// A hook, and what the plan says of it in one phase.
pub(super) type Planned<'a> = (&'a Object, &'a HookRun);

/// Records that these hooks succeeded, so that a later run does not repeat them.
fn note_successes(facts: &mut Facts, passed: &[Planned]) {
    for (hook, run) in passed.iter().filter(|(_, run)| run.state == HookState::Due) {
        let mark = run.phase.mark(hook);
        if run.phase.is_install() {
            facts.install_hooks.insert(mark.clone(), hook.hash.clone());
        }
        facts
            .hooks_done
            .extend(hook.runs_to_an_end().then_some(mark));
    }
}

impl Executor<'_> {
    /// Runs those of `hooks` that the plan lists for `phase`. `record` is where progress is noted.
    pub(super) async fn run_hooks(
        &self,
        record: &str,
        hooks: &[Object],
        phase: Phase,
    ) -> Result<()> {
        let planned = self.planned_hooks(hooks, phase);
        let facts = self.known_records.facts(record).await.unwrap_or_default();
        if planned.is_empty() {
            return Ok(());
        }
        self.refuse_early_retry(&facts)?;
        for (index, (hook, run)) in planned.iter().enumerate() {
            if run.state == HookState::Due
                && let Err(error) = self.run_hook(record, hook, run, &facts).await
            {
                let stopped = self.stop_phase(record, &planned[..index], &error).await;
                return Error::of_all([Err(error), stopped]);
            }
            self.done(describe::of_hook(run));
            if hook.runs_to_an_end() {
                self.update_facts(record, |facts| note_successes(facts, &planned[..=index]))
                    .await?;
            }
        }
        // Only at the end of the phase, since a later hook may need what an earlier one made.
        self.delete_succeeded(&planned).await?;
        let finish = |facts: &mut Facts| {
            note_successes(facts, &planned);
            facts
                .hooks_done
                .retain(|done| !done.starts_with(phase.name()));
            facts.hooks_done.insert(phase.name().to_owned());
        };
        self.update_facts(record, finish).await
    }

    /// Fails if a hook has failed, and this run is not one that tries it again.
    pub(super) fn refuse_early_retry(&self, facts: &Facts) -> Result<()> {
        match facts.failed_hook.as_ref().and(facts.failure.as_ref()) {
            Some(failure) if !self.execution.options.retry_hooks => {
                Err(Fault::HookStillFailed(failure.clone()).into())
            }
            _ => Ok(()),
        }
    }

    /// Labels the objects that the component's hooks made under Helm as ours.
    pub(super) async fn inherit_hooks(&self, component: &str) -> Result<()> {
        let (inputs, inherited) = (
            self.execution.inputs,
            &self.execution.schedule.inherited_hooks,
        );
        for (id, _) in inherited.iter().filter(|(_, name)| *name == component) {
            let Some(Found::Present(resource, live)) = inputs.observed.objects.get(id) else {
                continue;
            };
            let patch = json!({"metadata": {"labels": BTreeMap::from(self.owner.labels())}});
            let version = &live.metadata.resource_version;
            match self
                .writer()
                .await?
                .patch(resource, id, version, patch)
                .await
            {
                Err(failure) if failure.is_gone() => {}
                Err(failure) if failure.is_conflict() => {
                    return Err(Fault::Restless(id.clone()).into());
                }
                Err(failure) => return Err(failure.into()),
                Ok(_) => self.done(describe::of_inherited_hook(inputs, id, component)),
            }
        }
        Ok(())
    }

    pub(super) fn planned_hooks<'h>(
        &'h self,
        hooks: &'h [Object],
        phase: Phase,
    ) -> Vec<Planned<'h>> {
        let planned = |hook: &'h Object| {
            let mut runs = self.execution.schedule.hooks.iter();
            let is_it = |run: &&HookRun| {
                (&run.id, run.phase, &run.component) == (&hook.id, phase, &hook.component)
            };
            Some((hook, runs.find(is_it)?))
        };
        let of_phase = hooks.iter().filter(|hook| hook.runs_in(phase));
        of_phase.filter_map(planned).collect()
    }

    /// Ends a phase that stopped at a hook. Those before it have `passed`, and are recorded as
    /// done.
    async fn stop_phase(&self, record: &str, passed: &[Planned<'_>], error: &Error) -> Result<()> {
        self.update_facts(record, |facts| note_successes(facts, passed))
            .await?;
        // A hook that is still running may need what the earlier ones made.
        if error.is_hook_failure() {
            self.delete_succeeded(passed).await?;
        }
        Ok(())
    }

    pub(super) async fn delete_succeeded(&self, passed: &[Planned<'_>]) -> Result<()> {
        for (hook, run) in passed.iter().rev() {
            self.delete_hook(hook, run, Moment::Success).await?;
        }
        Ok(())
    }

    pub(super) async fn run_hook(
        &self,
        record: &str,
        hook: &Object,
        run: &HookRun,
        facts: &Facts,
    ) -> Result<()> {
        if hook.is_blocked {
            return super::summary::unreachable([&hook.id].into_iter());
        }
        let started = self.start_hook(hook, run, facts).await?;
        let target = Target::new(&hook.id, &hook.resource, &started);
        if !hook.runs_to_an_end() {
            let written = (started.uid, started.generation);
            self.progress().written.insert(hook.id.clone(), written);
            return self.establish(hook, Some(target)).await;
        }
        // The record has to go on naming the failure that such a hook answers.
        let is_answer = run.phase == Phase::SyncFail;
        // The next try has begun, so the last one's failure no longer stands.
        let retried = |facts: &mut Facts| {
            if !is_answer
                && facts
                    .failed_hook
                    .take_if(|uid| *uid != started.uid)
                    .is_some()
            {
                facts.failure = None;
            }
        };
        self.update_facts(record, retried).await?;
        if self.execution.options.wait == Wait::NoPods {
            return Ok(());
        }
        let Err(error) = self
            .wait(&hook.component, vec![target], Goal::Finished)
            .await
        else {
            return Ok(());
        };
        let Fault::Failed {
            component,
            id,
            reason,
        } = *error.0
        else {
            return Err(error);
        };
        let error = Error::from(Fault::HookFailed {
            advice: self.advice_on_failure(run),
            phase: run.phase.name(),
            component,
            id,
            reason,
        });
        // The failure is recorded before the hook's policy deletes the only other evidence of it.
        let note = |facts: &mut Facts| {
            if is_answer {
                facts.hooks_done.insert(run.phase.mark(hook));
            } else {
                (facts.failed_hook, facts.failure) = (Some(started.uid), Some(error.for_record()));
            }
        };
        self.update_facts(record, note).await?;
        self.delete_hook(hook, run, Moment::Failure).await?;
        Err(error)
    }

    fn advice_on_failure(&self, run: &HookRun) -> String {
        if run.phase == Phase::SyncFail {
            return "it runs only once for each release".to_owned();
        }
        let advice = "the next run tries it again";
        if !Phase::DELETE.contains(&run.phase) {
            return advice.to_owned();
        }
        let secret = stored::id(self.owner, &run.component);
        format!(
            "{advice}. To remove the component without its hooks, pass --no-hooks or delete {secret}"
        )
    }

    /// Creates the hook's object, unless an earlier run already started it for this release and it
    /// has not been seen to fail. Then that object is returned, to be awaited again.
    pub(super) async fn start_hook(
        &self,
        hook: &Object,
        run: &HookRun,
        facts: &Facts,
    ) -> Result<Metadata> {
        let mark_with =
            |digest: &str| format!("{} {} {digest:.12}", run.phase.name(), facts.revision);
        let plain = mark_with(&facts.input_digest);
        // The mark uses the sealed digest, since even a part of the plain one would be enough to
        // test guesses at a password.
        let sealed = self
            .seal
            .filter(|_| facts.is_sealed)
            .map(|it| it.closed(&facts.input_digest));
        let mark = sealed.map_or(plain.clone(), |it| {
            mark_with(it.rsplit(':').next().unwrap_or_default())
        });
        let mut live = self.read(hook).await?;
        if let Some(Live { metadata, .. }) = &live {
            let has_failed = facts.failed_hook.as_ref() == Some(&metadata.uid);
            let is_started = metadata
                .annotation(RUN_ANNOTATION)
                .is_some_and(|it| it == mark || it == plain);
            // Whoever asks for the tests wants a new result, and not the last one.
            let is_spent = has_failed || self.execution.inputs.release.is_test;
            if is_started && !is_spent && !metadata.is_terminating() && self.owner.owns(metadata) {
                return Ok(metadata.clone());
            }
            if run.deletes.contains(&Moment::BeforeCreation) {
                self.delete_hook(hook, run, Moment::BeforeCreation).await?;
                live = self.read(hook).await?;
            }
        }
        let mut marked = hook.clone();
        marked.body["metadata"]["annotations"][RUN_ANNOTATION] = mark.into();
        if hook.is_job_with_ttl() {
            let ttl = &mut marked.body["spec"]["ttlSecondsAfterFinished"];
            *ttl = ttl.as_i64().unwrap_or(0).max(SHORTEST_TTL).into();
        }
        self.put(&marked, &run.step, live).await
    }

    /// Deletes the hook's object, if the plan showed a delete at this moment and the gate still
    /// lets it.
    pub(super) async fn delete_hook(
        &self,
        hook: &Object,
        run: &HookRun,
        moment: Moment,
    ) -> Result<()> {
        if !run.deletes.contains(&moment) {
            return Ok(());
        }
        for _ in 0..ATTEMPTS {
            let live = self.read(hook).await?.map(|live| live.metadata);
            let live = live.filter(|live| !live.is_terminating());
            let gate = &self.execution.schedule.gate;
            let Some(Ok(permit)) =
                live.map(|it| gate.pass(Purpose::Hook, &hook.id, &it, self.owner))
            else {
                return Ok(());
            };
            match self.writer().await?.delete(&hook.resource, permit).await {
                Err(failure) if failure.is_conflict() => {}
                deleted => return Ok(deleted.map(drop)?),
            }
        }
        Err(Fault::Restless(hook.id.clone()).into())
    }
}
