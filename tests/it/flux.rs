//! Flux repositories, read as they are: `flux:PATH` as ENGINE and in `include`, and `import`.

mod releases;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Api, Project, assert_says, config_map, named, namespace};

const CLUSTER: &str = "flux:clusters/prod";

/// One of Flux's resources in `flux-system`.
pub(crate) fn resource(kind: &str, name: &str, spec: Value) -> Value {
    let group = match kind {
        "Kustomization" => "kustomize.toolkit.fluxcd.io/v1",
        "HelmRelease" => "helm.toolkit.fluxcd.io/v2",
        "ArtifactGenerator" => "source.extensions.fluxcd.io/v1beta1",
        _ => "source.toolkit.fluxcd.io/v1",
    };
    let metadata = json!({"name": name, "namespace": "flux-system"});
    json!({"apiVersion": group, "kind": kind, "metadata": metadata, "spec": spec})
}

fn own_source() -> Value {
    json!({"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"})
}

pub(crate) fn kustomization(name: &str, path: &str, more: Value) -> Value {
    let mut spec = json!({"path": path, "prune": true, "sourceRef": own_source()});
    (spec.as_object_mut().unwrap()).extend(more.as_object().cloned().unwrap());
    resource("Kustomization", name, spec)
}

pub(crate) fn write(project: &Project, path: &str, documents: &[Value]) {
    let texts = documents.iter().map(|it| format!("---\n{it}\n"));
    project.write(path, String::from_iter(texts));
}

fn documents(text: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(text);
    all.map(|it| Value::deserialize(it).unwrap()).collect()
}

fn by_name(text: &str) -> BTreeMap<String, Value> {
    let name = |it: &Value| it["metadata"]["name"].as_str().unwrap().to_owned();
    (documents(text).into_iter().map(|it| (name(&it), it))).collect()
}

/// The objects and the notes of the cluster folder. Its import must build the same objects.
#[track_caller]
fn built(project: &Project) -> (BTreeMap<String, Value>, String) {
    let run = project.succeeds(&format!("build {CLUSTER} --show-secrets"));
    project.write(
        "engine.yaml",
        project.succeeds(&format!("import {CLUSTER}")).stdout,
    );
    let again = project.succeeds("build engine.yaml --show-secrets");
    assert_eq!(by_name(&again.stdout), by_name(&run.stdout));
    (by_name(&run.stdout), run.stderr)
}

fn imported(project: &Project) -> BTreeMap<String, Value> {
    let engine = documents(&project.succeeds(&format!("import {CLUSTER}")).stdout).remove(0);
    let components = engine["spec"]["components"].as_array().unwrap().iter();
    (components.map(|it| (it["name"].as_str().unwrap().to_owned(), it.clone()))).collect()
}

