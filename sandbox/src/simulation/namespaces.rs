//! Lets an emptied Namespace go although an aggregated API cannot answer.
//!
//! Kubernetes finishes deleting a Namespace only when it has asked every API what is left in it. A
//! simulated pod answers nothing, so one chart with an APIService would keep every Namespace for
//! ever. An APIService whose Service is gone still does that, as on a real cluster.

use http::Method;
use serde_json::Value;

use super::world::{Kind, World, condition, items, text};
use super::write::Write;

/// The namespace controller's entry in `spec.finalizers`.
const FINALIZER: &str = "kubernetes";

pub(super) fn next(world: &World, namespace: &Value) -> Option<Write> {
    let finalizers = || items(&namespace["spec"]["finalizers"]);
    let is = |name, status| condition(namespace, name)["status"] == status;
    let awaits_only_apis = finalizers().any(|it| it == FINALIZER)
        && is("NamespaceDeletionDiscoveryFailure", "True")
        && is("NamespaceDeletionContentFailure", "False")
        && is("NamespaceContentRemaining", "False");
    if !awaits_only_apis || !every_api_has_its_service(world) {
        return None;
    }
    let mut body = namespace.clone();
    body["spec"]["finalizers"] = finalizers()
        .filter(|it| *it != FINALIZER)
        .cloned()
        .collect();
    Some(Write::to(Method::PUT, Kind::Namespace, namespace, body).under("finalize"))
}

fn every_api_has_its_service(world: &World) -> bool {
    let named = world.all(Kind::ApiService).map(|it| &it["spec"]["service"]);
    named.filter(|it| !it.is_null()).all(|it| {
        let service = world.get(Kind::Service, text(&it["namespace"]), text(&it["name"]));
        service.is_some()
    })
}
