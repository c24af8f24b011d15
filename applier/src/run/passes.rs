//! Applies a release in several passes, where part of it has to wait for the rest.
//!
//! A component may need a kind or `valuesFrom` object that its `dependsOn` brings, and the objects
//! of a kind cannot be read while its conversion webhook is down. Such a part is left out of the
//! plan, and nothing is pruned. Once the rest is applied and the wait is over, the whole release is
//! planned again. See rule 30 in docs/safety-rules.md.

use std::collections::BTreeSet;
use std::time::Duration;

use secateur_cluster::{Form, Served};
use secateur_crds::{ComponentState, ComponentStatus};
use secateur_inventory::kinds::Stage;
use secateur_inventory::{GroupKind, ObjectId, split_api_version};
use secateur_release::{Awaited, Desired, Object, Release};
use tokio::time::{Instant, sleep};

use super::{Pass, Planned, Run, scope};
use crate::error::{Fault, Result};
use crate::execute::Lock;
use crate::observe::Prerequisites;
use crate::{Action, Event, Observer, Outcome, Wait, changes};

const POLL: Duration = Duration::from_millis(500);
/// How long the server may take to stop calling a conversion webhook that its CRD has dropped.
const CONVERSION_DELAY: Duration = Duration::from_secs(3);

/// What a pass left for a later one.
#[derive(Default)]
pub(super) struct Remainder {
    /// The release as the pass saw it, if it deferred any component.
    pub(super) deferring: Option<Release>,
    /// One object of each kind whose conversion webhook is down.
    pub(super) unconvertible: Vec<Object>,
}

/// Whether these components could bring what is awaited: they render it, or something that acts.
fn could_bring(dependencies: &BTreeSet<&str>, awaited: &Awaited, desired: &Desired) -> bool {
    let is_awaited = |id: &ObjectId| match awaited {
        Awaited::Values { kind, name } => id.kind.kind == *kind && id.name == *name,
        _ => false,
    };
    let theirs = desired
        .components
        .iter()
        .filter(|it| dependencies.contains(it.name()));
    theirs.flat_map(|it| it.entries.keys()).any(|id| {
        is_awaited(id)
            || matches!(
                Stage::of(&id.kind),
                Stage::Workloads | Stage::CustomResources
            )
    })
}

