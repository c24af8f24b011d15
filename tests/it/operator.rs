//! Working beside the Go operator: sweeping up after it, and handing an install back to it.

use std::sync::LazyLock;

use secateur_sandbox::Options;
use serde_json::{Value, json};

use crate::support::{Api, Project, assert_says, config_map, eventually, named, namespace};

const OPERATOR: &str = "backplane-operator";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const ENGINES: &str = "/apis/multicluster.openshift.io/v1/multiclusterengines";
const CHART: &str = "pkg/templates/charts/toggle/discovery-operator";
const RELEASE: &str = "installer.multicluster.openshift.io/release-version";

/// These tests add the operator's kind, which the shared server's tests must not find.
static API: LazyLock<Api> = LazyLock::new(|| {
    let api = Api::start(Options::default());
    serve_the_operators_kind(&api);
    api
});

pub(crate) fn serve_the_operators_kind(api: &Api) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let name = "multiclusterengines.multicluster.openshift.io";
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name},
        "spec": {
            "group": "multicluster.openshift.io", "scope": "Cluster",
            "names": {"kind": "MultiClusterEngine", "plural": "multiclusterengines"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    api.apply(&format!("{CRDS}/{name}"), "olm", definition);
    eventually("the kind is served", || api.get(ENGINES).is_some());
}

/// An operator with three releases, and a cluster on which it has been through all of them.
pub(crate) struct Site<'a> {
    api: &'a Api,
    project: &'a Project,
    owner: Value,
}

impl<'a> Site<'a> {
    pub(crate) fn new(api: &'a Api, project: &'a Project) -> Self {
        for (minor, renders) in [
            ("2.8", &["stays", "early", "late", "foreign", "revived"][..]),
            ("2.9", &["stays", "late"]),
            ("2.10", &["stays"]),
            ("2.11", &["added"]),
        ] {
            project.chart(
                CHART,
                &Vec::from_iter(renders.iter().map(|it| config_map(it, "a"))),
            );
            project.write("COMPONENT_VERSION", format!("{minor}.0\n"));
            project.commit(minor);
            project.git(&["branch", &format!("backplane-{minor}")]);
        }
        let name = &project.name;
        api.apply(
            &format!("/api/v1/namespaces/{name}"),
            "user",
            namespace(name),
        );
        let resource = json!({
            "apiVersion": "multicluster.openshift.io/v1", "kind": "MultiClusterEngine", "spec": {"targetNamespace": name},
            "metadata": {"name": name},
        });
        let uid =
            api.apply(&format!("{ENGINES}/{name}"), "user", resource)["metadata"]["uid"].take();
        let owner = json!({
            "apiVersion": "multicluster.openshift.io/v1", "kind": "MultiClusterEngine", "name": name, "uid": uid,
            "controller": true, "blockOwnerDeletion": true,
        });
        let site = Self {
            api,
            project,
            owner,
        };
        site.report("2.10.1", "2.10.1");
        // A patch release of 2.10 still renders `revived`, though the branch's newest commit does not.
        for (name, version) in [
            ("stays", "2.10.1"),
            ("revived", "2.10.1"),
            ("early", "2.8.0"),
            ("late", "2.9.0"),
        ] {
            site.install(name, json!({RELEASE: version}));
        }
        api.apply(&site.url("foreign"), "user", config_map("foreign", "a"));
        site
    }

    pub(crate) fn url(&self, name: &str) -> String {
        self.project.object("configmaps", name)
    }

    fn resource(&self) -> String {
        format!("{ENGINES}/{}", self.project.name)
    }

