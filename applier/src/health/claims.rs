//! Tells a volume claim that waits for its first pod from one that cannot get a volume.
//!
//! With a StorageClass that says `WaitForFirstConsumer`, a claim stays pending until a pod uses it.
//! That pod may come from a component that depends on this one, or from tonight's CronJob, so
//! waiting for the claim could never end. See rule 30 in docs/safety-rules.md.

use secateur_cluster::{Client, Failure, Form, Resource};
use secateur_crds::HealthCheck;
use secateur_inventory::{ObjectId, kinds};
use serde_json::Value;

use super::custom;

/// Why a claim that [`awaits_consumer`] counts as ready.
pub(crate) const IDLE: &str = "it is bound when a pod first uses it";

/// The scheduler sets this once a pod uses the claim. From then on a volume is due.
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// Whether the object is a claim, and is judged by the built-in rule.
pub(crate) fn is_claim(id: &ObjectId, checks: &[HealthCheck]) -> bool {
    id.kind.pair() == kinds::CLAIM && custom::check_for(id, checks).is_none()
}

pub(crate) async fn awaits_consumer(client: &Client, claim: &Value) -> Result<bool, Failure> {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    let is_unused = claim["status"]["phase"] == "Pending"
        && spec["volumeName"].is_null()
        && metadata["annotations"][SELECTED_NODE].is_null()
        && metadata["deletionTimestamp"].is_null();
    let class = spec["storageClassName"].as_str();
    let Some(class) = class.filter(|name| is_unused && !name.is_empty()) else {
        return Ok(false);
    };
    let classes = Resource::storage_classes();
    match client
        .get(&classes, &classes.id("", class), Form::Whole)
        .await
    {
        // Waiting is the cautious choice for a user who may not read the class.
        Err(failure) if failure.is_forbidden() => Ok(false),
        found => {
            Ok(found?.is_some_and(|it| it.body["volumeBindingMode"] == "WaitForFirstConsumer"))
        }
    }
}
