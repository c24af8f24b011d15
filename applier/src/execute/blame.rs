//! Explains a refusal that an orphan causes.
//!
//! Orphans are pruned only after the release is in place. So a Service that is renamed but keeps a
//! fixed address or node port is refused, since the old one still has it, and a webhook that the
//! release drops still has its say. The server names neither object. See rule 27 in
//! docs/safety-rules.md.

use secateur_cluster::{Failure, Form};
use secateur_inventory::ObjectId;
use secateur_inventory::kinds::Stage;
use secateur_release::Object;
use serde_json::Value;

use super::Executor;
use crate::Error;
use crate::error::Fault;
use crate::observe::Found;

impl Executor<'_> {
    /// The error for `failure`, which names the orphan that is in the way if there is one.
    pub(super) async fn blame_an_orphan(&self, object: &Object, failure: Failure) -> Error {
        let is_webhooks = failure.is_webhook_down() || failure.is_denial();
        let is_suspect = |id: &&ObjectId| {
            if is_webhooks {
                Stage::of(&id.kind) == Stage::Webhooks
            } else {
                id.kind == object.id.kind
                    && id.kind.pair() == ("", "Service")
                    && failure.code() == Some(422)
            }
        };
        let (wanted, text) = (allocations(&object.body), failure.to_string());
        for id in Vec::from_iter(self.execution.schedule.orphans.keys().filter(is_suspect)) {
            let Some(Found::Present(resource, _)) = self.execution.inputs.observed.objects.get(id)
            else {
                continue;
            };
            // The refusal is the error to report, whether or not this read can add to it.
            let Ok(Some(live)) = self.client.get(resource, id, Form::Whole).await else {
                continue;
            };
            let taken = allocations(&live.body)
                .into_iter()
                .find(|it| wanted.contains(it));
            if let Some(what) = taken.or_else(|| webhook_named_in(&text, &live.body)) {
                let (refusal, orphan) = (failure.into(), id.clone());
                return Fault::OrphanInTheWay {
                    refusal,
                    orphan,
                    what,
                }
                .into();
            }
        }
        failure.into()
    }
}

fn webhook_named_in(text: &str, configuration: &Value) -> Option<String> {
    let webhooks = configuration["webhooks"].as_array()?.iter();
    let mut quoted_names = webhooks.map(|webhook| webhook["name"].to_string());
    Some(format!(
        "the webhook {}",
        quoted_names.find(|name| text.contains(name))?
    ))
}

/// What a Service has that no other in the cluster may have.
fn allocations(service: &Value) -> Vec<String> {
    let spec = &service["spec"];
    let items = |field: &str| spec[field].as_array().into_iter().flatten();
    let addresses = items("clusterIPs")
        .chain([&spec["clusterIP"]])
        .filter_map(Value::as_str);
    let addresses = addresses.filter(|address| !["", "None"].contains(address));
    let ports = items("ports")
        .map(|port| &port["nodePort"])
        .chain([&spec["healthCheckNodePort"]]);
    let ports = ports.filter_map(Value::as_u64).filter(|port| *port != 0);
    let addresses = addresses.map(|address| format!("the address {address}"));
    addresses
        .chain(ports.map(|port| format!("the node port {port}")))
        .collect()
}
