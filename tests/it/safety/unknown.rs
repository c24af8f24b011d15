//! What cannot be known is never taken for absent.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::proxy::{Fault, Request};
use super::rig::{
    APPLY, Rig, annotated, config, discovery_without, hook, job, object, secret, web, widget_crd,
    with, with_password,
};
use crate::support::{Api, Run, assert_says, eventually, named};

fn seed(rig: &Rig) -> Value {
    secret(&format!("secateur-seed-{}", rig.name))
}

fn login() -> Value {
    with_password(&secret("login")).into()
}

#[test]
fn rule_22_only_a_render_that_asked_about_an_unreachable_group_prunes_nothing() {
    const GROUP: &str = "doubt.example.com";
    let rig = Rig::new("doubt");
    rig.apply(web(&[&config("one"), &widget_crd(GROUP, &["v1"])]));
    let discovery = discovery_without(rig.api, GROUP);
    for (condition, is_held) in [
        (
            format!(r#".Capabilities.APIVersions.Has "{GROUP}/v1/Widget""#),
            true,
        ),
        (
            format!(r#"has "{GROUP}/v1/Widget" .Capabilities.APIVersions"#),
            true,
        ),
        (
            format!(r#".Capabilities.APIVersions.Has "{GROUP}/v1""#),
            false,
        ),
        (
            r#"not (.Capabilities.APIVersions.Has "other.example.com/v1/Widget")"#.to_owned(),
            false,
        ),
    ] {
        let guarded = json!(format!(
            "{{{{ if {condition} }}}}\n{}\n{{{{ end }}}}",
            config("guarded")
        ));
        rig.proxy.heal();
        rig.apply(web(&[&guarded, &config("dropped"), &config("one")]));
        let discovery = discovery.clone();
        rig.proxy.inject(move |request| match &*request.path {
            "/apis" => Fault::Answer(discovery.clone()),
            _ => Fault::None,
        });
        let run = rig.apply(web(&[&guarded, &config("one")]));
        assert_eq!(
            run.stdout.contains("so nothing is pruned"),
            is_held,
            "{condition}"
        );
        assert_eq!(
            rig.uid(&config("dropped")).is_some(),
            is_held,
            "{condition}"
        );
        assert!(rig.uid(&config("guarded")).is_some(), "{condition}");
    }
}

#[test]
fn rule_22_a_lost_seed_is_an_error_whose_advice_works() {
    let rig = Rig::new("lost-seed");
    rig.apply(web(&[&login()]));
    let password = rig.live(&secret("login"))["data"].take();
    rig.remove(&seed(&rig));
    rig.proxy.requests();
    rig.fails(APPLY);
    rig.set(web(&[&login(), &config("new")]));
    let error = rig.fails(APPLY);
    assert_eq!(rig.writes(), [""; 0]);
    assert_says(
        &error,
        &["secateur-seed-lost-seed is missing", "nothing was written"],
    );

    let advice = error.split_once("plan`:").unwrap().1;
    let mut shell = rig.program("sh");
    // Not every machine has openssl, and any 32 letters will do.
    let advice = advice.replace("openssl rand -hex 16", "printf %032d 7");
    Run::of(
        shell
            .env("KUBECONFIG", rig.api.kubeconfig())
            .args(["-ec", &advice]),
    )
    .exits(0);
    rig.succeeds(APPLY);
    assert_ne!(rig.live(&secret("login"))["data"], password);
    rig.assert_quiet();
}

#[test]
fn rule_22_a_seed_that_only_sealed_digests_is_made_again_and_nothing_reruns() {
    let rig = Rig::new("lost-seal");
    let fixed = with(
        secret("login"),
        json!({"stringData": {"password": "from-the-chart"}}),
    );
    rig.apply(web(&[&fixed, &hook(config("upgrading"), "pre-upgrade")]));
    rig.remove(&seed(&rig));
    rig.succeeds(APPLY);
    assert!(rig.uid(&seed(&rig)).is_some() && rig.uid(&config("upgrading")).is_none());
    rig.assert_quiet();
}

#[test]
fn rule_22_a_lost_record_is_no_first_install() {
    let rig = Rig::new("lost-record");
    let hooks = [
        hook(job("create"), "pre-install"),
        hook(job("migrate"), "pre-upgrade"),
    ];
    let release = |name| web(&[&config(name), &config("one"), &hooks[0], &hooks[1]]);
    rig.end_jobs(&[], &[]);
    rig.apply(release("first"));
    assert_eq!(rig.jobs_run(), ["create"]);
    for (name, expected) in [("first", &[][..]), ("second", &["migrate"])] {
        rig.lose_record("web");
        assert_says(
            &rig.apply(release(name)).stdout,
            &["Component web has no record"],
        );
        assert_eq!(rig.jobs_run(), expected);
        rig.assert_quiet();
    }
}

#[test]
fn rule_22_what_a_delete_left_does_not_make_the_next_install_an_upgrade() {
    let rig = Rig::new("reinstalled");
    let kept = annotated(config("kept"), json!({"helm.sh/resource-policy": "keep"}));
    rig.apply(web(&[
        &kept,
        &login(),
        &hook(config("installing"), "pre-install"),
    ]));
    rig.succeeds("delete engine.yaml");
    assert_eq!(named(&rig.plan(), "run"), ["installing"]);
}

#[test]
fn rule_22_a_corrected_install_keeps_its_password_when_its_record_is_lost() {
    let rig = Rig::new("lost-draws");
    let refused = with(config("one"), json!({"data": {"not a key": "x"}}));
    rig.set(web(&[&login(), &refused]));
    rig.fails(APPLY);
    let password = rig.live(&secret("login"))["data"].take();
    rig.apply(web(&[&login(), &config("one")]));
    rig.lose_record("web");
    rig.remove(&config("one"));
    rig.succeeds(APPLY);
    assert_eq!(rig.live(&secret("login"))["data"], password);
    rig.assert_quiet();
}

#[test]
fn rule_22_an_engine_is_deleted_by_what_it_renders_once_its_namespace_is_gone() {
    let rig = Rig::new("lost-home");
    let role = |name| {
        object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRole",
            name,
            json!({}),
        )
    };
    let home = object("v1", "Namespace", "lost-home", json!({}));
    rig.create(&config("values"));
    let values =
        json!([{"kind": "ConfigMap", "name": "values", "valuesKey": "key", "targetPath": "key"}]);
    let set = |renders: Value| {
        rig.set(json!([{"name": "web", "valuesFrom": values, "renders": renders}]))
    };
    set(json!([login(), role("lost-home")]));
    rig.succeeds(APPLY);
    let labels = json!({"metadata": {"labels": {super::rig::OWNER: "lost-home"}}});
    rig.create(&with(role("lost-home-operators"), labels));
    set(json!([
        login(),
        role("lost-home"),
        role("lost-home-operators")
    ]));
    rig.remove(&home);
    eventually("the namespace is gone", || {
        rig.api.get(&rig.url(&home)).is_none()
    });
    rig.succeeds("delete engine.yaml");
    assert_eq!(
        rig.writes().last().unwrap(),
        "DELETE clusterroles/lost-home"
    );
    assert!(rig.uid(&role("lost-home-operators")).is_some() && rig.uid(&home).is_none());
}

#[test]
fn rule_22_a_crd_whose_objects_cannot_be_listed_is_held_even_if_its_kind_is_allowed() {
    let rig = Rig::new("unlisted-crd");
    let mut crd = widget_crd("unlisted-crd.example.com", &["v1"]);
    crd["spec"]["versions"][0]["served"] = false.into();
    rig.apply(web(&[&config("one"), &crd]));
    let prune = json!({"allowKinds": ["CustomResourceDefinition"]});
    rig.set_spec(json!({"components": web(&[&config("one")]), "prune": prune}));
    assert_eq!(
        named(&rig.plan(), "hold"),
        ["widgets.unlisted-crd.example.com"]
    );
}

#[test]
fn rule_22_a_kind_that_stops_being_served_holds_a_namespace_unless_its_crd_is_gone() {
    let rig = Rig::new("vanishing-kind");
    let group = "vanishing-kind.example.com";
    let (crd, space) = (
        widget_crd(group, &["v1"]),
        object("v1", "Namespace", "vanishing-kind-db", json!({})),
    );
    rig.create(&crd);
    rig.apply(web(&[&config("one"), &space]));
    let prune = json!({"allowKinds": ["Namespace"]});
    rig.set_spec(json!({"components": web(&[&config("one")]), "prune": prune}));
    let is_served = |api: &Api| api.get("/apis/vanishing-kind.example.com/v1").is_some();
    eventually("the kind is served", || is_served(rig.api));
    let is_list = move |request: &Request| request.path.starts_with(&format!("/apis/{group}/v1/"));

    rig.proxy.inject(move |request| {
        if is_list(request) {
            Fault::Status(404)
        } else {
            Fault::None
        }
    });
    assert_eq!(named(&rig.plan(), "hold"), ["vanishing-kind-db"]);

    let (api, url) = (rig.api, rig.url(&crd));
    rig.proxy.once(is_list, move || {
        api.call("DELETE", &url, "application/json", String::new());
        eventually("the kind is gone", || api.get(&url).is_none());
        Fault::Status(404)
    });
    assert_eq!(named(&rig.plan(), "prune"), ["vanishing-kind-db"]);
}

#[test]
fn record_crd_that_is_not_served_yet_is_waited_for() {
    let rig = Rig::new("unserved-records");
    rig.apply(web(&[&config("one")]));
    let is_list = |request: &Request| request.is("GET", "/internalenginecomponents");
    let refusals = AtomicUsize::new(0);
    rig.proxy.inject(move |request| {
        if is_list(request) && refusals.fetch_add(1, Ordering::Relaxed) < 4 {
            Fault::Status(404)
        } else {
            Fault::None
        }
    });
    rig.proxy.requests();
    assert_eq!(named(&rig.plan(), "unchanged"), ["one"]);
    assert!(rig.proxy.requests().into_iter().filter(is_list).count() > 4);
}

#[test]
fn rule_22_one_lost_record_among_others_leaks_nothing_at_a_delete() {
    let rig = Rig::new("one-lost");
    let component = |name: &str| json!({"name": name, "renders": [config(name)]});
    rig.apply(json!([component("lost"), component("recorded")]));
    rig.lose_record("lost");
    let deleted = rig.succeeds("delete engine.yaml -o json").json();
    assert_eq!(named(&deleted, "prune"), ["lost", "recorded"]);
    assert_eq!(rig.uid(&config("lost")), None);
}
