mod hub;
mod jobs;

use secateur_engine::Request;
use serde_json::{Value, json};

use crate::folder::{Folder, assert_says, config_map, names};

const TOGGLE: &str = "pkg/templates/charts/toggle";

/// A repository laid out like the operator's, and a MultiClusterEngine for it.
fn platform(annotations: &str, spec: &str) -> (Folder, Request) {
    let folder = Folder::new();
    for chart in [
        "hive-operator",
        "console-mce",
        "cluster-api",
        "cluster-api-k8s",
    ] {
        folder.chart(&format!("{TOGGLE}/{chart}"), chart);
    }
    let image =
        config_map("image") + "data: {image: '{{ .Values.global.imageOverrides.openshift_hive }}'}";
    folder.write(
        &format!("{TOGGLE}/hive-operator/templates/image.yaml"),
        image,
    );
    folder.chart("pkg/templates/charts/always/rbac-aggregates", "roles");
    for name in [
        "hive-operator",
        "cluster-api",
        "cluster-api-k8s",
        "internal",
    ] {
        let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n";
        let path = format!("pkg/templates/crds/{name}/crd.yaml");
        folder.write(&path, format!("{crd}metadata: {{name: {name}.crd}}"));
    }
    let head = "apiVersion: multicluster.openshift.io/v1\nkind: MultiClusterEngine";
    let text = format!(
        "{head}\nmetadata: {{name: mce, annotations: {{{annotations}}}}}\nspec: {{{spec}}}"
    );
    let mut request = Request::file(folder.write("mce.yaml", text));
    request.source = Some(folder.path(""));
    (folder, request)
}

#[tokio::test]
async fn defaults_are_the_operators() {
    let (folder, request) = platform("", "");
    let resolved = folder.load(&request).await;
    let (spec, packages) = (&resolved.engine.spec, &resolved.packages);
    assert_eq!(spec.target_namespace, "multicluster-engine");
    assert_eq!(
        Vec::from_iter(packages.keys()),
        ["console-mce", "crds", "hive", "rbac-aggregates"]
    );
    assert_eq!(names(&packages["crds"]), ["hive-operator.crd"]);
    assert_eq!(
        spec.component("console-mce").unwrap().legacy_resources[0].name,
        "console-mce-monitor"
    );
    let images = &packages["hive"].values["global"]["imageOverrides"];
    assert_eq!(
        images["openshift_hive"],
        "placeholder.invalid/openshift_hive:unknown"
    );
    assert_says(&resolved.notes.concat(), &["placeholders (1)"]);
}

#[tokio::test]
async fn enabled_preview_becomes_its_stable_component() {
    let toggles = "{name: cluster-api-preview, enabled: true}, {name: hive, enabled: false}";
    let (folder, request) = platform("", &format!("overrides: {{components: [{toggles}]}}"));
    let resolved = folder.load(&request).await;
    assert_eq!(
        resolved
            .engine
            .spec
            .component("cluster-api")
            .unwrap()
            .previous_names,
        ["cluster-api-preview"]
    );
    assert_eq!(
        names(&resolved.packages["cluster-api"]),
        ["cluster-api", "cluster-api.crd"]
    );
    assert!(!resolved.packages.contains_key("hive"));
}

#[tokio::test]
async fn cluster_api_crds_are_always_installed_until_2_10() {
    for (version, expected) in [
        ("2.9.0", &["cluster-api.crd", "hive-operator.crd"][..]),
        ("2.10.0", &["hive-operator.crd"]),
    ] {
        let (folder, request) = platform("", "");
        folder.write("COMPONENT_VERSION", version);
        let packages = folder.load(&request).await.packages;
        assert_eq!(names(&packages["crds"]), expected, "{version}");
    }
}

#[tokio::test]
async fn twins_replace_their_charts_off_openshift() {
    let (folder, request) = platform(
        "secateur.dev/overlay: 'values: {global: {deployOnOCP: false}}'",
        "overrides: {components: [{name: cluster-api, enabled: true}]}",
    );
    let packages = folder.load(&request).await.packages;
    assert_eq!(
        names(&packages["cluster-api"]),
        ["cluster-api-k8s", "cluster-api-k8s.crd"]
    );
    assert!(!packages.contains_key("console-mce"));
}

