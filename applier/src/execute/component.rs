//! Applies the components: concurrently, but each after those that it depends on.
//!
//! A component goes through its pre hooks, its objects stage by stage, the wait for readiness, and
//! its post hooks. With sync waves, the stages and the wait are repeated for each wave. Its
//! dependants start only after all that has succeeded in this run, so they never rely on an earlier
//! revision's readiness (rule 19 in docs/safety-rules.md). `write` sends each object.

use std::collections::{BTreeMap, BTreeSet};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use secateur_cluster::{Failure, Resource};
use secateur_inventory::ObjectId;
use secateur_inventory::kinds::{self, Stage};
use secateur_release::{Object, Phase, RenderedComponent};
use tokio::sync::watch;

use super::goal::{Goal, Target};
use super::{Executor, all, sync};
use crate::error::{Fault, Result};
use crate::plan::{Checkpoint, describe};
use crate::{Action, Error, Event, Wait, health};

/// Bounds the manifests of one component that are serialised at once.
const AT_ONCE: usize = 32;

/// Whether each component succeeded, once it has ended. Each has a channel of its own, so that its
/// end wakes only those that wait for it.
type Ended<'a> = BTreeMap<&'a str, watch::Sender<Option<bool>>>;

impl Executor<'_> {
    /// Applies every enabled component. Namespaces and CRDs that components share go first, so that
    /// using one needs no `dependsOn`.
    pub(super) async fn apply_components(&self) -> Result<()> {
        let desired = self.execution.inputs.desired;
        let shared = self.shared_definitions();
        let (mut early, mut own) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for object in desired.objects.values() {
            // If its component may be refused, it goes early only if the others cannot do without.
            let is_urgent = || {
                self.execution.inputs.observed.live(&object.id).is_none()
                    || !self.is_in_doubt(&object.component)
            };
            if shared.contains(&object.id) && is_urgent() {
                early.push(object)
            } else {
                own.entry(object.component.as_str())
                    .or_default()
                    .push(object)
            }
        }
        self.apply_stage(early).await?;
        let names = desired.components.iter().map(RenderedComponent::name);
        let ended: Ended = names.map(|name| (name, Default::default())).collect();
        all(desired.components.iter().map(|component| {
            let objects = own.remove(component.name()).unwrap_or_default();
            self.run_component(component, objects, &ended)
        }))
        .await
    }

    /// Writes the objects whose steps write, stage by stage. One that fails stops no other.
    pub(super) async fn repair_objects(&self) -> Result<()> {
        let (desired, steps) = (
            self.execution.inputs.desired,
            &self.execution.schedule.steps,
        );
        let mut results = Vec::new();
        for stage in Stage::ALL {
            let objects = desired.objects.values().zip(steps.values());
            let due = objects.filter(|(object, step)| step.writes && object.stage() == stage);
            let due = due.map(|(object, _)| object).collect();
            results.push(self.apply_stage(due).await);
        }
        Error::of_all(results)
    }

    /// Namespaces and CRDs that one component renders and another needs.
    fn shared_definitions(&self) -> BTreeSet<ObjectId> {
        let desired = self.execution.inputs.desired;
        let (namespaces, crds) = (Resource::namespaces(), Resource::crds());
        let mut shared = BTreeSet::new();
        for object in desired.objects_and_hooks() {
            let namespace = object
                .id
                .namespace
                .as_ref()
                .map(|name| namespaces.id("", name));
            let is_custom = !kinds::is_built_in(&object.id.kind);
            let crd = is_custom.then(|| crds.id("", &object.resource.crd_name()));
            let is_anothers = |id: &ObjectId| {
                desired
                    .objects
                    .get(id)
                    .is_some_and(|needed| needed.component != object.component)
            };
            shared.extend([namespace, crd].into_iter().flatten().filter(is_anothers));
        }
        shared
    }

    async fn run_component<'p>(
        &self,
        component: &'p RenderedComponent,
        objects: Vec<&Object>,
        ended: &Ended<'p>,
    ) -> Result<()> {
        let result = match self.await_dependencies(component, ended).await {
            Ok(()) => self.apply_component(component, objects).await,
            blocked => blocked,
        };
        // A real failure ends the other components' waits, so that it is reported without delay. A
        // timeout, an unreachable group or a refused dry run does not.
        let is_failure = |error: &Error| {
            !error.is_not_ready()
                && !error.is_unreachable()
                && !matches!(*error.0, Fault::Refused { .. })
        };
        if result.as_ref().is_err_and(is_failure) {
            self.failure.stop();
        }
        self.note_status(component.name(), &result);
        match &result {
            Ok(()) => {
                _ = self
                    .progress()
                    .completed
                    .insert(component.name().to_owned())
            }
            Err(error) if error.is_worth_recording() => {
                self.progress()
                    .failures
                    .insert(component.name().to_owned(), error.for_record());
            }
            Err(_) => {}
        }
        if let Some(end) = ended.get(component.name()) {
            end.send_replace(Some(result.is_ok()));
        }
        result
    }

    async fn await_dependencies(
        &self,
        component: &RenderedComponent,
        ended: &Ended<'_>,
    ) -> Result<()> {
        let subject = component.name();
        for name in &component.settings.depends_on {
            // A dependency that this run does not apply never reports an end, so it is not awaited.
            let Some(mut end) = ended.get(name.as_str()).map(watch::Sender::subscribe) else {
                continue;
            };
            let on = [format!("component {name}: it is not ready")];
            self.execution
                .observer
                .event(Event::Waiting { subject, on: &on });
            let has_ended = end.wait_for(Option::is_some).await;
            let is_ready = has_ended.is_ok_and(|end| *end == Some(true));
            self.execution
                .observer
                .event(Event::Waiting { subject, on: &[] });
            if !is_ready {
                return Err(Fault::AwaitsDependency {
                    component: subject.to_owned(),
                    waiting: on.into(),
                }
                .into());
            }
        }
        Ok(())
    }

    async fn apply_component(
        &self,
        component: &RenderedComponent,
        objects: Vec<&Object>,
    ) -> Result<()> {
        self.preflight(component, Checkpoint::Start).await?;
        self.inherit_hooks(component.name()).await?;
        let applied = self.apply_between_hooks(component, &objects).await;
        self.end_sync(component, applied).await?;
        if component.all_phases().any(|phase| phase == Phase::Test) {
            self.run_phase(component, Phase::Test).await?;
        }
        Ok(())
    }

    async fn apply_between_hooks(
        &self,
        component: &RenderedComponent,
        objects: &[&Object],
    ) -> Result<()> {
        let [before, after] = component.phases();
        let home = self.home(component.name());
        // A hook may need these, and Helm installs `crds` before its hooks too.
        let (first, rest): (Vec<_>, Vec<_>) = objects.iter().copied().partition(|object| {
            let is_new = self.execution.inputs.observed.live(&object.id).is_none();
            object.stage() == Stage::Definitions
                && (is_new || object.is_static_crd)
                && !sync::can_await_its_wave(object, component, objects)
        });
        self.apply_stage(first).await?;
        self.run_phase(component, before).await?;
        self.preflight(component, Checkpoint::AfterHooks).await?;
        let waves = sync::waves(component, objects);
        for &wave in &waves {
            let is_last = waves.last() == Some(&wave);
            let (own, others): (Vec<_>, Vec<_>) = objects.iter().partition(|it| it.wave() == wave);
            let mut due = rest.clone();
            due.retain(|it| it.wave() == wave);
            self.apply_stages(&due).await?;
            if is_last {
                self.progress().applied.insert(component.name().to_owned());
            }
            self.note_started_jobs(&home, component, &own, &others)
                .await?;
            if is_last {
                self.publish_scale(&home, component).await?;
            }
            refuse_blocked(&own)?;
            self.run_wave(component, Phase::Sync, wave).await?;
            let ready = self.await_ready(component, &own).await;
            let noted = self.note_ended_jobs(&home, component, &own).await;
            Error::of_all([ready, noted])?;
        }
        self.run_phase(component, after).await
    }

    async fn run_phase(&self, component: &RenderedComponent, phase: Phase) -> Result<()> {
        if !component.facts.pending {
            Ok(())
        } else if phase.is_of_a_sync() {
            self.run_waves(component, phase).await
        } else {
            let home = self.home(component.name());
            self.run_hooks(&home, &component.hooks, phase).await
        }
    }

    async fn apply_stages(&self, objects: &[&Object]) -> Result<()> {
        let mut stages = Stage::ALL;
        if self.execution.options.wait == Wait::NoPods {
            // No webhook will ever answer, so none may be registered first.
            stages.sort_by_key(|stage| *stage == Stage::Webhooks);
        }
        // What a dead webhook refuses must not hold up the later stage that repairs the webhook.
        let mut blocked = Vec::new();
        let is_blocked = self.blocked_by_own_webhook(objects);
        for stage in stages {
            let of_stage = objects
                .iter()
                .copied()
                .filter(|object| object.stage() == stage);
            let (later, now): (Vec<_>, _) =
                of_stage.partition(|object| is_blocked.contains(&object.id));
            blocked.push(later);
            self.apply_stage(now).await?;
        }
        for of_stage in blocked {
            self.apply_stage(of_stage).await?;
        }
        Ok(())
    }

    /// Those of a component's objects whose dry run met a dead webhook, if the component changes an
    /// existing webhook or the workloads beside one. Otherwise they keep their turn and wait in it.
    fn blocked_by_own_webhook<'o>(&self, objects: &[&'o Object]) -> BTreeSet<&'o ObjectId> {
        let (observed, steps) = (
            self.execution.inputs.observed,
            &self.execution.schedule.steps,
        );
        let writes = |object: &Object| steps.get(&object.id).is_some_and(|step| step.writes);
        let of_stage = |stage| objects.iter().filter(move |it| it.stage() == stage);
        let changes_workloads = of_stage(Stage::Workloads).any(|it| writes(it));
        let may_repair = of_stage(Stage::Webhooks)
            .any(|it| observed.live(&it.id).is_some() && (changes_workloads || writes(it)));
        let met_it = |id: &&ObjectId| {
            let refusal = observed
                .answers
                .dry_runs
                .get(id)
                .and_then(|it| it.refusal.as_ref());
            may_repair && refusal.is_some_and(Failure::is_webhook_down)
        };
        objects
            .iter()
            .map(|object| &object.id)
            .filter(met_it)
            .collect()
    }

    pub(super) async fn await_ready(
        &self,
        component: &RenderedComponent,
        objects: &[&Object],
    ) -> Result<()> {
        if self.execution.options.wait != Wait::Ready {
            return Ok(());
        }
        let checks = &component.settings.health_checks;
        // CRDs were awaited as they were applied.
        let awaited = objects.iter().filter(|it| it.id.kind.pair() != kinds::CRD);
        let awaited = awaited.filter(|object| health::has_status(&object.id, checks));
        let has_operators = self.execution.options.has_operators;
        let awaited = awaited.filter(|object| has_operators || kinds::is_built_in(&object.id.kind));
        let has_written = self.has_written_for(component);
        let target = |object: &&Object| {
            let is_untouched = !self.progress().written.contains_key(&object.id);
            let may_recover = is_untouched && !object.runs_to_an_end() && has_written;
            Some(Target {
                may_recover,
                ..self.target(object)?
            })
        };
        let targets = awaited.filter_map(target).collect();
        self.wait(component.name(), targets, Goal::Ready(checks))
            .await
    }

    /// Whether this run has changed anything in the component or in one that it names in `dependsOn`.
    fn has_written_for(&self, component: &RenderedComponent) -> bool {
        let mut names = component
            .settings
            .depends_on
            .iter()
            .chain([&component.settings.name]);
        let changed = &self.progress().changed;
        names.any(|name| changed.contains(name))
    }

    /// Applies the objects concurrently. One that fails does not stop the others.
    async fn apply_stage(&self, objects: Vec<&Object>) -> Result<()> {
        let (mut next, mut running, mut errors) = (0, FuturesUnordered::new(), Vec::new());
        loop {
            while running.len() < AT_ONCE
                && let Some(object) = objects.get(next)
            {
                running.push(self.apply_object(object));
                next += 1;
            }
            match running.next().await {
                Some(result) => errors.extend(result.err().map(Err)),
                None => return Error::of_all(errors),
            }
        }
    }

    async fn apply_object(&self, object: &Object) -> Result<()> {
        let Some(step) = self
            .execution
            .schedule
            .steps
            .get(&object.id)
            .filter(|_| !object.is_blocked)
        else {
            return Ok(());
        };
        if step.writes {
            // If it was written as a hook in this run, what the plan saw of it is out of date.
            let was_a_hook = self.progress().written.contains_key(&object.id);
            let seen = if was_a_hook {
                self.read(object).await?
            } else {
                self.execution.inputs.observed.live(&object.id).cloned()
            };
            let written = self.put(object, step, seen).await?;
            self.progress()
                .written
                .insert(object.id.clone(), (written.uid, written.generation));
        } else {
            self.untie(&object.id).await?;
        }
        if step.action != Action::Unchanged {
            self.done(describe::of_step(object, step));
        }
        self.establish(object, self.target(object)).await
    }

    /// If the object is a CRD that brings a kind or a version, waits until it is established. The
    /// server refuses objects of that kind until then.
    pub(super) async fn establish(&self, object: &Object, target: Option<Target>) -> Result<()> {
        if object.id.kind.pair() != kinds::CRD {
            return Ok(());
        }
        let is_served = |new| self.execution.inputs.discovery.serves(new);
        let existed = self.execution.inputs.observed.live(&object.id).is_some();
        if existed && Resource::defined_by(&object.body).iter().all(is_served) {
            return Ok(());
        }
        let established = self
            .wait(
                &object.component,
                target.into_iter().collect(),
                Goal::Established,
            )
            .await;
        self.execution.cluster.forget_discovery();
        established
    }

    /// What to wait on: the object as this run wrote it, or else as it was observed.
    fn target(&self, object: &Object) -> Option<Target> {
        let seen = self
            .execution
            .inputs
            .observed
            .live(&object.id)
            .map(|live| &live.metadata);
        let seen = seen.map(|seen| (seen.uid.clone(), seen.generation));
        let (uid, generation) = self.progress().written.get(&object.id).cloned().or(seen)?;
        Some(Target {
            id: object.id.clone(),
            resource: object.resource.clone(),
            uid,
            generation,
            may_recover: false,
        })
    }
}

/// Fails if objects were skipped because their API group is unreachable. The rest was applied, but
/// the component must not count as complete.
fn refuse_blocked(objects: &[&Object]) -> Result<()> {
    let blocked = objects.iter().filter(|object| object.is_blocked);
    super::summary::unreachable(blocked.map(|object| &object.id))
}
