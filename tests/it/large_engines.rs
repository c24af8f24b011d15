//! Small Engines whose renders would take all the memory, against the limits of docs/limits.md.

use serde_json::{Value, json};

use crate::support::{Project, assert_says, config_map};

fn refusal(template: &str, components: Vec<Value>) -> String {
    let project = Project::offline();
    project.write(
        "web/Chart.yaml",
        "{apiVersion: v2, name: web, version: 1.0.0}",
    );
    project.write("web/templates/a.yaml", template);
    let engine = json!({
        "apiVersion": "secateur.dev/v1alpha1",
        "kind": "Engine",
        "metadata": {"name": "shop"},
        "spec": {"targetNamespace": "shop", "components": components},
    });
    project.write("engine.yaml", engine.to_string());
    let run = project.run("plan engine.yaml --from engine.yaml");
    run.exits(1).stderr
}

#[test]
fn objects_of_all_components_count_towards_one_limit() {
    // Each is 3 MiB once it is parsed.
    let template = config_map("web", "a") + "\nlist: [{{ repeat 4000 `{a: 1},` }}]";
    let components = (0..200).map(|n| json!({"name": format!("c{n}"), "chart": "web"}));
    let said = refusal(&template, components.collect());
    assert_says(&said, &["objects of all components", "limit of 256 MiB"]);
}

#[test]
fn ignored_fields_count_for_each_object_that_they_match() {
    let template = format!(
        "{{{{ range until 1000 }}}}\n---\n{}\n{{{{ end }}}}",
        config_map("web-{{ . }}", "a")
    );
    let paths: Vec<_> = (0..20_000).map(|n| format!("/data/{n}")).collect();
    let rules = json!([{"kind": "ConfigMap", "paths": paths}]);
    let component = json!({"name": "web", "chart": "web", "ignoreFields": rules});
    let said = refusal(&template, vec![component]);
    assert_says(&said, &["`ignoreFields`", "limit of 256 MiB"]);
}
