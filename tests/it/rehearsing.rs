use serde_json::json;

use crate::support::{Api, Project, Run, assert_says, config_map, deployment, named};

#[test]
fn example_upgrade_prunes_holds_and_bridges() {
    let mut command = Project::offline()
        .command("rehearse v2.yaml --from v1.yaml --existing leftover.yaml --strict -o json");
    let report = Run::of(command.current_dir(Project::shipped("examples/shop")))
        .exits(0)
        .json();
    assert_eq!(named(&report, "update"), ["storefront"]);
    assert_eq!(
        named(&report, "prune"),
        ["nightly", "storefront-banner", "storefront-metrics"]
    );
    assert_eq!(named(&report, "hold"), ["shop-reports"]);
    assert_eq!(
        (&report["leaked"], &report["secondRunQuiet"]),
        (&json!([]), &json!(true))
    );
}

#[test]
fn refusal_of_the_api_server_fails_the_rehearsal() {
    let project = Project::offline();
    project.release(&[deployment("app", "one")]);
    project.commit("v1");
    project.release(&[deployment("app", "two")]);
    let run = project.run("rehearse engine.yaml --from v1").exits(1);
    assert_says(&run.stdout, &["Refused", "selector", "no pod runs"]);
}

#[test]
fn untracked_install_leaks_and_missing_kinds_get_stand_ins() {
    let project = Project::offline();
    let custom = |kind: &str| {
        format!("apiVersion: example.com/v1\nkind: {kind}\nmetadata: {{name: a, namespace: far}}")
    };
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "givens.example.com"},
        "spec": {
            "group": "example.com", "scope": "Cluster", "names": {"kind": "Given", "plural": "givens"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}],
        },
    });
    project.write("crds/given.json", crd.to_string());
    project.release(&[
        custom("Policy"),
        custom("Given"),
        config_map("dropped", "a"),
    ]);
    project.commit("v1");
    project.release(&[custom("Policy"), custom("Given")]);
    let run = project
        .run("rehearse engine.yaml --from v1 --untracked --crds crds --strict -o json")
        .exits(1);
    assert_says(&run.stderr, &["1 object leaked"]);
    assert_eq!(run.json()["leaked"][0]["name"], "dropped");
    assert_eq!(
        run.json()["standIns"],
        json!(["Policy.example.com", "Namespace far"])
    );
}

#[test]
fn api_that_kubernetes_removed_gets_no_stand_in() {
    let project = Project::offline();
    project.release(&[config_map("one", "a")]);
    project.commit("v1");
    project.release(&[
        "apiVersion: networking.k8s.io/v1beta1\nkind: Ingress\nmetadata: {name: a}".into(),
    ]);
    assert_says(
        &project.fails("rehearse engine.yaml --from v1"),
        &["does not serve Ingress"],
    );
}

#[test]
fn api_service_with_no_pod_does_not_block_an_approved_namespace() {
    let project = Project::offline();
    let service = "apiVersion: apiregistration.k8s.io/v1\nkind: APIService\nmetadata: {name: v1.example.com}
spec: {group: example.com, version: v1, groupPriorityMinimum: 9, versionPriority: 9, service: {name: a, namespace: shop}}";
    project.release(&[service.to_owned(), crate::support::namespace("data")]);
    project.commit("v1");
    project.release(&[service.to_owned()]);
    let report = project
        .succeeds("rehearse engine.yaml --from v1 --approve-holds --strict --timeout 1m -o json")
        .json();
    assert_eq!(named(&report, "prune"), ["data"]);
}

#[test]
fn rehearsal_like_a_cluster_meets_its_policies_and_says_what_it_lacks() {
    // Policies and webhooks are not kept to one test's names, so this test has its own cluster.
    let api = Api::start(secateur_sandbox::Options::default());
    let project = Project::on(&api, "alike");
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: owns.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Own, plural: owns},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    let release = |value| {
        project.release(&[
            crd.to_owned(),
            crate::support::namespace("alike"),
            config_map("one", value),
        ])
    };
    release("older-than-the-policy");
    project.commit("v1");
    project.succeeds("apply engine.yaml");
    api.merge(
        "/api/v1/namespaces/alike",
        &json!({"metadata": {"labels": {"tier": "strict"}}}),
    );
    api.apply(
        "/api/v1/namespaces/default/configmaps/allowed",
        "admin",
        config_map("allowed", "fine"),
    );
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE", "UPDATE"]});
    for (kind, plural, mut object) in [
        (
            "ValidatingAdmissionPolicy",
            "validatingadmissionpolicies",
            json!({"spec": {
                "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
                "matchConstraints": {"resourceRules": [rule]},
                "validations": [{"expression": "object.data.key == params.data.key", "message": "not on the list"}],
            }}),
        ),
        (
            "ValidatingAdmissionPolicyBinding",
            "validatingadmissionpolicybindings",
            json!({"spec": {
                "policyName": "guard",
                "validationActions": ["Deny"],
                "paramRef": {"namespace": "default", "name": "allowed", "parameterNotFoundAction": "Deny"},
                "matchResources": {"namespaceSelector": {"matchLabels": {"tier": "strict"}}},
            }}),
        ),
        (
            "MutatingWebhookConfiguration",
            "mutatingwebhookconfigurations",
            json!({}),
        ),
    ] {
        (object["apiVersion"], object["kind"]) =
            ("admissionregistration.k8s.io/v1".into(), kind.into());
        object["metadata"] = json!({"name": "guard"});
        api.apply(
            &format!("/apis/admissionregistration.k8s.io/v1/{plural}/guard"),
            "admin",
            object,
        );
    }
    let context = kube::config::Kubeconfig::read_from(api.kubeconfig())
        .unwrap()
        .current_context
        .unwrap();
    let line = format!("rehearse engine.yaml --from v1 --like {context} --strict");

    release("fine");
    let report = project.succeeds(&line).stdout;
    assert_says(
        &report,
        &[
            "1 policy binding",
            "Not copied",
            "the mutating webhooks guard",
        ],
    );
    release("refused");
    assert_says(&project.run(&line).exits(1).stdout, &["not on the list"]);
    assert_eq!(
        api.get(&project.object("configmaps", "one")).unwrap()["data"]["key"],
        "older-than-the-policy"
    );
}
