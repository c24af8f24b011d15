//! What secateur does in the place of the operator's own code, and of its webhook.

use secateur_sandbox::Options;
use serde_json::{Value, json};

use super::{CRDS, DEPLOYMENTS, ENGINE, HIVE, OPERATOR, crd};
use crate::support::{
    Api, Project, assert_says, config_map, deployment, eventually, named, namespace,
};

const TOGGLE: &str = "pkg/templates/charts/toggle";
const HIVE_CONFIG: &str = "/apis/hive.openshift.io/v1/hiveconfigs/hive";
const MANAGER: &str =
    "/apis/operator.open-cluster-management.io/v1/clustermanagers/cluster-manager";
const PLAN: &str = "plan mce.yaml --source .";
const APPLY: &str = "apply mce.yaml --source . --no-wait";

/// Writes the MultiClusterEngine, paused and with every image at `tag`.
fn document(project: &Project, tag: &str, mut spec: Value) -> Value {
    let keys = ["addon_manager", "placement", "registration", "work"];
    let images = Value::from_iter(keys.map(|key| (key, format!("{key}:{tag}"))));
    let overlay = json!({"values": {"global": {"imageOverrides": images}}});
    let annotations = json!({
        "installer.multicluster.openshift.io/pause": "true",
        "secateur.dev/overlay": overlay.to_string(),
    });
    spec["targetNamespace"] = "hub".into();
    let document = json!({
        "apiVersion": "multicluster.openshift.io/v1", "kind": "MultiClusterEngine",
        "metadata": {"name": "mce", "annotations": annotations}, "spec": spec,
    });
    project.write("mce.yaml", document.to_string());
    document
}

fn without(component: &str) -> Value {
    json!({"overrides": {"components": [{"name": component, "enabled": false}]}})
}

/// Defines a cluster-scoped kind, and returns the path of its objects.
fn serve(api: &Api, group: &str, kind: &str) -> String {
    let (definition, plural) = (crd(group, kind, "Cluster"), kind.to_lowercase() + "s");
    api.apply(&format!("{CRDS}/{plural}.{group}"), "platform", definition);
    let path = format!("/apis/{group}/v1/{plural}");
    eventually("the kind is served", || api.get(&path).is_some());
    path
}

fn delete(api: &Api, path: &str) {
    api.call("DELETE", path, "application/json", String::new());
}

#[test]
fn hive_config_and_cluster_manager_follow_their_components() {
    let api = Api::start(Options::default());
    let project = Project::on(&api, "hub");
    serve(&api, "hive.openshift.io", "HiveConfig");
    serve(
        &api,
        "operator.open-cluster-management.io",
        "ClusterManager",
    );
    project.chart(HIVE, &[deployment("hive", "hive")]);
    project.chart(
        &format!("{TOGGLE}/cluster-manager"),
        &[deployment("manager", "manager")],
    );
    document(&project, "1", json!({}));
    project.succeeds(APPLY);
    let finalized = json!({"finalizers": ["example.com/uninstall"]});
    api.merge(
        HIVE_CONFIG,
        &json!({"metadata": finalized, "spec": {"logLevel": "debug"}}),
    );

    document(&project, "2", json!({}));
    project.succeeds(APPLY);
    assert_eq!(
        api.get(MANAGER).unwrap()["spec"]["workImagePullSpec"],
        "work:2"
    );
    assert_eq!(
        api.get(HIVE_CONFIG).unwrap()["spec"],
        json!({"logLevel": "debug"})
    );

    document(&project, "2", without("hive"));
    let held = project.succeeds(&format!("{APPLY} -o json")).json();
    assert_eq!(named(&held, "hold"), ["hive", "hive"]);
    assert!(api.get(HIVE_CONFIG).unwrap()["metadata"]["deletionTimestamp"].is_null());
    let (digest, operator) = (
        held["pruneDigest"].as_str().unwrap(),
        format!("{DEPLOYMENTS}/hive"),
    );
    let approved = format!("{APPLY} --approve {digest} --timeout 1s");
    assert_says(&project.fails(&approved), &["example.com/uninstall"]);
    assert!(
        api.get(&operator).is_some(),
        "it has a HiveConfig to finalize"
    );
    api.merge(HIVE_CONFIG, &json!({"metadata": {"finalizers": null}}));
    project.succeeds(APPLY);
    assert_eq!((api.get(HIVE_CONFIG), api.get(&operator)), (None, None));

    let left = project.succeeds("delete mce.yaml -o json").json();
    assert_eq!(named(&left, "prune"), [""; 0]);
    assert!(api.get(MANAGER).is_some() && api.get(&format!("{DEPLOYMENTS}/manager")).is_some());
}

