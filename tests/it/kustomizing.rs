//! Kustomize folders: `build DIR`, and as components.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::{Api, Project, assert_says, config_map, named, namespace};

/// An overlay `app` with one generated ConfigMap, on a base with these.
fn release(project: &Project, colour: &str, in_base: &[&str]) {
    let objects = Vec::from_iter(in_base.iter().map(|name| config_map(name, "one")));
    project.write("base/all.yaml", objects.join("\n---\n"));
    project.write("base/kustomization.yaml", "resources: [all.yaml]");
    project.write(
        "app/kustomization.yaml",
        format!(
            "resources: [../base]\nconfigMapGenerator: [{{name: made, literals: [a={colour}]}}]"
        ),
    );
    project.engine(json!({"components": [{"name": "web", "path": "app"}]}));
}

#[test]
fn folder_is_printed_and_reads_outside_itself_only_if_told() {
    let project = Project::offline();
    project.write("a.yaml", "{kind: Pod, apiVersion: v1, metadata: {name: a}}");
    project.write(
        "app/kustomization.yaml",
        "resources: [link.yaml]\nnamePrefix: p-",
    );
    std::os::unix::fs::symlink("../a.yaml", project.path("app/link.yaml")).unwrap();
    assert_says(
        &project.fails("build app"),
        &["app/kustomization.yaml: resources: link.yaml is outside"],
    );
    let run = project.succeeds("build app --load-restrictor LoadRestrictionsNone");
    assert_eq!(
        run.stdout,
        "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p-a\n"
    );
}

#[test]
fn remote_base_is_read_at_its_revision_and_cannot_leave_its_repository() {
    let (far, project) = (Project::offline(), Project::offline());
    release(&far, "1", &["old"]);
    far.write("greedy/kustomization.yaml", "resources: [../../a.yaml]");
    far.commit("v1");
    release(&far, "1", &["new"]);
    far.commit("v2");
    let url = |folder| {
        format!(
            "file://{}//{folder}?ref=v1",
            far.path("").components().as_path().display()
        )
    };
    project.write(
        "kustomization.yaml",
        format!("resources: ['{}']\nnamePrefix: p-", url("app")),
    );
    assert_says(
        &project.succeeds("build .").stdout,
        &["name: p-old", "name: p-made-h29d89cmmt"],
    );
    let error = project.fails(&format!(
        "build {} --load-restrictor LoadRestrictionsNone",
        url("greedy")
    ));
    assert_says(&error, &["greedy/kustomization.yaml", "outside the source"]);
}

#[test]
fn remote_file_is_downloaded() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::offline();
    project.write(
        "kustomization.yaml",
        format!(
            "resources: ['http://{}/a.yaml']",
            listener.local_addr().unwrap()
        ),
    );
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream)
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty());
        let body = config_map("far", "1");
        write!(
            stream,
            "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
    });
    assert_says(&project.succeeds("build .").stdout, &["name: far"]);
}

#[test]
fn change_in_a_base_alone_is_seen_by_plan_from_and_by_bridge() {
    let project = Project::offline();
    for (tag, in_base) in [
        ("v1", &["kept"][..]),
        ("v2", &["kept", "brief"]),
        ("v3", &["kept"]),
    ] {
        release(&project, "1", in_base);
        project.commit(tag);
    }
    let plan = project
        .succeeds("plan engine.yaml --from v2 -o json")
        .json();
    assert_eq!(named(&plan, "prune"), ["brief"]);
    assert_says(
        &project.succeeds("bridge engine.yaml --since v1").stdout,
        &["brief"],
    );
}

#[test]
fn encrypted_generator_input_is_not_applied_as_it_is() {
    let project = Project::offline();
    release(&project, "1", &["kept"]);
    project.write(
        "app/kustomization.yaml",
        "secretGenerator: [{name: a, envs: [a.env]}]",
    );
    project.write(
        "app/a.env",
        "A=ENC[AES256_GCM,data:x]\nsops_mac=ENC[AES256_GCM,data:y]\n",
    );
    assert_says(&project.fails("build engine.yaml"), &["app/a.env", "SOPS"]);
}

#[test]
fn init_takes_the_overlay_and_not_its_base() {
    let project = Project::offline();
    release(&project, "1", &["kept"]);
    std::fs::remove_file(project.path("engine.yaml")).unwrap();
    assert_says(
        &project.succeeds("init --name shop").stdout,
        &["1 component"],
    );
    assert_says(&project.read("engine.yaml"), &["chart: app"]);
}

#[test]
fn overlay_is_repaired_and_pruned_and_a_broken_one_deletes_nothing() {
    let (api, project) = (Api::shared(), Project::on_cluster("kustomized"));
    let [kept, made] = ["kept", "made-h29d89cmmt"].map(|name| project.object("configmaps", name));
    release(&project, "1", &["kept"]);
    project.succeeds("apply engine.yaml");
    api.merge(&made, &json!({"data": {"a": "drifted"}}));
    project.succeeds("apply engine.yaml");
    assert_eq!(api.get(&made).unwrap()["data"]["a"], "1");

    let uid = api.uid(&kept).unwrap();
    release(&project, "2", &["kept"]);
    std::fs::remove_file(project.path("base/all.yaml")).unwrap();
    assert_says(
        &project.fails("apply engine.yaml"),
        &["base/kustomization.yaml", "all.yaml does not exist"],
    );
    assert!(api.get(&made).is_some());

    release(&project, "2", &["kept"]);
    project.succeeds("apply engine.yaml");
    assert_eq!((api.uid(&kept), api.uid(&made)), (Some(uid), None));
}

#[test]
fn object_moves_from_a_chart_into_an_overlay_and_a_dropped_namespace_is_held() {
    let (api, project) = (Api::shared(), Project::on_cluster("overlaid"));
    let moving = config_map("moving", "one");
    let components = json!([{"name": "chart", "chart": "chart"}, {"name": "web", "path": "app"}]);
    project.engine(json!({"components": components}));
    project.chart("chart", &[config_map("staying", "one"), moving.clone()]);
    project.write("app/kustomization.yaml", "resources: [all.yaml]");
    project.write("app/all.yaml", namespace("overlaid-data"));
    project.succeeds("apply engine.yaml");
    let uid = api.uid(&project.object("configmaps", "moving")).unwrap();

    project.chart("chart", &[config_map("staying", "one")]);
    project.write("app/all.yaml", moving);
    let outcome = project.succeeds("apply engine.yaml -o json").json();
    assert_eq!(named(&outcome, "hold"), ["overlaid-data"]);
    assert!(named(&outcome, "prune").is_empty());
    assert_eq!(api.uid(&project.object("configmaps", "moving")), Some(uid));
    assert!(api.uid("/api/v1/namespaces/overlaid-data").is_some());
}
