//! A removal always ends.

use serde_json::{Value, json};

use super::rig::{APPLY, Rig, config, hook, job, object, secret, widget_crd, with};
use crate::support::{assert_says, eventually};

fn site() -> Value {
    json!({"name": "web", "renders": [config("one")]})
}

fn in_namespace(object: Value, namespace: &str) -> Value {
    with(object, json!({"metadata": {"namespace": namespace}}))
}

#[test]
fn rule_25_a_post_delete_hook_runs_before_its_namespace_goes_whoever_renders_that() {
    let rig = Rig::new("last-words");
    let space = object("v1", "Namespace", "last-words-db", json!({}));
    let farewell = hook(
        in_namespace(job("farewell"), "last-words-db"),
        "post-delete",
    );
    let account = hook(
        object("v1", "ServiceAccount", "runner", json!({})),
        "pre-install",
    );
    let db = json!({"name": "db", "renders": [config("two"), farewell, account]});
    rig.apply(json!([site(), db, {"name": "spaces", "renders": [space]}]));
    rig.end_jobs(&[], &[]);
    rig.set_spec(json!({"components": [site()], "prune": {"allowKinds": ["Namespace"]}}));
    rig.succeeds(APPLY);
    let writes = rig.writes();
    let at = |write: &str| writes.iter().position(|it| it == write).expect(write);
    assert!(at("DELETE jobs/farewell") < at("DELETE namespaces/last-words-db"));
    assert!(at("DELETE jobs/farewell") < at("DELETE serviceaccounts/runner"));
}

#[test]
fn rule_25_a_delete_hook_whose_namespace_kind_or_secret_is_gone_is_skipped() {
    let rig = Rig::new("cannot-run");
    let (space, crd) = (
        object("v1", "Namespace", "cannot-run-db", json!({})),
        widget_crd("cannot-run.example.com", &["v1"]),
    );
    rig.create(&space);
    rig.create(&crd);
    eventually("the kind is served", || {
        rig.api.get("/apis/cannot-run.example.com/v1").is_some()
    });
    let widget = hook(
        object("cannot-run.example.com/v1", "Widget", "last", json!({})),
        "pre-delete",
    );
    let homeless = hook(in_namespace(job("homeless"), "cannot-run-db"), "pre-delete");
    rig.apply(json!([
        site(),
        {"name": "db", "renders": [config("two"), widget, homeless]},
        {"name": "api", "renders": [config("three"), hook(job("forgotten"), "pre-delete")]},
    ]));
    [&space, &crd, &secret("secateur-hooks-api")]
        .iter()
        .for_each(|it| rig.remove(it));
    eventually("the kind is gone", || {
        rig.api.get("/apis/cannot-run.example.com/v1").is_none()
    });
    let run = rig.apply(json!([site()]));
    assert_says(
        &run.stdout,
        &[
            "its namespace is gone",
            "no longer served",
            "secateur-hooks-api held",
        ],
    );
    assert!(
        ["db", "api"]
            .iter()
            .all(|it| rig.api.get(&rig.record(it)).is_none())
    );
}

#[test]
fn rule_25_a_component_that_never_installed_goes_without_its_delete_hooks() {
    let rig = Rig::new("never-installed");
    let hooks = [
        hook(job("setup"), "pre-install"),
        hook(job("cleanup"), "pre-delete"),
    ];
    rig.end_jobs(&["setup"], &["cleanup"]);
    rig.set(json!([site(), {"name": "db", "renders": [config("two"), hooks[0], hooks[1]]}]));
    rig.fails(APPLY);
    assert_says(&rig.apply(json!([site()])).stdout, &["never installed"]);
    assert!(rig.uid(&hooks[0]).is_none() && rig.api.get(&rig.record("db")).is_none());
}

#[test]
fn rule_25_a_delete_hook_holds_up_only_its_component_and_what_that_depends_on() {
    let rig = Rig::new("own-lane");
    let with_hook = |name: &str| json!({"name": name, "renders": [config(name), hook(job(name), "pre-delete")]});
    let stuck = with(with_hook("stuck"), json!({"dependsOn": ["needed"]}));
    let plain = |name: &str| json!({"name": name, "renders": [config(name)]});
    rig.apply(json!([
        stuck,
        with_hook("failing"),
        with_hook("fine"),
        plain("needed"),
        plain("other")
    ]));
    rig.end_jobs(&["failing"], &["stuck"]);
    let run = rig.run("delete engine.yaml --timeout 5s").exits(1);
    assert_says(
        &run.stderr,
        &["delete Secret own-lane/secateur-hooks-failing"],
    );
    assert!(!run.stdout.contains("already gone"), "{}", run.stdout);
    let remain =
        ["stuck", "needed", "failing", "fine", "other"].map(|it| rig.uid(&config(it)).is_some());
    assert_eq!(remain, [true, true, true, false, false]);
}

#[test]
fn the_secret_of_delete_hooks_is_restored_and_never_written_over_someone_elses() {
    let rig = Rig::new("hooks-secret");
    let stored = secret("secateur-hooks-db");
    let theirs = rig.create(&with(
        stored.clone(),
        json!({"stringData": {"key": "theirs"}}),
    ));
    rig.set(json!([{"name": "db", "renders": [config("two"), hook(job("wipe"), "pre-delete")]}]));
    assert_says(
        &rig.fails(APPLY),
        &["secateur-hooks-db", "not this engine's"],
    );
    assert_eq!(rig.live(&stored), theirs);
    for _ in 0..2 {
        rig.remove(&stored);
        rig.succeeds(APPLY);
        assert_eq!(rig.live(&stored)["type"], "secateur.dev/hooks.v1");
    }
    rig.assert_quiet();
}
