use serde_json::json;

use crate::support::{Api, Project, assert_says, config_map};

/// Installed with `one` and `two`, and with a saved plan that changes the first and prunes the other.
fn planned(name: &str) -> Project {
    let project = Project::on_cluster(name);
    project.release(&[config_map("one", "a"), config_map("two", "a")]);
    project.succeeds("apply engine.yaml");
    project.release(&[config_map("one", "b")]);
    project.succeeds("plan engine.yaml --out plan.json");
    project
}

#[track_caller]
fn assert_refused(project: &Project, part: &str) {
    assert_says(&project.fails("apply --plan plan.json"), &[part]);
    let api = Api::shared();
    assert_eq!(
        api.get(&project.object("configmaps", "one")).unwrap()["data"]["key"],
        "a"
    );
    assert!(api.uid(&project.object("configmaps", "two")).is_some());
}

#[test]
fn saved_plan_is_carried_out() {
    let project = planned("saved");
    assert_says(
        &project.succeeds("apply --plan plan.json").stdout,
        &["1 updated, 1 pruned."],
    );
    assert!(
        Api::shared()
            .get(&project.object("configmaps", "two"))
            .is_none()
    );
}

#[test]
fn changed_source_refuses_the_plan() {
    let project = planned("saved-source");
    project.release(&[config_map("one", "c")]);
    assert_refused(&project, "out of date");
}

#[test]
fn changed_object_refuses_the_plan() {
    let project = planned("saved-object");
    Api::shared().merge(
        &project.object("configmaps", "two"),
        &json!({"data": {"key": "precious"}}),
    );
    assert_refused(&project, "out of date");
}

#[test]
fn plan_of_another_cluster_or_format_is_refused() {
    let project = planned("saved-format");
    let saved: serde_json::Value = serde_json::from_str(&project.read("plan.json")).unwrap();
    for (field, value, part) in [
        ("cluster", json!("elsewhere"), "for another cluster"),
        ("secateurPlan", json!(2), "has format 2"),
        ("secateurPlan", json!(null), "is not a saved plan"),
        ("basis", json!(1), "is damaged"),
    ] {
        let mut edited = saved.clone();
        edited[field] = value;
        project.write("plan.json", edited.to_string());
        assert_refused(&project, part);
    }
}
