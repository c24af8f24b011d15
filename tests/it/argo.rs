//! `argo:PATH`: repositories of Argo CD Applications, read with no cluster.

mod sets;

use std::collections::BTreeMap;

use secateur_renderer::yaml;
use serde_json::{Value, json};

use crate::support::{Project, assert_says, config_map, named};

const ORIGIN: &str = "https://git.example.com/team/platform.git";

/// A checkout with a chart that shows its values.
fn checkout() -> Project {
    let project = Project::offline();
    project.git(&["init"]);
    project.git(&["remote", "add", "origin", ORIGIN]);
    let shown = "{{ toJson .Values | quote }}, kind: {{ kindOf .Values.count }}";
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Release.Name }}'}";
    project.chart(
        "charts/web",
        &[format!("{head}\ndata: {{values: {shown} }}")],
    );
    project
}

fn resource(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "argocd"});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

fn application(name: &str, mut source: Value) -> Value {
    source["repoURL"] = source.get("repoURL").cloned().unwrap_or(ORIGIN.into());
    let destination = json!({"server": "https://kubernetes.default.svc", "namespace": "shop"});
    resource(
        "Application",
        name,
        json!({"project": "default", "source": source, "destination": destination}),
    )
}

fn changed(mut resource: Value, pointer: &str, key: &str, value: Value) -> Value {
    resource.pointer_mut(pointer).unwrap()[key] = value;
    resource
}

fn write_all(project: &Project, path: &str, resources: &[Value]) {
    let documents = resources.iter().map(|it| format!("---\n{it}\n"));
    project.write(path, String::from_iter(documents));
}

/// The objects by name, which the imported Engine has to build too.
#[track_caller]
fn built(project: &Project) -> BTreeMap<String, Value> {
    let build = |engine: &str| project.succeeds(&format!("build {engine}")).stdout;
    let text = build("argo:argocd");
    project.write("engine.yaml", project.succeeds("import argo:argocd").stdout);
    assert_eq!(build("engine.yaml"), text);
    let objects = yaml::documents("build", text.as_bytes())
        .unwrap()
        .into_iter();
    objects
        .map(|it| (it["metadata"]["name"].as_str().unwrap().to_owned(), it))
        .collect()
}

fn values(object: &Value) -> Value {
    serde_json::from_str(object["data"]["values"].as_str().unwrap()).unwrap()
}

fn imported(project: &Project, name: &str) -> Value {
    let engine = yaml::documents("engine", project.read("engine.yaml").as_bytes()).unwrap();
    let mut components = engine[0]["spec"]["components"].as_array().unwrap().iter();
    components
        .find(|it| it["name"] == name)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn helm_values_come_in_argos_order_from_wherever_they_are() {
    let (project, other) = (checkout(), Project::offline());
    other.write("far.yaml", "far: true");
    other.chart("remote", &[config_map("remote", "{{ .Values.from }}")]);
    other.commit("stable");
    let far = format!("file://{}", other.path("").display());
    project.write(
        "charts/web/prod.yaml",
        "{from: file, inline: no, hosts: [{name: a, port: 1}]}",
    );
    project.write("charts/web/motd.txt", "a,b");
    project.write(
        "charts/web/.argocd-source-shop.yaml",
        "helm: {releaseName: renamed}",
    );
    project.write("envs/a/shop.yaml", "glob: a");
    project.write("envs/shop.yaml", "glob: top");
    let helm = json!({
        "valueFiles": ["prod.yaml", "absent.yaml", "/envs/**/$ARGOCD_APP_NAME.yaml"],
        "ignoreMissingValueFiles": true,
        "values": "ignored: true",
        "valuesObject": {"inline": "object"},
        "parameters": [
            {"name": "count", "value": "3"},
            {"name": "text", "value": "3", "forceString": true},
            {"name": "hosts[0].name", "value": "x,${ARGOCD_APP_NAMESPACE}$$"},
        ],
        "fileParameters": [{"name": "motd", "path": "motd.txt"}],
    });
    let several =
        |name: &str, sources| changed(application(name, json!({})), "/spec", "sources", sources);
    write_all(
        &project,
        "argocd/apps.yaml",
        &[
            application("shop", json!({"path": "charts/web", "helm": helm})),
            several(
                "near",
                json!([
                    {"repoURL": ORIGIN, "path": "charts/web", "helm": {"valueFiles": ["$values/far.yaml"]}},
                    {"repoURL": far, "targetRevision": "stable", "ref": "values"},
                ]),
            ),
            several(
                "far",
                json!([
                    {"repoURL": far, "path": "remote", "helm": {"valueFiles": ["$own/charts/web/prod.yaml"]}},
                    {"repoURL": ORIGIN, "ref": "own"},
                ]),
            ),
        ],
    );
    let objects = built(&project);
    let expected = json!({
        "from": "file", "inline": "object", "glob": "top", "count": 3, "text": "3", "motd": "a,b",
        "hosts": [{"name": "x,shop$", "port": 1}],
    });
    assert_eq!(values(&objects["renamed"]), expected);
    assert_eq!(objects["renamed"]["data"]["kind"], "int64");
    assert_eq!(values(&objects["near"]), json!({"far": true}));
    assert_eq!(objects["remote"]["data"]["key"], "file");
    let inside = json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": {"name": "inner"},
        "spec": {"targetNamespace": "argocd", "include": "argo:../argocd"}});
    project.write("clusters/engine.yaml", inside.to_string());
    let build = |engine| project.succeeds(engine).stdout;
    assert_eq!(
        build("build clusters/engine.yaml"),
        build("build argo:argocd")
    );
}

