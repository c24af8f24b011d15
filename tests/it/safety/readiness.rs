use serde_json::json;

use super::proxy::Fault;
use super::rig::{Rig, config, deployment, finish, job, object, web, widget_crd, with};
use crate::support::{assert_says, eventually};

const WAIT: &str = "apply engine.yaml --timeout 120s";

#[test]
fn rule_08_nothing_is_pruned_until_a_watch_shows_the_release_ready() {
    let rig = Rig::new("watched");
    rig.apply(web(&[&config("old")]));
    rig.set(web(&[&deployment("app")]));
    let expired =
        json!({"type": "ERROR", "object": {"kind": "Status", "metadata": {}, "code": 410}});
    rig.proxy.once(
        |request| request.query.contains("watch=true"),
        move || Fault::Answer(format!("{expired}\n")),
    );
    let (run, mut watches) = (rig.start(WAIT), 0);
    eventually("the expired watch is replaced", || {
        watches += rig
            .proxy
            .requests()
            .iter()
            .filter(|r| r.query.contains("watch=true"))
            .count();
        watches == 2
    });
    assert!(rig.uid(&config("old")).is_some());
    rig.make_ready(&deployment("app"));
    finish(run).exits(0);
    assert!(rig.uid(&config("old")).is_none());
    assert!(
        !rig.proxy
            .requests()
            .iter()
            .any(|request| request.is("GET", "/deployments/app"))
    );
}

#[test]
fn rule_18_a_failed_job_ends_every_wait_at_once() {
    let rig = Rig::new("job-fails");
    rig.set(json!([{"name": "a", "renders": [job("load")]}, {"name": "b", "renders": [deployment("app")]}]));
    let run = rig.start("apply engine.yaml --timeout 24h");
    rig.await_object(&job("load"));
    rig.end_job(&job("load"), false);
    assert_says(
        &finish(run).exits(1).stderr,
        &["Job job-fails/load", "BackoffLimitExceeded"],
    );
}

#[test]
fn rule_18_a_health_check_decides_for_a_custom_resource() {
    let rig = Rig::new("checked");
    let widget = object("checked.example.com/v1", "Widget", "one", json!({}));
    let checks = json!([{"kind": "Widget", "ready": [{"path": "/status/phase", "equals": "Up"}]}]);
    rig.set(json!([{"name": "web", "healthChecks": checks, "renders": [widget_crd("checked.example.com", &["v1"]), widget]}]));
    assert_says(
        &rig.fails("apply engine.yaml --timeout 1s"),
        &["Widget checked/one", "/status/phase is not set"],
    );
    rig.edit(&widget, json!({"status": {"phase": "Up"}}));
    rig.succeeds(WAIT);
}

#[test]
fn rule_19_a_dependant_waits_for_this_revision_of_its_dependency() {
    let rig = Rig::new("depends");
    let release = |version: &str| {
        let db = with(
            deployment("db"),
            json!({"spec": {"template": {"metadata": {"labels": {"version": version}}}}}),
        );
        let site = with(config("site"), json!({"data": {"key": version}}));
        json!([{"name": "site", "dependsOn": ["db"], "renders": [site]}, {"name": "db", "renders": [db]}])
    };
    rig.apply(release("1"));
    rig.make_ready(&deployment("db"));
    rig.set(release("2"));
    assert_says(
        &rig.fails("apply engine.yaml --timeout 1s"),
        &["Deployment depends/db"],
    );
    assert_eq!(rig.live(&config("site"))["data"]["key"], "1");
    rig.make_ready(&deployment("db"));
    rig.succeeds(WAIT);
    assert_eq!(rig.live(&config("site"))["data"]["key"], "2");
}

#[test]
fn rule_18_an_earlier_failure_does_not_end_the_run_that_may_have_mended_it() {
    let rig = Rig::new("mended");
    let app = deployment("app");
    rig.apply(web(&[&app]));
    let stuck =
        json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"});
    rig.set_status(
        &app,
        json!({"observedGeneration": 1, "conditions": [stuck]}),
    );
    assert_says(
        &rig.fails("apply engine.yaml"),
        &["failed: ProgressDeadlineExceeded"],
    );
    rig.set(web(&[&app, &config("missing")]));
    let error = rig.fails("apply engine.yaml --timeout 100ms");
    assert_says(&error, &["is not ready", "ProgressDeadlineExceeded"]);
}
