//! The kinds of Flux and Argo CD, with no schema and no controller.

use serde_json::json;

use super::{Api, eventually};

pub(crate) fn serve_trackers(api: &Api) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    for (group, version, kind) in [
        ("kustomize.toolkit.fluxcd.io", "v1", "Kustomization"),
        ("helm.toolkit.fluxcd.io", "v2", "HelmRelease"),
        ("argoproj.io", "v1alpha1", "Application"),
        ("argoproj.io", "v1alpha1", "ApplicationSet"),
    ] {
        let plural = kind.to_lowercase() + "s";
        let name = format!("{plural}.{group}");
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": name},
            "spec": {
                "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
            },
        });
        let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}");
        api.apply(&path, "test", crd);
        eventually(&format!("{name} is served"), || {
            let listed = api
                .get(&format!("/apis/{group}/{version}"))
                .unwrap_or_default();
            listed.to_string().contains(&format!("\"{plural}\""))
        });
    }
}
