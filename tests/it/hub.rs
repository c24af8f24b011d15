//! A MultiClusterHub, on a repository laid out like its operator's.

use secateur_sandbox::Options;
use serde_json::{Value, json};

use crate::support::{Api, Project, assert_says, config_map, eventually, named, namespace};

const OPERATOR: &str = "multiclusterhub-operator";
const GROUP: &str = "operator.open-cluster-management.io";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
const TOGGLE: &str = "pkg/templates/charts/toggle";
const RELEASE: &str = "installer.open-cluster-management.io/release-version";
const MOVED_ROLE: &str = "open-cluster-management:cluster-permission:cluster-permission";
const MOVED_CRD: &str = "clusterpermissions.rbac.open-cluster-management.io";
const OLD_CRD: &str = "tours.example.com";

fn crd(name: &str, kind: &str) -> Value {
    let (plural, group) = name.split_once('.').unwrap();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn role(name: &str) -> Value {
    json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}})
}

fn document(home: &str) -> Value {
    let toggles = ["multicluster-engine", "hive", "console"];
    let toggles = toggles.map(|name| json!({"name": name, "enabled": true, "configOverrides": {}}));
    json!({
        "apiVersion": format!("{GROUP}/v1"), "kind": "MultiClusterHub",
        "metadata": {"name": "multiclusterhub", "namespace": home},
        "spec": {"ingress": {"sslCiphers": []}, "enableClusterBackup": false, "overrides": {"components": toggles}},
    })
}

/// 2.15 drops `early` and three others. 2.17 drops `late`, a hook and a CRD, and passes
/// cluster-permission to the engine while it keeps the chart. 2.18 was never released.
fn repository(project: &Project) {
    let with = |name, field: &str| {
        config_map(name, "a").replace("metadata:", &format!("metadata:\n  {field}"))
    };
    let hook = with(
        "hook",
        "annotations: {helm.sh/hook: post-upgrade, helm.sh/hook-delete-policy: hook-succeeded}",
    );
    let elsewhere = with("elsewhere", &format!("namespace: {}-backup", project.name));
    let maps = |names: &[&str]| Vec::from_iter(names.iter().map(|it| config_map(it, "a")));
    let crds = "pkg/templates/crds";
    project.write("hub.yaml", document(&project.name).to_string());
    project.write(
        "pkg/templates/multiclusterhub/base/a.yaml",
        role("aggregate").to_string(),
    );
    project.write(
        &format!("{crds}/grc/a.yaml"),
        crd("policies.example.com", "Policy").to_string(),
    );
    project.write(
        &format!("{crds}/old/a.yaml"),
        crd(OLD_CRD, "Tour").to_string(),
    );
    project.write(
        &format!("{crds}/old/b.yaml"),
        crd(MOVED_CRD, "ClusterPermission").to_string(),
    );
    let permission = [role(MOVED_ROLE).to_string(), config_map("permission", "a")];
    project.chart(&format!("{TOGGLE}/cluster-permission"), &permission);
    let later = [config_map("late", "a"), hook, elsewhere];
    for (minor, mut renders) in [
        (
            "2.14",
            [
                maps(&["early", "shared", "half", "neighbour"]),
                later.to_vec(),
            ]
            .concat(),
        ),
        ("2.15", later.to_vec()),
        ("2.17", maps(&["last"])),
        ("2.18", Vec::new()),
        ("5.0", Vec::new()),
    ] {
        if minor == "2.17" {
            std::fs::remove_dir_all(project.path(&format!("{crds}/old"))).unwrap();
        }
        renders.push(config_map("stays", "{{ .Values.hubconfig.hubVersion }}"));
        project.chart(&format!("{TOGGLE}/console"), &renders);
        project.write("COMPONENT_VERSION", format!("{minor}.0\n"));
        project.commit(minor);
        project.git(&["branch", &format!("release-{minor}")]);
    }
}

/// A cluster on which the hub's operator has been through those releases.
pub(crate) struct HubSite<'a> {
    api: &'a Api,
    project: &'a Project,
}

impl<'a> HubSite<'a> {
    pub(crate) fn new(api: &'a Api, project: &'a Project) -> Self {
        repository(project);
        let (site, home) = (Self { api, project }, project.name.as_str());
        let name = format!("multiclusterhubs.{GROUP}");
        api.apply(
            &format!("{CRDS}/{name}"),
            "olm",
            crd(&name, "MultiClusterHub"),
        );
        let hubs = format!("/apis/{GROUP}/v1/multiclusterhubs");
        eventually("the kind is served", || api.get(&hubs).is_some());
        api.apply(
            &format!("/api/v1/namespaces/{home}"),
            "user",
            namespace(home),
        );
        api.apply(&site.resource(), "user", document(home));
        for (name, labels) in [
            ("stays", json!({})),
            ("early", json!({})),
            ("late", json!({})),
            ("hook", json!({})),
            ("permission", json!({})),
            ("last", json!({})),
            ("shared", json!({"backplaneconfig.name": "engine"})),
            ("half", json!({"installer.namespace": null})),
            ("neighbour", json!({"installer.namespace": "other"})),
        ] {
            let url = project.object("configmaps", name);
            site.install(&url, serde_yaml::from_str(&config_map(name, "a")).unwrap());
            let metadata = json!({"labels": labels, "annotations": {RELEASE: "2.14.0"}});
            api.merge(&url, &json!({"metadata": metadata}));
        }
        site
    }

    fn resource(&self) -> String {
        let home = &self.project.name;
        format!("/apis/{GROUP}/v1/namespaces/{home}/multiclusterhubs/multiclusterhub")
    }

