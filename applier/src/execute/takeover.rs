//! Makes the changes to an object's metadata that a takeover needs besides the apply.
//!
//! The former deployer's entries in `managedFields` become ours, and the ownerReference to the
//! operator's resource goes. See rules 4 and 26 in docs/safety-rules.md.

use secateur_cluster::Form;
use secateur_inventory::{Metadata, ObjectId};
use secateur_release::Object;
use serde_json::{Value, json};

use super::Executor;
use super::write::ATTEMPTS;
use crate::error::{Fault, Result};
use crate::fields::leftovers::Leftovers;
use crate::observe::Found;

impl Executor<'_> {
    /// The patch that makes a former manager's fields ours and cuts the tie to the operator.
    pub(super) fn takeover(&self, object: &Object, live: &Metadata) -> Option<Value> {
        let mut patch = self.untying(live);
        if let Some(entries) = Leftovers::of(live, &object.body).merged() {
            patch.get_or_insert_default()["metadata"]["managedFields"] = entries.into();
        }
        patch
    }

    fn untying(&self, live: &Metadata) -> Option<Value> {
        Some(json!({"metadata": {"ownerReferences": self.untied_references(live)?}}))
    }

    pub(super) fn untied_references(&self, live: &Metadata) -> Option<Value> {
        let references = || json!(self.owner.references_without_operator(live));
        self.owner.is_tied_to_operator(live).then(references)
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
}
