//! A run of some components, or of no hooks, loses track of nothing.

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{
    APPLY, Rig, change, config, deployment, finish, hook, job, object, secret, web, with,
    with_policy,
};
use super::stored_releases::one;
use crate::support::{assert_says, named};

fn db(value: &str) -> Value {
    with(config("db"), json!({"data": {"key": value}}))
}

#[test]
fn rule_07_only_deletes_nothing_that_another_component_renders_or_lists() {
    let (rig, moves) = (Rig::new("only"), config("moves"));
    rig.apply(json!([
        {"name": "web", "renders": [one("a"), moves, config("dropped")]},
        {"name": "db", "renders": [db("a"), config("dropped-by-db")]},
        {"name": "removed", "renders": [config("removed")]},
    ]));
    let uid = rig.uid(&moves);
    rig.set(json!([{"name": "web", "renders": [one("b")]}, {"name": "db", "renders": [db("b"), moves]}]));
    let plan = rig.succeeds("plan engine.yaml --only web -o json").json();
    assert_says(
        &change(&plan, "moves").to_string(),
        &["hold", "component db renders it"],
    );
    rig.proxy.requests();
    rig.succeeds(&format!(
        "{APPLY} --only web --approve {}",
        plan["pruneDigest"].as_str().unwrap()
    ));
    let mut writes = rig.writes();
    writes
        .retain(|it| it.contains("configmaps") || it.ends_with("/db") || it.ends_with("/removed"));
    assert_eq!(
        writes,
        ["PATCH configmaps/one", "DELETE configmaps/dropped"]
    );
    assert_eq!(Vec::from_iter(rig.entries("web")), ["moves", "one"]);
    rig.succeeds(&format!("{APPLY} --only web"));
    assert_eq!(rig.writes(), [""; 0]);

    rig.succeeds(APPLY);
    assert_eq!((rig.uid(&moves), rig.uid(&config("removed"))), (uid, None));
    assert_eq!(Vec::from_iter(rig.entries("db")), ["db", "moves"]);
    // Release 2 has the other components as they were then.
    let back = rig
        .succeeds("rollback engine.yaml --dry-run -o json")
        .json();
    let actions = ["create", "update", "prune"].map(|it| named(&back, it).join(" "));
    assert_eq!(actions, ["dropped-by-db removed", "db", "moves"]);
    assert_says(
        &rig.fails("apply engine.yaml --only wbe"),
        &["no component wbe", "web, db"],
    );
}

#[test]
fn a_run_of_one_component_does_not_call_anothers_failed_release_ready() {
    let rig = Rig::new("only-failed");
    rig.set(json!([{"name": "web", "renders": [one("a")]}, {"name": "db", "renders": [deployment("db")]}]));
    rig.fails("apply engine.yaml --timeout 1s");
    rig.succeeds("apply engine.yaml --only web");
    assert_eq!(rig.releases(), ["1 Failed"]);
}

#[test]
fn a_suspended_component_is_neither_written_nor_pruned_even_if_it_cannot_be_rendered() {
    let rig = Rig::new("paused-part");
    rig.apply(json!([{"name": "web", "renders": [one("a"), config("two")]}, {"name": "db", "renders": [db("a"), config("old")]}]));
    let release = |renders: Value, enabled: bool| {
        json!([
            {"name": "web", "renders": renders, "suspend": true, "enabled": enabled},
            {"name": "db", "renders": [db("b")]},
        ])
    };
    let said = rig.apply(release(json!(["{{ fail }}"]), true)).stdout;
    assert_says(&said, &["Component web is suspended", "Nothing is pruned"]);
    assert_eq!(rig.live(&config("db"))["data"]["key"], "b");
    assert!(rig.uid(&config("old")).is_some());
    for enabled in [true, false] {
        rig.apply(release(json!([one("b")]), enabled));
        assert_eq!(rig.live(&config("one"))["data"]["key"], "a");
        assert!(rig.uid(&config("two")).is_some() && rig.uid(&config("old")).is_none());
    }
    assert_says(&rig.succeeds("status engine.yaml").stdout, &["suspended"]);
    rig.succeeds("delete engine.yaml");
    assert!(rig.uid(&config("one")).is_some() && rig.uid(&config("db")).is_none());
}

