use serde_json::{Value, json};

use super::rig::{APPLY, Rig, annotated, config, deployment, job, object, web, widget_crd, with};
use crate::support::{assert_says, eventually, named};

fn with_app(container: Value) -> Value {
    let container = with(json!({"name": "app", "image": "app:1"}), container);
    with(
        deployment("app"),
        json!({"spec": {"template": {"spec": {"containers": [container]}}}}),
    )
}

#[test]
fn rule_13_an_immutable_field_is_replaced_only_on_request() {
    let rig = Rig::new("immutable");
    rig.apply(web(&[&deployment("app")]));
    let uid = rig.uid(&deployment("app"));
    let changed = with(deployment("other"), json!({"metadata": {"name": "app"}}));
    rig.set(web(&[&changed]));
    for command in ["plan engine.yaml", APPLY] {
        assert_says(
            &rig.fails(command),
            &["spec.selector", "secateur.dev/recreate"],
        );
    }
    let recreated = annotated(changed, json!({"secateur.dev/recreate": "true"}));
    rig.set(web(&[&with(
        recreated.clone(),
        json!({"spec": {"replicas": -1}}),
    )]));
    rig.fails(APPLY);
    assert_eq!(rig.uid(&recreated), uid, "it was also invalid");
    rig.set(web(&[&recreated]));
    assert_eq!(named(&rig.plan(), "replace"), ["app"]);
    rig.succeeds(APPLY);
    assert!(rig.uid(&recreated).is_some_and(|new| Some(new) != uid));
}

#[test]
fn rule_13_a_claim_is_never_replaced() {
    let rig = Rig::new("claim");
    let claim = |mode: &str| {
        let spec = json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}});
        annotated(
            object("v1", "PersistentVolumeClaim", "data", json!({"spec": spec})),
            json!({"secateur.dev/recreate": "true"}),
        )
    };
    rig.apply(web(&[&claim("ReadWriteOnce")]));
    rig.set(web(&[&claim("ReadWriteMany")]));
    assert_says(&rig.fails(APPLY), &["never replaced"]);
    assert!(rig.uid(&claim("")).is_some());
}

#[test]
fn rule_14_replicas_are_never_reset_when_an_autoscaler_takes_over() {
    let rig = Rig::new("autoscaled");
    rig.apply(web(&[&deployment("app")]));
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"});
    let spec = json!({"spec": {"scaleTargetRef": target, "maxReplicas": 9}});
    let autoscaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "app", spec);
    let mut unsized_app = deployment("app");
    unsized_app["spec"]
        .as_object_mut()
        .unwrap()
        .remove("replicas");
    let replicas = || rig.live(&unsized_app)["spec"]["replicas"].take();
    rig.apply(web(&[&unsized_app, &autoscaler]));
    assert_eq!(replicas(), 2);
    rig.api.merge(
        &format!("{}/scale", rig.url(&unsized_app)),
        &json!({"spec": {"replicas": 7}}),
    );
    rig.assert_quiet();
    rig.apply(web(&[&with_app(json!({"image": "app:2"})), &autoscaler]));
    assert_eq!(replicas(), 7);
    rig.apply(web(&[&with_app(json!({"image": "app:2"}))]));
    assert_eq!(replicas(), 2);
}

#[test]
fn rule_14_ignored_fields_and_create_only_objects_keep_their_edits() {
    let rig = Rig::new("ignored");
    let editable = annotated(
        config("editable"),
        json!({"installer.multicluster.openshift.io/is-editable": "true"}),
    );
    let release = |value: &str| {
        let data = json!({"data": {"key": value, "other": value}});
        let renders = [
            with(config("one"), data.clone()),
            with(editable.clone(), data),
        ];
        json!([{"name": "web", "renders": renders, "ignoreFields": [{"kind": "ConfigMap", "paths": ["/data/key"]}]}])
    };
    rig.apply(release("1"));
    for object in [&config("one"), &editable] {
        rig.edit(object, json!({"data": {"key": "edited"}}));
    }
    rig.assert_quiet();
    rig.apply(release("2"));
    assert_eq!(
        rig.live(&config("one"))["data"],
        json!({"key": "edited", "other": "2"})
    );
    assert_eq!(
        rig.live(&editable)["data"],
        json!({"key": "edited", "other": "1"})
    );
}

