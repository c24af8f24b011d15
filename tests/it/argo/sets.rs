//! ApplicationSets.

use serde_json::{Value, json};

use super::{ORIGIN, application, built, changed, checkout, imported, resource, values, write_all};
use crate::support::{Project, assert_says, named};

/// A set whose Applications pass `shown` to the chart.
fn set(name: &str, is_go: bool, generators: Value, named: &str, shown: &str) -> Value {
    let helm = json!({"valuesObject": {"shown": shown}});
    let template = application(named, json!({"path": "charts/web", "helm": helm}));
    let template = json!({"metadata": template["metadata"], "spec": template["spec"]});
    resource(
        "ApplicationSet",
        name,
        json!({"goTemplate": is_go, "generators": generators, "template": template}),
    )
}

fn list(elements: Value) -> Value {
    json!({"list": {"elements": elements}})
}

fn git(field: &str, value: Value) -> Value {
    json!({"git": {"repoURL": ORIGIN, "revision": "HEAD", field: value}})
}

fn teams() -> Project {
    let project = checkout();
    project.write(
        "teams/A_1/config.json",
        r#"{"team": {"size": 3}, "envs": [{"env": "x"}, {"env": "y"}]}"#,
    );
    project.write("teams/b/deep/config.json", "[{team: {size: 1}}]");
    project.write("teams/old/file", "");
    project.write("teams/.hidden/file", "");
    project
}

#[test]
fn generators_give_argos_parameters_in_both_syntaxes() {
    let project = teams();
    let folders = git(
        "directories",
        json!([{"path": "teams/old", "exclude": true}, {"path": "teams/*"}]),
    );
    let folders = changed(folders, "/git", "values", json!({"own": "{{path[0]}}"}));
    let files = git("files", json!([{"path": "teams/*/config.json"}]));
    let inner = json!({"list": {"elementsYaml": "{{ .envs | toJson }}"}});
    let matrix = json!({"matrix": {"generators": [git("files", json!([{"path": "teams/A_1/*.json"}])), inner]}});
    let base = list(json!([{"id": "p", "n": "1"}, {"id": "q", "n": "1"}, {"id": "r", "n": "0"}]));
    let merge = json!({
        "merge": {"mergeKeys": ["id"], "generators": [base, list(json!([{"id": "q", "n": "2"}, {"id": "s"}]))]},
        "selector": {"matchExpressions": [{"key": "n", "operator": "NotIn", "values": ["0"]}]},
    });
    let own_template = json!({"metadata": {}, "spec": {"project": "", "source": {"helm": {"releaseName": "own"}}}});
    let patch = "spec:\n  source:\n    helm:\n      valuesObject:\n        {{- if .big }}\n        big: true\n        {{- end }}\n        more: {}";
    let patched = set(
        "patched",
        true,
        json!([list(json!([{"big": true}]))]),
        "{{ slugify 9 \"Big.name too_long\" }}",
        "{{ .a.b }}",
    );
    let labelled = set("steps", true, json!([merge]), "merge-{{ .id }}", "{{ .n }}");
    let labelled = changed(
        labelled,
        "/spec/template/metadata",
        "labels",
        json!({"id": "{{ .id }}"}),
    );
    let step =
        |id: &str| json!({"matchExpressions": [{"key": "id", "operator": "In", "values": [id]}]});
    let rollout = json!({"type": "RollingSync", "rollingSync": {"steps": [step("q"), step("p")]}});
    write_all(
        &project,
        "argocd/sets.yaml",
        &[
            set(
                "folders",
                false,
                json!([folders]),
                "dir-{{ path.basenameNormalized }}",
                "{{path}} {{values.own}} {{ .Chart }}",
            ),
            set(
                "files",
                false,
                json!([files]),
                "file-{{team.size}}",
                "{{path.filename}} {{path.basename}}",
            ),
            set(
                "matrix",
                true,
                json!([matrix]),
                "{{ normalize .path.basename }}-{{ .env }}",
                "{{ index .path.segments 0 }} {{ .team.size }}",
            ),
            set(
                "own",
                false,
                json!([changed(
                    list(json!([{"values": {"a": "b"}}])),
                    "/list",
                    "template",
                    own_template
                )]),
                "any",
                "{{values.a}}",
            ),
            changed(labelled, "/spec", "strategy", rollout),
            changed(patched, "/spec", "templatePatch", patch.into()),
        ],
    );
    let objects = built(&project);
    let shown = objects
        .iter()
        .map(|(name, it)| (name.clone(), values(it)["shown"].clone()));
    let expected = json!({
        "dir-a-1": "teams/A_1 teams {{ .Chart }}", "dir-b": "teams/b teams {{ .Chart }}",
        "file-3": "config.json A_1", "file-1": "config.json deep",
        "a-1-x": "teams 3", "a-1-y": "teams 3",
        "merge-p": "1", "merge-q": "2",
        "own": "b",
        "big-name": "<no value>",
    });
    assert_eq!(Value::from_iter(shown), expected);
    assert_eq!(values(&objects["big-name"])["big"], true);
    assert_eq!(
        imported(&project, "merge-p")["dependsOn"],
        json!(["merge-q"])
    );
}

#[test]
fn a_set_that_cannot_be_run_is_unknown_and_never_empty() {
    let project = teams();
    let one = || list(json!([{"id": "one"}]));
    let of = |generator: Value| {
        set(
            "apps",
            true,
            json!([generator]),
            "{{ .id }}",
            "{{ .absent }}",
        )
    };
    write_all(&project, "argocd/sets.yaml", &[of(one())]);
    project.commit("v1");
    let clash = json!([{"matrix": {"generators": [one(), list(json!([{"id": "two"}]))]}}]);
    for (set, expected) in [
        (of(json!({"pullRequest": {}})), "a forge"),
        (of(json!({"lsit": {}})), "`lsit` is no generator"),
        (
            of(json!({"merge": {"generators": [one(), one()]}})),
            "mergeKeys",
        ),
        (
            of(list(json!([{"id": "one"}, {"id": "one"}]))),
            "defined twice",
        ),
        (
            changed(
                of(one()),
                "/spec",
                "goTemplateOptions",
                json!(["missingkey=error"]),
            ),
            "no key `absent`",
        ),
        (set("apps", false, clash, "{{id}}", ""), "both generators"),
        (
            of(json!({"matrix": {"generators": [one(), {"clusters": {}}]}})),
            "list of clusters",
        ),
    ] {
        write_all(&project, "argocd/sets.yaml", &[set]);
        assert_says(&project.fails("build argo:argocd"), &[expected]);
    }
    let plan = project
        .run("plan argo:argocd --from v1 --keep-going -o json")
        .exits(1)
        .json();
    assert_eq!(
        (named(&plan, "prune"), named(&plan, "hold")),
        (vec![], vec!["one".to_owned()])
    );
    assert_says(
        &project.succeeds("import argo:argocd").stdout,
        &["externallyManaged: true", "list of clusters"],
    );
}
