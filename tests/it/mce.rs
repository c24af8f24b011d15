//! Taking over from the Go operator, on a repository laid out like its own.

mod in_its_place;

use secateur_sandbox::Options;
use serde_json::{Value, json};

use crate::support::{
    Api, Project, Run, assert_says, config_map, deployment, eventually, named, namespace,
};

const OPERATOR: &str = "backplane-operator";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const ENGINE: &str = "/apis/multicluster.openshift.io/v1/multiclusterengines/mce";
const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/hub/deployments";
const HIVE: &str = "pkg/templates/charts/toggle/hive-operator";

fn crd(group: &str, kind: &str, scope: &str) -> Value {
    let plural = kind.to_lowercase() + "s";
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn document() -> Value {
    let containers = json!([{"name": "app", "env": [{"name": "B", "value": "b"}]}]);
    let overrides = json!({"deployments": [{"name": "hive", "containers": containers}]});
    json!({
        "apiVersion": "multicluster.openshift.io/v1", "kind": "MultiClusterEngine", "metadata": {"name": "mce"},
        "spec": {
            "targetNamespace": "hub",
            "overrides": {"components": [{"name": "hive", "enabled": true, "configOverrides": overrides}]},
        },
    })
}

/// `v2` drops the ConfigMap, and needs an image that the installed operator does not have.
fn repository(api: &Api) -> Project {
    let project = Project::on(api, "hub");
    let hive =
        deployment("hive", "hive").replace("app:1", "{{ .Values.global.imageOverrides.hive }}");
    let elsewhere =
        config_map("dropped", "a").replace("metadata:", "metadata:\n  namespace: ignored");
    project.write("mce.yaml", document().to_string());
    project.write(
        "pkg/templates/crds/hive-operator/a.yaml",
        crd("example.com", "Pool", "Cluster").to_string(),
    );
    project.chart(HIVE, &[hive.clone(), elsewhere]);
    project.commit("v1");
    project.chart(
        HIVE,
        &[
            hive,
            config_map("added", "{{ .Values.global.imageOverrides.extra }}"),
        ],
    );
    project.commit("v2");
    project
}

fn install_as_the_operator(api: &Api) {
    for definition in [
        crd("multicluster.openshift.io", "MultiClusterEngine", "Cluster"),
        crd("example.com", "Pool", "Cluster"),
    ] {
        let name = definition["metadata"]["name"].as_str().unwrap();
        api.apply(&format!("{CRDS}/{name}"), OPERATOR, &definition);
    }
    eventually("the kind is served", || {
        api.get(ENGINE.trim_end_matches("/mce")).is_some()
    });
    let uid = api.apply(ENGINE, "user", document())["metadata"]["uid"].take();
    api.apply("/api/v1/namespaces/hub", "user", namespace("hub"));
    let own = deployment("multicluster-engine-operator", "operator")
        .replace("A, value: a", "OPERAND_IMAGE_HIVE, value: 'app:1'");
    api.apply(
        &format!("{DEPLOYMENTS}/multicluster-engine-operator"),
        "olm",
        own,
    );

    let owner = json!({"apiVersion": "multicluster.openshift.io/v1", "kind": "MultiClusterEngine", "name": "mce", "uid": uid, "controller": true});
    let hive = deployment("hive", "hive").replace("value: a}", "value: a}, {name: B, value: b}");
    let dropped = "/api/v1/namespaces/hub/configmaps/dropped".to_owned();
    for (path, text) in [
        (format!("{DEPLOYMENTS}/hive"), hive),
        (dropped, config_map("dropped", "a")),
    ] {
        let mut object: Value = serde_yaml::from_str(&text).unwrap();
        object["metadata"]["labels"] = json!({"backplaneconfig.name": "mce"});
        object["metadata"]["ownerReferences"] = json!([owner]);
        api.apply(&path, OPERATOR, object);
    }
}

#[test]
fn takeover_waits_for_the_pause_and_restarts_nothing() {
    let api = Api::start(Options::default());
    install_as_the_operator(&api);
    let project = repository(&api);
    let hive = || api.get(&format!("{DEPLOYMENTS}/hive")).unwrap();
    let before = hive();
    let (v1, v2) = (
        "apply mce.yaml --source . --no-wait --revision v1",
        "apply mce.yaml --source . --no-wait -o json",
    );

    assert_says(
        &project
            .succeeds("plan mce.yaml --source . --revision v1")
            .stdout,
        &["is not paused"],
    );
    assert_says(&project.fails(v1), &["is not paused"]);
    assert_says(&project.fails("delete mce.yaml"), &["is not paused"]);
    assert_eq!(hive(), before);

    let pause = json!({"installer.multicluster.openshift.io/pause": "true"});
    api.merge(ENGINE, &json!({"metadata": {"annotations": pause}}));
    project.succeeds(v1);
    let after = hive();
    assert_eq!(
        (&after["metadata"]["uid"], &after["spec"]),
        (&before["metadata"]["uid"], &before["spec"])
    );
    assert_eq!(after["metadata"]["ownerReferences"], Value::Null);
    for name in [
        "pools.example.com",
        "internalenginecomponents.multicluster.openshift.io",
    ] {
        let annotations =
            api.get(&format!("{CRDS}/{name}")).unwrap()["metadata"]["annotations"].take();
        assert!(
            annotations["multiclusterengine.openshift.io/ignore"].is_string(),
            "{name}"
        );
    }

    assert_says(&project.fails(v2), &["OPERAND_IMAGE_EXTRA"]);
    let done = Run::of(project.command(v2).env("OPERAND_IMAGE_EXTRA", "extra:2"))
        .exits(0)
        .json();
    assert_eq!(named(&done, "prune"), ["dropped"]);
    assert_eq!(
        api.get(&project.object("configmaps", "added")).unwrap()["data"]["key"],
        "extra:2"
    );
}
