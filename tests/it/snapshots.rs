//! Whole outputs, compared with the files in `snapshots/`, so that a change of wording or layout shows
//! in a review. `INSTA_UPDATE=always scripts/test --test it snapshots::` writes those files again.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Api, Project, Run, config_map, deployment, namespace};

fn annotated(manifest: String, annotation: &str) -> String {
    let metadata = format!("\nmetadata:\n  annotations: {{{annotation}}}\n");
    manifest.replacen("\nmetadata:\n", &metadata, 1)
}

/// An installed release, and in the work tree an upgrade whose plan with `--adopt` has every action.
fn upgrade_with_every_action() -> Project {
    let (api, project) = (Api::shared(), Project::on_cluster("actions"));
    let path = |name| project.object("configmaps", name);
    let recreated = |app| annotated(deployment("app", app), "secateur.dev/recreate: 'true'");
    project.engine(json!({"components": [
        {"name": "api", "chart": "api"},
        {"name": "web", "chart": "web"},
    ]}));
    project.chart("api", &[config_map("same", "a"), config_map("moved", "a")]);
    project.chart(
        "web",
        &[
            config_map("changed", "a"),
            config_map("dropped", "a"),
            config_map("gone", "a"),
            annotated(config_map("kept", "a"), "helm.sh/resource-policy: keep"),
            namespace("actions-data"),
            recreated("old"),
        ],
    );
    project.succeeds("apply engine.yaml --no-wait");

    api.call("DELETE", &path("gone"), "application/json", String::new());
    api.apply(&path("unowned"), "someone", config_map("unowned", "a"));
    // `--adopt` does not take from an engine that is installed, so this one stays a conflict.
    let rival = Project::on_cluster("actions-rival");
    let foreign = config_map("foreign", "a").replace("\ndata:", "\n  namespace: actions\ndata:");
    rival.release(&[foreign]);
    rival.succeeds("apply engine.yaml");

    project.chart("api", &[config_map("same", "a")]);
    project.chart(
        "web",
        &[
            config_map("changed", "b"),
            config_map("added", "a"),
            config_map("moved", "a"),
            config_map("unowned", "a"),
            config_map("foreign", "a"),
            annotated(config_map("hook", "a"), "helm.sh/hook: pre-upgrade"),
            recreated("new"),
        ],
    );
    project
}

#[test]
fn plan_with_every_action() {
    let project = upgrade_with_every_action();
    let plan = |format| project.succeeds(&format!("plan engine.yaml --adopt -o {format}"));
    let json = plan("json").json();

    let schema = std::fs::read(Project::shipped("docs/plan.schema.json")).unwrap();
    let schema: serde_json::Value = serde_json::from_slice(&schema).unwrap();
    let actions = &schema["$defs"]["change"]["properties"]["action"]["enum"];
    let changes = json["changes"].as_array().unwrap();
    for action in actions.as_array().unwrap() {
        let is_planned = changes.iter().any(|change| change["action"] == *action);
        assert!(is_planned, "no {action} in {json:#}");
    }

    let digest = json["pruneDigest"].as_str().unwrap();
    let shown = |format| plan(format).stdout.replace(digest, "DIGEST");
    assert_snapshot!("plan_text", shown("text"));
    assert_snapshot!("plan_markdown", shown("markdown"));
}

#[test]
fn status_of_components_in_several_states() {
    let (api, project) = (Api::shared(), Project::on_cluster("states"));
    let engine = |names: &[&str]| {
        let components = names.iter().map(|it| json!({"name": it, "chart": it}));
        project.engine(json!({"components": components.collect::<Vec<_>>()}));
    };
    for name in ["config", "damaged", "later"] {
        project.chart(name, &[config_map(name, "a")]);
    }
    // No controller rolls this out, so it is never ready.
    project.chart("web", &[deployment("app", "app")]);
    engine(&["config", "damaged", "web"]);
    project.succeeds("apply engine.yaml --no-wait");
    let damaged = project.object("configmaps", "damaged");
    api.call("DELETE", &damaged, "application/json", String::new());
    engine(&["config", "damaged", "later", "web"]);

    let json = project.succeeds("status engine.yaml -o json").json();
    let first = &json["components"][0];
    assert_eq!([&first["release"], &first["revision"]], [1, 1]);
    let components = json["components"].as_array().unwrap().iter();
    let times = components.filter_map(|component| component["time"].as_str());
    let text = times.fold(project.succeeds("status engine.yaml").stdout, |text, it| {
        text.replace(it, "YYYY-MM-DDThh:mm:ssZ")
    });
    assert_snapshot!("status", text);
}

#[test]
fn plan_of_the_example_from_its_earlier_release() {
    let project = Project::offline();
    let mut command = project.command("plan examples/shop/v2.yaml --from examples/shop/v1.yaml");
    let run = Run::of(command.current_dir(Project::shipped(""))).exits(0);
    assert_snapshot!("example_plan", run.stdout);
}
