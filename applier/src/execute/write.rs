//! Writes one object with server-side apply, for `component` and `hooks`.
//!
//! Each apply names the `resourceVersion` whose ownership was checked, so it cannot overwrite an
//! object that has changed hands since. On a conflict the object is read and checked again. Some
//! other refusals have a known cure, which `recover` tries.

use std::time::Duration;

use secateur_cluster::{Class, Failure, Form, Live, Mode, Resource};
use secateur_inventory::gate::Purpose;
use secateur_inventory::keeps::{CREATE_ONLY, is_create_only};
use secateur_inventory::{Metadata, ObjectId, Ownership, kinds};
use secateur_release::Object;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Executor;
use super::goal::{Goal, Target};
use crate::error::{Fault, Result};
use crate::fields::{leftovers, yields};
use crate::observe::Found;
use crate::plan::{self, Step};
use crate::{Action, Event, Wait};

/// How often a write is tried on an object that keeps changing.
pub(super) const ATTEMPTS: usize = 10;
/// The `resourceVersion` to send with an apply that is meant to create.
///
/// If someone else creates the object first, our apply must fail rather than overwrite it. The
/// server ignores the version when it creates, and no existing object has this one.
pub(super) const NO_SUCH_VERSION: &str = "1";
/// How long the server may take to serve what a CRD has just defined.
const CRD_DELAY: Duration = Duration::from_secs(3);

