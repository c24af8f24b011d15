use serde_json::json;

use crate::support::{Api, Project, assert_says, config_map, namespace};

const PASSWORD: &str = "correct-horse-battery";

fn project(name: &str, values_from: &serde_json::Value) -> Project {
    let (api, project) = (Api::shared(), Project::on_cluster(name));
    api.apply(
        &format!("/api/v1/namespaces/{name}"),
        "test",
        namespace(name),
    );
    let data = json!({"password": PASSWORD, "broken": format!("a: [{PASSWORD}")});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": data});
    api.apply(&project.object("secrets", "login"), "test", secret);
    let data = json!({"values.yaml": "user: map\nhost: map"});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": data});
    api.apply(&project.object("configmaps", "settings"), "test", map);
    let url = "{{ .Values.user }}:{{ index .Values.db \"pass.word\" }}@{{ .Values.host }}";
    project.chart("web", &[config_map("out", url)]);
    project.write("values.yaml", "user: file\nhost: file");
    project.engine(json!({
        "valuesFiles": ["values.yaml"],
        "valuesFrom": values_from,
        "values": {"host": "inline"},
        "components": [{"name": "web", "chart": "web"}],
    }));
    project
}

#[test]
fn values_from_the_cluster_are_applied_in_order_and_secrets_stay_hidden() {
    let project = project(
        "values-from",
        &json!([
            {"kind": "ConfigMap", "name": "settings"},
            {"kind": "Secret", "name": "login", "valuesKey": "password", "targetPath": "db.pass\\.word"},
            {"kind": "Secret", "name": "absent", "optional": true},
        ]),
    );
    let (api, out) = (Api::shared(), project.object("configmaps", "out"));
    project.succeeds("apply engine.yaml");
    assert_eq!(
        api.get(&out).unwrap()["data"]["key"],
        format!("map:{PASSWORD}@inline")
    );

    project.write(
        "engine.yaml",
        project.read("engine.yaml").replace("inline", "changed"),
    );
    for format in ["text", "json", "markdown"] {
        let run = project.succeeds(&format!("plan engine.yaml -o {format} --out plan.json"));
        let said = run.stdout + &run.stderr + &project.read("plan.json");
        assert!(
            said.contains("data.key") && !said.contains(PASSWORD),
            "{said}"
        );
    }
}

#[test]
fn unusable_values_are_named_but_not_shown() {
    for (source, part) in [
        (
            json!({"kind": "Secret", "name": "absent"}),
            "Secret unusable/absent does not exist",
        ),
        (
            json!({"kind": "Secret", "name": "login"}),
            "key `values.yaml` of Secret unusable/login",
        ),
        (
            json!({"kind": "Secret", "name": "login", "valuesKey": "broken"}),
            "is not valid YAML",
        ),
        (
            json!({"kind": "Secret", "name": "login", "valuesKey": "password"}),
            "is not a map",
        ),
    ] {
        let said = project("unusable", &json!([source])).fails("plan engine.yaml");
        assert_says(&said, &[part]);
        assert!(!said.contains(PASSWORD), "{said}");
    }
}
