//! Runs a phase's hooks one after another, once for each release.

use secateur_inventory::{Facts, Metadata};

use super::Executor;
use super::goal::{Goal, Target};
use super::write::ATTEMPTS;
use crate::cluster::Live;
use crate::desired::{Moment, Object, Phase};
use crate::error::{Fault, Result};
use crate::plan::{HookRun, report};
use crate::{Action, Wait, kinds};
use secateur_inventory::keeps::keep_if_marked;

/// Says which run a hook's object was made for, so that the next process can resume the wait.
const RUN_ANNOTATION: &str = "secateur.dev/hook-run";
/// A Job that vanished the moment it finished could not be told from one that never ran.
const SHORTEST_TTL: i64 = 300;

fn has_an_end(hook: &Object) -> bool {
    matches!(hook.id.kind.pair(), kinds::JOB | kinds::POD)
}

impl Executor<'_> {
    pub(super) async fn run_hooks(
        &self,
        record: &str,
        hooks: &[Object],
        phase: Phase,
    ) -> Result<()> {
        let facts = self.ledger.facts(record).await.unwrap_or_default();
        let hooks: Vec<_> = hooks.iter().filter(|hook| hook.runs_in(phase)).collect();
        if hooks.is_empty() || facts.hooks_done.contains(phase.name()) {
            return Ok(());
        }
        for hook in &hooks {
            let mut planned = self.task.schedule.hooks.iter();
            let is_this = |run: &&HookRun| {
                run.id == hook.id && run.phase == phase && run.component == hook.component
            };
            if let Some(run) = planned.find(is_this) {
                self.run_hook(record, hook, run, &facts).await?;
                self.done(report::of_hook(run));
            }
        }
        for hook in hooks.iter().rev() {
            if hook.is_deleted(Moment::Success) {
                self.delete_hook(hook, None).await?;
            }
        }
        let finish = |facts: &mut Facts| {
            facts
                .hooks_done
                .retain(|done| !done.starts_with(phase.name()));
            facts.hooks_done.insert(phase.name().to_owned());
        };
        self.update_facts(record, finish).await
    }

    async fn run_hook(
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
        if !has_an_end(hook) {
            self.progress()
                .written
                .insert(hook.id.clone(), (started.uid, started.generation));
            return self.establish(hook, Some(target)).await;
        }
        if self.task.options.wait != Wait::NoPods
            && let Err(error) = self
                .wait(&hook.component, vec![target], Goal::Finished)
                .await
        {
            let Fault::Failed {
                component,
                id,
                reason,
            } = *error.0
            else {
                return Err(error);
            };
            self.update_facts(record, |facts| facts.failed_hook = Some(started.uid))
                .await?;
            if hook.is_deleted(Moment::Failure) {
                self.delete_hook(hook, None).await?;
            }
            return Err(Fault::HookFailed {
                component,
                phase: run.phase.name(),
                id,
                reason,
            }
            .into());
        }
        self.update_facts(record, |facts| {
            _ = facts.hooks_done.insert(run.phase.mark(hook))
        })
        .await
    }

    async fn start_hook(&self, hook: &Object, run: &HookRun, facts: &Facts) -> Result<Metadata> {
        let mark = format!(
            "{} {} {:.12}",
            run.phase.name(),
            facts.revision,
            facts.input_digest
        );
        let mut live = self.read(hook).await?;
        if let Some(Live { metadata, .. }) = &live {
            let has_failed = facts.failed_hook.as_ref() == Some(&metadata.uid);
            let is_started = metadata.annotation(RUN_ANNOTATION) == Some(&mark);
            if is_started && !has_failed && !metadata.is_terminating() && self.owner.owns(metadata)
            {
                return Ok(metadata.clone());
            }
            // Applying over a Job that has ended would not run it again.
            if has_an_end(hook) || hook.is_deleted(Moment::BeforeCreation) {
                let planned = self.task.inputs.observed.live(&hook.id);
                let adoptee = planned.filter(|_| run.step.action == Action::Adopt);
                self.delete_hook(hook, adoptee.map(|live| live.metadata.uid.as_str()))
                    .await?;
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

    /// Rule 10: only when it is ours or the plan adopted it, and never a kind of rule 12.
    async fn delete_hook(&self, hook: &Object, adoptee: Option<&str>) -> Result<()> {
        if kinds::holds_data(&hook.id.kind) {
            return Ok(());
        }
        for _ in 0..ATTEMPTS {
            let Some(Live { metadata, .. }) = self.read(hook).await? else {
                return Ok(());
            };
            let is_ours = self.owner.owns(&metadata) || adoptee == Some(&metadata.uid);
            let is_kept = keep_if_marked(&metadata).is_some() && !has_an_end(hook);
            if !is_ours || is_kept || metadata.is_terminating() {
                return Ok(());
            }
            match self
                .writer()
                .await?
                .delete(&hook.resource, &hook.id, &metadata)
                .await
            {
                Ok(_) => return Ok(()),
                Err(failure) if failure.is_conflict() => {}
                Err(failure) => return Err(failure.into()),
            }
        }
        Err(Fault::Restless(hook.id.clone()).into())
    }
}