    fn install(&self, name: &str, annotations: Value) {
        let labels = json!({"backplaneconfig.name": self.project.name});
        let metadata = json!({"name": name, "labels": labels, "annotations": annotations, "ownerReferences": [self.owner]});
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"key": "a"}});
        self.api.apply(&self.url(name), OPERATOR, object);
    }

    pub(crate) fn report(&self, current: &str, desired: &str) {
        let status = json!({"currentVersion": current, "desiredVersion": desired});
        self.api.merge(&self.resource(), &json!({"status": status}));
    }

    fn command(&self, verb: &str, flags: &str) -> String {
        format!(
            "{verb} cluster:mce/{} --source . {flags}",
            self.project.name
        )
    }

    /// The objects of the kinds that secateur could write here.
    fn everything(&self) -> Vec<Value> {
        let home = &self.project.name;
        let lists = [
            format!("/api/v1/namespaces/{home}/configmaps"),
            format!("/api/v1/namespaces/{home}/secrets"),
            format!("/apis/coordination.k8s.io/v1/namespaces/{home}/leases"),
            format!(
                "/apis/multicluster.openshift.io/v1/namespaces/{home}/internalenginecomponents"
            ),
        ];
        let items = |list: Value| list["items"].as_array().cloned().unwrap_or_default();
        lists
            .iter()
            .filter_map(|it| self.api.get(it))
            .flat_map(items)
            .collect()
    }
}

#[test]
fn sweep_deletes_on_approval_only_what_the_installed_release_has_dropped() {
    let project = Project::on(&API, "swept");
    let site = Site::new(&API, &project);
    let mut before = site.everything();
    for revision in ["", "--revision backplane-2.11", "--revision backplane-2.8"] {
        let plan = project
            .succeeds(&site.command("sweep", &format!("-o json {revision}")))
            .json();
        assert_eq!(named(&plan, "hold"), ["early", "late"], "{revision}");
        assert_eq!(named(&plan, "keep"), ["foreign", "revived"], "{revision}");
    }
    let plan = project.succeeds(&site.command("sweep", "-o json")).json();
    let approve = site.command(
        "sweep",
        &format!("--approve {}", plan["pruneDigest"].as_str().unwrap()),
    );
    let listed = project.succeeds(&site.command("sweep", "")).stdout;
    assert_says(
        &listed,
        &[
            "swept/early",
            "dropped in 2.9",
            "dropped in 2.10",
            "--approve",
        ],
    );
    assert_says(
        &project.fails(&site.command("sweep", "--approve 00")),
        &["stale"],
    );
    site.report("2.10.1", "2.11.0");
    assert_says(
        &project.fails(&approve),
        &["has not finished installing 2.11.0"],
    );
    assert_eq!(site.everything(), before);

    site.report("2.10.1", "2.10.1");
    project.succeeds(&approve);
    before.retain(|it| it["metadata"]["name"] != "early" && it["metadata"]["name"] != "late");
    assert_eq!(site.everything(), before);
}

#[test]
fn a_later_branch_with_the_installed_version_file_does_not_stand_for_the_installed_release() {
    let project = Project::on(&API, "unbumped");
    let site = Site::new(&API, &project);
    site.install("stays", json!({RELEASE: "2.8.0"}));
    project.write("COMPONENT_VERSION", "2.10.0\n");
    project.commit("unbumped");
    let plan = project.succeeds(&site.command("sweep", "--revision unbumped -o json"));
    assert_eq!(named(&plan.json(), "hold"), ["early", "late"]);
}

