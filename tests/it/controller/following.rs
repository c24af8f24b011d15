use jiff::Timestamp;
use secateur_sandbox::Controllers;
use serde_json::{Value, json};

use super::rig::{Hub, Replica, Tenant};
use crate::support::{Run, assert_says, config_map, eventually};

#[test]
fn engine_follows_its_branch_and_repairs_edits_and_deletions() {
    let shop = Tenant::new("follows");
    shop.publish(
        "v1",
        &[config_map("kept", "one"), config_map("dropped", "one")],
    );
    let controller = shop.controller("");
    shop.declare(json!({}));
    let kubectl = |line: &str| {
        Run::of(shop.program("kubectl").args(line.split(' ')))
            .exits(0)
            .stdout
    };
    kubectl("wait engine/follows --for=condition=Ready --timeout=120s");
    assert_says(
        &kubectl("get engine follows"),
        &["READY", "True", "1 component applied"],
    );

    let fetches = shop.server.connections();
    shop.edit("kept");
    shop.gets("kept", "one");
    shop.delete(&shop.object("configmaps", "dropped"));
    shop.gets("dropped", "one");
    shop.delete(&shop.record("web"));
    eventually("the record is back", || {
        shop.api.uid(&shop.record("web")).is_some()
    });
    assert_eq!(
        shop.server.connections(),
        fetches,
        "a repair needs no source"
    );

    shop.publish("v2", &[config_map("kept", "two")]);
    shop.reconcile("v2");
    assert_eq!(
        (shop.value("kept").as_deref(), shop.value("dropped")),
        (Some("two"), None)
    );
    let head = Run::of(shop.program("git").args(["rev-parse", "HEAD"])).stdout;
    assert_eq!(shop.status()["revision"], head.trim());
    shop.hears("Pruned: pruned ConfigMap follows/dropped");
    shop.hears("DriftRepaired: restored ConfigMap follows/kept");
    assert_says(
        &kubectl("events --for engine/follows -n default"),
        &["Pruned"],
    );
    assert_eq!(controller.metric("drift_repairs_total", ""), 2);
    assert_eq!(controller.metric("objects_pruned_total", ""), 1);
    assert_eq!(controller.metric("engines", "ready"), 1);
}

#[test]
fn polls_and_own_writes_cause_no_requests() {
    // A new kind makes one poll look at the cluster, so no other test may share this one.
    let hub = Hub::start(Controllers::None);
    for group in ["v1alpha1.secateur.dev", "v1.multicluster.openshift.io"] {
        let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/{group}");
        eventually("the server has announced our own kinds", || {
            let service = hub.api.get(&path).unwrap_or_default();
            service["status"]["conditions"][0]["status"] == "True"
        });
    }
    let shop = Tenant::on(&hub, "rests");
    shop.publish("v1", &[config_map("web", "'{{ .Values.word }}'")]);
    shop.secret("values", json!({"values.yaml": "word: one"}));
    let controller = shop.controller("");
    shop.declare(json!({"interval": "1s", "valuesFrom": [{"kind": "Secret", "name": "values"}]}));
    let polls = |count| {
        let target = shop.server.connections() + count;
        eventually("it polls", || shop.server.connections() >= target);
    };
    // By the time of the request, since the server may write its audit record later.
    let requests_since = |start: Timestamp, part: &str| -> Vec<Value> {
        let time = |it: &Value| {
            it["requestReceivedTimestamp"]
                .as_str()
                .unwrap()
                .parse::<Timestamp>()
        };
        let all = hub.requests(part).into_iter();
        all.filter(|it| time(it).unwrap() > start).collect()
    };
    shop.becomes("Applied");
    // Each watch causes a run once it has begun. The one more is the watch of Engines.
    eventually("every watch has begun", || {
        let watches = hub.requests("watch=true").into_iter();
        let begun = watches.filter(|it| it["stage"] == "ResponseStarted");
        begun.count() > controller.metric("watches", "")
    });
    shop.reconcile("watching");

    let start = Timestamp::now();
    polls(3);
    assert_eq!(requests_since(start, "/rests"), [] as [Value; 0]);

    shop.publish("v2", &[config_map("web", "two")]);
    shop.gets("web", "two");
    shop.reconcile("v2");
    let start = Timestamp::now();
    shop.edit("web");
    eventually("it is repaired", || {
        controller.metric("drift_repairs_total", "") == 1
    });
    polls(3);
    let runs = requests_since(start, "/namespaces/rests/secrets/secateur-seed");
    assert_eq!(
        runs.len(),
        1,
        "a repair is one run, and its own write causes none"
    );
}

