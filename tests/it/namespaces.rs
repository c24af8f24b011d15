use serde_json::json;

use crate::support::{Api, Project, config_map, named, namespace};

#[test]
fn created_namespace_comes_before_hooks_and_is_never_taken_over_or_deleted() {
    let (api, project) = (Api::shared(), Project::on_cluster("creating"));
    let (new, old) = (
        "/api/v1/namespaces/creating-new",
        "/api/v1/namespaces/creating-old",
    );
    let before = api.apply(old, "test", namespace("creating-old"));
    let hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}-hook', \
        annotations: {helm.sh/hook: pre-install}}}";
    project.chart(
        "web",
        &[config_map("'{{ .Release.Name }}'", "a"), hook.to_owned()],
    );
    let component = |name, namespace| json!({"name": name, "chart": "web", "namespace": namespace, "createNamespace": true});
    let components = [
        ("a", "creating-new"),
        ("b", "creating-new"),
        ("c", "creating-old"),
    ];
    project.engine(json!({"components": components.map(|(name, it)| component(name, it))}));
    let plan = || project.succeeds("plan engine.yaml -o json").json();
    assert!(named(&plan(), "create").contains(&"creating-new".to_owned()));
    project.succeeds("apply engine.yaml");
    assert!(api.get(&format!("{new}/configmaps/b")).is_some());
    assert!(named(&plan(), "create").is_empty() && named(&plan(), "update").is_empty());

    // The Namespace must not hide that a chart suddenly renders nothing.
    project.chart("web", &[]);
    assert!(named(&plan(), "hold").contains(&"a".to_owned()));

    project.succeeds("delete engine.yaml --yes");
    assert!(api.get(&format!("{new}/configmaps/b")).is_none());
    assert!(api.get(new).unwrap()["metadata"]["deletionTimestamp"].is_null());
    assert_eq!(api.get(old).unwrap()["metadata"], before["metadata"]);
}
