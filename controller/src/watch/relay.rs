//! Passes a push from whichever replica received it to the leader of every shard, through one
//! Lease that they all watch. A push that is lost on the way is found by the next poll.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::StreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::{Patch, PatchParams};
use kube::runtime::watcher::{Config, Event};
use kube::{Api, ResourceExt};
use serde_json::json;

use super::follow;
use crate::deadline::request;
use crate::error::Result;
use crate::metrics::Metrics;

const LEASE: &str = "secateur.pushes";
const REPOSITORIES: &str = "secateur.dev/repositories";
/// Makes a second push to one repository a change too.
const DELIVERY: &str = "secateur.dev/delivery";

#[derive(Clone)]
pub(crate) struct Relay(Api<Lease>);

impl Relay {
    pub(crate) fn new(leases: Api<Lease>) -> Self {
        Self(leases)
    }

    pub(crate) async fn announce(&self, repositories: &BTreeSet<String>) -> Result<()> {
        let lease = Patch::Apply(json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": LEASE, "annotations": {
                REPOSITORIES: json!(repositories).to_string(),
                DELIVERY: rand::random::<u64>().to_string(),
            }},
        }));
        let options = PatchParams::apply("secateur").force();
        request("pass a push on", self.0.patch(LEASE, &options, &lease)).await?;
        Ok(())
    }

    /// Calls `pushed` with the key of each repository that any replica announces.
    pub(crate) async fn follow(&self, metrics: &Metrics, pushed: impl Fn(String)) {
        let config = Config::default().fields(&format!("metadata.name={LEASE}"));
        let mut events = pin!(follow(self.0.clone(), config, metrics));
        while let Some(event) = events.next().await {
            if let Ok(Event::Apply(lease) | Event::InitApply(lease)) = event {
                deliver(&lease, &pushed);
            }
        }
    }
}

fn deliver(lease: &Lease, pushed: impl Fn(String)) {
    let list = lease.annotations().get(REPOSITORIES);
    let repositories = list.and_then(|list| serde_json::from_str::<Vec<String>>(list).ok());
    for repository in repositories.unwrap_or_default() {
        tracing::info!(repository, "pushed");
        pushed(repository);
    }
}