#[test]
fn root_shapes_its_children_with_variables_that_a_child_renders() {
    let project = Project::offline();
    let from = json!([{"kind": "ConfigMap", "name": "settings", "optional": true}]);
    let defaults = json!([{"op": "add", "path": "/spec/commonMetadata", "value": {"labels": {"zone": "${ZONE}"}}}]);
    let patches = json!([{"target": {"kind": "Kustomization", "name": "apps"}, "patch": defaults.to_string()}]);
    let root = json!({"postBuild": {"substituteFrom": from}, "patches": patches, "interval": "1m"});
    let remove = "- {op: remove, path: /spec}";
    let nested = json!({"targetNamespace": "web", "namePrefix": "p-", "components": ["../extra", "../absent"],
        "ignoreMissingComponents": true, "images": [{"name": "app", "newTag": "2"}],
        "patches": [{"target": {"kind": "Nothing"}, "patch": remove}, {"target": {"group": "helm.toolkit.fluxcd.io"}, "patch": remove}],
        "postBuild": {"substitute": {"SIZE": "large"}, "substituteFrom": from}});
    write(
        &project,
        "clusters/prod/all.yaml",
        &[
            kustomization("root", "./clusters/prod/", root),
            kustomization(
                "settings",
                "/settings",
                json!({"targetNamespace": "flux-system"}),
            ),
            kustomization("apps", "./apps/${ZONE}", json!({"postBuild": {}})),
        ],
    );
    project.write("settings/kustomization.yaml", "configMapGenerator: [{name: settings, literals: [ZONE=east], options: {disableNameSuffixHash: true}}]");
    write(
        &project,
        "apps/east/web.yaml",
        &[kustomization("web", "web", nested)],
    );
    project.write("apps/east/deep/as-is.yml", config_map("as-is", "${SIZE}"));
    project.write("apps/east/skipped.json", "{}");
    project.write("apps/east/.sops.yaml", "creation_rules: []");
    project.write("apps/east/drafts/a.yaml", "not a manifest");
    project.write("apps/east/drafts/ready.yaml", config_map("ready", "one"));
    project.write(".sourceignore", "drafts/\n!ready.yaml");
    project.write("web/kustomization.yaml", "resources: [all.yaml, more.yaml, ../outside.yaml]\nimages: [{name: app, newName: mirror/app, digest: 'sha256:0'}]");
    write(
        &project,
        "web/more.yaml",
        &[
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"size": "${SIZE}"}}),
            json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": "MutatingAdmissionPolicy", "metadata": {"name": "policy"}}),
        ],
    );
    project.write("web/all.yaml", crate::support::deployment("server", "web"));
    project.write(
        "outside.yaml",
        config_map("texts", "${SIZE}-${ZONE}-${UNSET}."),
    );
    project.write(
        "extra/kustomization.yaml",
        "kind: Component\ncommonAnnotations: {extra: 'yes'}",
    );

    let (objects, notes) = built(&project);
    assert_eq!(
        Vec::from_iter(objects.keys()),
        [
            "as-is", "p-login", "p-policy", "p-server", "p-texts", "ready", "settings"
        ]
    );
    assert_eq!(objects["as-is"]["data"]["key"], "${SIZE}");
    assert_eq!(
        objects["as-is"]["metadata"]["labels"],
        json!({"zone": "east"})
    );
    assert_eq!(objects["p-texts"]["data"]["key"], "large-east-.");
    assert_eq!(objects["p-texts"]["metadata"]["namespace"], "web");
    assert_eq!(objects["p-login"]["stringData"], json!({"size": "large"}));
    assert_eq!(objects["p-policy"]["metadata"]["namespace"], "web");
    let patches = &imported(&project)["web-manifests"]["kustomize"]["patches"];
    assert_eq!(
        *patches,
        json!([{"target": {"kind": "Nothing"}, "patch": remove}])
    );
    let pod = &objects["p-server"]["spec"]["template"];
    assert_eq!(pod["spec"]["containers"][0]["image"], "mirror/app:2");
    assert_eq!(pod["metadata"]["annotations"]["extra"], "yes");
    assert_says(
        &notes,
        &["are empty: UNSET", "no effect here: interval (1)"],
    );
}

#[test]
fn files_come_from_generated_artifacts_and_other_repositories() {
    let (far, project) = (Project::offline(), Project::offline());
    far.write("deploy/far.yaml", config_map("far", "one"));
    far.commit("v1");
    far.write("deploy/far.yaml", config_map("far", "two"));
    far.commit("v2");
    let from = |kind: &str, name: &str| json!({"sourceRef": {"kind": kind, "name": name}});
    let url = format!("file://{}", far.path("").display());
    let generator = json!({"sources": [{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}], "artifacts": [
        {"name": "part", "copy": [{"from": "@repo/infra/**", "to": "@artifact/"}]},
        {"name": "mix", "copy": [
            {"from": "@repo/apps/base/", "to": "@artifact/", "exclude": ["*.draft.yaml"]},
            {"from": "@repo/apps/prod/*.yaml", "to": "@artifact/env/"},
            {"from": "@repo/apps/more.yaml", "to": "@artifact/base/a.yaml", "strategy": "Merge"},
        ]},
    ]});
    write(
        &project,
        "clusters/prod/all.yaml",
        &[
            resource("ArtifactGenerator", "all", generator),
            resource(
                "GitRepository",
                "far",
                json!({"url": url, "ref": {"branch": "main", "tag": "v1"}}),
            ),
            resource(
                "GitRepository",
                "again",
                json!({"url": "ssh://git@git.example/team/shop"}),
            ),
            kustomization("part", "dns", from("ExternalArtifact", "part")),
            kustomization("mix", "./", from("ExternalArtifact", "mix")),
            kustomization("far", "deploy", from("GitRepository", "far")),
            kustomization("again", "near", from("GitRepository", "again")),
        ],
    );
    project.write("infra/dns/a.yaml", config_map("dns", "one"));
    project.write("near/a.yaml", config_map("near", "one"));
    project.write("apps/base/a.yaml", config_map("base", "one"));
    project.write("apps/base/b.draft.yaml", config_map("draft", "one"));
    project.write("apps/prod/a.yaml", config_map("prod", "one"));
    project.write("apps/more.yaml", "data: {more: two}");
    project.git(&["init"]);
    project.git(&[
        "remote",
        "add",
        "origin",
        "https://git.example/team/shop.git",
    ]);

    let (objects, _) = built(&project);
    assert_eq!(
        Vec::from_iter(objects.keys()),
        ["base", "dns", "far", "near", "prod"]
    );
    assert_eq!(
        objects["base"]["data"],
        json!({"key": "one", "more": "two"})
    );
    assert_eq!(objects["far"]["data"]["key"], "one");
    assert_eq!(imported(&project)["part-manifests"]["path"], "infra/dns");

    // Paths start at the top of the repository, wherever the including Engine is.
    let engine = json!({"apiVersion": "secateur.dev/v1alpha1", "kind": "Engine", "metadata": {"name": "a"},
        "spec": {"include": "flux:../prod"}});
    write(&project, "clusters/ours/engine.yaml", &[engine]);
    let included = project.succeeds("build clusters/ours/engine.yaml --show-secrets");
    assert_eq!(by_name(&included.stdout), objects);
}

