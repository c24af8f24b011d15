//! What a release drops goes, whoever owns it by now.

use serde_json::{Value, json};

use super::rig::{
    APPLY, Rig, annotated, change, config, deployment, hook, object, web, widget_crd, with,
};
use crate::support::{Run, assert_says};

pub(super) fn with_pod(workload: &Value, spec: Value) -> Value {
    with(
        workload.clone(),
        json!({"spec": {"template": {"spec": spec}}}),
    )
}

pub(super) fn with_container(workload: &Value, fields: Value) -> Value {
    let container = with(json!({"name": "app", "image": "app:1"}), fields);
    with_pod(workload, json!({"containers": [container]}))
}

pub(super) fn service(spec: Value) -> Value {
    let plain = json!({"selector": {"app": "app"}, "ports": [{"name": "http", "port": 80}]});
    object("v1", "Service", "api", json!({"spec": with(plain, spec)}))
}

impl Rig {
    pub(super) fn pod(&self, workload: &Value) -> Value {
        self.live(workload)["spec"]["template"]["spec"].take()
    }

    pub(super) fn edit_as(&self, manager: &str, object: &Value, patch: Value) {
        let url = format!("{}?fieldManager={manager}", self.url(object));
        self.api.merge(&url, &patch);
    }

    fn create_as(&self, manager: &str, object: &Value) {
        let url = self.url(object);
        let url = format!("{}?fieldManager={manager}", url.rsplit_once('/').unwrap().0);
        self.api
            .call("POST", &url, "application/json", object.to_string())
            .unwrap();
    }