#[test]
fn rule_15_what_the_server_normalises_is_not_drift() {
    let rig = Rig::new("normal");
    let container = json!({"resources": {"limits": {"cpu": "1000m"}}, "env": [], "args": [], "ports": [{"containerPort": 80}]});
    let text = with(
        config("text"),
        json!({"data": {"key": "a\u{85}b\u{2028}c\u{7f}\u{1f600}"}}),
    );
    rig.apply(web(&[&with_app(container), &text]));
    assert_eq!(rig.live(&text)["data"], text["data"]);
    rig.proxy.requests();
    rig.succeeds(APPLY);
    assert!(
        rig.proxy
            .requests()
            .iter()
            .all(|request| request.method == "GET")
    );
}

#[test]
fn drift_in_a_list_or_a_custom_resource_is_repaired() {
    let rig = Rig::new("drifts");
    let widget = object(
        "drifts.example.com/v1",
        "Widget",
        "one",
        json!({"spec": {"size": 1}}),
    );
    let app = with_app(json!({"args": []}));
    rig.apply(web(&[
        &widget_crd("drifts.example.com", &["v1"]),
        &widget,
        &app,
    ]));
    rig.edit(&widget, json!({"spec": {"size": 2}}));
    rig.edit(
        &app,
        json!({"spec": with_app(json!({"args": ["-x"]}))["spec"]}),
    );
    assert_eq!(named(&rig.plan(), "update"), ["app", "one"]);
    rig.succeeds(APPLY);
    assert_eq!(rig.live(&widget)["spec"]["size"], 1);
    assert!(rig.live(&app)["spec"]["template"]["spec"]["containers"][0]["args"].is_null());
    rig.assert_quiet();
}

#[test]
fn rule_15_a_deployment_can_change_to_recreate_and_back() {
    let rig = Rig::new("strategy");
    rig.apply(web(&[&deployment("app")]));
    let strategy = || rig.live(&deployment("app"))["spec"]["strategy"]["type"].take();
    rig.apply(web(&[&with(
        deployment("app"),
        json!({"spec": {"strategy": {"type": "Recreate"}}}),
    )]));
    assert_eq!(strategy(), "Recreate");
    rig.assert_quiet();
    rig.apply(web(&[&deployment("app")]));
    assert_eq!(strategy(), "RollingUpdate");
}

#[test]
fn rule_15_a_dropped_version_blocks_neither_an_apply_nor_a_prune() {
    const GROUP: &str = "versions.example.com";
    let rig = Rig::new("versions");
    let widget = |version, name, size| {
        object(
            &format!("{GROUP}/{version}"),
            "Widget",
            name,
            json!({"spec": {"size": size}}),
        )
    };
    rig.apply(web(&[
        &widget_crd(GROUP, &["v2", "v1"]),
        &widget("v1", "one", 1),
        &widget("v1", "two", 1),
    ]));
    let (crd, uid) = (widget_crd(GROUP, &["v2"]), rig.uid(&widget("v1", "one", 1)));
    rig.create(&crd);
    eventually("v1 is gone", || rig.uid(&widget("v1", "one", 1)).is_none());
    rig.apply(web(&[&crd, &widget("v2", "one", 2)]));
    assert_eq!(rig.uid(&widget("v2", "one", 2)), uid);
    assert_eq!(rig.live(&widget("v2", "one", 2))["spec"]["size"], 2);
    assert!(rig.uid(&widget("v2", "two", 1)).is_none());
}

#[test]
fn rule_15_a_job_that_its_ttl_removed_is_not_rerun_until_it_changes() {
    let rig = Rig::new("ttl");
    let once = |ttl| {
        with(
            job("once"),
            json!({"spec": {"ttlSecondsAfterFinished": ttl}}),
        )
    };
    rig.apply(web(&[&once(5)]));
    rig.api.call(
        "DELETE",
        &rig.url(&once(5)),
        "application/json",
        json!({"propagationPolicy": "Background"}).to_string(),
    );
    rig.assert_quiet();
    rig.apply(web(&[&once(6)]));
    assert!(rig.uid(&once(6)).is_some());
}