#[test]
fn tls_profile_is_taken_over_and_follows_the_clusters() {
    let api = Api::start(Options::default());
    let project = Project::on(&api, "hub");
    for name in ["hub", "openshift-config"] {
        api.apply(
            &format!("/api/v1/namespaces/{name}"),
            "platform",
            namespace(name),
        );
    }
    let server = serve(&api, "config.openshift.io", "APIServer") + "/cluster";
    let profile = project.object("configmaps", "ocm-tls-profile");
    api.apply(
        &profile,
        OPERATOR,
        config_map("ocm-tls-profile", "unlabelled"),
    );
    project.chart(
        &format!("{TOGGLE}/cluster-manager"),
        &[config_map("a", "a")],
    );
    document(&project, "1", json!({}));
    let ciphers = [
        "ECDHE-RSA-CHACHA20-POLY1305",
        "DHE-RSA-AES256-GCM-SHA384",
        "AES128-SHA",
        "DES-CBC3-SHA",
    ];
    let custom = json!({"minTLSVersion": "VersionTLS11", "ciphers": ciphers});
    for (chosen, version, suites) in [
        (
            json!({}),
            "VersionTLS12",
            "SHA256,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,",
        ),
        (
            json!({"type": "Modern"}),
            "VersionTLS13",
            "TLS_AES_128_GCM_SHA256,",
        ),
        (
            json!({"type": "Custom", "custom": custom}),
            "VersionTLS11",
            "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,TLS_DHE_RSA_WITH_AES_256_GCM_SHA384,\
             TLS_RSA_WITH_AES_128_CBC_SHA,TLS_RSA_WITH_3DES_EDE_CBC_SHA",
        ),
    ] {
        let object = json!({
            "apiVersion": "config.openshift.io/v1", "kind": "APIServer",
            "metadata": {"name": "cluster"}, "spec": {"tlsSecurityProfile": chosen},
        });
        api.apply(&server, "platform", object);
        project.succeeds(APPLY);
        let data = api.get(&profile).unwrap()["data"].take();
        assert_eq!(data["minTLSVersion"], version);
        assert_says(data["cipherSuites"].as_str().unwrap(), &[suites]);
    }

    delete(&api, &server);
    let unknown = project.succeeds(&format!("{APPLY} -o json")).json();
    assert_eq!(named(&unknown, "keep"), ["ocm-tls-profile"]);
    assert!(api.get(&profile).is_some(), "what is skipped is not pruned");
}

#[test]
fn plan_shows_the_owner_reference_that_an_unlabelled_object_loses() {
    let api = Api::start(Options::default());
    let project = Project::on(&api, "hub");
    serve(&api, "multicluster.openshift.io", "MultiClusterEngine");
    let uid =
        api.apply(ENGINE, "user", document(&project, "1", json!({})))["metadata"]["uid"].take();
    let path = serve(&api, "example.com", "AddOn") + "/work-manager";
    let mut add_on = json!({"apiVersion": "example.com/v1", "kind": "AddOn", "metadata": {"name": "work-manager"}});
    project.write(
        "pkg/templates/clustermanagementaddons/a.yaml",
        add_on.to_string(),
    );
    project.chart(
        &format!("{TOGGLE}/server-foundation"),
        &[config_map("a", "a")],
    );
    let owner = json!({"apiVersion": "multicluster.openshift.io/v1", "kind": "MultiClusterEngine", "name": "mce", "uid": uid});
    add_on["metadata"]["ownerReferences"] = json!([owner]);
    api.apply(&path, OPERATOR, add_on);

    assert_says(
        &project.succeeds(PLAN).stdout,
        &["adopt", "metadata.ownerReferences"],
    );
    project.succeeds(APPLY);
    assert_eq!(
        api.get(&path).unwrap()["metadata"]["ownerReferences"],
        Value::Null
    );
}

#[test]
fn network_policy_is_created_once_and_an_absent_namespace_is_awaited() {
    const AWAITED: &str = "open-cluster-management-global-set";
    let api = Api::start(Options::default());
    let project = Project::on(&api, "hub");
    let policy = "{{ if .Values.global.networkPolicies.enabled }}\n\
                  apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: hive}\n\
                  spec: {podSelector: {matchLabels: {app: chart}}}\n{{ end }}";
    let far =
        format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: far, namespace: {AWAITED}}}");
    project.chart(HIVE, &[policy.to_owned(), far, config_map("a", "a")]);
    document(&project, "1", json!({}));
    assert_says(
        &project.succeeds(PLAN).stdout,
        &[
            "far is skipped: the Namespace",
            "HiveConfig hive is skipped",
            "Only a running operator",
        ],
    );
    project.succeeds(APPLY);

    let policy = "/apis/networking.k8s.io/v1/namespaces/hub/networkpolicies/hive";
    let selector = json!({"matchLabels": {"app": "operand"}});
    api.merge(policy, &json!({"spec": {"podSelector": selector}}));
    api.apply(
        &format!("/api/v1/namespaces/{AWAITED}"),
        "hub",
        namespace(AWAITED),
    );
    let later = project.succeeds(&format!("{APPLY} -o json")).json();
    assert_eq!(named(&later, "create"), ["far"]);
    assert_eq!(api.get(policy).unwrap()["spec"]["podSelector"], selector);

    document(
        &project,
        "1",
        json!({"networkPolicies": {"enabled": false}}),
    );
    project.succeeds(APPLY);
    assert_eq!(api.get(policy), None);
}