    /// Makes the object anew, with every field owned by the program that restores it.
    fn restore(&self, object: &Value) {
        let mut backup = self.live(object);
        let metadata = backup["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| ["name", "labels", "annotations"].contains(&key.as_str()));
        self.remove(object);
        self.create_as("velero-server", &backup);
    }

    fn adopt(&self, components: Value) -> Run {
        self.set(components);
        self.succeeds(&format!("{APPLY} --adopt"))
    }
}

#[test]
fn rule_26_what_is_dropped_after_a_restore_goes_and_is_in_the_plan() {
    let rig = Rig::new("restored");
    let (app, kept) = (deployment("app"), json!({"name": "KEPT", "value": "1"}));
    let before = with_container(
        &annotated(app.clone(), json!({"ours": "x"})),
        json!({
            "env": [{"name": "OLD", "value": "1"}, kept],
            "readinessProbe": {"httpGet": {"port": 80}},
            "resources": {"limits": {"cpu": "1"}},
        }),
    );
    rig.apply(web(&[&with_pod(
        &before,
        json!({"serviceAccountName": "runner"}),
    )]));
    let theirs = json!({"name": "THEIRS", "value": "1"});
    let mut edited = rig.live(&app);
    edited["metadata"]["annotations"]["theirs"] = "x".into();
    let env = &mut edited["spec"]["template"]["spec"]["containers"][0]["env"];
    env.as_array_mut().unwrap().push(theirs.clone());
    rig.edit(&app, edited);
    rig.restore(&app);

    rig.set(web(&[&with_container(&app, json!({"env": [kept]}))]));
    let diff = change(&rig.plan(), "app")["diff"].to_string();
    assert_says(
        &diff,
        &[
            "env[name=OLD]",
            "readinessProbe",
            "serviceAccount",
            "limits",
            "ours",
        ],
    );
    rig.succeeds(APPLY);
    let (live, pod) = (rig.live(&app), rig.pod(&app));
    assert_eq!(pod["containers"][0]["env"], json!([kept, theirs]));
    for gone in ["readinessProbe", "runner", "limits"] {
        assert!(!pod.to_string().contains(gone), "{pod}");
    }
    let annotations = &live["metadata"]["annotations"];
    assert_eq!(
        (&annotations["ours"], &annotations["theirs"]),
        (&Value::Null, &json!("x"))
    );
    assert_eq!(live["metadata"]["generation"], 2, "the pods restart once");
    rig.assert_quiet();
}

#[test]
fn rule_26_a_field_goes_although_the_release_between_never_reached_it() {
    let rig = Rig::new("skipped-release");
    let one = config("one");
    rig.apply(web(&[&with(one.clone(), json!({"data": {"old": "x"}}))]));
    rig.edit_as(
        "tuner",
        &one,
        json!({"data": {"old": "edited", "theirs": "x"}}),
    );
    rig.set(web(&[
        &one,
        &with(config("bad"), json!({"data": {"no spaces": ""}})),
    ]));
    rig.fails(APPLY);
    rig.apply(web(&[&one]));
    assert_eq!(
        rig.live(&one)["data"],
        json!({"key": "value", "theirs": "x"})
    );
}

#[test]
fn rule_26_dropped_replicas_stay_with_an_autoscaler() {
    let rig = Rig::new("dropped-replicas");
    let mut app = deployment("app");
    rig.apply(web(&[&app]));
    rig.api.merge(
        &format!("{}/scale", rig.url(&app)),
        &json!({"spec": {"replicas": 5}}),
    );
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"});
    let spec = json!({"spec": {"scaleTargetRef": target, "maxReplicas": 9}});
    app["spec"].as_object_mut().unwrap().remove("replicas");
    rig.apply(web(&[
        &app,
        &object("autoscaling/v2", "HorizontalPodAutoscaler", "app", spec),
    ]));
    assert_eq!(rig.live(&app)["spec"]["replicas"], 5);
}

#[test]
fn rule_26_what_the_server_keeps_is_reset_or_immutable_unless_any_value_will_do() {
    let rig = Rig::new("silently-kept");
    let ports = json!([{"name": "http", "port": 80, "nodePort": 31946}]);
    let fixed = json!({"type": "NodePort", "ports": ports, "ipFamilyPolicy": "PreferDualStack"});
    let plain = service(json!({"type": "NodePort"}));
    rig.apply(web(&[&service(fixed)]));
    rig.apply(web(&[&plain]));
    let spec = rig.live(&plain)["spec"].take();
    assert_eq!(spec["ipFamilyPolicy"], "SingleStack");
    assert_eq!(spec["ports"][0]["nodePort"], 31946);

    let named = |spec| with(service(spec), json!({"metadata": {"name": "peers"}}));
    let peers = named(json!({}));
    rig.apply(web(&[&named(json!({"clusterIP": "None"}))]));
    rig.set(web(&[&peers]));
    assert_says(&rig.fails(APPLY), &["spec.clusterIP cannot change"]);
    rig.apply(web(&[&annotated(
        peers.clone(),
        json!({"secateur.dev/recreate": "true"}),
    )]));
    assert_ne!(rig.live(&peers)["spec"]["clusterIP"], "None");
}

#[test]
fn rule_26_a_takeover_clears_any_deployers_fields_and_no_one_elses() {
    let rig = Rig::new("any-deployer");
    let with_old = |name| with(config(name), json!({"data": {"old": "x"}}));
    for manager in ["argocd-controller", "kubectl", "pipeline"] {
        rig.api
            .apply(&rig.url(&config(manager)), manager, with_old(manager));
    }
    let helms = json!({"meta.helm.sh/release-name": "web"});
    rig.create_as(
        "pulumi-resource-kubernetes",
        &annotated(with_old("pulumi"), helms.clone()),
    );
    // These were made by a controller, and by a person who then marked theirs for Helm.
    rig.create_as("issuer", &with_old("issued"));
    rig.create_as("kubectl-create", &with_old("manual"));
    rig.edit_as(
        "kubectl-annotate",
        &config("manual"),
        annotated(json!({}), helms),
    );
    let names = [
        "argocd-controller",
        "kubectl",
        "pipeline",
        "pulumi",
        "issued",
        "manual",
    ];
    let objects = names.map(config);
    for object in &objects {
        let theirs = with(object.clone(), json!({"data": null}));
        rig.api.apply(
            &rig.url(object),
            "injector",
            with(theirs, json!({"data": {"theirs": "x"}})),
        );
    }
    rig.adopt(web(&objects.each_ref()));
    let left = objects.map(|object| {
        let data = rig.live(&object)["data"].take();
        (data["theirs"] == "x", data["old"] == "x")
    });
    let (cleared, spared) = ((true, false), (true, true));
    assert_eq!(left, [cleared, cleared, cleared, cleared, spared, spared]);
    rig.assert_quiet();
}

#[test]
fn rule_26_a_takeover_from_helm_follows_its_manifest_and_takes_its_hooks_objects() {
    let rig = Rig::new("restored-helm");
    let (one, made) = (config("one"), hook(config("made"), "pre-install"));
    let guarded = hook(config("guarded"), "pre-install");
    let template = format!("{{{{ if .Release.IsInstall }}}}{guarded}{{{{ end }}}}").into();
    rig.set(web(&[
        &with(one.clone(), json!({"data": {"old": "x"}})),
        &made,
        &template,
    ]));
    let mut helm = rig.program("helm");
    helm.args(["install", "web", "charts/web", "-n", &rig.name]);
    Run::of(helm.env("KUBECONFIG", rig.api.kubeconfig())).exits(0);
    rig.edit(&one, json!({"data": {"theirs": "x"}}));
    rig.restore(&one);
    let uids = [&made, &guarded].map(|it| rig.uid(it));

    rig.adopt(web(&[&one, &made, &template]));
    assert_eq!(
        rig.live(&one)["data"],
        json!({"key": "value", "theirs": "x"})
    );
    assert_eq!([&made, &guarded].map(|it| rig.uid(it)), uids);
    rig.assert_quiet();
    rig.succeeds("delete engine.yaml --yes");
    assert_eq!([&made, &guarded].map(|it| rig.uid(it)), [None, None]);
}

#[test]
fn rule_26_a_leftover_that_cannot_change_does_not_stop_a_takeover() {
    let rig = Rig::new("fixed-leftover");
    let spec = with(
        deployment("db")["spec"].take(),
        json!({"serviceName": "db"}),
    );
    let db = object("apps/v1", "StatefulSet", "db", json!({"spec": spec}));
    let before = with(
        db.clone(),
        json!({"spec": {"podManagementPolicy": "Parallel"}}),
    );
    rig.create_as("helm", &annotated(before, json!({"old": "x"})));
    rig.adopt(web(&[&db]));
    let live = rig.live(&db);
    assert_eq!(live["spec"]["podManagementPolicy"], "Parallel");
    assert_eq!(live["metadata"]["annotations"]["old"], Value::Null);
    rig.assert_quiet();
}

#[test]
fn rule_26_an_install_with_no_snapshot_still_loses_a_mirrored_field() {
    let rig = Rig::new("no-snapshot");
    let app = deployment("app");
    rig.apply(web(&[&with_pod(
        &app,
        json!({"serviceAccountName": "runner"}),
    )]));
    rig.remove(&object(
        "v1",
        "Secret",
        "secateur-snapshot-no-snapshot.1.0",
        json!({}),
    ));
    rig.apply(web(&[&app]));
    assert!(!rig.pod(&app).to_string().contains("runner"));
}

#[test]
fn rule_26_the_defaults_of_an_empty_map_are_no_leftovers_and_do_not_become_ours() {
    let rig = Rig::new("defaulted-map");
    let mut crd = widget_crd("defaulted-map.example.com", &["v1"]);
    let dump =
        json!({"type": "object", "properties": {"name": {"type": "string", "default": "x"}}});
    let spec = json!({"type": "object", "properties": {"dump": dump}});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec}});
    rig.apply(web(&[&crd]));
    let widget = object(
        "defaulted-map.example.com/v1",
        "Widget",
        "w",
        json!({"spec": {"dump": {}}}),
    );
    rig.create_as("helm", &widget);
    rig.adopt(web(&[&crd, &widget]));
    let live = rig.live(&widget);
    assert_eq!(live["spec"], json!({"dump": {"name": "x"}}));
    assert!(
        !live["metadata"]["managedFields"]
            .to_string()
            .contains("f:name"),
        "{live}"
    );
    rig.assert_quiet();
}

#[test]
fn rule_20_a_takeover_names_the_pods_that_it_restarts() {
    let rig = Rig::new("restarting");
    let (same, stale) = (deployment("same"), deployment("stale"));
    rig.create_as("helm", &same);
    rig.create_as(
        "helm",
        &with_container(&stale, json!({"env": [{"name": "OLD", "value": "1"}]})),
    );
    rig.set(web(&[&same, &stale]));
    let notes = rig.succeeds("plan engine.yaml --adopt").stdout;
    assert_says(
        &notes,
        &["restarts the pods of: Deployment restarting/stale."],
    );
}