#[test]
fn rule_16_a_value_from_a_secret_is_not_in_the_servers_refusal() {
    let rig = Rig::new("quoted");
    rig.create(&object(
        "v1",
        "Secret",
        "login",
        json!({"stringData": {"password": "canary value!"}}),
    ));
    let text = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: one\n  labels:\n    password: \
        {{ (lookup \"v1\" \"Secret\" .Release.Namespace \"login\").data.password | b64dec | quote }}";
    rig.set(web(&[&json!(text)]));
    let said = rig.fails(APPLY);
    assert!(
        said.contains("metadata.labels") && !said.contains("canary"),
        "{said}"
    );
}

#[test]
fn random_values_stay_until_the_inputs_change() {
    let rig = Rig::new("seeded");
    let text = json!(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: drawn}, data: {key: '{{ randAlpha 20 }}'}}"
    );
    rig.set(web(&[&text]));
    assert_says(&rig.plan().to_string(), &["(known at apply)"]);
    rig.succeeds(APPLY);
    let first = rig.live(&config("drawn"))["data"].take();
    rig.assert_quiet();
    rig.apply(web(&[&text, &config("one")]));
    assert_ne!(rig.live(&config("drawn"))["data"], first);
    rig.succeeds("delete engine.yaml");
    assert_eq!(
        rig.api
            .get(rig.object("secrets", "").trim_end_matches('/'))
            .unwrap()["items"],
        json!([])
    );
    assert!(rig.api.get(&rig.lease()).is_none());
}

#[test]
fn a_chart_that_reads_its_secret_back_keeps_its_password_and_its_checksum() {
    let rig = Rig::new("read-back");
    let login = json!(
        "{{ $old := lookup \"v1\" \"Secret\" .Release.Namespace \"login\" }}\napiVersion: v1\nkind: Secret\n\
         metadata: {name: login}\ndata:\n  key: {{ dig \"data\" \"key\" (randAlpha 9 | b64enc) $old }}"
    );
    let app = json!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\n  annotations:\n    \
         checksum: x{{ include (print .Template.BasePath \"/000.yaml\") . | sha256sum }}"
    );
    let password = || rig.live(&object("v1", "Secret", "login", json!({})))["data"].take();
    rig.apply(web(&[&login, &app]));
    let first = password();
    rig.assert_quiet();
    rig.apply(web(&[&login, &app, &config("one")]));
    assert_eq!(password(), first);
}

#[test]
fn a_null_that_the_schema_refuses_is_left_out_and_others_are_kept() {
    let rig = Rig::new("nulls");
    let mut crd = widget_crd("nulls.example.com", &["v1"]);
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let item = json!({"type": "object", "properties": {"name": {"type": "string"}, "env": free}});
    let properties = json!({"groups": {"type": "array", "items": item}, "values": free});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": properties});
    let fields = json!({"groups": [{"name": "a", "env": null}], "values": {"unset": null}});
    let widget = object("nulls.example.com/v1", "Widget", "one", fields);
    rig.apply(web(&[&crd, &widget]));
    let live = rig.live(&widget);
    assert_eq!(
        (&live["groups"], &live["values"]),
        (&json!([{"name": "a"}]), &json!({"unset": null}))
    );
    rig.assert_quiet();
}

#[test]
fn a_chart_sees_the_kinds_of_its_dependency_from_the_first_run() {
    let rig = Rig::new("capable");
    let widget = "{{ if .Capabilities.APIVersions.Has \"capable.example.com/v1/Widget\" }}\n\
        {apiVersion: capable.example.com/v1, kind: Widget, metadata: {name: one}}\n{{ end }}";
    let crds = json!({"name": "crds", "renders": [widget_crd("capable.example.com", &["v1"])]});
    rig.apply(json!([{"name": "web", "dependsOn": ["crds"], "renders": [widget]}, crds]));
    assert!(rig.entries("web").contains("one"));
    rig.assert_quiet();
}
