//! Where the server refuses the merge but would accept the manifest, the manifest wins.

use serde_json::{Value, json};

use super::dropped_fields::{service, with_container, with_pod};
use super::rig::{APPLY, Rig, annotated, change, claim, deployment, object, web, widget_crd, with};
use crate::support::{assert_says, eventually};

fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

#[test]
fn rule_27_repeated_keys_are_installed_upgraded_repaired_and_given_up() {
    let rig = Rig::new("repeated");
    let app = deployment("app");
    let release = |env: &[Value]| web(&[&with_container(&app, json!({"env": env}))]);
    let env = || rig.pod(&app)["containers"][0]["env"].take();
    let [first, second, third] = ["1", "2", "3"].map(|value| variable("MODE", value));
    let (old, theirs) = (variable("OLD", "x"), variable("THEIRS", "x"));
    rig.apply(release(&[first.clone(), second.clone(), old.clone()]));
    rig.assert_quiet();

    let edited = json!([first, second, old, theirs]);
    let mut live = rig.live(&app);
    live["spec"]["template"]["spec"]["containers"][0]["env"] = edited;
    rig.edit(&app, live);
    rig.assert_quiet();
    rig.set(release(&[first.clone(), third.clone()]));
    assert_says(
        &change(&rig.plan(), "app")["diff"].to_string(),
        &["env", "3"],
    );
    rig.succeeds(APPLY);
    assert_eq!(env(), json!([first, third, theirs]));

    rig.edit(&app, json!({"spec": {"replicas": 7}}));
    rig.succeeds(APPLY);
    assert_eq!(rig.live(&app)["spec"]["replicas"], 2);

    rig.apply(release(std::slice::from_ref(&second)));
    assert_eq!(env(), json!([second, theirs]));
    rig.assert_quiet();
}

#[test]
fn rule_27_a_misspelt_field_does_not_get_in_beside_repeated_keys() {
    let rig = Rig::new("repeated-typo");
    let (app, env) = (deployment("app"), [variable("A", "1"), variable("A", "2")]);
    let misspelt = with_container(&app, json!({"env": env, "comand": ["run"]}));
    rig.set(web(&[&misspelt]));
    assert_says(&rig.fails(APPLY), &["comand"]);
    rig.apply(web(&[&app]));
    rig.set(web(&[&misspelt]));
    assert_says(&rig.fails(APPLY), &["comand"]);
    assert_eq!(rig.live(&app)["metadata"]["generation"], 1);
}

#[test]
fn rule_27_only_what_clashes_with_the_manifest_goes() {
    let rig = Rig::new("clashes");
    let app = deployment("app");
    let selector = json!({"matchLabels": {"app": "app"}});
    let budget = json!({"spec": {"minAvailable": 1, "selector": selector}});
    let budget = object("policy/v1", "PodDisruptionBudget", "budget", budget);
    let from_secret =
        json!({"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
    let workload = |source: Value, variable: &Value| {
        let volumes = json!({"volumes": [with(json!({"name": "data"}), source)]});
        with_pod(&with_container(&app, json!({"env": [variable]})), volumes)
    };
    let manifests = [
        workload(json!({"emptyDir": {}}), &variable("A", "1")),
        budget.clone(),
        service(json!({})),
    ];
    rig.apply(web(&manifests.each_ref()));
    let specs = || manifests.each_ref().map(|it| rig.live(it)["spec"].take());
    let mut expected = specs();

    let by_hand = workload(json!({"hostPath": {"path": "/data"}}), &from_secret);
    rig.edit(&app, with_pod(&by_hand, json!({"hostname": "theirs"})));
    expected[0]["template"]["spec"]["hostname"] = "theirs".into();
    let policy = json!({"unhealthyPodEvictionPolicy": "AlwaysAllow"});
    let other = json!({"minAvailable": null, "maxUnavailable": 1});
    rig.edit(&budget, json!({"spec": with(other, policy.clone())}));
    expected[1] = with(expected[1].take(), policy);
    let debug = json!({"name": "debug", "port": 9, "protocol": "TCP", "targetPort": 9});
    let ports = json!([{"name": "http", "port": 8080}, debug]);
    rig.edit(&manifests[2], json!({"spec": {"ports": ports}}));
    expected[2]["ports"]
        .as_array_mut()
        .unwrap()
        .insert(0, debug);

    assert_says(
        &change(&rig.plan(), "budget")["diff"].to_string(),
        &["spec.maxUnavailable"],
    );
    rig.succeeds(APPLY);
    assert_eq!(specs(), expected);
    rig.assert_quiet();
}

#[test]
fn rule_27_a_custom_resource_moves_to_a_version_with_a_new_default_and_alternative() {
    let rig = Rig::new("new-default");
    let group = "new-default.example.com";
    let mut crd = widget_crd(group, &["v2", "v1"]);
    let text = json!({"type": "string"});
    let v1 = json!({"type": "object", "properties": {"url": text, "path": text, "note": text}});
    let rule = json!([{"rule": "has(self.url) != has(self.path)"}]);
    let policy = json!({"policy": {"type": "string", "default": "deny"}});
    let v2 = with(
        v1.clone(),
        json!({"properties": policy, "x-kubernetes-validations": rule}),
    );
    for (index, spec) in [v2, v1].into_iter().enumerate() {
        let root = json!({"type": "object", "properties": {"spec": spec}});
        crd["spec"]["versions"][index]["schema"]["openAPIV3Schema"] = root;
    }
    let widget = |version, spec| {
        object(
            &format!("{group}/{version}"),
            "Widget",
            "w",
            json!({"spec": spec}),
        )
    };
    let (old, new) = (
        widget("v1", json!({"url": "a"})),
        widget("v2", json!({"url": "b"})),
    );
    rig.apply(web(&[&crd, &old]));
    rig.edit(
        &new,
        json!({"spec": {"url": null, "path": "p", "note": "theirs"}}),
    );
    rig.apply(web(&[&crd, &new]));
    assert_eq!(
        rig.live(&new)["spec"],
        json!({"url": "b", "note": "theirs", "policy": "deny"})
    );
    rig.assert_quiet();
}

#[test]
fn rule_27_a_claim_that_has_grown_keeps_its_size_and_takes_other_changes() {
    let rig = Rig::new("grown");
    let class = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "grown"}, "provisioner": "example.com/disks", "allowVolumeExpansion": true});
    rig.api.apply(
        "/apis/storage.k8s.io/v1/storageclasses/grown",
        "test",
        class,
    );
    let data = with(
        claim("data"),
        json!({"spec": {"storageClassName": "grown"}}),
    );
    rig.apply(web(&[&data]));
    rig.set_status(
        &data,
        json!({"phase": "Bound", "capacity": {"storage": "1Gi"}}),
    );
    let grown = json!({"spec": {"resources": {"requests": {"storage": "5Gi"}}}});
    eventually("the class is known", || {
        let request = http::Request::patch(rig.url(&data))
            .header("Content-Type", "application/merge-patch+json");
        rig.api
            .stream(request.body(grown.to_string().into()).unwrap())
            .0
            == 200
    });
    rig.assert_quiet();
    let said = rig
        .apply(web(&[&annotated(data.clone(), json!({"new": "x"}))]))
        .stdout;
    assert_says(&said, &["grown/data has grown"]);
    let live = rig.live(&data);
    assert_eq!(live["spec"]["resources"], grown["spec"]["resources"]);
    assert_eq!(live["metadata"]["annotations"]["new"], "x");
}