#[test]
fn sweep_of_an_engine_deletes_its_legacy_resources_and_installs_nothing() {
    let (api, project) = (Api::shared(), Project::on_cluster("swept-engine"));
    api.apply(
        "/api/v1/namespaces/swept-engine",
        "user",
        namespace("swept-engine"),
    );
    project.chart(
        "web",
        &[config_map("rendered", "new"), config_map("absent", "new")],
    );
    let names = ["old", "rendered"];
    for name in names {
        let url = project.object("configmaps", name);
        api.apply(&url, "user", config_map(name, "a"));
        api.merge(
            &url,
            &json!({"metadata": {"labels": {"backplaneconfig.name": "swept-engine"}}}),
        );
    }
    let legacy = names.map(|name| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name}));
    project.engine(json!({"mode": "Sweep", "components": [{"name": "web", "chart": "web", "legacyResources": legacy}]}));
    assert_says(&project.fails("apply engine.yaml"), &["secateur sweep"]);
    let plan = project.succeeds("sweep engine.yaml -o json").json();
    project.succeeds(&format!(
        "sweep engine.yaml --approve {}",
        plan["pruneDigest"].as_str().unwrap()
    ));
    let value = |name| {
        api.get(&project.object("configmaps", name))
            .map(|mut it| it["data"]["key"].take())
    };
    assert_eq!(
        ["old", "rendered", "absent"].map(value),
        [None, Some("a".into()), None]
    );
    assert_eq!(api.get(&project.record("web")), None);
}

#[test]
fn orphans_lead_with_leftovers_and_leave_out_what_the_operator_renders() {
    let project = Project::on(&API, "sorted");
    let site = Site::new(&API, &project);
    // The installed release is read from its branch, whatever is checked out.
    std::fs::remove_dir_all(project.path("pkg")).unwrap();
    site.install("coded", json!({}));
    site.install("copy", json!({RELEASE: "2.8.0"}));
    let found = project.succeeds(&site.command("orphans", "-o json")).json();
    let brief = |it: &Value| {
        format!("{} {} {}", it["name"], it["origin"], it["droppedIn"]).replace('"', "")
    };
    assert_eq!(
        Vec::from_iter(found["orphans"].as_array().unwrap().iter().map(brief)),
        [
            "early earlierRelease 2.9",
            "late earlierRelease 2.10",
            "coded operator null",
            "copy unknown null",
            "revived unknown null"
        ]
    );
}

#[test]
fn hand_back_restores_what_a_takeover_changed_and_needs_the_release_last_applied() {
    // A cluster can have only one MultiClusterEngine to apply.
    let api = Api::start(Options::default());
    serve_the_operators_kind(&api);
    let project = Project::on(&api, "handed");
    let site = Site::new(&api, &project);
    let pause = json!({"installer.multicluster.openshift.io/pause": "true"});
    api.merge(
        &site.resource(),
        &json!({"metadata": {"annotations": pause}}),
    );
    let before = site.everything().len();
    project.succeeds(&site.command("apply", "--revision backplane-2.10 --no-wait"));
    let stays = || api.get(&site.url("stays")).unwrap()["metadata"].take();
    let taken = stays();
    assert_eq!(taken["ownerReferences"], Value::Null);

    site.report("2.10.1", "2.11.0");
    assert_says(
        &project.fails(&site.command("hand-back", "")),
        &["release 2.11", "last applied is 2.10"],
    );
    site.report("2.10.1", "2.10.1");
    assert_says(
        &project
            .succeeds(&site.command("hand-back", "--dry-run"))
            .stdout,
        &["handed/stays"],
    );
    assert_eq!(stays(), taken);

    for _ in 0..2 {
        assert_says(
            &project.succeeds(&site.command("hand-back", "")).stdout,
            &["pause-"],
        );
        let metadata = stays();
        assert_eq!(
            (&metadata["uid"], &metadata["ownerReferences"]),
            (&taken["uid"], &json!([site.owner]))
        );
        assert_eq!(
            metadata["labels"],
            json!({"backplaneconfig.name": "handed"})
        );
        assert!(!metadata.to_string().contains("secateur"), "{metadata}");
        let record = api.get(&project.record("discovery")).unwrap();
        assert_eq!(
            record["spec"],
            json!({}),
            "the operator has a record for each component"
        );
        assert_eq!(site.everything().len(), before + 1);
    }
    let crd = api
        .get(&format!(
            "{CRDS}/internalenginecomponents.multicluster.openshift.io"
        ))
        .unwrap();
    assert!(
        !crd["metadata"]
            .to_string()
            .contains("multiclusterengine.openshift.io/ignore")
    );
}