#[test]
fn no_hooks_runs_none_and_leaves_none_due() {
    let rig = Rig::new("no-hooks");
    let hooks = [
        hook(job("setup"), "pre-install,post-install"),
        hook(job("wipe"), "pre-delete"),
    ];
    rig.set(web(&[&one("a"), &hooks[0], &hooks[1]]));
    rig.succeeds("plan engine.yaml --no-hooks --out plan.json");
    rig.succeeds("apply --plan plan.json");
    assert_eq!(rig.jobs_run(), [""; 0]);
    rig.assert_quiet();
    rig.succeeds("delete engine.yaml --no-hooks");
    assert_eq!(rig.jobs_run(), [""; 0]);
    assert!(rig.uid(&config("one")).is_none() && rig.snapshot_secrets().is_empty());
    assert_eq!(rig.api.get(&rig.record("web")), None);
}

#[test]
fn tests_run_anew_each_time_and_their_objects_go_with_the_release() {
    let (rig, probe) = (Rig::new("tested"), hook(job("probe"), "test"));
    let settings = hook(config("probe-settings"), "test-success");
    rig.set(web(&[&one("a"), &probe, &settings]));
    assert_says(&rig.fails("test engine.yaml"), &["not installed"]);
    rig.succeeds(APPLY);
    assert_eq!(Vec::from_iter(rig.entries("web")), ["one"]);

    rig.end_jobs(&["probe"], &[]);
    let failed = rig.run("test engine.yaml").exits(1);
    assert_says(
        &failed.stdout,
        &["failed", "Job tested/probe", "BackoffLimitExceeded"],
    );
    rig.end_jobs(&[], &[]);
    rig.proxy.requests();
    for _ in 0..2 {
        assert_says(&rig.succeeds("test engine.yaml").stdout, &["1 test passed"]);
        assert_eq!(rig.jobs_run(), ["probe"]);
    }
    rig.assert_quiet();
    assert!(rig.uid(&settings).is_some() && rig.releases().len() == 1);
    rig.apply(web(&[&one("b"), &probe, &settings]));
    assert_eq!([&probe, &settings].map(|it| rig.uid(it)), [None, None]);
}

#[test]
fn a_test_that_is_part_of_the_release_fails_it_and_not_its_rollback() {
    let rig = Rig::new("self-tested");
    let release = |value| json!([{"name": "web", "test": true, "renders": [one(value), hook(job("probe"), "test")]}]);
    rig.end_jobs(&[], &[]);
    rig.apply(release("a"));
    assert_eq!(rig.jobs_run(), ["probe"]);
    rig.assert_quiet();
    rig.end_jobs(&["probe"], &[]);
    rig.set(release("b"));
    let said = rig.fails("apply engine.yaml --rollback-on-failure");
    assert_says(
        &said,
        &["the test hook Job self-tested/probe", "was rolled back"],
    );
    assert_eq!(rig.live(&config("one"))["data"]["key"], "a");
}

/// The sandbox has no kubelet, so the proxy gives the log in its place.
#[test]
fn rule_16_a_failed_tests_log_is_read_before_its_pod_goes_and_shows_no_secret() {
    let rig = Rig::new("test-log");
    let spec =
        json!({"restartPolicy": "Never", "containers": [{"name": "probe", "image": "probe:1"}]});
    let pod = with_policy(
        hook(object("v1", "Pod", "probe", json!({"spec": spec})), "test"),
        "hook-failed",
    );
    let login = with(
        secret("login"),
        json!({"stringData": {"password": "hunter-two"}}),
    );
    rig.apply(web(&[&login, &pod]));
    let (api, path) = (rig.api, rig.url(&pod));
    rig.proxy.inject(move |request| {
        if request.path.ends_with("/probe/log") && api.uid(&path).is_some() {
            Fault::Answer("login with hunter-two refused\u{1b}[2J".to_owned())
        } else {
            Fault::None
        }
    });
    let run = rig.start("test engine.yaml");
    rig.await_object(&pod);
    rig.set_status(&pod, json!({"phase": "Failed"}));
    assert_says(
        &finish(run).exits(1).stdout,
        &[r"[probe] login with (hidden) refused\u{1b}[2J"],
    );
    assert_eq!(rig.uid(&pod), None);
}