#[test]
fn rule_28_what_openshift_and_aks_add_stays_and_is_no_drift() {
    let rig = Rig::new("added");
    let account = |names: Value| {
        object(
            "v1",
            "ServiceAccount",
            "runner",
            json!({"imagePullSecrets": names}),
        )
    };
    let (ours, added) = (
        json!({"name": "registry"}),
        json!({"name": "runner-dockercfg-x7k2p"}),
    );
    let webhooks = |selector: Value| {
        let webhook = json!({
            "name": "check.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"url": "https://127.0.0.1:1/"}, "namespaceSelector": selector,
        });
        let kind = "MutatingWebhookConfiguration";
        object(
            "admissionregistration.k8s.io/v1",
            kind,
            "added",
            json!({"webhooks": [webhook]}),
        )
    };
    let url = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/added";
    let labels = json!({"matchLabels": {"checked": "always"}});
    let terms = json!({"matchExpressions": [{"key": "kubernetes.azure.com/managedby", "operator": "NotIn", "values": ["aks"]}]});
    rig.apply(web(&[&account(json!([ours])), &webhooks(labels.clone())]));
    rig.edit(&account(json!([])), account(json!([added, ours])));
    rig.api.merge(url, &webhooks(with(labels, terms.clone())));
    rig.assert_quiet();

    rig.apply(web(&[&account(Value::Null), &webhooks(Value::Null)]));
    assert_eq!(
        rig.live(&account(Value::Null))["imagePullSecrets"],
        json!([added])
    );
    assert_eq!(
        rig.api.get(url).unwrap()["webhooks"][0]["namespaceSelector"],
        terms
    );
    rig.assert_quiet();
}

#[test]
fn rule_27_a_list_item_with_no_key_is_written_as_helm_would() {
    let rig = Rig::new("keyless");
    let app = with_pod(
        &deployment("app"),
        json!({"imagePullSecrets": [{}, {"name": "registry"}]}),
    );
    for replicas in [1, 3] {
        rig.apply(web(&[&with(
            app.clone(),
            json!({"spec": {"replicas": replicas}}),
        )]));
        assert_eq!(rig.live(&app)["spec"]["replicas"], replicas);
        assert_eq!(
            rig.pod(&app)["imagePullSecrets"],
            json!([{}, {"name": "registry"}])
        );
        rig.assert_quiet();
    }
}

#[test]
fn rule_27_of_a_map_that_clashes_only_the_field_at_fault_goes() {
    let rig = Rig::new("clashing-limit");
    let app = deployment("app");
    let with_resources = |resources| with_container(&app, json!({"resources": resources}));
    rig.apply(web(&[&app]));
    rig.edit(
        &app,
        with_resources(json!({"limits": {"cpu": "200m", "memory": "1Gi"}})),
    );
    rig.apply(web(&[&with_resources(json!({"requests": {"cpu": "1"}}))]));
    let expected = json!({"requests": {"cpu": "1"}, "limits": {"memory": "1Gi"}});
    assert_eq!(rig.pod(&app)["containers"][0]["resources"], expected);
}
