//! Waiting for Deployments, StatefulSets and DaemonSets, and what goes with them.

use serde_json::{Value, json};

use super::*;
use crate::support::{assert_says, eventually, named};

fn one_of_each() -> [Value; 3] {
    [
        ("DaemonSet", "agent"),
        ("StatefulSet", "db"),
        ("Deployment", "web"),
    ]
    .map(|(kind, name)| workload(kind, name))
}

#[test]
fn rule_08_the_prune_waits_for_each_kind_of_rollout() {
    let project = project("rolling");
    let [agent, db, web] = one_of_each();
    release(&project, &[&agent, &db, &web, &config("old")]);
    project.succeeds(APPLY);
    assert_eq!(
        phases(&project),
        ["agent Running", "db Running", "web Running"]
    );

    let [agent, db, web] = one_of_each().map(gated);
    release(&project, &[&agent, &db, &web]);
    assert_says(
        &project.fails("apply engine.yaml --timeout 1s"),
        &[
            "DaemonSet rolling/agent",
            "StatefulSet rolling/db",
            "Deployment rolling/web",
        ],
    );
    // Only a Deployment keeps its old pod until the new one is up.
    let halfway = ["agent Pending", "db Pending", "web Pending", "web Running"];
    eventually("each rollout is stuck", || phases(&project) == halfway);
    project.fails("apply engine.yaml --timeout 1s");
    assert!(exists(&project, "configmaps", "old"));

    open_gate(&project);
    assert_eq!(named(&project.succeeds(APPLY).json(), "prune"), ["old"]);
    let is_new = |pod: &&Value| !pod["spec"]["containers"][0]["envFrom"].is_null();
    let pods = pods(&project);
    let new_phases = pods
        .iter()
        .filter(is_new)
        .map(|pod| &pod["status"]["phase"]);
    assert_eq!(Vec::from_iter(new_phases), ["Running"; 3]);
    let again = project.succeeds(APPLY).json();
    assert_eq!(named(&again, "update"), [""; 0]);
}

#[test]
fn rule_18_a_rollout_past_its_deadline_fails_and_the_next_release_repairs_it() {
    let project = project("deadline");
    let mut web = failing(workload("Deployment", "web"));
    web["spec"]["progressDeadlineSeconds"] = json!(1);
    release(&project, &[&web]);
    assert_says(&project.fails(APPLY), &["ProgressDeadlineExceeded"]);
    release(&project, &[&workload("Deployment", "web")]);
    project.succeeds(APPLY);
    eventually("the crashing pod goes", || {
        phases(&project) == ["web Running"]
    });
}

#[test]
fn pruned_workloads_take_their_pods_along() {
    let project = project("cascade");
    let [agent, db, web] = one_of_each();
    release(
        &project,
        &[&agent, &db, &web, &job("load"), &config("stays")],
    );
    project.succeeds(APPLY);
    assert_eq!(pods(&project).len(), 4);
    release(&project, &[&config("stays")]);
    project.succeeds(APPLY);
    eventually("nothing that the workloads made is left", || {
        let made = ["replicasets", "controllerrevisions"];
        pods(&project).is_empty()
            && (made.iter()).all(|plural| list(&project, "apis/apps/v1", plural).is_empty())
    });
}

#[test]
fn rule_30_a_rollout_that_no_controller_will_start_is_not_awaited() {
    let project = project("on-delete");
    let [mut agent, mut db, mut web] = one_of_each();
    for workload in [&mut agent, &mut db] {
        workload["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    }
    release(&project, &[&agent, &db, &web]);
    project.succeeds(APPLY);
    let running = ["agent Running", "db Running", "web Running"];
    eventually("the first pods run", || phases(&project) == running);

    web["spec"]["paused"] = json!(true);
    release(&project, &[&gated(agent), &gated(db), &gated(web)]);
    assert_eq!(named(&project.succeeds(APPLY).json(), "update").len(), 3);
    assert_eq!(phases(&project), running);
}

#[test]
fn a_rollback_names_the_pod_that_its_stateful_set_will_never_replace() {
    let (project, set) = (project("stuck-set"), workload("StatefulSet", "db"));
    release(&project, &[&set]);
    project.succeeds(APPLY);
    release(&project, &[&gated(set)]);
    project.succeeds("apply engine.yaml --no-wait");
    let status = || project.succeeds("status engine.yaml").stdout;
    eventually("the new pod lacks its Secret", || {
        status().contains("pod db-0: CreateContainerConfigError")
    });
    assert!(!status().contains("delete that pod"));

    project.succeeds("rollback engine.yaml --no-wait");
    eventually("status says what to do", || {
        status().contains("delete that pod")
    });
    API.call(
        "DELETE",
        &project.object("pods", "db-0"),
        "application/json",
        String::new(),
    );
    project.succeeds("rollback engine.yaml --to 1 --timeout 120s");
}

#[test]
fn rule_08_a_generated_config_map_outlives_the_pods_that_use_it() {
    let project = project("generated");
    let release = |colour: &str, mut web: Value| {
        web["spec"]["template"]["spec"]["volumes"] =
            json!([{"name": "settings", "configMap": {"name": "made"}}]);
        project.write("app/web.yaml", web.to_string());
        let generator = json!({"name": "made", "literals": [format!("a={colour}")]});
        let folder = json!({"resources": ["web.yaml"], "configMapGenerator": [generator]});
        project.write("app/kustomization.yaml", folder.to_string());
    };
    project.engine(json!({"components": [{"name": "web", "path": "app"}]}));
    release("1", workload("Deployment", "web"));
    project.succeeds(APPLY);

    let old = "made-h29d89cmmt";
    release("2", gated(workload("Deployment", "web")));
    project.fails("apply engine.yaml --timeout 1s");
    assert!(exists(&project, "configmaps", old));
    open_gate(&project);
    assert_eq!(named(&project.succeeds(APPLY).json(), "prune"), [old]);
}
