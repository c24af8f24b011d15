use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{APPLY, Rig, config, deployment, finish, object, web, widget_crd, with};
use crate::support::{Api, assert_says, eventually, named};

fn configs(range: std::ops::Range<usize>) -> Value {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": range.map(|n| config(&format!("c{n}"))).collect::<Value>()});
    web(&[&list])
}

#[test]
fn a_busy_server_is_asked_again() {
    let (rig, refusals) = (Rig::new("busy"), AtomicUsize::new(0));
    rig.proxy.inject(move |request| {
        match request
            .is("PATCH", "/one")
            .then(|| refusals.fetch_add(1, SeqCst))
        {
            Some(0) => Fault::Status(429),
            Some(1) => Fault::Status(503),
            Some(2) => Fault::DropRequest,
            _ => Fault::None,
        }
    });
    rig.apply(web(&[&config("one")]));
    assert!(rig.uid(&config("one")).is_some());
}

#[test]
fn rule_05_a_failed_read_is_never_absent() {
    let rig = Rig::new("unread");
    rig.apply(web(&[&config("one"), &config("two")]));
    rig.set(web(&[&config("one")]));
    for (path, code) in [
        ("/two", 404),
        ("/two", 403),
        ("/apis", 403),
        ("/internalenginecomponents", 404),
    ] {
        rig.proxy.inject(move |request| {
            if request.is("GET", path) {
                Fault::Status(code)
            } else {
                Fault::None
            }
        });
        rig.proxy.requests();
        rig.fails(APPLY);
        assert!(rig.writes().is_empty(), "{path} {code}");
    }
}

#[test]
fn rule_05_a_dead_group_or_an_unserved_crd_blocks_only_its_objects() {
    // A dead group would stall the other tests' Namespaces.
    static OWN: LazyLock<Api> = LazyLock::new(|| Api::start(Default::default()));
    let rig = Rig::on(&OWN, "dead");
    let crd = widget_crd("paused.example.com", &["v1"]);
    rig.create(&crd);
    let widget = object("paused.example.com/v1", "Widget", "one", json!({}));
    rig.set(web(&[&config("one"), &config("two"), &widget]));
    eventually("the kind is served", || rig.run(APPLY).code == Some(0));
    let mut unserved = crd.clone();
    unserved["spec"]["versions"][0]["served"] = false.into();
    rig.create(&unserved);
    rig.set(web(&[&config("one")]));
    eventually("the widget is held", || {
        rig.run("plan engine.yaml")
            .stdout
            .contains("cannot be reached")
    });
    assert_says(&rig.fails(APPLY), &["paused.example.com"]);
    assert!(rig.uid(&config("two")).is_none() && rig.entries("web").len() == 1);
    rig.remove(&crd);
    eventually("the kind is gone", || rig.api.get(&rig.url(&crd)).is_none());
    assert_eq!(named(&rig.plan(), "forget"), ["one"]);

    let service = json!({"namespace": "dead", "name": "missing"});
    let spec = json!({"group": "dead.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": service});
    rig.create(&object(
        "apiregistration.k8s.io/v1",
        "APIService",
        "v1.dead.example.com",
        json!({"spec": spec}),
    ));
    rig.set(web(&[
        &config("one"),
        &config("three"),
        &object("dead.example.com/v1", "Gadget", "g", json!({})),
    ]));
    eventually("the group is known to be dead", || {
        rig.fails(APPLY).contains("dead.example.com is unreachable")
    });
    assert!(rig.uid(&config("three")).is_some());

    let space = object("v1", "Namespace", "dead-data", json!({}));
    rig.apply(web(&[&config("one"), &space]));
    rig.set_spec(
        json!({"prune": {"allowKinds": ["Namespace"]}, "components": web(&[&config("one")])}),
    );
    let plan = rig.plan();
    assert_eq!(named(&plan, "hold"), ["dead-data"]);
    rig.succeeds(&format!(
        "{APPLY} --approve {}",
        plan["pruneDigest"].as_str().unwrap()
    ));
    assert!(rig.uid(&space).is_none());
}

#[test]
fn a_user_of_one_namespace_who_may_not_list_can_apply_and_wait() {
    Rig::new("tenant-crd").apply(web(&[&config("one")]));
    let rig = Rig::new("tenant");
    let rbac = |kind, rest| object("rbac.authorization.k8s.io/v1", kind, "deployer", rest);
    let rules = json!([
        {"apiGroups": ["", "apps", "coordination.k8s.io"], "resources": ["configmaps", "deployments", "leases"], "verbs": ["get", "create", "patch", "delete"]},
        {"apiGroups": ["multicluster.openshift.io"], "resources": ["*"], "verbs": ["*"]},
    ]);
    rig.create(&rbac("Role", json!({"rules": rules})));
    let role = json!({"kind": "Role", "name": "deployer", "apiGroup": "rbac.authorization.k8s.io"});
    rig.create(&rbac(
        "RoleBinding",
        json!({"roleRef": role, "subjects": [{"kind": "User", "name": "tenant"}]}),
    ));
    rig.set(configs(0..5));
    eventually("the role is in force", || {
        rig.run("plan engine.yaml --as tenant").code == Some(0)
    });
    rig.succeeds("apply engine.yaml --as tenant");
    rig.set(web(&[&deployment("app")]));
    let run = rig.start("apply engine.yaml --as tenant");
    rig.await_object(&deployment("app"));
    rig.make_ready(&deployment("app"));
    finish(run).exits(0);
    assert!(rig.uid(&config("c0")).is_none());
}

#[test]
fn a_component_of_5000_objects_is_listed_in_pages() {
    let rig = Rig::new("large");
    rig.set(configs(0..5000));
    rig.succeeds("apply engine.yaml");
    rig.proxy.once(
        |request| request.query.contains("continue="),
        || Fault::Status(410),
    );
    rig.apply(configs(0..4990));
    let requests = rig.proxy.requests();
    let count = |method| {
        requests
            .iter()
            .filter(|r| r.method == method && r.path.contains("/configmaps"))
            .count()
    };
    assert_eq!([count("GET"), count("PATCH"), count("DELETE")], [12, 0, 10]);
    assert_eq!(rig.entries("web").len(), 4990);
}

#[test]
fn requests_grow_with_the_changes_and_not_with_the_objects() {
    Rig::new("counted-crd").apply(web(&[&config("one")]));
    let rig = Rig::new("counted");
    let release = |mark: &str| {
        let component = |c| {
            let mut renders: Vec<_> = (0..20).map(|n| config(&format!("c{c}-{n}"))).collect();
            renders.extend((0..5).map(|n| deployment(&format!("c{c}-{n}"))));
            renders[0] = with(renders[0].take(), json!({"data": {"key": mark}}));
            json!({"name": format!("c{c}"), "renders": renders})
        };
        (0..4).map(component).collect::<Value>()
    };
    let counts = |mark| {
        rig.apply(release(mark));
        let mut requests = rig.proxy.requests();
        // How often the Lease is renewed depends on the time that the run takes.
        requests.retain(|request| !request.path.contains("/leases"));
        let writes = requests
            .iter()
            .filter(|request| request.method != "GET")
            .count();
        (requests.len() - writes, writes)
    };
    // A component that changes has its record written before its objects, and again after them.
    // Each change is dry-run, and the snapshot takes two writes.
    assert_eq!(
        [counts("1"), counts("1"), counts("2")],
        [(15, 110), (12, 0), (13, 18)]
    );
}
