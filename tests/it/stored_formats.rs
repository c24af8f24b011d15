//! What an earlier release stored is still understood.
//!
//! `tests/stored/N` is never edited: a new format gets a new folder. `cluster.json` is what applying
//! `engine.yaml` left, less any Job, and `plan.json` the plan that was then saved for `next.yaml`.

use serde_json::{Value, json};

use crate::support::{Api, Project, Run, config_map, named, namespace};

/// The path of each object, and the `resourceVersion` that it got.
fn restore(project: &Project, objects: &[Value]) -> Vec<(String, Value)> {
    let (api, name) = (Api::shared(), &project.name);
    let with_record_crd = Project::on_cluster(&format!("{name}-crd"));
    with_record_crd.release(&[config_map("one", "a")]);
    with_record_crd.succeeds("apply engine.yaml");
    api.apply(
        &format!("/api/v1/namespaces/{name}"),
        "test",
        namespace(name),
    );
    let restored = |object: &Value| {
        let name = object["metadata"]["name"].as_str().unwrap();
        let path = match object["kind"].as_str().unwrap() {
            "InternalEngineComponent" => project.record(name),
            kind => project.object(&(kind.to_lowercase() + "s"), name),
        };
        let version = api.apply(&path, "secateur", object)["metadata"]["resourceVersion"].take();
        (path, version)
    };
    objects.iter().map(restored).collect()
}

#[test]
fn format_1_needs_no_write_and_its_saved_plan_and_delete_hook_run() {
    let (api, project) = (Api::shared(), Project::on_cluster("stored-1"));
    let folder = Project::shipped("tests/stored/1");
    let run = |line: &str| {
        let mut command = project.command(&format!("{line} --no-wait -o json"));
        Run::of(command.current_dir(&folder)).exits(0).json()
    };
    let stored = std::fs::read(folder.join("cluster.json")).unwrap();
    let restored = restore(
        &project,
        &serde_json::from_slice::<Vec<_>>(&stored).unwrap(),
    );
    assert_eq!(restored.len(), 4, "an object, its record, a seed and hooks");

    // A changed hash, input digest or way of drawing would replace every installed password.
    assert_eq!(
        named(&run("apply engine.yaml"), "unchanged"),
        ["drawn", "expired"]
    );
    for (path, version) in &restored {
        assert_eq!(
            api.get(path).unwrap()["metadata"]["resourceVersion"],
            *version,
            "{path}"
        );
    }
    let gained = project.object("secrets", "secateur-snapshot-stored-1.1.0");
    assert!(api.get(&gained).is_some());
    assert_eq!(named(&run("apply --plan plan.json"), "create"), ["added"]);
    assert_eq!(named(&run("delete next.yaml"), "run"), ["farewell"]);
    assert!(restored.iter().all(|(path, _)| api.get(path).is_none()));
}

/// Its first try failed on a value that was then corrected, so it draws from an earlier digest.
#[test]
fn sealed_install_needs_no_write_and_keeps_its_password_without_its_record() {
    let (api, project) = (Api::shared(), Project::on_cluster("stored-2"));
    let folder = Project::shipped("tests/stored/2");
    let apply = || {
        let mut command = project.command("apply engine.yaml --no-wait -o json");
        Run::of(command.current_dir(&folder)).exits(0).json()
    };
    let stored = std::fs::read(folder.join("cluster.json")).unwrap();
    let restored = restore(
        &project,
        &serde_json::from_slice::<Vec<_>>(&stored).unwrap(),
    );
    let written = || {
        let is_written = |(path, version): &&(String, Value)| {
            api.get(path).unwrap()["metadata"]["resourceVersion"] != *version
        };
        Vec::from_iter(restored.iter().filter(is_written).map(|it| it.0.clone()))
    };

    assert_eq!(named(&apply(), "unchanged"), ["drawn", "hidden", "sized"]);
    assert_eq!(written(), [""; 0]);

    api.call(
        "DELETE",
        &project.record("web"),
        "application/json",
        String::new(),
    );
    assert_eq!(named(&apply(), "unchanged"), ["drawn", "hidden", "sized"]);
    assert_eq!(written(), [project.record("web")]);
}

#[test]
fn snapshot_1_needs_no_write_and_tells_which_field_was_dropped() {
    let (api, project) = (Api::shared(), Project::on_cluster("stored-3"));
    let folder = Project::shipped("tests/stored/3");
    let apply = |file: &str| {
        let mut command = project.command(&format!("apply {file} --no-wait"));
        Run::of(command.current_dir(&folder)).exits(0);
    };
    let stored = std::fs::read(folder.join("cluster.json")).unwrap();
    restore(
        &project,
        &serde_json::from_slice::<Vec<_>>(&stored).unwrap(),
    );
    let secrets = || api.get("/api/v1/namespaces/stored-3/secrets").unwrap()["items"].take();
    let before = secrets();
    apply("engine.yaml");
    assert_eq!(secrets(), before);

    let settings = project.object("configmaps", "settings");
    api.merge(&settings, &json!({"data": {"old": "edited"}}));
    apply("next.yaml");
    assert_eq!(
        api.get(&settings).unwrap()["data"],
        json!({"kept": "value"})
    );
    let mut back = project.command("rollback next.yaml --no-wait");
    Run::of(back.current_dir(&folder)).exits(0);
    assert_eq!(api.get(&settings).unwrap()["data"]["old"], "value");
}

/// Release 3 is a rollback from `next.yaml` to `engine.yaml`, whose value is from a Secret.
#[test]
fn a_stored_rollback_needs_no_write_and_still_knows_its_hooks_and_secret_values() {
    let project = Project::on_cluster("stored-4");
    let folder = Project::shipped("tests/stored/4");
    let run = |line: &str| Run::of(project.command(line).current_dir(&folder)).exits(0);
    let stored = std::fs::read(folder.join("cluster.json")).unwrap();
    let restored = restore(
        &project,
        &serde_json::from_slice::<Vec<_>>(&stored).unwrap(),
    );

    assert_eq!(
        run("history next.yaml -o json").json()["releases"][2]["rollbackTo"],
        1
    );
    run("rollback next.yaml --to 1");
    for (path, version) in &restored {
        assert_eq!(
            Api::shared().get(path).unwrap()["metadata"]["resourceVersion"],
            *version,
            "{path}"
        );
    }
    let forward = run("rollback next.yaml --to 2 --dry-run -o json");
    assert_eq!(named(&forward.json(), "run"), ["undo"]);
    assert!(!(forward.stdout + &run("history next.yaml 2").stdout).contains("hunter"));
}
