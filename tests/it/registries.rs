//! A chart that `helm push` put in a real registry, through `template` and through an Engine.

use serde_json::json;

use crate::support::{Api, Project, Registry, Run, assert_says, config_map};

#[test]
fn a_pushed_chart_is_rendered_and_applied_and_then_needs_no_registry() {
    let project = Project::on_cluster("pulled");
    let registry = Registry::start(&project);
    let address = registry.address;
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
