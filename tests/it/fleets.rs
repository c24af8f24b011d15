use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use secateur_sandbox::{Controllers, Options};
use serde_json::{Value, json};

use crate::support::{Api, Project, Run, assert_says, config_map, named};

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

/// The second cluster's credential plugin runs after the first is done, and publishes a release.
#[test]
fn release_that_moves_during_a_run_is_the_same_for_every_cluster() {
    let project = Project::on_cluster("one-release");
    let mut config: Value =
        serde_json::from_str(&kubeconfig(Api::shared(), Api::shared())).unwrap();
    let credential = json!({"status": {"token": config["users"][1]["user"]["token"]}});
    config["users"][1]["user"] = json!({"exec": {"command": "/bin/sh", "args": ["plugin"]}});
    project.write(".git/info/exclude", "/*\n!/charts\n");
    project.write("kubeconfig", config.to_string());
    project.write("plugin", format!("sh publish >&2 && echo '{credential}'"));
    for (tag, name) in [("1.0.0", "first"), ("second", "second")] {
        project.chart("charts/web", &[config_map(name, "a")]);
        project.write(
            "charts/web/Chart.yaml",
            format!(
                "{{apiVersion: v2, name: web, version: 1.0.{}}}",
                u8::from(tag == "second")
            ),
        );
        Run::of(project.program("helm").args(["package", "charts/web"])).exits(0);
        project.commit(tag);
    }
    let index = |version: &str| {
        json!({"entries": {"web": [{"version": version, "urls": [format!("web-{version}.tgz")]}]}})
            .to_string()
    };
    project.write("next.yaml", index("1.0.1"));
    project.write(
        "publish",
        "git update-ref refs/heads/live second; git tag -f 1.0.1 second; cp next.yaml index.yaml",
    );

    let (url, local) = (
        format!("file://{}", project.path("").display()),
        json!("charts/web"),
    );
    let ranged = json!({"name": "web", "repository": serve(project.path("")), "version": "1.x"});
    for (source, chart, flags) in [
        (json!({"git": {"url": url, "branch": "live"}}), &local, ""),
        (json!({"git": {"url": url, "semver": "1.x"}}), &local, ""),
        (Value::Null, &local, "--source . --revision live"),
        (Value::Null, &ranged, ""),
    ] {
        project.git(&["update-ref", "refs/heads/live", "1.0.0"]);
        project.git(&["update-ref", "-d", "refs/tags/1.0.1"]);
        project.write("index.yaml", index("1.0.0"));
        project.engine(json!({"source": source, "components": [{"name": "web", "chart": chart}]}));
        let created = |contexts: &str| {
            let line = format!(
                "plan engine.yaml --kubeconfig kubeconfig --parallel 1 -o json {contexts} {flags}"
            );
            let mut command = project.command(&line);
            Run::of(command.env("XDG_CACHE_HOME", project.path("cache")))
                .exits(0)
                .json()
        };
        let fleet = created("--context east --context west");
        let found = [0, 1].map(|index| named(&fleet["clusters"][index], "create"));
        assert_eq!(found, [["first"], ["first"]], "{source} {chart} {flags}");
        assert_eq!(named(&created("--context east"), "create"), ["second"]);
    }
}

/// The URL of a web server for the files in a folder.
fn serve(folder: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let name = head[0].split(' ').nth(1).unwrap().trim_start_matches('/');
            let body = std::fs::read(folder.join(name)).unwrap();
            let head = format!(
                "HTTP/1.1 200 -\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            stream
                .write_all(&[head.into_bytes(), body].concat())
                .unwrap();
        }
    });
    url
}