#[test]
fn what_is_unknown_or_restricted_is_an_error_and_never_empty() {
    let project = Project::offline();
    project.write("apps/a.yaml", config_map("known", "one"));
    project.write("odd/a.yaml", config_map("odd", "one"));
    let from = |kind: &str, name: &str| json!({"sourceRef": {"kind": kind, "name": name}});
    let registry = "oci://127.0.0.1/a";
    for (fields, words, is_shown) in [
        (json!({"path": "nowhere"}), "nowhere does not exist", false),
        (
            json!({"prune": "no"}),
            "spec.prune has a value of the wrong type",
            false,
        ),
        (
            from("GitRepository", "absent"),
            "nothing in the repository renders GitRepository",
            false,
        ),
        (from("OCIRepository", "cloud"), "provider: aws", false),
        (from("OCIRepository", "keyless"), "keyless `verify`", false),
        (
            json!({"serviceAccountName": "team"}),
            "`serviceAccountName` to flux-system/team",
            true,
        ),
        (
            json!({"kubeConfig": {"secretRef": {"name": "edge"}}}),
            "has `kubeConfig`",
            true,
        ),
    ] {
        write(
            &project,
            "clusters/prod/all.yaml",
            &[
                kustomization("apps", "apps", json!({})),
                kustomization("odd", "odd", fields),
                resource(
                    "OCIRepository",
                    "cloud",
                    json!({"url": registry, "provider": "aws"}),
                ),
                resource(
                    "OCIRepository",
                    "keyless",
                    json!({"url": registry, "verify": {"provider": "cosign"}}),
                ),
            ],
        );
        assert_says(
            &project.fails(&format!("build {CLUSTER}")),
            &["odd-manifests", words],
        );
        let run = project
            .run(&format!("build {CLUSTER} --keep-going"))
            .exits(i32::from(!is_shown));
        let objects = by_name(&run.stdout);
        assert_eq!(
            (objects.contains_key("known"), objects.contains_key("odd")),
            (true, is_shown)
        );
        assert_says(&run.stderr, &[words]);
        assert_eq!(
            imported(&project)["odd-manifests"]["externallyManaged"],
            true
        );
    }
    project.engine(
        json!({"include": CLUSTER, "components": [{"name": "odd-manifests", "enabled": true}]}),
    );
    assert!(by_name(&project.succeeds("build engine.yaml").stdout).contains_key("odd"));
}