#[tokio::test]
async fn spec_becomes_the_operators_values() {
    let (folder, request) = platform(
        "",
        "targetNamespace: hub, availabilityConfig: Basic, imagePullSecret: pull, \
         nodeSelector: {role: infra}, tolerations: [{key: spot, operator: Exists}]",
    );
    let values = Value::from(folder.load(&request).await.packages["hive"].values.clone());
    let toleration = json!({"Key": "spot", "Operator": "Exists", "Value": "", "Effect": "", "TolerationSeconds": null});
    for (pointer, expected) in [
        ("/global/namespace", json!("hub")),
        ("/global/pullSecret", json!("pull")),
        ("/global/pullPolicy", json!("IfNotPresent")),
        ("/hubconfig/replicaCount", json!(1)),
        ("/hubconfig/nodeSelector", json!({"role": "infra"})),
        ("/hubconfig/tolerations", json!([toleration])),
    ] {
        assert_eq!(values.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[tokio::test]
async fn externally_managed_component_takes_its_crds_along() {
    let (folder, request) = platform(
        r#"installer.openshift.io/externally-managed: '["hive"]'"#,
        "",
    );
    let resolved = folder.load(&request).await;
    assert!(
        resolved
            .engine
            .spec
            .component("hive")
            .unwrap()
            .externally_managed()
    );
    assert_eq!(
        Vec::from_iter(resolved.packages.keys()),
        ["console-mce", "rbac-aggregates"]
    );
}

#[tokio::test]
async fn including_engine_overlays_the_operators_values() {
    let (folder, _) = platform("", "");
    folder.write(
        "images.yaml",
        "global: {pullPolicy: Always, imageOverrides: {openshift_hive: hive:1}}",
    );
    let resolved = folder
        .load(&folder.engine("include: mce.yaml\nvaluesFiles: [images.yaml]"))
        .await;
    let global = &resolved.packages["hive"].values["global"];
    assert_eq!(
        [&global["namespace"], &global["pullPolicy"]],
        ["shop", "Always"]
    );
    assert_eq!(global["imageOverrides"]["openshift_hive"], "hive:1");
}

#[tokio::test]
async fn mistakes_are_named() {
    let (folder, request) = platform("", "overrides: {components: [{name: hve, enabled: true}]}");
    assert_says(&folder.refusal(&request).await, &["did you mean `hive`?"]);
    let (folder, _) = platform("", "");
    let text = std::fs::read(folder.path("mce.yaml")).unwrap();
    let request = Request::file(folder.write("elsewhere/mce.yaml", text));
    assert_says(&folder.refusal(&request).await, &["give --source"]);
    let engine = folder.loader().engine(&request).await.unwrap();
    for name in ["hive", "crds", "rbac-aggregates"] {
        assert!(engine.spec.component(name).unwrap().enabled());
    }
}

#[tokio::test]
async fn overlay_annotation_adds_settings_but_no_rights() {
    let overlay = "{prune: {limit: 5}, components: [{name: hive, dependsOn: [crds]}, {name: maestro-preview}]}";
    let (folder, request) = platform(&format!("secateur.dev/overlay: '{overlay}'"), "");
    let spec = folder.load(&request).await.engine.spec;
    assert_eq!(spec.prune_limit(), Some(5));
    assert_eq!(spec.component("hive").unwrap().depends_on, ["crds"]);
    assert!(spec.component("maestro-preview").is_none());
    let (folder, request) = platform("secateur.dev/overlay: 'serviceAccountName: admin'", "");
    assert_says(
        &folder.refusal(&request).await,
        &["cannot set serviceAccountName"],
    );
}

#[tokio::test]
async fn source_without_the_components_charts_is_not_an_empty_release() {
    let (folder, request) = platform("", "");
    std::fs::remove_dir_all(folder.path(TOGGLE)).unwrap();
    assert_says(&folder.refusal(&request).await, &[TOGGLE, "give --source"]);
}

#[tokio::test]
async fn component_that_the_release_lacks_stays_externally_managed() {
    for annotation in [
        r#"installer.openshift.io/externally-managed: '["maestro-preview"]'"#,
        "secateur.dev/overlay: 'components: [{name: maestro-preview, externallyManaged: true}]'",
    ] {
        let (folder, request) = platform(annotation, "");
        let spec = folder.load(&request).await.engine.spec;
        let maestro = spec.component("maestro-preview");
        assert!(
            maestro.is_some_and(|it| it.externally_managed()),
            "{annotation}"
        );
    }
}

#[tokio::test]
async fn bridge_for_a_component_that_the_release_lacks_is_kept() {
    let legacy = "legacyResources: [{apiVersion: v1, kind: Service, name: old}]";
    let overlay = format!("components: [{{name: maestro-preview, enabled: false, {legacy}}}]");
    let (folder, request) = platform(&format!("secateur.dev/overlay: '{overlay}'"), "");
    let spec = folder.load(&request).await.engine.spec;
    let maestro = spec.component("maestro-preview").unwrap();
    assert_eq!(
        (maestro.enabled(), &*maestro.legacy_resources[0].name),
        (false, "old")
    );
}

#[tokio::test]
async fn dependency_that_the_operator_never_reads_may_be_missing() {
    let (folder, request) = platform("", "");
    let dependency = "{name: common, version: 1.0.0, repository: 'file://../common'}";
    let about =
        format!("apiVersion: v2\nname: console\nversion: 1.0.0\ndependencies: [{dependency}]");
    folder.write(&format!("{TOGGLE}/console-mce/Chart.yaml"), about);
    assert_eq!(
        names(&folder.load(&request).await.packages["console-mce"]),
        ["console-mce"]
    );
}

#[tokio::test]
async fn values_of_the_chart_itself_are_not_read() {
    let (folder, request) = platform("", "");
    folder.write(
        &format!("{TOGGLE}/console-mce/values.yaml"),
        "name: from-the-chart",
    );
    let template = config_map("{{ .Values.name | default \"unset\" }}");
    folder.write(
        &format!("{TOGGLE}/console-mce/templates/map.yaml"),
        template,
    );
    assert_eq!(
        names(&folder.load(&request).await.packages["console-mce"]),
        ["unset"]
    );
}