impl Run<'_> {
    /// Plans the release without the components that have to wait. The error is the usual one for a
    /// missing kind or object if no dependency could bring it.
    pub(super) async fn plan_what_can_be(
        &self,
        mut prerequisites: Prerequisites,
    ) -> Result<Planned> {
        let (mut release, mut errors) = (self.release.within(&self.options.scope), Vec::new());
        scope::check(&release)?;
        let planned = loop {
            let error = match (Run {
                release: &release,
                ..*self
            })
            .plan(prerequisites)
            .await
            {
                Ok(planned) => break planned,
                Err(error) => error,
            };
            let has_operators = self.options.has_operators && self.options.wait != Wait::NoPods;
            let awaited = error.awaited_kind().filter(|_| has_operators);
            match awaited.filter(|(name, _)| !release.dependencies(name).is_empty()) {
                Some((name, awaited)) => {
                    release.defer(&name, awaited);
                    errors.push((name, error));
                }
                None => return Err(error),
            }
            prerequisites = self.read_prerequisites().await?;
        };
        for (name, awaited) in &release.deferred {
            if matches!(awaited, Awaited::Component(_) | Awaited::Repair(_)) {
                continue;
            }
            let dependencies = release.dependencies(name);
            let may_come = dependencies
                .iter()
                .any(|it| release.deferred.contains_key(*it))
                || could_bring(&dependencies, awaited, &planned.desired);
            if !may_come {
                let error = errors.into_iter().find(|(component, _)| component == name);
                let missing = || Fault::NeverComing {
                    component: name.clone(),
                    awaited: awaited.clone(),
                };
                return Err(error.map_or_else(|| missing().into(), |(_, error)| error));
            }
        }
        Ok(planned)
    }

    /// Makes passes until the whole release is applied, or one fails.
    pub(super) async fn apply_in_passes(&self, lock: &Lock, observer: &dyn Observer) -> Outcome {
        let (mut outcome, mut left) = self.apply(lock, observer).await;
        let (mut release, mut options) = (self.release.clone(), self.options.clone());
        let is_bound = options.expected.take().is_some();
        loop {
            let run = Run {
                release: &release,
                ..*self
            };
            let next = match run.await_turn(&outcome, &left, observer).await {
                Ok(Some(next)) => next,
                Ok(None) => break,
                Err(error) => {
                    outcome.error = Some(error);
                    break;
                }
            };
            release = next;
            let pass = if is_bound {
                Pass::AfterSavedPlan
            } else {
                Pass::Later
            };
            let run = Run {
                release: &release,
                options: &options,
                pass,
                ..*self
            };
            let later;
            (later, left) = run.apply(lock, observer).await;
            // A webhook that works only now and then must not keep the run going.
            left.unconvertible.retain(|_| !later.done.is_empty());
            outcome = joined(outcome, later);
        }
        let deferred = left.deferring.iter().flat_map(|it| &it.deferred);
        outcome
            .components
            .extend(deferred.map(|(name, awaited)| ComponentStatus {
                name: name.clone(),
                state: ComponentState::Pending,
                waiting_for: vec![awaited.to_string()],
                message: None,
            }));
        outcome
    }

    /// Waits until another pass can get further, and returns the release for it. `None` if there is
    /// to be no other pass.
    async fn await_turn(
        &self,
        outcome: &Outcome,
        left: &Remainder,
        observer: &dyn Observer,
    ) -> Result<Option<Release>> {
        match (&outcome.error, &left.deferring) {
            (None, Some(deferring)) => self.await_dependencies(deferring, observer).await.map(Some),
            // The pass may have repaired the webhook, unless it had nothing to write.
            (Some(error), _)
                if error.is_unreachable()
                    && !outcome.done.is_empty()
                    && !left.unconvertible.is_empty() =>
            {
                let is_back = self.await_conversion(&left.unconvertible, observer).await;
                Ok(is_back.then(|| self.release.clone()))
            }
            _ => Ok(None),
        }
    }

    async fn await_dependencies(
        &self,
        deferring: &Release,
        observer: &dyn Observer,
    ) -> Result<Release> {
        let line =
            |(name, awaited): (&String, &Awaited)| format!("component {name} needs {awaited}");
        let waiting = Vec::from_iter(deferring.deferred.iter().map(line));
        let subject = deferring.deferred.keys().next().map_or("", String::as_str);
        let first = Vec::from_iter(deferring.deferred.values().take(1).map(Awaited::to_string));
        let mut has_told = false;
        let next = loop {
            if let Some(next) = self.next_release(deferring).await? {
                break Ok(next);
            }
            if Instant::now() >= self.deadline() || self.options.stop.is_stopped() {
                let what = "what `dependsOn` was to bring has not come".to_owned();
                break Err(Fault::NotReady {
                    what,
                    waiting: waiting.clone(),
                }
                .into());
            }
            if !std::mem::replace(&mut has_told, true) {
                observer.event(Event::Waiting {
                    subject,
                    on: &first,
                });
            }
            sleep(POLL).await;
        };
        observer.event(Event::Waiting { subject, on: &[] });
        next
    }

    /// The release to plan next, if any of what `deferring` waits for has come.
    async fn next_release(&self, deferring: &Release) -> Result<Option<Release>> {
        let discovery = self.cluster.0.rediscover(self.client).await?;
        let is_served = |awaited: &Awaited| match awaited {
            Awaited::Kind { api_version, kind } => {
                let (kind, version) = (
                    GroupKind::of(api_version, kind),
                    split_api_version(api_version).1,
                );
                matches!(discovery.exactly(&kind, version), Served::As(_))
            }
            _ => false,
        };
        if deferring.deferred.values().any(is_served) {
            return Ok(Some(self.release.clone()));
        }
        // A reload renders nothing, but may ask every source again, so the objects are read first.
        for awaited in self.release.deferred.values() {
            if let Awaited::Values { kind, name } = awaited
                && self
                    .cluster
                    .get("v1", kind, &deferring.owner.namespace, name)
                    .await?
                    .is_some()
            {
                return Ok(self.release.reloaded().await?);
            }
        }
        Ok(None)
    }

    async fn await_conversion(&self, objects: &[Object], observer: &dyn Observer) -> bool {
        let soon = Instant::now() + CONVERSION_DELAY;
        let deadline = match self.options.wait {
            Wait::Ready => self.deadline().max(soon),
            _ => soon,
        };
        for object in objects {
            let subject = &object.component;
            loop {
                match self
                    .client
                    .get(&object.resource, &object.id, Form::Metadata)
                    .await
                {
                    Err(failure) if failure.is_conversion_down() => {
                        if Instant::now() >= deadline || self.options.stop.is_stopped() {
                            return false;
                        }
                        observer.event(Event::Waiting {
                            subject,
                            on: &[failure.to_string()],
                        });
                        sleep(POLL).await;
                    }
                    _ => break observer.event(Event::Waiting { subject, on: &[] }),
                }
            }
        }
        true
    }
}

/// One outcome for two passes.
fn joined(mut earlier: Outcome, mut later: Outcome) -> Outcome {
    if let Some((before, plan)) = earlier.plan.take().zip(later.plan.as_mut()) {
        let done = BTreeSet::from_iter(earlier.done.iter().map(|it| &it.object));
        plan.changes
            .retain(|it| it.action != Action::Unchanged || !done.contains(&it.object));
        plan.changes.extend(
            before
                .changes
                .into_iter()
                .filter(|it| done.contains(&it.object)),
        );
        changes::sort(&mut plan.changes);
    }
    later.done.append(&mut earlier.done);
    changes::sort(&mut later.done);
    earlier.notes.retain(|note| !later.notes.contains(note));
    later.notes.append(&mut earlier.notes);
    later.release_notes.append(&mut earlier.release_notes);
    later.kinds.append(&mut earlier.kinds);
    later.status_conflicts += earlier.status_conflicts;
    later
}