/// What to do after one try at a write.
enum Next {
    Done(Box<Metadata>),
    /// The object changed, or was changed by us to make way.
    ReadAgain,
    Pause(Duration),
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
        // The plan permits adopting this very object, and not a later one of the same name.
        let adoptee = seen.as_ref().filter(|_| step.action == Action::Adopt);
        let adoptee = adoptee.map(|live| live.metadata.uid.clone());
        let started = Instant::now();
        let (mut live, mut attempts) = (seen, 0);
        // Yielded fields may be sent with their live values, and the plan may have read only
        // metadata.
        if !step.yielded.is_empty() {
            live = self.read(object).await?;
        }
        while attempts < ATTEMPTS {
            match self
                .try_put(object, step, live.as_ref(), adoptee.as_deref(), started)
                .await?
            {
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

    pub(super) async fn read(&self, object: &Object) -> Result<Option<Live>> {
        Ok(self
            .client
            .get(&object.resource, &object.id, Form::Whole)
            .await?)
    }

    async fn try_put(
        &self,
        object: &Object,
        step: &Step,
        live: Option<&Live>,
        adoptee: Option<&str>,
        started: Instant,
    ) -> Result<Next> {
        if let Some(Live { metadata, .. }) = live {
            if metadata.is_terminating() {
                let target = Target::new(&object.id, &object.resource, metadata);
                self.wait(&object.component, vec![target], Goal::Gone)
                    .await?;
                return Ok(Next::ReadAgain);
            }
            if is_create_only(object.annotation(CREATE_ONLY)) {
                return Ok(Next::Done(Box::new(metadata.clone())));
            }
            if adoptee != Some(&metadata.uid) {
                self.require_ours(&object.id, metadata)?;
            }
            if let Some(patch) = self.takeover(metadata) {
                return self.make_way(object, metadata, patch).await;
            }
        }
        let mut manifest =
            yields::manifest(object, &step.yielded, live.unwrap_or(&Live::default()));
        let version = live.map_or(NO_SUCH_VERSION, |live| &live.metadata.resource_version);
        manifest["metadata"]["resourceVersion"] = version.into();
        let (resource, id) = (&object.resource, &object.id);
        match self
            .client
            .apply(resource, id, &manifest, Mode::Write, Form::Metadata)
            .await
        {
            Ok(written) => Ok(Next::Done(Box::new(written.metadata))),
            Err(failure) if live.is_none() && may_refuse_a_version(object, &failure) => {
                self.create(object, step, started).await
            }
            Err(failure) => self.recover(object, step, live, failure, started).await,
        }
    }

    /// Creates the object with a plain request, which fails if someone else has created it
    /// meanwhile. The next try then turns its fields into applied ones, as at a takeover.
    async fn create(&self, object: &Object, step: &Step, started: Instant) -> Result<Next> {
        let manifest = yields::manifest(object, &step.yielded, &Live::default());
        let (resource, id) = (&object.resource, &object.id);
        match self
            .client
            .create(resource, id, &manifest, Mode::Write)
            .await
        {
            Ok(_) => Ok(Next::ReadAgain),
            Err(failure) => self.recover(object, step, None, failure, started).await,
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

    /// The patch that makes a former manager's fields ours and cuts the tie to the operator.
    fn takeover(&self, live: &Metadata) -> Option<Value> {
        let mut patch = self.untying(live);
        if let Some(entries) = leftovers::merged(live) {
            patch.get_or_insert_default()["metadata"]["managedFields"] = entries.into();
        }
        patch
    }

    fn untying(&self, live: &Metadata) -> Option<Value> {
        let patch = || json!({"metadata": {"ownerReferences": self.owner.references_without_operator(live)}});
        self.owner.is_tied_to_operator(live).then(patch)
    }

    /// Removes the ownerReference to the MultiClusterEngine from an object that stays and is not
    /// applied. Otherwise deleting the MultiClusterEngine would delete the object too.
    pub(super) async fn untie(&self, id: &ObjectId) -> Result<()> {
        let Some(Found::Present(resource, live)) = self.execution.inputs.observed.objects.get(id)
        else {
            return Ok(());
        };
        let mut live = Some(live.metadata.clone());
        for _ in 0..ATTEMPTS {
            let ours = live.as_ref().filter(|live| self.owner.owns(live));
            let Some((live_now, patch)) = ours.and_then(|live| Some((live, self.untying(live)?)))
            else {
                return Ok(());
            };
            match self
                .writer()
                .await?
                .patch(resource, id, &live_now.resource_version, patch)
                .await
            {
                Err(failure) if failure.is_conflict() || failure.is_gone() => {
                    live = self
                        .client
                        .get(resource, id, Form::Metadata)
                        .await?
                        .map(|live| live.metadata);
                }
                patched => return Ok(patched.map(drop)?),
            }
        }
        Err(Fault::Restless(id.clone()).into())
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
        object: &Object,
        step: &Step,
        live: Option<&Live>,
        failure: Failure,
        started: Instant,
    ) -> Result<Next> {
        if failure.is_conflict() {
            return Ok(Next::ReadAgain);
        }
        if let Some(Live { metadata, .. }) = live {
            if let Some(fields) = failure.immutable_fields() {
                return self.replace(object, step, metadata, fields).await;
            }
            let patch = without_rolling_update(object, &failure)
                .or_else(|| self.with_served_versions(object, metadata, &failure));
            if let Some(patch) = patch {
                return self.make_way(object, metadata, patch).await;
            }
        }
        // The webhook's pods may only be starting, perhaps as part of this release.
        if failure.is_webhook_down() && self.can_await_webhook() {
            let on = [format!("{}: {failure}", object.id)];
            self.execution.observer.event(Event::Waiting {
                subject: &object.component,
                on: &on,
            });
            return Ok(Next::Pause(Duration::from_secs(1)));
        }
        // Just after a CRD is written, the server may not know its new version or schema yet.
        let may_be_early = failure.is_unknown_path() || failure.class() == Class::Invalid;
        if may_be_early && started.elapsed() < CRD_DELAY && self.has_written_crd(&object.resource) {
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

    fn has_written_crd(&self, resource: &Resource) -> bool {
        let crd = Resource::crds().id("", &resource.crd_name());
        self.progress().written.contains_key(&crd)
    }

    /// Deletes an object whose immutable fields have to change, so that the next try creates it. It
    /// fails unless the plan showed this as a `replace`.
    async fn replace(
        &self,
        object: &Object,
        step: &Step,
        live: &Metadata,
        fields: String,
    ) -> Result<Next> {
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

    /// The patch that relabels every `managedFields` entry with the version that we apply. The
    /// server refuses an apply if an entry is in a version that it no longer has.
    fn with_served_versions(
        &self,
        object: &Object,
        live: &Metadata,
        failure: &Failure,
    ) -> Option<Value> {
        let current = object.resource.api_version();
        let mut entries = live.managed_fields.clone();
        let is_stale = entries.iter().any(|entry| entry.api_version != current);
        entries
            .iter_mut()
            .for_each(|entry| entry.api_version = current.clone());
        (failure.is_stale_fields_version() && is_stale)
            .then(|| json!({"metadata": {"managedFields": entries}}))
    }
}

/// Whether the refusal may be of the `resourceVersion` in a create. An aggregated API with its own
/// storage, such as Calico's, does not ignore it as the API server's own storage does.
fn may_refuse_a_version(object: &Object, failure: &Failure) -> bool {
    !kinds::is_built_in(&object.id.kind) && failure.may_be_about_a_version()
}

/// The patch that lets a workload change to a strategy such as `Recreate`. The server filled in
/// `rollingUpdate` as a default and refuses it beside the new type. We do not own that field, so
/// our apply cannot remove it.
fn without_rolling_update(object: &Object, failure: &Failure) -> Option<Value> {
    ["strategy", "updateStrategy"].into_iter().find_map(|key| {
        let strategy = &object.body["spec"][key];
        let is_refused = failure
            .fields()
            .contains(&format!("spec.{key}.rollingUpdate"));
        let is_cure = strategy["type"].is_string() && strategy["rollingUpdate"].is_null();
        (is_refused && is_cure)
            .then(|| json!({"spec": {key: {"type": strategy["type"], "rollingUpdate": null}}}))
    })
}
