use secateur_crds::Engine;
use secateur_engine::Request;
use serde_json::{Value, json};

use crate::folder::{Folder, HEAD, assert_says, names};

fn in_cluster(folder: &Folder) -> Request {
    let spec = json!({"targetNamespace": "shop", "include": "prod/engine.yaml"});
    let mut request = Request::resource(Engine::new("live", serde_json::from_value(spec).unwrap()));
    request.source = Some(folder.path(""));
    request
}

#[tokio::test]
async fn including_spec_overlays_the_included_one() {
    let folder = Folder::new();
    folder.chart("prod/web", "web");
    let included = "spec:\n  targetNamespace: other\n  adopt: true\n  components:
  - {name: web, chart: web, values: {a: 1, b: 1}}\n  - {name: api, chart: web}";
    folder.write("prod/engine.yaml", format!("{HEAD}{included}"));
    let request = folder.engine(
        "include: prod/engine.yaml\ncomponents: [{name: web, values: {b: 2}}, {name: api, enabled: false}]",
    );
    let resolved = folder.load(&request).await;
    assert_eq!(resolved.engine.spec.target_namespace, "shop");
    assert!(resolved.engine.spec.adopt());
    assert_eq!(Vec::from_iter(resolved.packages.keys()), ["web"]);
    assert_eq!(names(&resolved.packages["web"]), ["web"]);
    assert_eq!(
        Value::from(resolved.packages["web"].values.clone()),
        json!({"a": 1, "b": 2})
    );
}

#[tokio::test]
async fn repository_cannot_widen_its_rights_in_the_controller() {
    let folder = Folder::new();
    for (field, value) in [
        ("source", "{git: {url: elsewhere}}"),
        ("serviceAccountName", "admin"),
        ("kubeConfig", "{secretRef: {name: other}}"),
        ("targetNamespace", "kube-system"),
        ("ownerLabel", "other"),
    ] {
        folder.write(
            "prod/engine.yaml",
            format!("{HEAD}spec: {{{field}: {value}}}"),
        );
        let refusal = folder.refusal(&in_cluster(&folder)).await;
        assert_says(&refusal, &[&format!("cannot set {field}")]);
    }
    folder.write(
        "prod/engine.yaml",
        format!("{HEAD}spec: {{targetNamespace: shop}}"),
    );
    let engine = folder.load(&in_cluster(&folder)).await.engine;
    assert_eq!(engine.metadata.name.as_deref(), Some("live"));
}

#[tokio::test]
async fn engine_on_a_cluster_reads_no_path_without_a_source() {
    let folder = Folder::new();
    let mut request = in_cluster(&folder);
    request.source = None;
    assert_says(&folder.refusal(&request).await, &["has no source"]);
}

#[tokio::test]
async fn engine_cannot_include_itself() {
    let folder = Folder::new();
    let refusal = folder.refusal(&folder.engine("include: engine.yaml")).await;
    assert_says(&refusal, &["nested past the limit of 8"]);
}

#[tokio::test]
async fn includes_nest_eight_deep_and_each_starts_at_its_own_folder() {
    let folder = Folder::new();
    for depth in 1..8 {
        let spec = format!("{{include: d/engine.yaml, values: {{top: {depth}, at{depth}: true}}}}");
        folder.write(
            &format!("{}engine.yaml", "d/".repeat(depth)),
            format!("{HEAD}spec: {spec}"),
        );
    }
    let last = "d/".repeat(8);
    folder.chart(&format!("{last}web"), "web");
    folder.write(
        &format!("{last}engine.yaml"),
        format!("{HEAD}spec: {{components: [{{name: web, chart: web}}]}}"),
    );
    let resolved = folder.load(&folder.engine("include: d/engine.yaml")).await;
    let web = &resolved.packages["web"];
    assert_eq!(
        (names(web), web.values.len(), &web.values["top"]),
        (vec!["web".to_owned()], 8, &json!(1))
    );
}

#[tokio::test]
async fn nested_include_cannot_widen_rights_either() {
    let folder = Folder::new();
    folder.write(
        "prod/engine.yaml",
        format!("{HEAD}spec: {{include: ../base.yaml}}"),
    );
    folder.write(
        "base.yaml",
        format!("{HEAD}spec: {{serviceAccountName: admin}}"),
    );
    assert_says(
        &folder.refusal(&in_cluster(&folder)).await,
        &["cannot set serviceAccountName"],
    );
}

#[tokio::test]
async fn including_engine_may_give_only_a_charts_version() {
    let folder = Folder::new();
    let request =
        folder.engine("include: base.yaml\ncomponents: [{name: web, chart: {version: 2.0.0}}]");
    let below = |chart| {
        folder.write(
            "base.yaml",
            format!("{HEAD}spec: {{components: [{{name: web, chart: {chart}}}]}}"),
        )
    };
    for chart in [
        "{name: web, repository: 'oci://localhost:1/charts', version: 1.0.0}",
        "'oci://localhost:1/charts/web:1.0.0'",
    ] {
        below(chart);
        let engine = folder.loader().engine(&request).await.unwrap();
        let expected =
            json!({"name": "web", "repository": "oci://localhost:1/charts", "version": "2.0.0"});
        assert_eq!(json!(engine.spec.components[0].chart), expected);
    }
    below("charts/web");
    assert_says(
        &folder.refusal(&request).await,
        &["`web` has only a version"],
    );
}
