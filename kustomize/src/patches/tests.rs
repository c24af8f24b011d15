//! Tests patches from their YAML text to the changed manifests, on three sample objects.

use serde_json::json;

use super::*;

const OBJECTS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web, tier: front}, finalizers: [a, b]}
spec:
  replicas: 1
  template:
    spec:
      containers:
      - {name: a}
      - name: b
        args: [x]
        env: [{name: A, value: a}, {name: B, value: canary}]
        ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]
---
apiVersion: v1
kind: Service
metadata: {name: web-2, namespace: other, labels: {app: web}, annotations: {scrape: 'true'}}
spec: {ports: [{port: 80, name: http}]}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: web}
spec: {containers: [{name: a}]}
";
const CONTAINERS: &str = "/0/spec/template/spec/containers";

fn read(text: &str) -> Vec<Value> {
    yaml::documents("test", text.as_bytes()).unwrap()
}

fn patched(target: &str, patch: &str) -> Result<Value, String> {
    let manifest = |object| Manifest {
        source: String::new(),
        object,
    };
    let mut manifests = read(OBJECTS).into_iter().map(manifest).collect();
    let target = (!target.is_empty()).then(|| read(target).remove(0));
    let patch = serde_json::from_value(json!({"patch": patch, "target": target})).unwrap();
    apply(&[patch], &mut manifests, "home").map_err(|error| error.to_string())?;
    Ok(manifests.into_iter().map(|m| m.object).collect())
}

#[test]
fn targets_match_whole_names_and_selectors() {
    for (target, expected) in [
        ("{}", "Deployment Service Widget"),
        ("name: web", "Deployment Widget"),
        ("name: web.*", "Deployment Service Widget"),
        ("kind: Service|Widget", "Service Widget"),
        ("{group: apps, version: v1}", "Deployment"),
        ("namespace: home", "Deployment Widget"),
        ("labelSelector: app=web", "Deployment Service"),
        ("labelSelector: app==web, tier != front", "Service"),
        ("labelSelector: tier in (back, front),app", "Deployment"),
        ("labelSelector: tier notin (front)", "Service Widget"),
        ("labelSelector: '!app'", "Widget"),
        ("annotationSelector: scrape=true", "Service"),
    ] {
        let objects = patched(target, "[{op: add, path: /seen, value: 1}]").unwrap();
        let seen = objects
            .as_array()
            .unwrap()
            .iter()
            .filter(|o| o["seen"] == 1);
        let kinds: Vec<_> = seen.map(|o| o["kind"].as_str().unwrap()).collect();
        assert_eq!(kinds.join(" "), expected, "{target}");
    }
}

#[test]
fn containers_merge_as_in_kustomize() {
    for (containers, pointer, expected) in [
        ("[{name: c}]", "/0", "{name: c}"),
        ("[{name: b, args: [z]}]", "/0/args", "[z]"),
        ("[{name: b, args: null}]", "/0/args", "absent"),
        ("[{name: b, $patch: delete}]", "", "[{name: a}]"),
        ("[{name: b, $patch: replace}]", "", "[{name: b}, {name: a}]"),
        ("[{$patch: replace}, {name: c}]", "", "[{name: c}]"),
        (
            "[{name: b, env: [{name: C}, {name: B, value: b}]}]",
            "/0/env",
            "[{name: C}, {name: B, value: b}, {name: A, value: a}]",
        ),
        (
            "[{name: b, ports: [{containerPort: 53, protocol: UDP, name: dns}]}]",
            "/0/ports/1",
            "{containerPort: 53, protocol: UDP, name: dns}",
        ),
    ] {
        let patch = format!("spec: {{template: {{spec: {{containers: {containers}}}}}}}");
        let objects = patched("kind: Deployment", &patch).unwrap();
        let found = objects.pointer(&format!("{CONTAINERS}{pointer}"));
        let found = found.cloned().unwrap_or(json!("absent"));
        assert_eq!(found, read(expected)[0], "{containers}");
    }
}

#[test]
fn custom_resource_has_its_lists_replaced_and_keeps_its_name() {
    let patch = "{kind: Any, metadata: {name: any}, spec: {containers: [{name: c}]}}";
    let expected = json!({"apiVersion": "example.com/v1", "kind": "Widget",
        "metadata": {"name": "web"}, "spec": {"containers": [{"name": "c"}]}});
    assert_eq!(patched("kind: Widget", patch).unwrap()[2], expected);
}

