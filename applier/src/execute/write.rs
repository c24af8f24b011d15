//! Writes one object with server-side apply, for `component` and `hooks`.
//!
//! Each apply names the `resourceVersion` whose ownership was checked, so it cannot overwrite an
//! object that has changed hands since. On a conflict the object is read and checked again. Where
//! an apply would not give the wanted object, `observe::trial` works out the patch that does.

use std::time::Duration;

use secateur_cluster::{Class, Failure, Form, Live, Mode, Resource};
use secateur_inventory::gate::Purpose;
use secateur_inventory::kinds::Stage;
use secateur_inventory::{Metadata, ObjectId, Ownership, kinds};
use secateur_release::Object;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Executor;
use super::goal::{Goal, Target};
use crate::error::{Fault, Result};
use crate::fields::intent::Intent;
use crate::fields::leftovers;
use crate::observe::DryRun;
use crate::observe::trial::{self, Route};
use crate::plan::{self, Step};
use crate::{Action, Event, Wait};

/// How often a write is tried on an object that keeps changing.
pub(super) const ATTEMPTS: usize = 10;
/// The `resourceVersion` to send with an apply that is meant to create.
///
/// If someone else creates the object first, our apply must fail rather than overwrite it. The
/// server ignores the version when it creates, and no existing object has this one.
pub(super) const NO_SUCH_VERSION: &str = "1";
/// How long the server may take to act on a CRD or a webhook configuration that was just written.
const SERVERS_DELAY: Duration = Duration::from_secs(3);

/// What to do after one try at a write.
enum Next {
    Done(Box<Metadata>),
    /// The object changed, or was changed by us to make way.
    ReadAgain,
    Pause(Duration),
}

/// The state of one object's write, over all its tries.
struct Write<'a> {
    intent: Intent<'a>,
    step: &'a Step,
    /// The plan permits adopting the object with this UID, and not a later one of the same name.
    adoptee: Option<String>,
    started: Instant,
    trial: TrialState,
}

/// Where a write stands with `observe::trial`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TrialState {
    /// An apply is expected to do.
    Unneeded,
    Due,
    /// The trial found that an apply will do.
    Passed,
    /// The object is as wanted. Our entries in `managedFields` may have defaults in them, which an
    /// apply would try to remove.
    Patched,
    /// Those entries are emptied, and the apply only makes the manifest's fields ours.
    Disowned,
}

