use serde_json::json;

use super::rig::{APPLY, Rig, annotated, config, finish, hook, job, web, with};
use crate::support::{assert_says, eventually, named};

#[test]
fn hooks_run_by_weight_around_the_objects_once_for_each_release() {
    let rig = Rig::new("weights");
    let first = annotated(
        hook(config("z"), "pre-install"),
        json!({"helm.sh/hook-weight": "-1"}),
    );
    let brief = annotated(
        hook(config("after"), "post-install"),
        json!({"helm.sh/hook-delete-policy": "hook-succeeded"}),
    );
    rig.set(web(&[
        &hook(config("a"), "pre-install"),
        &first,
        &brief,
        &hook(config("t"), "test"),
        &config("one"),
    ]));
    assert_eq!(named(&rig.plan(), "run"), ["a", "after", "z"]);
    rig.succeeds(APPLY);
    let mut writes = rig.writes();
    writes.retain(|write| write.contains("configmaps"));
    let expected = [
        "PATCH z",
        "PATCH a",
        "PATCH one",
        "PATCH after",
        "DELETE after",
    ];
    assert_eq!(
        writes,
        expected.map(|write| write.replace(' ', " configmaps/"))
    );
    rig.assert_quiet();
    let status = rig.succeeds("status engine.yaml -o json").stdout;
    assert!(
        status.contains("ready") && !status.contains("absent"),
        "{status}"
    );
    rig.apply(web(&[&config("one")]));
    assert!(rig.uid(&config("a")).is_none() && rig.entries("web").len() == 1);
}

#[test]
fn a_failed_hook_stops_the_release_and_is_tried_again() {
    let rig = Rig::new("migrates");
    let migrate = hook(job("migrate"), "pre-upgrade");
    rig.apply(web(&[&config("old"), &migrate]));
    rig.set(web(&[&config("new"), &migrate]));
    let run = rig.start(APPLY);
    let failed = rig.await_object(&migrate);
    rig.end_job(&migrate, false);
    assert_says(
        &finish(run).exits(1).stderr,
        &["pre-upgrade hook", "BackoffLimitExceeded"],
    );
    assert!(rig.uid(&config("old")).is_some() && rig.uid(&config("new")).is_none());
    let run = rig.start(APPLY);
    eventually("the hook runs again", || {
        rig.uid(&migrate).is_some_and(|uid| uid != failed)
    });
    rig.end_job(&migrate, true);
    finish(run).exits(0);
    assert!(rig.uid(&config("old")).is_none() && rig.uid(&config("new")).is_some());
}

#[test]
fn a_hook_that_outlasts_the_run_is_awaited_and_not_restarted() {
    let rig = Rig::new("resumes");
    let prepare = hook(job("prepare"), "pre-install");
    rig.set(web(&[&config("one"), &prepare]));
    assert_says(
        &rig.fails("apply engine.yaml --timeout 1s"),
        &["Job resumes/prepare"],
    );
    let uid = rig.uid(&prepare);
    rig.end_job(&prepare, true);
    rig.succeeds(APPLY);
    assert!(rig.uid(&prepare) == uid && rig.uid(&config("one")).is_some());
}

#[test]
fn delete_hooks_run_after_their_chart_is_gone() {
    let rig = Rig::new("farewell");
    let (before, after) = (
        hook(job("before"), "pre-delete"),
        hook(config("after"), "post-delete"),
    );
    let db = |name: &str| json!({"name": name, "renders": [config("data"), before, after]});
    let other = json!({"name": "web", "renders": [config("one")]});
    rig.apply(json!([db("old-db"), other]));
    rig.apply(json!([
        with(db("db"), json!({"previousNames": ["old-db"]})),
        other
    ]));
    rig.assert_quiet();
    rig.set(json!([other]));
    assert_eq!(named(&rig.plan(), "run"), ["after", "before"]);
    let run = rig.start(APPLY);
    rig.await_object(&before);
    assert!(rig.uid(&config("data")).is_some());
    rig.end_job(&before, true);
    finish(run).exits(0);
    let writes = rig.writes();
    let at = |write: &str| writes.iter().position(|other| other == write).expect(write);
    assert!(at("DELETE configmaps/data") < at("PATCH configmaps/after"));
    assert!([&before, &after].iter().all(|hook| rig.uid(hook).is_none()));
    assert!(rig.api.get(&rig.record("db")).is_none());
    assert_eq!(
        rig.api.get(&rig.object("secrets", "secateur-hooks-db")),
        None
    );
}

#[test]
fn a_helm_release_is_taken_over_as_an_upgrade() {
    let rig = Rig::new("from-helm");
    let facts = json!(
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {key: '{{ .Release.IsUpgrade }} {{ .Release.Revision }}'}}"
    );
    let installing = hook(config("installing"), "pre-install");
    rig.set(web(&[&facts, &config("dropped"), &config("reassigned")]));
    let mut helm = rig.program("helm");
    helm.env("KUBECONFIG", rig.api.kubeconfig());
    crate::support::Run::of(helm.args(["install", "web", "charts/web", "-n", &rig.name])).exits(0);
    rig.edit(
        &config("reassigned"),
        json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "other"}}}),
    );
    let uid = rig.uid(&config("one"));
    rig.set(web(&[&facts, &installing]));
    let run = rig.succeeds(&format!("{APPLY} --adopt"));
    assert_says(
        &(run.stdout + &run.stderr),
        &["kubectl delete secret -n from-helm -l owner=helm,name=web"],
    );
    assert_eq!(
        (
            rig.uid(&config("one")),
            rig.live(&config("one"))["data"]["key"].take()
        ),
        (uid, json!("true 2"))
    );
    let exists =
        ["dropped", "reassigned", "installing"].map(|name| rig.uid(&config(name)).is_some());
    assert_eq!(exists, [false, true, false]);
    rig.assert_quiet();
}