    fn install(&self, url: &str, mut object: Value) {
        let labels =
            json!({"installer.name": "multiclusterhub", "installer.namespace": self.project.name});
        object["metadata"]["labels"] = labels;
        self.api.apply(url, OPERATOR, object);
    }

    pub(crate) fn report(&self, current: &str, desired: &str) {
        let status = json!({"currentVersion": current, "desiredVersion": desired});
        self.api.merge(&self.resource(), &json!({"status": status}));
    }
}

#[test]
fn beside_a_hub_only_what_has_both_labels_and_has_not_moved_is_swept() {
    let api = Api::start(Options::default());
    let project = Project::on(&api, "acm");
    let site = HubSite::new(&api, &project);
    for (name, kind) in [
        (OLD_CRD, "Tour"),
        (MOVED_CRD, "ClusterPermission"),
        ("policies.example.com", "Policy"),
    ] {
        site.install(&format!("{CRDS}/{name}"), crd(name, kind));
    }
    // The engine found it in its way, and so never labelled it.
    site.install(&format!("{ROLES}/{MOVED_ROLE}"), role(MOVED_ROLE));
    let marked = json!({"metadata": {"annotations": {RELEASE: "2.15.0"}}});
    api.merge(&format!("{ROLES}/{MOVED_ROLE}"), &marked);
    site.install(&format!("{ROLES}/coded"), role("coded"));
    let command = |verb: &str| format!("{verb} cluster:mch/acm/multiclusterhub --source .");

    site.report("2.17.1", "5.0.0");
    assert_says(
        &project.fails(&command("sweep")),
        &["has not finished installing 5.0.0", "MultiClusterHub"],
    );
    site.report("5.0.0", "5.0.0");
    let found = project.succeeds(&command("orphans -o json")).json();
    let brief = |it: &Value| {
        format!("{} {} {}", it["name"], it["origin"], it["droppedIn"]).replace('"', "")
    };
    let mut found = Vec::from_iter(found["orphans"].as_array().unwrap().iter().map(brief));
    found.sort();
    assert_eq!(
        found,
        [
            "coded operator null",
            "early earlierRelease 2.15",
            "hook earlierRelease 2.17",
            "last earlierRelease 5.0",
            "late earlierRelease 2.17",
            "permission earlierRelease 2.17",
            "tours.example.com earlierRelease 2.17",
        ]
    );

    for verb in ["apply --no-wait", "delete", "hand-back"] {
        assert_says(
            &project.fails(&command(verb)),
            &["does not install, remove or take over"],
        );
    }
    project.engine(json!({"include": "hub.yaml"}));
    assert_says(&project.fails("apply engine.yaml"), &["secateur sweep"]);
    assert_says(
        &project.fails("sweep cluster:mch/multiclusterhub --source ."),
        &["write cluster:mch/NAMESPACE/NAME"],
    );

    let plan = project.succeeds("sweep hub.yaml --source . -o json").json();
    assert_eq!(
        named(&plan, "hold"),
        ["early", "hook", "last", "late", "permission", OLD_CRD]
    );
    assert_eq!(named(&plan, "keep"), ["half", "neighbour", "shared"]);
    let digest = plan["pruneDigest"].as_str().unwrap();
    project.succeeds(&command(&format!("sweep --approve {digest}")));
    let left = api.get("/api/v1/namespaces/acm/configmaps").unwrap();
    let left = left["items"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(left.map(|it| &it["metadata"]["name"])),
        ["half", "neighbour", "shared", "stays"]
    );
    let urls = [(CRDS, OLD_CRD), (CRDS, MOVED_CRD), (ROLES, MOVED_ROLE)];
    let exist = urls.map(|(list, name)| api.get(&format!("{list}/{name}")).is_some());
    assert_eq!(exist, [false, true, true]);
}

#[test]
fn with_no_cluster_what_moved_to_the_engine_is_neither_pruned_nor_bridged() {
    let project = Project::offline();
    repository(&project);
    let upgrade = "hub.yaml --source . --revision release-2.17 -o json";
    let plan = project
        .succeeds(&format!("plan {upgrade} --from release-2.15"))
        .json();
    assert_eq!(
        named(&plan, "prune"),
        ["elsewhere", "hook", "late", "permission"]
    );
    assert_eq!(named(&plan, "hold"), [OLD_CRD]);
    assert_eq!(named(&plan, "keep"), [MOVED_CRD, MOVED_ROLE]);

    let bridge = project
        .succeeds(&format!("bridge {upgrade} --since release-2.15"))
        .json();
    let components = bridge["components"].as_array().unwrap().iter();
    let listed = components.flat_map(|it| it["legacyResources"].as_array().unwrap());
    let brief = |it: &Value| format!("{} {}", it["name"], it["namespace"]).replace('"', "");
    let mut listed = Vec::from_iter(listed.map(brief));
    listed.sort();
    assert_eq!(
        listed,
        [
            "elsewhere shop-backup",
            "hook null",
            "late null",
            "permission null",
            "tours.example.com null"
        ]
    );
}

#[test]
fn an_upgrade_of_a_hub_can_be_rehearsed() {
    let project = Project::offline();
    repository(&project);
    let line = "rehearse hub.yaml --source . --revision release-2.17 --from release-2.15";
    let report = project
        .succeeds(&format!("{line} --approve-holds --strict"))
        .stdout;
    assert_says(
        &report,
        &[
            "shop/hook",
            "shop-backup/elsewhere",
            "moved to the multicluster engine",
        ],
    );
}
