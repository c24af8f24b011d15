use serde_json::{Value, json};

use crate::support::{Api, Project, assert_says, config_map, named};

#[test]
fn bridge_lists_what_any_old_commit_rendered_and_names_broken_ones() {
    let project = Project::offline();
    let keep = || config_map("kept", "a");
    for (tag, other) in [
        ("v1", config_map("first", "a")),
        ("typo", "{{ oops".into()),
        ("v2", config_map("'no'", "a")),
    ] {
        project.release(&[keep(), other]);
        project.commit(tag);
    }
    project.release(&[keep()]);
    let found = project
        .succeeds("bridge engine.yaml --since v1 -o json")
        .json();
    let entry = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name});
    let expected = json!([{"name": "web", "legacyResources": [entry("first"), entry("no")]}]);
    assert_eq!(found["components"], expected);
    assert_eq!(found["unrendered"][0]["subject"], "typo");

    let run = project.succeeds("bridge engine.yaml --since v1");
    assert_says(&run.stderr, &["typo"]);
    let pasted = secateur_renderer::yaml::documents("output", run.stdout.as_bytes()).unwrap();
    assert_eq!(pasted, [json!({"components": expected})]);
}

#[test]
fn bridge_prunes_what_a_removed_component_left_untracked() {
    let (api, project) = (Api::shared(), Project::on_cluster("bridged"));
    project.chart("old", &[config_map("left", "a")]);
    project.engine(json!({"components": [{"name": "old", "chart": "old"}]}));
    project.commit("v1");
    project.succeeds("apply engine.yaml");
    api.call(
        "DELETE",
        &project.record("old"),
        "application/json",
        String::new(),
    );
    project.release(&[config_map("new", "a")]);

    let mut found = project
        .succeeds("bridge engine.yaml --since v1 -o json")
        .json();
    let components: &mut Vec<Value> = found["components"].as_array_mut().unwrap();
    components.push(json!({"name": "web", "chart": "charts/web"}));
    project.engine(json!({"components": components}));
    assert_eq!(
        named(
            &project.succeeds("apply engine.yaml -o json").json(),
            "prune"
        ),
        ["left"]
    );
    assert!(api.get(&project.object("configmaps", "left")).is_none());
}
