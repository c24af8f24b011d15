use serde_json::{Value, json};

use crate::folder::{Folder, assert_says, manifests};

const WEB: &str = "components: [{name: web, chart: app}]";

async fn substituted(object: &Value, spec: &str) -> Value {
    let folder = Folder::new();
    folder.write("app/a.yaml", object.to_string());
    let resolved = folder.load(&folder.engine(spec)).await;
    manifests(&resolved.packages["web"]).remove(0).object
}

#[tokio::test]
async fn result_has_the_type_that_flux_gives_it_unless_only_text_will_do() {
    let spec =
        r#"substitute: {NUM: "3", LIST: "[a, b]", Q: '"', ODD: "a #b: c\n", FLAG: "true", KEY: k}"#;
    let written = json!({
        "kind": "Widget",
        "metadata": {"labels": {"${KEY}": "${NUM}"}},
        "spec": {
            "replicas": "${NUM}", "on": "${FLAG}", "list": "${LIST}", "quoted": "${Q}${NUM}${Q}",
            "odd": "${ODD}", "script": "${NUM}\n", "command": "${LIST}", "args": ["${NUM}"],
            "env": [{"value": "${FLAG}"}],
        },
    });
    let expected = json!({
        "kind": "Widget",
        "metadata": {"labels": {"k": "3"}},
        "spec": {
            "replicas": 3, "on": true, "list": ["a", "b"], "quoted": "3",
            "odd": "a #b: c", "script": "3\n", "command": ["a", "b"], "args": ["3"],
            "env": [{"value": "true"}],
        },
    });
    assert_eq!(
        substituted(&written, &format!("{spec}\n{WEB}")).await,
        expected
    );
}

#[tokio::test]
async fn components_variables_win_and_nothing_is_substituted_unasked() {
    let mut map = json!({"kind": "ConfigMap", "data": {"a": "${A}${B}"}});
    let own =
        "substitute: {A: '1', B: '1'}\ncomponents: [{name: web, chart: app, substitute: {B: '2'}}]";
    assert_eq!(substituted(&map, own).await["data"]["a"], "12");
    assert_eq!(substituted(&map, WEB).await, map);
    let unread = format!("substituteFrom: [{{kind: Secret, name: facts}}]\n{WEB}");
    assert_eq!(substituted(&map, &unread).await, map);
    map["metadata"] = json!({"labels": {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}});
    assert_eq!(substituted(&map, own).await, map);
}

#[tokio::test]
async fn chart_is_left_alone() {
    let folder = Folder::new();
    folder.chart("app", "${A}");
    let resolved = folder
        .load(&folder.engine("components: [{name: web, chart: app, substitute: {A: b}}]"))
        .await;
    assert_eq!(
        manifests(&resolved.packages["web"])[0].object["metadata"]["name"],
        "${A}"
    );
    assert_says(&resolved.notes.concat(), &["web is a chart"]);
}

#[tokio::test]
async fn mistakes_are_named() {
    let folder = Folder::new();
    folder.write(
        "app/a.yaml",
        "{kind: ConfigMap, metadata: {name: one}, data: {host: '${DOMAIN}'}}",
    );
    let check = |rule| {
        format!("components: [{{name: web, chart: app, healthChecks: [{{kind: A, {rule}}}]}}]")
    };
    for (spec, part) in [
        (
            format!("substitute: {{A: b}}\n{WEB}"),
            "app/a.yaml: ConfigMap one, data.host: the variable DOMAIN has no value",
        ),
        (
            "substitute: {N: a}".to_owned(),
            "reads the name of a variable as a boolean",
        ),
        (
            "substitute: {a-b: c}".to_owned(),
            "`a-b` cannot be the name of a variable",
        ),
        ("substitute: {A: 1}".to_owned(), "put it in quotes"),
        (
            "substituteFrom: [{kind: Secret, name: a/b}]".to_owned(),
            "`a/b` cannot be the name of a Secret",
        ),
        (
            "decryption: {secretRef: {name: a/b}}".to_owned(),
            "`a/b` cannot be the name of a Secret",
        ),
        (check("name: b").replace("kind: A, ", ""), "has no kind"),
        (check("current: 'status.'"), "CEL expression in `current`"),
        (check("failed: 'now() > 1'"), "`now` is not supported"),
        (
            check("ready: [{expression: 'true', condition: Up}]"),
            "unclear test",
        ),
    ] {
        assert_says(&folder.refusal(&folder.engine(&spec)).await, &[part]);
    }
}