#[test]
fn change_to_values_from_is_applied_and_no_secret_is_shown() {
    let shop = Tenant::new("inputs");
    let template = "{{ if .Values.fail }}{{ fail .Values.word }}{{ end }}\n".to_owned();
    shop.publish("v1", &[config_map("web", "'{{ .Values.word }}'"), template]);
    let controller = shop.controller("");
    shop.declare(json!({"valuesFrom": [{"kind": "Secret", "name": "values"}]}));
    assert_says(&shop.becomes("NotFound"), &["inputs/values"]);
    for word in ["first-password", "second-password"] {
        shop.secret("values", json!({"values.yaml": format!("word: {word}")}));
        shop.gets("web", word);
        shop.becomes("Applied");
    }
    shop.secret(
        "values",
        json!({"values.yaml": "{word: third-password, fail: true}"}),
    );
    shop.becomes("Invalid");
    shop.hears("Invalid: ");
    let shown = [
        controller.log(),
        controller.metrics(),
        shop.events(),
        shop.status().to_string(),
    ]
    .concat();
    assert!(!shown.contains("-password"), "{shown}");
}

#[test]
fn kind_that_arrives_later_is_applied_and_watched() {
    let shop = Tenant::new("later");
    shop.publish(
        "v1",
        &["{apiVersion: example.com/v1, kind: Oven, metadata: {name: big}, spec: {}}".into()],
    );
    let _controller = shop.controller("");
    shop.declare(json!({}));
    assert_says(&shop.becomes("NotFound"), &["Oven"]);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": {
        "group": "example.com", "scope": "Namespaced", "names": {"kind": "Oven", "plural": "ovens"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
    }});
    shop.hub.put(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/ovens.example.com",
        crd,
    );
    let oven = "/apis/example.com/v1/namespaces/later/ovens/big";
    eventually("the oven exists", || shop.api.uid(oven).is_some());
    for (ready, reason) in [
        ("True", "Applied"),
        ("False", "Progressing"),
        ("True", "Applied"),
    ] {
        let status =
            json!({"observedGeneration": 1, "conditions": [{"type": "Ready", "status": ready}]});
        shop.api
            .merge(&format!("{oven}/status"), &json!({"status": status}));
        shop.becomes(reason);
        let waits = shop.status()["components"][0]["waitingFor"].to_string();
        assert_eq!(waits.contains("big"), ready == "False", "{waits}");
    }
}

#[test]
fn signed_push_to_a_standby_reaches_every_engine_with_one_fetch() {
    let shop = Tenant::new("pushed");
    let release = |value| [config_map("'{{ .Release.Name }}'", value)];
    shop.publish("v1", &release("one"));
    let flags = format!("--leader-elect {}", Replica::WEBHOOK);
    let (_leader, standby) = (shop.controller(&flags), shop.controller(&flags));
    let names = ["pushed-a", "pushed-b", "pushed-c"];
    for name in names {
        shop.declare_as(
            name,
            json!({"components": [{"name": name, "chart": "web"}]}),
        );
    }
    names.iter().for_each(|name| shop.gets(name, "one"));
    assert_eq!(shop.server.connections(), 1);

    shop.publish("v2", &release("two"));
    let body = json!({"repository": {"git_url": shop.server.url}}).to_string();
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, b"secret");
    let signed = |body: &str| {
        let signature =
            data_encoding::HEXLOWER.encode(ring::hmac::sign(&key, body.as_bytes()).as_ref());
        format!("X-Hub-Signature-256: sha256={signature}")
    };
    assert_eq!(standby.push("Accept: */*", &body), 401);
    assert_eq!(standby.push(&signed("{}"), &body), 401);
    assert_eq!(standby.push(&signed("{}"), "{}"), 400);
    assert_eq!(standby.push(&signed(&body), &body), 202);
    names.iter().for_each(|name| shop.gets(name, "two"));
    assert_eq!(shop.server.connections(), 2);
    assert_eq!(standby.metric("webhook_requests_total", "unauthorized"), 2);
    assert_eq!(standby.turns(), 0);

    shop.publish("v3", &release("three"));
    let bitbucket = json!({"repository": {"links": {"clone": [{"href": shop.server.url}]}}});
    for body in [r#"{"test": true}"#, &bitbucket.to_string()] {
        assert_eq!(standby.push(&signed(body).replace("-256", ""), body), 202);
    }
    names.iter().for_each(|name| shop.gets(name, "three"));

    shop.publish("v4", &release("four"));
    let azure = json!({"resource": {"repository": {"remoteUrl": shop.server.url}}});
    let login = format!(
        "Authorization: Basic {}",
        data_encoding::BASE64.encode(b"any:secret")
    );
    assert_eq!(standby.push(&login, &azure.to_string()), 202);
    names.iter().for_each(|name| shop.gets(name, "four"));
}

#[test]
fn commit_that_one_engine_finds_reaches_the_others() {
    let shop = Tenant::new("spread");
    let release = |value| [config_map("'{{ .Release.Name }}'", value)];
    shop.publish("v1", &release("one"));
    let _controller = shop.controller("");
    shop.declare(json!({}));
    shop.declare_as(
        "spread-other",
        json!({"components": [{"name": "other", "chart": "web"}]}),
    );
    shop.becomes("Applied");
    shop.gets("other", "one");
    shop.publish("v2", &release("two"));
    shop.reconcile("v2");
    shop.gets("other", "two");
}
