use secateur_engine::Request;
use serde_json::{Value, json};

use super::{TOGGLE, platform};
use crate::folder::{Folder, assert_says};

fn request(folder: &Folder, annotations: &str, spec: &str) -> Request {
    let text = format!(
        "apiVersion: operator.open-cluster-management.io/v1\nkind: MultiClusterHub
metadata: {{name: hub, namespace: acm, annotations: {{{annotations}}}}}\nspec: {{{spec}}}"
    );
    let mut request = Request::file(folder.write("hub.yaml", text));
    request.source = Some(folder.path(""));
    request
}

fn repository() -> Folder {
    let folder = Folder::new();
    for chart in ["search-v2-operator", "cluster-backup", "mtv-integrations"] {
        folder.chart(&format!("{TOGGLE}/{chart}"), chart);
    }
    folder.write("COMPONENT_VERSION", "2.16.0");
    folder.write("pkg/templates/multiclusterhub/base/a.yaml", "");
    folder
}

#[tokio::test]
async fn hub_becomes_its_operators_components_and_values() {
    let folder = repository();
    let backup =
        r#"installer.open-cluster-management.io/oadp-subscription-spec: '{"name": "oadp"}'"#;
    let spec = "availabilityConfig: Basic, disableUpdateClusterImageSets: true, \
        overrides: {components: [{name: cnv-mtv-integrations-preview, enabled: true}]}";
    let resolved = folder.load(&request(&folder, backup, spec)).await;
    assert_eq!(resolved.engine.spec.owner_label(), "installer.name");
    assert_eq!(
        Vec::from_iter(resolved.packages.keys()),
        ["cnv-mtv-integrations", "search"]
    );
    let values = Value::from(resolved.packages["search"].values.clone());
    for (pointer, expected) in [
        ("/global/namespace", json!("acm")),
        ("/global/name", json!("oadp")),
        ("/global/source", json!("redhat-operators")),
        ("/hubconfig/replicaCount", json!(1)),
        ("/hubconfig/hubVersion", json!("2.16.0")),
        ("/hubconfig/subscriptionPause", json!("true")),
    ] {
        assert_eq!(values.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[tokio::test]
async fn mistakes_in_a_hub_are_named() {
    let folder = repository();
    for (spec, expected) in [
        (
            "overrides: {components: [{name: serch, enabled: true}]}",
            "did you mean `search`?",
        ),
        ("targetNamespace: other", "unknown field `targetNamespace`"),
    ] {
        let refusal = folder.refusal(&request(&folder, "", spec)).await;
        assert_says(&refusal, &[expected]);
    }
}

#[tokio::test]
async fn the_other_operators_repository_is_not_an_empty_release() {
    let ((engines, mut mce), hubs) = (platform("", ""), repository());
    let refusal = engines.refusal(&request(&engines, "", "")).await;
    assert_says(&refusal, &["stolostron/multiclusterhub-operator"]);
    mce.source = Some(hubs.path(""));
    assert_says(
        &engines.refusal(&mce).await,
        &["stolostron/backplane-operator"],
    );
}