#[test]
fn preview_keeps_what_flux_would_keep_and_says_what_only_flux_would_delete() {
    let project = Project::offline();
    project.commit("empty");
    let parent = |name: &str, more| kustomization(name, name, more);
    let staying = [
        parent("apps", json!({})),
        parent("unpruned", json!({"prune": false})),
        parent("paused", json!({"suspend": true})),
    ];
    write(&project, "clusters/prod/all.yaml", &staying);
    write(
        &project,
        "clusters/prod/going.yaml",
        &[
            parent("gone", json!({})),
            parent("orphaned", json!({"deletionPolicy": "Orphan"})),
        ],
    );
    write(
        &project,
        "unpruned/going.yaml",
        &[parent("child", json!({}))],
    );
    write(
        &project,
        "child/below.yaml",
        &[parent("grandchild", json!({}))],
    );
    for folder in [
        "apps",
        "unpruned",
        "paused",
        "gone",
        "orphaned",
        "child",
        "grandchild",
    ] {
        project.write(
            &format!("{folder}/a.yaml"),
            config_map(&format!("{folder}-a"), "one"),
        );
    }
    for folder in ["apps", "unpruned", "paused"] {
        project.write(
            &format!("{folder}/b.yaml"),
            config_map(&format!("{folder}-b"), "one"),
        );
    }
    project.write("apps/going.yaml", namespace("team"));
    project.commit("v1");
    project.git(&["rm", "*/going.yaml", "*/b.yaml"]);

    let plan = project
        .succeeds(&format!("plan {CLUSTER} --from v1 -o json"))
        .json();
    assert_eq!(named(&plan, "prune"), ["apps-b", "gone-a"]);
    assert_eq!(
        named(&plan, "keep"),
        ["child-a", "orphaned-a", "unpruned-b"]
    );
    assert_eq!(named(&plan, "hold"), ["grandchild-a", "team"]);
    assert_says(
        &plan["notes"].to_string(),
        &["Flux does not ask first: if it deploys this change, it deletes Namespace team,"],
    );
    let first = project
        .succeeds(&format!("plan {CLUSTER} --from empty -o json"))
        .json();
    assert_says(&first["notes"].to_string(), &["shown as a first install"]);
}

#[test]
fn included_folder_is_applied_with_variables_from_the_cluster_and_pruned_as_it_asks() {
    let (api, project) = (Api::shared(), Project::on_cluster("flux-folder"));
    project.store_secret("outside", json!({"WORD": "swordfish"}));
    let own = |name: &str, more| {
        let mut resource = kustomization(name, name, more);
        resource["metadata"]["namespace"] = json!(project.name);
        resource
    };
    let apps = own(
        "apps",
        json!({"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "outside"}]}}),
    );
    write(
        &project,
        "clusters/prod/all.yaml",
        &[apps.clone(), own("data", json!({"prune": false}))],
    );
    project.write("apps/a.yaml", config_map("app", "${WORD}"));
    project.write("apps/b.yaml", config_map("dropped", "one"));
    project.write("data/a.yaml", config_map("data", "one"));
    project.engine(json!({"include": CLUSTER}));
    let run = project.succeeds("apply engine.yaml");
    assert!(!(run.stdout + &run.stderr).contains("swordfish"));
    let live = |name| api.get(&project.object("configmaps", name));
    assert_eq!(live("app").unwrap()["data"]["key"], "swordfish");

    write(&project, "clusters/prod/all.yaml", &[apps]);
    std::fs::remove_file(project.path("apps/b.yaml")).unwrap();
    project.succeeds("apply engine.yaml --yes");
    assert!(live("dropped").is_none() && live("data").is_some());
}

#[test]
fn artifact_of_one_folder_stands_for_that_folder() {
    let project = Project::offline();
    let from = |kind: &str, name: &str| json!({"sourceRef": {"kind": kind, "name": name}});
    let copy = json!([{"from": "@repo/apps/web/", "to": "@artifact/apps/web/"}]);
    let source = json!({"alias": "repo", "kind": "OCIRepository", "name": "flux-system"});
    let generator = json!({"sources": [source], "artifacts": [{"name": "web", "copy": copy}]});
    write(
        &project,
        "clusters/prod/all.yaml",
        &[
            resource("ArtifactGenerator", "all", generator),
            kustomization("dns", "dns", from("OCIRepository", "flux-system")),
            kustomization("web", "apps/web", from("ExternalArtifact", "web")),
        ],
    );
    project.write("clusters/dns/a.yaml", config_map("dns", "one"));
    project.write("clusters/apps/web/a.yaml", config_map("web", "one"));
    assert_eq!(Vec::from_iter(built(&project).0.keys()), ["dns", "web"]);
}
