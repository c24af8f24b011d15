//! Hooks, and Jobs with a TTL, under the real Job controller.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use serde_json::{Value, json};

use super::*;
use crate::support::{assert_says, eventually, named};

fn hook(mut object: Value, phases: &str, policy: &str) -> Value {
    let annotations = &mut object["metadata"]["annotations"];
    annotations["helm.sh/hook"] = json!(phases);
    annotations["helm.sh/hook-delete-policy"] = json!(policy);
    object
}

fn bare_pod(job: &Value) -> Value {
    let mut pod = job["spec"]["template"].clone();
    (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
    pod["metadata"]["name"] = job["metadata"]["name"].clone();
    pod
}

fn jobs(project: &Project) -> Vec<Value> {
    list(project, "apis/batch/v1", "jobs")
}

/// Applies, and opens the gate once the run says that it waits for a Job. Returns the exit code and
/// the rest of stderr.
fn apply_and_watch_the_end(project: &Project) -> (Option<i32>, String) {
    let mut command = project.command(APPLY);
    let mut run = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stderr = BufReader::new(run.stderr.take().unwrap());
    let mut lines = (&mut stderr).lines().map(Result::unwrap);
    let has_waited = lines.any(|line| line.contains("it is not complete"));
    open_gate(project);
    let mut rest = String::new();
    stderr.read_to_string(&mut rest).unwrap();
    let code = run.wait().unwrap().code();
    assert!(has_waited, "the run ended with {code:?} and never waited");
    (code, rest)
}

#[test]
fn hook_job_holds_the_release_back_and_takes_its_pod_along() {
    let project = project("hook-job");
    let migrate = hook(gated(job("migrate")), "pre-install", "hook-succeeded");
    let check = hook(
        bare_pod(&job("check")),
        "post-install",
        "before-hook-creation",
    );
    let farewell = hook(job("farewell"), "pre-delete", "before-hook-creation");
    release(&project, &[&migrate, &check, &farewell, &config("app")]);
    assert_says(
        &project.fails("apply engine.yaml --timeout 1s"),
        &["Job hook-job/migrate"],
    );
    assert!(!exists(&project, "configmaps", "app"));

    open_gate(&project);
    project.succeeds(APPLY);
    assert!(exists(&project, "configmaps", "app"));
    eventually("the Job's pod goes", || {
        phases(&project) == ["check Succeeded"]
    });

    project.succeeds("delete engine.yaml --yes --timeout 120s");
    eventually("the delete hook ran, and no hook is left", || {
        let is_its_end = |event: &Value| {
            event["reason"] == "Completed" && event["involvedObject"]["name"] == "farewell"
        };
        list(&project, "api/v1", "events").iter().any(is_its_end)
            && jobs(&project).is_empty()
            && pods(&project).is_empty()
    });
}

#[test]
fn rule_24_a_failed_hook_stops_the_upgrade_until_it_is_corrected() {
    let project = project("hook-fails");
    release(&project, &[&config("old")]);
    project.succeeds(APPLY);
    let mut restarting = failing(job("migrate"));
    restarting["spec"]["template"]["spec"]["restartPolicy"] = json!("OnFailure");
    for (migrate, reason) in [
        (failing(job("migrate")), "BackoffLimitExceeded"),
        (restarting, "BackoffLimitExceeded"),
        (bare_pod(&failing(job("migrate"))), "its containers failed"),
    ] {
        let migrate = hook(migrate, "pre-upgrade", "hook-succeeded");
        release(&project, &[&migrate, &config("new")]);
        assert_says(&project.fails(APPLY), &["hook-fails/migrate", reason]);
        assert!(exists(&project, "configmaps", "old") && !exists(&project, "configmaps", "new"));
    }
    let migrate = hook(job("migrate"), "pre-upgrade", "hook-succeeded");
    release(&project, &[&migrate, &config("new")]);
    project.succeeds(APPLY);
    assert!(!exists(&project, "configmaps", "old"));
    eventually("no try leaves a pod", || pods(&project).is_empty());
}

#[test]
fn rule_15_a_job_that_the_ttl_controller_removed_does_not_run_again() {
    let project = project("ttl");
    let mut load = gated(job("load"));
    load["spec"]["ttlSecondsAfterFinished"] = json!(0);
    release(&project, &[&load]);
    let (code, stderr) = apply_and_watch_the_end(&project);
    assert_eq!(code, Some(0), "{stderr}");
    eventually("its TTL removes the Job", || jobs(&project).is_empty());
    assert_eq!(named(&project.succeeds(APPLY).json(), "create"), [""; 0]);
    assert_eq!(jobs(&project).len(), 0);
}

#[test]
fn rule_24_a_failure_outlasts_the_ttl_controller() {
    let project = project("ttl-fails");
    let mut load = failing(gated(job("load")));
    load["spec"]["ttlSecondsAfterFinished"] = json!(0);
    release(&project, &[&load]);
    let (code, stderr) = apply_and_watch_the_end(&project);
    assert_eq!(code, Some(1), "{stderr}");
    assert_says(&stderr, &["BackoffLimitExceeded"]);
    eventually("its TTL removes the Job", || jobs(&project).is_empty());
    assert_says(&project.fails(APPLY), &["its TTL has removed it"]);
}
