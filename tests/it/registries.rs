//! A chart that `helm push` put in a real registry, through `template` and through an Engine.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{Api, Project, Run, assert_says, config_map, eventually};

struct Registry(Child);

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_pushed_chart_is_rendered_and_applied_and_then_needs_no_registry() {
    let project = Project::on_cluster("pulled");
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let settings =
        format!("version: 0.1\nstorage: {{inmemory: {{}}}}\nhttp: {{addr: '{address}'}}\n");
    project.write("registry.yaml", settings);
    let mut serve = project.program("docker-registry");
    serve
        .args(["serve", "registry.yaml"])
        .env("OTEL_TRACES_EXPORTER", "none");
    let registry = Registry(
        serve
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually("the registry listens", || {
        TcpStream::connect(address).is_ok()
    });
    project.chart("web", &[config_map("one", "pushed")]);
    for line in [
        "package web".to_owned(),
        format!("push web-1.0.0.tgz oci://{address}/charts --plain-http"),
    ] {
        Run::of(project.program("helm").args(line.split(' '))).exits(0);
    }
    let run = |line: &str| {
        Run::of(
            project
                .command(line)
                .env("XDG_CACHE_HOME", project.path("cache")),
        )
        .exits(0)
    };

    let chart = format!("oci://{address}/charts/web");
    assert_says(
        &run(&format!("template web {chart} --version ^1")).stdout,
        &["key: pushed"],
    );
    let entry =
        json!({"name": "web", "repo": format!("oci://{address}/charts"), "version": "1.0.0"});
    let folder = json!({"helmCharts": [entry], "namePrefix": "p-"});
    project.write("app/kustomization.yaml", folder.to_string());
    assert_says(
        &run("build app --enable-helm").stdout,
        &["key: pushed", "name: p-one"],
    );
    project.engine(json!({"components": [{"name": "web", "chart": format!("{chart}:1.0.0")}]}));
    run("apply engine.yaml");
    assert!(
        Api::shared()
            .uid(&project.object("configmaps", "one"))
            .is_some()
    );
    drop(registry);
    let offline = run("plan engine.yaml --detailed-exitcode");
    assert_says(&offline.stderr, &["warning: ", "using the cached copy"]);
}
