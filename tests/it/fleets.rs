use std::net::TcpListener;

use secateur_sandbox::{Controllers, Options};
use serde_json::{Value, json};

use crate::support::{Api, Project, assert_says, config_map, named};

/// Contexts `east` and `west`, and `down`, where nothing listens.
fn kubeconfig(east: &Api, west: &Api) -> String {
    let read = |api: &Api| -> Value {
        serde_yaml::from_slice(&std::fs::read(api.kubeconfig()).unwrap()).unwrap()
    };
    let mut down = read(west);
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    down["clusters"][0]["cluster"]["server"] = json!(format!("https://{closed}"));
    let all = [("east", read(east)), ("west", read(west)), ("down", down)];
    let each = |entry: fn(&str, &Value) -> Value| {
        all.iter()
            .map(|(name, c)| entry(name, c))
            .collect::<Vec<_>>()
    };
    let config = json!({
        "clusters": each(|name, c| json!({"name": name, "cluster": c["clusters"][0]["cluster"]})),
        "users": each(|name, c| json!({"name": name, "user": c["users"][0]["user"]})),
        "contexts": each(|name, _| json!({"name": name, "context": {"cluster": name, "user": name}})),
    });
    config.to_string()
}

#[test]
fn unreachable_cluster_fails_the_run_but_not_the_others() {
    let options = Options {
        controllers: Controllers::None,
        ..Options::default()
    };
    let (east, west) = (Api::shared(), Api::start(options));
    let project = Project::on_cluster("fleet");
    project.write("kubeconfig", kubeconfig(east, &west));
    project.release(&[config_map("one", "a")]);
    let flags = "engine.yaml --kubeconfig kubeconfig --context down --context east --context west";

    let plans = project
        .run(&format!("plan {flags} -o json"))
        .exits(1)
        .json();
    assert!(plans["clusters"][0]["error"].is_string());
    assert_eq!(named(&plans["clusters"][2], "create"), ["one"]);
    crate::comparing::assert_fits_the_schema(&plans);

    let run = project.run(&format!("apply {flags} --parallel 1")).exits(1);
    assert_says(
        &run.stdout,
        &["down  failed\neast  1 created.\nwest  1 created.\n"],
    );
    assert_says(&run.stderr, &["1 of 3 clusters failed\ndown: "]);
    for api in [east, &west] {
        assert!(api.uid(&project.object("configmaps", "one")).is_some());
    }
    assert_says(
        &project.fails(&format!("plan {flags} --out plan.json")),
        &["one cluster"],
    );
}
