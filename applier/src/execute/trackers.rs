//! Takes the marks of Flux and Argo CD off objects, as `plan::trackers` has decided.
//!
//! A tracker is found through the marks on rendered objects, and applying those removes them. So its
//! leftovers are claimed before anything is applied: a run that is cut off earlier finds the tracker
//! again, and one that is cut off later no longer needs it.

use secateur_cluster::Form;
use secateur_inventory::{Metadata, ObjectId, Ownership};

use super::write::ATTEMPTS;
use super::{Executor, all};
use crate::error::{Fault, Result};
use crate::observe::Found;

impl Executor<'_> {
    /// The records list the claimed objects by now.
    pub(super) async fn relabel_leftovers(&self) -> Result<()> {
        let schedule = self.execution.schedule;
        let ids = schedule.relabels.keys();
        let ids = Vec::from_iter(ids.filter(|id| schedule.orphans.contains_key(id)));
        all(ids.into_iter().map(|id| self.relabel_leftover(id))).await
    }

    async fn relabel_leftover(&self, id: &ObjectId) -> Result<()> {
        let observed = self.execution.inputs.observed;
        let Some(seen) = observed.live(id).map(|it| &it.metadata) else {
            return Ok(());
        };
        let tracker = observed.trackers.listing(id, seen).map(|it| &it.tracker);
        // If it has changed hands since the plan, it stays unclaimed, and so cannot pass the gate.
        let is_as_planned = |live: &Metadata| {
            live.uid == seen.uid
                && matches!(
                    self.owner.ownership(live),
                    Ownership::Nobodys | Ownership::Ours
                )
                && tracker.is_some_and(|it| it.objection(id, live).is_none())
        };
        if let Some(now) = self.relabel(id, Some(seen.clone()), &is_as_planned).await? {
            self.progress().relabelled.insert(id.clone(), now);
        }
        Ok(())
    }

    /// Removes the marks that have outlasted the apply, because no former deployer owned them or the
    /// object was not written. A component that was not applied keeps its marks.
    pub(super) async fn unmark_rendered(&self) -> Result<()> {
        let (inputs, schedule) = (self.execution.inputs, self.execution.schedule);
        let mut due = Vec::new();
        for (id, marked) in &inputs.observed.trackers.marked {
            if schedule.relabels.contains_key(id)
                && self.progress().applied.contains(&marked.component)
            {
                due.push(self.unmark(id));
            }
        }
        all(due).await
    }

    async fn unmark(&self, id: &ObjectId) -> Result<()> {
        self.relabel(id, None, &|_| true).await.map(drop)
    }

    /// Sends the planned patch, and returns the object's metadata as it was last seen.
    async fn relabel(
        &self,
        id: &ObjectId,
        mut known: Option<Metadata>,
        is_as_planned: &(dyn Fn(&Metadata) -> bool + Sync),
    ) -> Result<Option<Metadata>> {
        let found = self.execution.inputs.observed.objects.get(id);
        let relabel = self.execution.schedule.relabels.get(id);
        let (Some(Found::Present(resource, _)), Some(relabel)) = (found, relabel) else {
            return Ok(None);
        };
        for _ in 0..ATTEMPTS {
            if known.is_none() {
                let live = self.client.get(resource, id, Form::Metadata).await?;
                known = live.map(|it| it.metadata);
            }
            let Some(live) = known.take() else {
                return Ok(None);
            };
            let Some(patch) = relabel
                .patch(&live, self.owner)
                .filter(|_| is_as_planned(&live))
            else {
                return Ok(Some(live));
            };
            let client = self.writer().await?;
            match client
                .patch(resource, id, &live.resource_version, patch)
                .await
            {
                Err(failure) if failure.is_conflict() || failure.is_gone() => {}
                patched => return Ok(Some(patched?.metadata)),
            }
        }
        Err(Fault::Restless(id.clone()).into())
    }
}
