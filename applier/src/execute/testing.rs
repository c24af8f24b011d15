//! Runs the test hooks of what is installed, for `secateur test`.
//!
//! They are recorded first, like any hook, so their objects go with the component. Their results are
//! not: a test that is run by hand neither fails nor finishes a release.

use secateur_inventory::Metadata;
use secateur_release::{Moment, Object, Phase, RenderedComponent};

use super::goal::{Goal, Target};
use super::{Executor, all};
use crate::TestResult;
use crate::error::{Fault, Result};
use crate::health::pods;
use crate::plan::{HookRun, describe};

impl Executor<'_> {
    pub(super) async fn test(&self) -> Result<()> {
        self.grow_records().await?;
        let components = self.execution.inputs.desired.components.iter();
        all(components.map(|component| self.test_component(component))).await?;
        let tests = &mut self.progress().tests;
        tests.sort_by(|a, b| a.component.cmp(&b.component));
        match tests.iter().filter(|it| it.failure.is_some()).count() {
            0 => Ok(()),
            failed => Err(Fault::TestsFailed(failed).into()),
        }
    }

    /// As under Helm, a component's tests run one after another, and end at the first that fails.
    async fn test_component(&self, component: &RenderedComponent) -> Result<()> {
        let planned = self.planned_hooks(&component.hooks, Phase::Test);
        for (index, (hook, run)) in planned.iter().enumerate() {
            let started = self.start_hook(hook, run, &component.facts).await?;
            self.done(describe::of_hook(run));
            if !hook.runs_to_an_end() {
                let target = Target::new(&hook.id, &hook.resource, &started);
                self.establish(hook, Some(target)).await?;
            } else if !self.passes(hook, run, &started).await? {
                return self.delete_succeeded(&planned[..index]).await;
            }
        }
        self.delete_succeeded(&planned).await
    }

    async fn passes(&self, hook: &Object, run: &HookRun, started: &Metadata) -> Result<bool> {
        let target = Target::new(&hook.id, &hook.resource, started);
        let ended = self
            .wait(&hook.component, vec![target], Goal::Finished)
            .await;
        let (failure, has_ended) = match ended.map_err(|error| *error.0) {
            Ok(()) => (None, true),
            Err(Fault::Failed { reason, .. }) => (Some(reason), true),
            Err(Fault::NotReady { waiting, .. }) => (
                Some(format!("it did not end in time: {}", waiting.join("; "))),
                false,
            ),
            Err(other) => return Err(other.into()),
        };
        let (has_failed, mut log) = (failure.is_some(), String::new());
        if has_failed && let Some(live) = self.read(hook).await? {
            log = pods::log(&self.client, &hook.id, &live.body).await;
        }
        self.progress().tests.push(TestResult {
            component: hook.component.clone(),
            object: crate::Object::of(&hook.id, &hook.resource.version),
            failure,
            log,
        });
        // Only now, since its log goes with it.
        if has_failed && has_ended {
            self.delete_hook(hook, run, Moment::Failure).await?;
        }
        Ok(!has_failed)
    }
}