impl Executor<'_> {
    /// Applies the object, and returns its metadata afterwards. `seen` is its last known state.
    pub(super) async fn put(
        &self,
        object: &Object,
        step: &Step,
        seen: Option<Live>,
    ) -> Result<Metadata> {
        self.writer().await?;
        let adoptee = seen.as_ref().filter(|_| step.action == Action::Adopt);
        // A refusal that has been cured since leaves open whether an apply drops all that it should.
        let is_due = self.dry_run_of(object).is_some_and(|it| {
            it.needs_patch
                || it.immutable.is_some()
                || (it.refusal.is_some() && it.previous.is_some())
        });
        let mut write = Write {
            intent: self.intent(object, &step.yielded),
            step,
            adoptee: adoptee.map(|live| live.metadata.uid.clone()),
            started: Instant::now(),
            trial: if is_due {
                TrialState::Due
            } else {
                TrialState::Unneeded
            },
        };
        let (mut live, mut attempts) = (seen, 0);
        // The plan may have read only metadata.
        if live.is_some() && (is_due || write.intent.needs_whole_object()) {
            live = self.read(object).await?;
        }
        while attempts < ATTEMPTS {
            match self.try_put(&mut write, live.as_ref()).await? {
                Next::Done(metadata) => return Ok(*metadata),
                Next::Pause(pause) => sleep(pause).await,
                Next::ReadAgain => {
                    attempts += 1;
                    live = self.read(object).await?;
                }
            }
        }
        Err(Fault::Restless(object.id.clone()).into())
    }

    /// The plan's dry run of the object. A hook has none, even if a manifest has its name.
    fn dry_run_of(&self, object: &Object) -> Option<&DryRun> {
        let inputs = self.execution.inputs;
        let rendered = inputs.desired.objects.get(&object.id);
        rendered.filter(|it| it.hash == object.hash)?;
        inputs.observed.answers.dry_runs.get(&object.id)
    }

    pub(super) fn intent<'o>(&'o self, object: &'o Object, yielded: &'o [String]) -> Intent<'o> {
        let previous = self.dry_run_of(object).and_then(|it| it.previous.as_ref());
        Intent {
            object,
            yielded,
            previous,
        }
    }

    pub(super) async fn read(&self, object: &Object) -> Result<Option<Live>> {
        Ok(self
            .client
            .get(&object.resource, &object.id, Form::Whole)
            .await?)
    }

    async fn try_put(&self, write: &mut Write<'_>, live: Option<&Live>) -> Result<Next> {
        let object = write.intent.object;
        if let Some(live) = live {
            let metadata = &live.metadata;
            if metadata.is_terminating() {
                let target = Target::new(&object.id, &object.resource, metadata);
                self.wait(&object.component, vec![target], Goal::Gone)
                    .await?;
                return Ok(Next::ReadAgain);
            }
            if object.is_never_updated() {
                return Ok(Next::Done(Box::new(metadata.clone())));
            }
            if write.adoptee.as_ref() != Some(&metadata.uid) {
                self.require_ours(&object.id, metadata)?;
            }
            if write.trial == TrialState::Due
                && let Some(next) = self.follow_trial(write, live).await?
            {
                return Ok(next);
            }
            if write.trial == TrialState::Patched {
                write.trial = TrialState::Disowned;
                let entries = leftovers::without_ours(metadata, &object.resource.api_version());
                let patch = json!({"metadata": {"managedFields": entries}});
                return self.make_way(object, metadata, patch).await;
            }
            if let Some(patch) = self.takeover(object, metadata) {
                return self.make_way(object, metadata, patch).await;
            }
        }
        let (mut manifest, _) = write.intent.manifest(live.unwrap_or(&Live::default()));
        let version = live.map_or(NO_SUCH_VERSION, |live| &live.metadata.resource_version);
        manifest["metadata"]["resourceVersion"] = version.into();
        let (resource, id) = (&object.resource, &object.id);
        let applied = self
            .client
            .apply(resource, id, &manifest, Mode::Write, Form::Metadata);
        let failure = match applied.await {
            Ok(written) => return Ok(Next::Done(Box::new(written.metadata))),
            Err(failure) => failure,
        };
        match (live, write.trial) {
            (None, _) if failure.is_about_list_keys() || may_refuse_a_version(object, &failure) => {
                self.create(write, &failure).await
            }
            (Some(_), TrialState::Unneeded) if failure.may_be_about_the_merge() => {
                write.trial = TrialState::Due;
                Ok(Next::ReadAgain)
            }
            (Some(live), TrialState::Disowned) if failure.may_be_about_the_merge() => {
                Ok(Next::Done(Box::new(live.metadata.clone())))
            }
            _ => self.recover(write, live, failure).await,
        }
    }

    /// Does what a trial of the object finds. `None` if that is to go on with the apply.
    async fn follow_trial(&self, write: &mut Write<'_>, live: &Live) -> Result<Option<Next>> {
        let object = write.intent.object;
        let failure = match trial::of_existing(&self.client, write.intent, live).await? {
            Route::Apply(_) | Route::Create => {
                write.trial = TrialState::Passed;
                return Ok(None);
            }
            Route::Immutable(fields) => {
                return self.replace(write, &live.metadata, fields).await.map(Some);
            }
            // Only the write itself can show what the server makes of it.
            Route::Refused(refusal) if !refusal.foretells_a_refusal() => {
                write.trial = TrialState::Passed;
                return Ok(None);
            }
            Route::Refused(refusal) => refusal,
            Route::Patch(mut patch) => {
                if let Some(references) = self.untied_references(&live.metadata) {
                    patch.body["metadata"]["ownerReferences"] = references;
                }
                let (resource, id) = (&object.resource, &object.id);
                match self
                    .client
                    .patch_strictly(resource, id, &patch.body, Mode::Write)
                    .await
                {
                    Ok(_) if patch.can_be_applied => {
                        write.trial = TrialState::Patched;
                        return Ok(Some(Next::ReadAgain));
                    }
                    Ok(patched) => return Ok(Some(Next::Done(Box::new(patched.metadata)))),
                    Err(failure) => failure,
                }
            }
        };
        self.recover(write, Some(live), failure).await.map(Some)
    }

    /// Creates the object with a plain request, after `refusal` of an apply. That fails just as
    /// well if someone else has created it meanwhile. If it can be applied at all, the next try
    /// turns its fields into applied ones, as at a takeover.
    async fn create(&self, write: &Write<'_>, refusal: &Failure) -> Result<Next> {
        let (manifest, _) = write.intent.manifest(&Live::default());
        let (resource, id) = (&write.intent.object.resource, &write.intent.object.id);
        match self
            .client
            .create_strictly(resource, id, &manifest, Mode::Write)
            .await
        {
            Ok(created) if refusal.is_about_list_keys() => {
                Ok(Next::Done(Box::new(created.metadata)))
            }
            Ok(_) => Ok(Next::ReadAgain),
            Err(failure) => self.recover(write, None, failure).await,
        }
    }

    /// Fails unless the object is ours. The plan checked that too, but the object may have appeared
    /// or changed hands since.
    pub(super) fn require_ours(&self, id: &ObjectId, live: &Metadata) -> Result<()> {
        match self.owner.ownership(live) {
            Ownership::Ours => Ok(()),
            other => {
                let objects = vec![format!("{id} {}", plan::StepReason::Foreign(other))];
                Err(Fault::Conflicts {
                    objects,
                    advice: "this changed during the run; plan again",
                }
                .into())
            }
        }
    }

    /// Sends a patch that has to come before the apply. If the object has changed meanwhile, the
    /// next try sees that.
    async fn make_way(&self, object: &Object, live: &Metadata, patch: Value) -> Result<Next> {
        match self
            .client
            .patch(&object.resource, &object.id, &live.resource_version, patch)
            .await
        {
            Err(failure) if !failure.is_conflict() && !failure.is_gone() => Err(failure.into()),
            _ => Ok(Next::ReadAgain),
        }
    }

    /// Decides what to do about an apply that the server refused.
    async fn recover(
        &self,
        write: &Write<'_>,
        live: Option<&Live>,
        failure: Failure,
    ) -> Result<Next> {
        let object = write.intent.object;
        if failure.is_conflict()
            || (live.is_some() && write.trial == TrialState::Due && failure.is_gone())
        {
            return Ok(Next::ReadAgain);
        }
        if let Some((live, fields)) = live.zip(failure.immutable_fields()) {
            return self.replace(write, &live.metadata, fields).await;
        }
        // The webhook's pods may only be starting, perhaps as part of this release.
        if (failure.is_webhook_down() || failure.is_conversion_down()) && self.can_await_webhook() {
            let on = [format!("{}: {failure}", object.id)];
            self.execution.observer.event(Event::Waiting {
                subject: &object.component,
                on: &on,
            });
            return Ok(Next::Pause(Duration::from_secs(1)));
        }
        if write.started.elapsed() < SERVERS_DELAY && self.may_be_early(object, &failure) {
            return Ok(Next::Pause(Duration::from_millis(100)));
        }
        Err(self.blame_an_orphan(object, failure).await)
    }

    fn can_await_webhook(&self) -> bool {
        let options = self.execution.options;
        options.wait == Wait::Ready
            && Instant::now() < self.execution.deadline
            && !self.failure.is_stopped()
            && !options.stop.is_stopped()
    }

    /// Whether the refusal may be because this run has just written the object's CRD, or
    /// a webhook's configuration. The server takes a moment to learn of those.
    pub(super) fn may_be_early(&self, object: &Object, failure: &Failure) -> bool {
        let crd = Resource::crds().id("", &object.resource.crd_name());
        let written = &self.progress().written;
        if failure.is_webhook_down() {
            return written
                .keys()
                .any(|id| Stage::of(&id.kind) == Stage::Webhooks);
        }
        (failure.is_unknown_path() || failure.class() == Class::Invalid)
            && written.contains_key(&crd)
    }

    /// Deletes an object whose immutable fields have to change, so that the next try creates it. It
    /// fails unless the plan showed this as a `replace`.
    async fn replace(&self, write: &Write<'_>, live: &Metadata, fields: String) -> Result<Next> {
        let (object, step) = (write.intent.object, write.step);
        if step.action != Action::Replace {
            return Err(plan::immutable(object, fields).into());
        }
        let (gate, id) = (&self.execution.schedule.gate, object.id.clone());
        let permit = gate.pass(Purpose::Replace, &id, live, self.owner);
        let permit = permit.map_err(|why| Fault::Denied { id, why })?;
        match self.client.delete(&object.resource, permit).await {
            Err(failure) if !failure.is_conflict() => Err(failure.into()),
            _ => Ok(Next::ReadAgain),
        }
    }
}

/// Whether the refusal may be of the `resourceVersion` in a create. An aggregated API with its own
/// storage, such as Calico's, does not ignore it as the API server's own storage does.
fn may_refuse_a_version(object: &Object, failure: &Failure) -> bool {
    !kinds::is_built_in(&object.id.kind) && failure.may_be_about_a_version()
}
