use serde_json::json;

use crate::support::{Api, Project, assert_says, config_map, deployment, named, namespace};

#[test]
fn upgrade_does_what_its_plan_shows() {
    let (api, project) = (Api::shared(), Project::on_cluster("upgrade"));
    project.release(&[
        config_map("one", "a"),
        config_map("two", "a"),
        namespace("upgrade-data"),
    ]);
    project.succeeds("plan engine.yaml");
    assert!(
        api.get("/api/v1/namespaces/upgrade").is_none(),
        "plan wrote"
    );
    assert_says(
        &project.succeeds("apply engine.yaml").stdout,
        &["3 created."],
    );
    project.run("plan engine.yaml --detailed-exitcode").exits(0);

    project.release(&[config_map("one", "b")]);
    let text = project
        .run("plan engine.yaml --detailed-exitcode")
        .exits(2)
        .stdout;
    assert_says(
        &text,
        &[
            r#"data.key: "a" -> "b""#,
            "1 to update, 1 to prune, 1 held.",
        ],
    );
    let done = project.succeeds("apply engine.yaml -o json").json();
    assert_eq!(
        [named(&done, "prune"), named(&done, "hold")],
        [["two"], ["upgrade-data"]]
    );
    assert!(api.uid(&project.object("configmaps", "two")).is_none());
    assert!(api.uid("/api/v1/namespaces/upgrade-data").is_some());

    let again = project.succeeds("apply engine.yaml").stdout;
    let (_, suggested) = again
        .split_once("To delete the held object too: secateur ")
        .unwrap();
    project.succeeds(&format!("{suggested} --no-wait"));
    assert!(api.uid("/api/v1/namespaces/upgrade-data").is_none());
}

#[test]
fn older_revision_rolls_back() {
    let (api, project) = (Api::shared(), Project::on_cluster("rollback"));
    project.release(&[config_map("one", "a")]);
    project.commit("v1");
    project.release(&[config_map("one", "b"), config_map("two", "b")]);
    project.succeeds("apply engine.yaml");
    project.succeeds("apply engine.yaml --revision v1");
    assert_eq!(
        api.get(&project.object("configmaps", "one")).unwrap()["data"]["key"],
        "a"
    );
    assert!(api.get(&project.object("configmaps", "two")).is_none());
}

#[test]
fn status_and_delete_need_no_chart() {
    let (api, project) = (Api::shared(), Project::on_cluster("removal"));
    project.release(&[config_map("one", "a"), deployment("app", "app")]);
    assert_says(
        &project.succeeds("status engine.yaml").stdout,
        &["not installed"],
    );
    project.succeeds("apply engine.yaml --no-wait");
    std::fs::remove_dir_all(project.path("charts")).unwrap();

    assert_says(
        &project.succeeds("status engine.yaml").stdout,
        &["web", "1/2", "Deployment removal/app"],
    );
    let preview = project
        .succeeds("delete engine.yaml --dry-run -o json")
        .json();
    assert_eq!(named(&preview, "prune"), ["app", "one"]);
    assert!(api.uid(&project.object("configmaps", "one")).is_some());
    project.succeeds("delete engine.yaml");
    assert!(api.get(&project.object("configmaps", "one")).is_none());
    assert!(api.get(&project.record("web")).is_none());
}

#[test]
fn orphans_are_labelled_objects_in_no_record() {
    let (api, project) = (Api::shared(), Project::on_cluster("strays"));
    project.release(&[config_map("one", "a")]);
    project.succeeds("apply engine.yaml");
    assert_says(
        &project.succeeds("orphans engine.yaml").stdout,
        &["No orphans"],
    );
    let stray = project.object("configmaps", "stray");
    api.apply(&stray, "someone", config_map("stray", "a"));
    api.merge(
        &stray,
        &json!({"metadata": {"labels": {"backplaneconfig.name": "strays"}}}),
    );
    let found = project.succeeds("orphans engine.yaml -o json").json();
    let expected = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "strays", "name": "stray", "origin": "unknown"});
    assert_eq!(found["orphans"], json!([expected]));
}

#[test]
fn service_account_of_the_engine_limits_the_run() {
    let (api, project) = (Api::shared(), Project::on_cluster("powerless"));
    project.chart("web", &[config_map("one", "a")]);
    project.engine(
        json!({"serviceAccountName": "nobody", "components": [{"name": "web", "chart": "web"}]}),
    );
    assert_says(
        &project.fails("apply engine.yaml"),
        &["system:serviceaccount:powerless:nobody"],
    );
    assert!(api.get(&project.object("configmaps", "one")).is_none());
}

#[test]
fn bad_input_is_one_error_and_no_write() {
    let (api, project) = (Api::shared(), Project::on_cluster("bad-input"));
    for (template, part) in [
        ("a: [", "000.yaml"),
        ("apiVersion: v1\nmetadata: {name: a}", "kind"),
        ("apiVersion: v1\nkind: ConfigMap", "name"),
        (
            "apiVersion: example.com/v1\nkind: Gadget\nmetadata: {name: a}",
            "does not serve Gadget",
        ),
    ] {
        project.release(&[template.to_owned(), config_map("one", "a")]);
        let run = project.run("apply engine.yaml").exits(1);
        assert_says(&run.stderr, &[part]);
        assert_eq!(
            (run.stderr.matches("error:").count(), run.stdout.as_str()),
            (1, "")
        );
    }
    assert!(api.get("/api/v1/namespaces/bad-input").is_none());
}
