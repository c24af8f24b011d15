//! Explains a refusal that an orphan causes.
//!
//! Orphans are pruned only after the release is in place. So a Service that is renamed but keeps a
//! fixed address or node port is refused, since the old one still has it. The server says only that
//! the address is taken, and not by whom. See rule 27 in docs/safety-rules.md.

use secateur_cluster::{Failure, Form};
use secateur_release::Object;
use serde_json::Value;

use super::Executor;
use crate::Error;
use crate::error::Fault;

impl Executor<'_> {
    /// The error for `failure`, which names the orphan that is in the way if there is one.
    pub(super) async fn blame_an_orphan(&self, object: &Object, failure: Failure) -> Error {
        let is_service = object.id.kind.pair() == ("", "Service");
        let wanted = allocations(&object.body);
        if !is_service || wanted.is_empty() || failure.code() != Some(422) {
            return failure.into();
        }
        let orphans = self.execution.schedule.orphans.keys();
        for id in orphans.filter(|id| id.kind == object.id.kind) {
            // The refusal is the error to report, whether or not this read can add to it.
            let Ok(Some(live)) = self.client.get(&object.resource, id, Form::Whole).await else {
                continue;
            };
            let taken = allocations(&live.body);
            if let Some(what) = wanted.iter().find(|it| taken.contains(it)) {
                let (refusal, orphan, what) = (failure.into(), id.clone(), what.clone());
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