#[test]
fn patch_without_a_target_changes_or_deletes_the_object_that_it_names() {
    let patch = "
{apiVersion: v1, kind: Service, metadata: {name: web-2}, spec: {ports: [{port: 80, nodePort: 1}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, $patch: delete}";
    let objects = patched("", patch).unwrap();
    let ports = json!([{"port": 80, "name": "http", "nodePort": 1}]);
    assert_eq!(objects[0]["spec"]["ports"], ports);
    assert_eq!(objects[0]["metadata"]["namespace"], "other");
    assert_eq!(objects.as_array().unwrap().len(), 2);
}

#[test]
fn bad_patches_are_named_without_their_values() {
    let test = "[{op: test, path: /spec/template/spec/containers/1/env/1/value, value: canary2}]";
    for (target, patch, expected) in [
        (
            "kind: Job",
            "a: b",
            "matches no rendered object (kind: \"Job\")",
        ),
        (
            "",
            "{kind: Service, metadata: {name: web}}",
            "(Service web)",
        ),
        ("", "[{op: remove, path: /spec}]", "needs a `target`"),
        ("{}", "# nothing", "is neither"),
        ("{}", "{op: remove, path: /spec}", "is neither"),
        ("{}", "[{op: canary, path: /spec}]", "operation at index 0"),
        (
            "{}",
            "[{op: replace, path: '', value: null}]",
            "not an object",
        ),
        ("{}", "a: [", "not valid YAML"),
        ("name: '('", "a: b", "`target.name`"),
        ("labelSelector: a b", "a: b", "`target.labelSelector`"),
        ("kind: Deployment", test, "fails on Deployment web"),
        (
            "kind: Service",
            "spec: {ports: [{name: canary}]}",
            "needs `port`",
        ),
        ("{}", "spec: {$patch: canary}", "/spec/$patch must be"),
        ("{}", "spec: {$retainKeys: [a]}", "not supported"),
        ("{}", "x: [{name: a, $patch: delete}]", "has no merge key"),
    ] {
        let error = patched(target, patch).unwrap_err();
        assert!(error.contains(expected), "{patch}: {error}");
        assert!(!error.contains("canary"), "{error}");
    }
}

#[test]
fn append_puts_new_items_last() {
    let env = "[{name: C, value: c}, {$patch: append}]";
    let patch = format!(
        "spec: {{template: {{spec: {{containers: [{{name: b, env: {env}}}, {{$patch: append}}]}}}}}}"
    );
    let objects = patched("kind: Deployment", &patch).unwrap();
    let env = &objects.pointer(CONTAINERS).unwrap()[1]["env"];
    assert_eq!([0, 1, 2].map(|index| &env[index]["name"]), ["A", "B", "C"]);
}

#[test]
fn optional_patch_may_match_nothing() {
    let patch = json!({"patch": "spec: {}", "target": {"kind": "Job"}, "optional": true});
    assert!(
        apply(
            &[serde_json::from_value(patch).unwrap()],
            &mut Vec::new(),
            "home"
        )
        .is_ok()
    );
}

#[test]
fn patches_that_multiply_are_refused_at_a_limit() {
    let copy = |to: String| json!({"op": "copy", "from": "/spec", "path": to});
    let doubling: Value = (0..40).map(|n| copy(format!("/spec/k{n}"))).collect();
    let error = patched("kind: Widget", &doubling.to_string()).unwrap_err();
    assert!(error.contains("limit of 128 MiB"), "{error}");

    let below = |n: u32| format!("/spec{}", "/a".repeat(1 << n));
    let deepening: Value = (0..9).map(|n| copy(below(n))).collect();
    let error = patched("kind: Widget", &deepening.to_string()).unwrap_err();
    assert!(error.contains("limit of 200 levels"), "{error}");
}

#[test]
fn merge_patch_is_charged_for_each_object_that_it_changes() {
    let manifest = Manifest {
        source: String::new(),
        object: json!({"kind": "Widget"}),
    };
    let text = json!({"text": "x".repeat(1 << 20)}).to_string();
    let patch = serde_json::from_value(json!({"patch": text, "target": {}})).unwrap();
    let error = apply(&[patch], &mut vec![manifest; 200], "home").unwrap_err();
    assert!(error.to_string().contains("limit of 128 MiB"), "{error}");
}

#[test]
fn patches_that_match_nothing_are_counted_too() {
    let mut budget = Budget::default();
    assert!((0..1000).all(|_| budget.charge_tries(10_000).is_ok()));
    assert!(matches!(budget.charge_tries(1), Err(Exceeded::Tries)));
}
