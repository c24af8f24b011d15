//! Finds the workloads that an autoscaler targets.
//!
//! The planner leaves `spec.replicas` of those to the autoscaler, since otherwise each apply would
//! undo its work (rule 14 in docs/safety-rules.md).

use std::collections::{BTreeMap, BTreeSet};

use secateur_cluster::{Client, Discovery, Failure, Form, Selector};
use secateur_inventory::{GroupKind, ObjectId, kinds};
use secateur_release::{Desired, Object};
use serde_json::Value;

use super::objects::list_in;

const KINDS: [(&str, &str); 2] = [
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("keda.sh", "ScaledObject"),
];

/// The autoscalers in the namespaces where the release has workloads.
#[derive(Debug, Default)]
pub(crate) struct Autoscalers {
    /// The target of each autoscaler on the cluster.
    pub(crate) targets: BTreeMap<ObjectId, ObjectId>,
    /// Some may be missing from `targets`: this user may not list them, or their API group is down.
    pub(crate) are_hidden: bool,
}

/// The workload that this object scales, or `None` if it is no autoscaler.
pub(crate) fn target_of(id: &ObjectId, autoscaler: &Value) -> Option<ObjectId> {
    if !KINDS.contains(&id.kind.pair()) {
        return None;
    }
    let target = &autoscaler["spec"]["scaleTargetRef"];
    let api_version = target["apiVersion"].as_str().unwrap_or("apps/v1");
    let kind = GroupKind::of(api_version, target["kind"].as_str().unwrap_or("Deployment"));
    Some(kind.object(id.namespace.as_deref(), target["name"].as_str()?))
}

fn can_be_scaled(object: &&Object) -> bool {
    matches!(
        object.id.kind.pair(),
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet")
    ) || !object.body["spec"]["replicas"].is_null()
}

impl Autoscalers {
    pub(super) async fn read(
        client: &Client,
        discovery: &Discovery,
        desired: &Desired,
    ) -> Result<Self, Failure> {
        let workloads = desired.objects.values().filter(can_be_scaled);
        let mut namespaces: BTreeSet<_> = workloads.map(|o| o.id.namespace.as_deref()).collect();
        namespaces.remove(&None);
        let mut found = Self::default();
        for kind in KINDS {
            let Some(resource) = discovery.versions(&kinds::kind(kind)).first() else {
                found.are_hidden |= discovery.unreachable_groups().contains(kind.0);
                continue;
            };
            let listed = list_in(
                client,
                resource,
                namespaces.clone(),
                &Selector::All,
                Form::Whole,
            );
            let listed = listed.await?;
            found.are_hidden |= listed.is_none();
            for live in listed.unwrap_or_default() {
                let id = live.id(resource);
                found
                    .targets
                    .extend(target_of(&id, &live.body).map(|target| (id, target)));
            }
        }
        Ok(found)
    }
}