#[test]
fn folders_are_read_by_the_tool_that_argo_would_choose() {
    let project = checkout();
    for name in [
        "plain/top",
        "plain/deep/below",
        "plain/deep/draft",
        "base/one",
        "again/top",
    ] {
        project.write(
            &format!("{name}.yaml"),
            config_map(name.rsplit('/').next().unwrap(), name),
        );
    }
    project.write("plain/deep/twice.yaml", config_map("below", "later"));
    project.write("plain/values.yaml", "replicas: 2");
    project.write(
        "plain/template.yaml",
        "# +argocd:skip-file-rendering\n{{ apiVersion: kind: metadata:",
    );
    project.write("empty/README.md", "Nothing yet.");
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"},
        "spec": {"containers": [{"name": "web", "image": "web:1"}]}});
    project.write("base/pod.yaml", pod.to_string());
    project.write(
        "base/kustomization.yaml",
        "{namePrefix: old-, resources: [one.yaml, pod.yaml]}",
    );
    let kustomize = json!({"namePrefix": "new-", "images": ["web=registry:5000/web:2"], "commonLabels": {"app": "$ARGOCD_APP_NAME"}});
    let two = json!([{"repoURL": ORIGIN, "path": "plain"}, {"repoURL": ORIGIN, "path": "again"}]);
    write_all(
        &project,
        "argocd/apps.yaml",
        &[
            changed(application("flat", json!({})), "/spec", "sources", two),
            application(
                "deep",
                json!({"path": "plain", "directory": {"recurse": true, "include": "*/*.yaml", "exclude": "*draft*"}}),
            ),
            application("built", json!({"path": "./base/", "kustomize": kustomize})),
            application(
                "picked",
                json!({"path": "base", "directory": {"include": "one.yaml"}}),
            ),
            application("empty", json!({"path": "empty"})),
        ],
    );
    let objects = built(&project);
    assert_eq!(
        Vec::from_iter(objects.keys()),
        ["below", "new-one", "new-pod", "one", "top"]
    );
    assert_eq!(objects["top"]["data"]["key"], "again/top");
    assert_eq!(objects["below"]["data"]["key"], "later");
    assert_eq!(
        objects["new-pod"]["spec"]["containers"][0]["image"],
        "registry:5000/web:2"
    );
    assert_eq!(
        objects["new-one"]["metadata"]["labels"],
        json!({"app": "built"})
    );
}

#[test]
fn apps_of_apps_are_followed_and_their_waves_become_dependencies() {
    let project = checkout();
    let in_wave = |name: &str, wave: &str| {
        project.write(&format!("{name}/it.yaml"), config_map(name, "x"));
        let annotations = json!({"argocd.argoproj.io/sync-wave": wave});
        changed(
            application(name, json!({"path": name})),
            "/metadata",
            "annotations",
            annotations,
        )
    };
    let root = changed(
        application("root", json!({"path": "apps"})),
        "/spec/destination",
        "namespace",
        "argocd".into(),
    );
    let children = [
        root.clone(),
        in_wave("first", "-1"),
        in_wave("second", "0"),
        in_wave("third", "5"),
    ];
    let templates = children.map(|it| serde_yaml::to_string(&it).unwrap());
    write_all(&project, "argocd/root.yaml", &[root]);
    project.chart("apps", &templates);
    assert_eq!(
        Vec::from_iter(built(&project).keys()),
        ["first", "second", "third"]
    );
    assert_eq!(imported(&project, "root"), Value::Null);
    assert_eq!(imported(&project, "third")["dependsOn"], json!(["second"]));
    project.commit("v1");

    project.chart("apps", &templates[..3]);
    let plan = project
        .succeeds("plan argo:argocd --from v1 -o json")
        .json();
    assert_eq!(named(&plan, "prune"), ["third"]);
    assert_says(
        &plan["notes"].to_string(),
        &["first, root, second: with no automated sync"],
    );
    project.chart("apps", &["# kind: Application".to_owned()]);
    let plan = project
        .succeeds("plan argo:argocd --from v1 -o json")
        .json();
    assert_eq!(named(&plan, "hold"), ["first", "second", "third"]);
}

