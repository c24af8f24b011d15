//! The operator's objects outside charts and its guards, as far as they need no cluster.

use secateur_engine::Resolved;
use serde_json::{Value, json};

use super::{TOGGLE, platform};
use crate::folder::{assert_says, manifests};

async fn release(version: &str, annotations: &str, spec: &str) -> Resolved {
    let (folder, request) = platform(annotations, spec);
    for chart in [
        "cluster-manager",
        "hypershift",
        "maestro",
        "server-foundation",
    ] {
        folder.chart(&format!("{TOGGLE}/{chart}"), chart);
    }
    folder.write("COMPONENT_VERSION", format!("{version}.0\n"));
    folder.load(&request).await
}

/// The object of a job, or null.
fn made_by(job: &str, resolved: &Resolved) -> Value {
    let mut all = resolved.packages.values().flat_map(manifests);
    let found = all.find(|it| it.source == format!("operator/{job}"));
    found.map(|it| it.object).unwrap_or_default()
}

fn toggles(toggles: &[(&str, bool)]) -> String {
    let toggle = |(name, enabled): &(&str, bool)| json!({"name": name, "enabled": enabled});
    let components = Value::from_iter(toggles.iter().map(toggle));
    format!("overrides: {{components: {components}}}")
}

#[tokio::test]
async fn cluster_manager_has_the_gates_of_its_release() {
    for (version, spec, placement, policies) in [
        ("2.8", "", None, None),
        ("2.11", "", None, None),
        ("2.17", "", Some("Enable"), None),
        ("5.0", "", Some("Enable"), Some("Enable")),
        (
            "5.0",
            "networkPolicies: {enabled: false}",
            Some("Enable"),
            Some("Disable"),
        ),
    ] {
        let resolved = release(version, "", spec).await;
        let manager = made_by("cluster-manager", &resolved);
        let mode = |section: &str| manager["spec"][section]["featureGates"][0]["mode"].as_str();
        let modes = (
            mode("placementConfiguration"),
            mode("registrationConfiguration"),
        );
        assert_eq!(modes, (placement, policies), "{version} {spec}");
        assert_eq!(
            made_by("tls-profile", &resolved).is_object(),
            placement.is_some()
        );
        assert_says(&resolved.notes.concat(), &["placeholders (5)"]);
    }
}

#[tokio::test]
async fn placement_reaches_the_cluster_manager_and_the_local_cluster() {
    let spec = "localClusterName: here, nodeSelector: {role: infra}, \
                tolerations: [{key: spot, operator: Exists, tolerationSeconds: 0}]";
    let resolved = release("2.9", "", spec).await;
    let tolerations = json!([{"key": "spot", "operator": "Exists", "tolerationSeconds": 0}]);
    assert_eq!(
        made_by("cluster-manager", &resolved)["spec"]["nodePlacement"],
        json!({"nodeSelector": {"role": "infra"}, "tolerations": tolerations})
    );
    let local = made_by("local-cluster", &resolved)["metadata"].take();
    assert_eq!(local["name"], "here");
    assert_eq!(
        local["annotations"]["open-cluster-management/nodeSelector"],
        r#"{"role":"infra"}"#
    );
    assert_eq!(
        made_by("hypershift-addon", &resolved)["metadata"]["namespace"],
        "here"
    );
}

#[tokio::test]
async fn switch_that_is_off_drops_its_objects_unless_someone_else_manages_it() {
    let off = toggles(&[("local-cluster", false)]);
    let resolved = release("2.9", "", &off).await;
    for job in ["local-cluster", "hypershift-addon"] {
        assert_eq!(made_by(job, &resolved), Value::Null, "{job}");
    }
    let external = r#"installer.openshift.io/externally-managed: '["hypershift-local-hosting"]'"#;
    let addon = made_by("hypershift-addon", &release("2.9", external, &off).await);
    assert_eq!(
        addon["metadata"]["annotations"]["secateur.dev/skip"],
        "hypershift-local-hosting is externally managed"
    );
}

#[tokio::test]
async fn maestro_has_its_own_namespace_and_the_hubs_grpc_server() {
    let resolved = release("2.17", "", &toggles(&[("maestro-preview", true)])).await;
    let maestro = resolved.engine.spec.component("maestro-preview").unwrap();
    assert_eq!(maestro.namespace.as_deref(), Some("maestro"));
    assert_eq!(
        made_by("maestro-namespace", &resolved)["metadata"]["name"],
        "maestro"
    );
    assert_eq!(
        made_by("cluster-manager", &resolved)["spec"]["registrationConfiguration"],
        json!({"registrationDrivers": [{"authType": "csr"}, {"authType": "grpc"}]})
    );
    assert_says(&resolved.notes.concat(), &["maestro's database Secret"]);
}

#[tokio::test]
async fn users_of_add_on_kinds_follow_the_cluster_manager_if_it_is_on() {
    for (is_on, expected) in [(true, &["cluster-manager"][..]), (false, &[])] {
        let overlay = format!("components: [{{name: cluster-manager, enabled: {is_on}}}]");
        let resolved = release("2.9", &format!("secateur.dev/overlay: '{overlay}'"), "").await;
        let hypershift = resolved.engine.spec.component("hypershift").unwrap();
        assert_eq!(hypershift.depends_on, expected);
    }
}

#[tokio::test]
async fn guards_on_the_choice_of_components_begin_with_their_release() {
    let api = ("cluster-api-preview", true);
    let (hypershift, hosting) = (("hypershift", false), ("hypershift-local-hosting", false));
    for (version, chosen, refusal) in [
        ("2.9", &[api][..], None),
        ("2.10", &[api], Some("together with hypershift, ")),
        (
            "2.10",
            &[api, hypershift],
            Some("with hypershift-local-hosting;"),
        ),
        ("2.10", &[api, hypershift, hosting], None),
        ("2.17", &[("maestro-preview", true)], None),
        (
            "5.0",
            &[("maestro-preview", true)],
            Some("maestro-preview cannot be enabled"),
        ),
    ] {
        let notes = release(version, "", &toggles(chosen)).await.notes.concat();
        assert_eq!(
            notes.contains("would refuse"),
            refusal.is_some(),
            "{version}: {notes}"
        );
        assert_says(&notes, refusal.as_slice());
    }
}

#[tokio::test]
async fn local_cluster_name_is_bounded() {
    let (folder, request) = platform("", &format!("localClusterName: {}", "a".repeat(35)));
    assert_says(&folder.refusal(&request).await, &["shorten it to 34"]);
}