#[test]
fn edited_file_meets_the_webhooks_guards() {
    let api = Api::start(Options::default());
    let project = Project::on(&api, "hub");
    let create = |group: &str, kind: &str, metadata: Value| {
        let path = format!(
            "{}/{}",
            serve(&api, group, kind),
            metadata["name"].as_str().unwrap()
        );
        let object =
            json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata});
        api.apply(&path, "user", object);
        path
    };
    let clusters = "cluster.open-cluster-management.io";
    let local = json!({"name": "local-cluster", "labels": {"local-cluster": "true"}});
    create(clusters, "ManagedCluster", local);
    let spoke = create(clusters, "ManagedCluster", json!({"name": "spoke"}));
    let config = create(
        "discovery.open-cluster-management.io",
        "DiscoveryConfig",
        json!({"name": "all"}),
    );
    serve(&api, "multicluster.openshift.io", "MultiClusterEngine");
    api.apply(ENGINE, "user", document(&project, "1", json!({})));
    project.chart(
        &format!("{TOGGLE}/discovery-operator"),
        &[config_map("discovery", "a")],
    );
    project.succeeds(APPLY);

    for (spec, refusal) in [
        (
            without("discovery"),
            "DiscoveryConfig all exists, so discovery cannot be disabled",
        ),
        (
            json!({"localClusterName": "here"}),
            "localClusterName cannot become here",
        ),
        (
            json!({"overrides": {"infrastructureCustomNamespace": "far"}}),
            "infrastructureCustomNamespace cannot change",
        ),
    ] {
        document(&project, "1", spec);
        assert_says(&project.fails(APPLY), &[refusal]);
    }
    let text = document(&project, "1", json!({})).to_string();
    for (old, new, refusal) in [
        (r#""hub""#, r#""far""#, "targetNamespace cannot change"),
        (r#""mce""#, r#""second""#, "a cluster can have only one"),
    ] {
        project.write("mce.yaml", text.replace(old, new));
        assert_says(&project.fails(APPLY), &[refusal]);
    }

    project.write("mce.yaml", text);
    let installed = project.object("configmaps", "discovery");
    assert_says(
        &project.fails("delete mce.yaml"),
        &["ManagedCluster spoke", "DiscoveryConfig all"],
    );
    assert!(api.get(&installed).is_some());
    delete(&api, &spoke);
    delete(&api, &config);
    project.succeeds("delete mce.yaml");
    assert_eq!(api.get(&installed), None);
}

#[test]
fn dropped_stored_version_is_named_before_any_write() {
    let api = Api::start(Options::default());
    let project = Project::on(&api, "hub");
    let (file, mut pools) = (
        "pkg/templates/crds/hive-operator/a.yaml",
        crd("example.com", "Pool", "Cluster"),
    );
    project.chart(HIVE, &[config_map("a", "a")]);
    document(&project, "1", json!({}));
    project.write(file, pools.to_string());
    project.commit("v1");
    project.succeeds(APPLY);
    pools["spec"]["versions"][0]["name"] = "v2".into();
    project.write(file, pools.to_string());
    project.commit("v2");

    let offline = project.succeeds(&format!("{PLAN} --revision v2 --from v1"));
    assert_says(
        &offline.stdout,
        &["pools.example.com drops its stored version v1"],
    );
    assert_says(
        &project.succeeds(PLAN).stdout,
        &["pools.example.com drops a stored version"],
    );
    assert_says(
        &project.fails(APPLY),
        &["storedVersions", "left as they are"],
    );
}

#[test]
fn offline_plan_shows_what_only_an_upgrade_renders() {
    let project = Project::offline();
    let only_if = |value: &str| {
        let object = config_map(&value.to_lowercase(), "a");
        format!("{{{{ if .Values.global.{value} }}}}\n{object}\n{{{{ end }}}}")
    };
    project.chart(
        HIVE,
        &[
            config_map("a", "a"),
            only_if("upgrading"),
            only_if("eusUpgrading"),
        ],
    );
    document(&project, "1", json!({}));
    for version in ["2.8.0", "2.9.0", "2.9.1", "2.10.0"] {
        project.write("COMPONENT_VERSION", version);
        project.commit(version);
    }
    for (from, to, created) in [
        ("2.8.0", "2.9.0", &["upgrading"][..]),
        ("2.8.0", "2.10.0", &["eusupgrading", "upgrading"]),
        ("2.9.0", "2.9.1", &[]),
    ] {
        let plan = project.succeeds(&format!("{PLAN} --revision {to} --from {from} -o json"));
        assert_eq!(named(&plan.json(), "create"), created, "{from} to {to}");
    }
}