#[test]
fn what_restricts_is_honoured_or_an_error_and_the_rest_is_a_note() {
    let project = checkout();
    project.write("plain/it.yaml", config_map("it", "x"));
    project.write(
        "plain/own.yaml",
        "{apiVersion: example.com/v1, kind: Route, metadata: {name: own}}",
    );
    project.write("jsonnet/main.jsonnet", "{}");
    let plain = || {
        changed(
            application("web", json!({"path": "plain"})),
            "/spec",
            "project",
            "team".into(),
        )
    };
    let open = json!({"sourceRepos": ["https://git.example.com/team/*"], "destinations": [{"server": "*", "namespace": "sh*"}]});
    let team = |key: &str, value: Value| {
        changed(
            resource("AppProject", "team", open.clone()),
            "/spec",
            key,
            value,
        )
    };
    let window =
        |name: &str| json!([{"kind": "deny", "schedule": "0 * * * *", "applications": [name]}]);
    let elsewhere = json!({"name": "prod", "namespace": "shop"});
    for (resources, expected) in [
        (
            vec![
                plain(),
                team("sourceRepos", json!(["*", "!https://git.example.com/**"])),
            ],
            "sourceRepos",
        ),
        (
            vec![
                plain(),
                team(
                    "destinations",
                    json!([{"server": "*", "namespace": "!shop"}]),
                ),
            ],
            "destinations",
        ),
        (
            vec![
                plain(),
                team(
                    "namespaceResourceBlacklist",
                    json!([{"group": "", "kind": "Config*"}]),
                ),
            ],
            "allow.namespaced",
        ),
        (
            vec![plain(), team("syncWindows", window("w*"))],
            "sync window",
        ),
        (
            vec![plain(), team("signatureKeys", json!([{"keyID": "1"}]))],
            "signatureKeys",
        ),
        (
            vec![changed(plain(), "/spec", "destination", elsewhere)],
            "the cluster `prod`",
        ),
        (
            vec![application("web", json!({"path": "jsonnet"}))],
            "Jsonnet",
        ),
        (
            vec![application("web", json!({"path": "plain", "plugin": {}}))],
            "plugin",
        ),
        (
            vec![application("web", json!({"path": "gone"}))],
            "gone does not exist",
        ),
        (
            vec![application("web", json!({"path": "../out"}))],
            "out of the repository",
        ),
        (
            vec![application(
                "web",
                json!({"path": "plain", "targetRevision": 1}),
            )],
            "targetRevision",
        ),
        (
            vec![plain(), application("web", json!({"path": "charts/web"}))],
            "defined twice",
        ),
    ] {
        write_all(&project, "argocd/apps.yaml", &resources);
        assert_says(&project.fails("build argo:argocd"), &[expected]);
    }

    let policy = json!({"automated": {}, "retry": {"limit": 2}, "syncOptions": ["CreateNamespace=true", "Prune=confirm", "Delete=false", "Odd=1"],
        "managedNamespaceMetadata": {"labels": {"team": "a"}}});
    let differences = json!([{"group": "*", "kind": "*", "jsonPointers": ["/data/a"], "jqPathExpressions": [".data[\"b/c\"]", ".x[].y"]}]);
    let web = changed(
        changed(plain(), "/spec", "syncPolicy", policy),
        "/spec",
        "ignoreDifferences",
        differences,
    );
    write_all(
        &project,
        "argocd/apps.yaml",
        &[web, team("syncWindows", window("other"))],
    );
    let objects = built(&project);
    assert_eq!(
        imported(&project, "web")["syncOptions"],
        json!(["Prune=confirm"])
    );
    assert_eq!(objects["shop"]["metadata"]["labels"], json!({"team": "a"}));
    assert_eq!(imported(&project, "web")["onRemoval"], "Keep");
    // Its kind is unknown, and the project would refuse it if it were taken to be cluster-scoped.
    assert!(objects.contains_key("own"));
    assert_eq!(
        imported(&project, "web")["ignoreFields"],
        json!([{"kind": "*", "paths": ["/data/a", "/data/b~1c"]}])
    );
    let notes = [
        "no automated prune",
        "syncPolicy.retry is not",
        "Odd=1 is not",
        "more than a plain path",
    ];
    assert_says(&project.succeeds("build argo:argocd").stderr, &notes);
}
