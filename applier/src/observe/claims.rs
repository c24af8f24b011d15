//! Finds the volume claims that the garbage collector would delete along with an object.
//!
//! A StatefulSet can be told to own its claims, and many database operators make their resource the
//! owner. Deleting such an object loses data just as deleting the claim would.

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Client, Failure, Form, Live, Resource, Selector};
use secateur_inventory::{Metadata, ObjectId, Owner, kinds};
use serde_json::Value;
use tokio::sync::Mutex;

use super::Contents;

/// Whether this StatefulSet has claims made for it, and is set to delete them when it goes.
pub(crate) fn deletes_claims(id: &ObjectId, set: &Value) -> bool {
    let spec = &set["spec"];
    id.kind.pair() == kinds::STATEFUL_SET
        && spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete"
        && !spec["volumeClaimTemplates"][0].is_null()
}

/// The claims and StatefulSets of each namespace, listed once however many objects ask.
#[derive(Default)]
pub(super) struct Claims(Mutex<BTreeMap<Option<String>, [Vec<Live>; 2]>>);

impl Claims {
    /// The claims that the object with this UID owns, directly or through a StatefulSet of its own.
    pub(super) async fn owned_by(
        &self,
        client: &Client,
        owner: &Owner,
        id: &ObjectId,
        uid: &str,
    ) -> Result<Contents, Failure> {
        let claims = Resource::known(kinds::CLAIM, "persistentvolumeclaims");
        let sets = Resource::known(kinds::STATEFUL_SET, "statefulsets");
        let mut contents = Contents::default();
        // A StatefulSet's retention policy counts even before its controller has made it the owner
        // of the claims.
        if id.kind == sets.kind
            && let Some(set) = client.get(&sets, id, Form::Whole).await?
        {
            contents.takes_claims = deletes_claims(id, &set.body);
        }
        let (mut listed, namespace) = (self.0.lock().await, id.namespace.as_deref());
        if !listed.contains_key(&id.namespace) {
            let both = futures::try_join!(
                list_if_allowed(client, &claims, namespace),
                list_if_allowed(client, &sets, namespace),
            )?;
            listed.insert(id.namespace.clone(), both.into());
        }
        let [live_claims, live_sets] = &listed[&id.namespace];
        let own_sets = live_sets
            .iter()
            .filter(|set| is_owned(&set.metadata, &[uid].into()));
        let owners = own_sets
            .map(|set| set.metadata.uid.as_str())
            .chain([uid])
            .collect();
        for claim in live_claims
            .iter()
            .filter(|it| is_owned(&it.metadata, &owners))
        {
            contents.takes_claims = true;
            // A child is normally left to its parent, whatever marks it has. Here the parent's
            // delete is the question, so the references are dropped to let a keep mark count.
            let marks = Metadata {
                owner_references: Vec::new(),
                ..claim.metadata.clone()
            };
            contents.add(&claim.id(&claims), &marks, owner);
        }
        Ok(contents)
    }
}

fn is_owned(live: &Metadata, owners: &BTreeSet<&str>) -> bool {
    let mut references = live.owner_references.iter();
    !live.is_terminating() && references.any(|it| owners.contains(it.uid.as_str()))
}

/// Lists nothing if this user may not list. The alternative is to hold every custom resource that
/// might own a claim, which would stop most of that user's prunes.
async fn list_if_allowed(
    client: &Client,
    resource: &Resource,
    namespace: Option<&str>,
) -> Result<Vec<Live>, Failure> {
    match client
        .list(resource, namespace, &Selector::All, Form::Metadata)
        .await
    {
        Err(failure) if failure.is_forbidden() => Ok(Vec::new()),
        listed => listed,
    }
}
