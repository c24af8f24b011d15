use serde_json::{Value, json};

use crate::folder::{Folder, assert_says, config_map, names};

const SOPS: &str = "password: ENC[AES256_GCM,data:AAAA,type:str]\nsops:\n  version: 3.9.0\n";

#[tokio::test]
async fn later_and_nearer_values_win() {
    let folder = Folder::new();
    folder.chart("web", "web");
    folder.write(
        "1.yaml",
        "{a: 1, b: 1, c: 1, d: 1, e: 1, map: {kept: 1, gone: 1}}",
    );
    folder.write("2.yaml", "\u{feff}b: 2\r\nc: 2\r\n");
    folder.write("4.yaml", "{d: 4, e: 4}");
    folder.write("empty.yaml", "# nothing yet\n");
    let request = folder.engine(
        "valuesFiles: [1.yaml, 2.yaml, empty.yaml]\nvalues: {c: 3, d: 3}\ncomponents:
- {name: web, chart: web, valuesFiles: [4.yaml], values: {e: 5, map: {gone: null}}}
- {name: idle, chart: absent, enabled: false}",
    );
    let mut packages = folder.load(&request).await.packages;
    let expected =
        json!({"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "map": {"kept": 1, "gone": null}});
    assert_eq!(
        Value::from(packages.remove("web").unwrap().values),
        expected
    );
    assert!(packages.is_empty());
}

#[tokio::test]
async fn values_from_is_left_out_with_a_note_when_there_is_no_cluster() {
    let folder = Folder::new();
    let resolved = folder
        .load(&folder.engine("valuesFrom: [{kind: Secret, name: login}]"))
        .await;
    assert_says(&resolved.notes.concat(), &["left out: Secret login"]);
}

#[tokio::test]
async fn plain_manifests_and_crd_folders_are_components() {
    let folder = Folder::new();
    folder.write("plain/one.yml", config_map("one"));
    folder.write("crds/README.md", "Not a manifest.");
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n";
    folder.write(
        "crds/deep/a.yaml",
        format!("{crd}metadata: {{name: as.example.com}}"),
    );
    let request = folder.engine("components: [{name: a, chart: plain}, {name: b, crds: [crds]}]");
    let packages = folder.load(&request).await.packages;
    assert_eq!(names(&packages["a"]), ["one"]);
    assert_eq!(names(&packages["b"]), ["as.example.com"]);
}

fn depend(folder: &Folder, chart: &str, on: &str) {
    let dependency = format!("{{name: {on}, version: ^1.0.0, repository: 'file://../{on}'}}");
    let about =
        format!("apiVersion: v2\nname: {chart}\nversion: 1.0.0\ndependencies: [{dependency}]");
    folder.write(&format!("{chart}/Chart.yaml"), about);
}

#[tokio::test]
async fn file_dependencies_are_loaded_in_depth() {
    let folder = Folder::new();
    for name in ["web", "cache", "base"] {
        folder.chart(name, name);
    }
    depend(&folder, "web", "cache");
    depend(&folder, "cache", "base");
    let request = folder.engine("components: [{name: web, chart: web}]");
    assert_eq!(
        names(&folder.load(&request).await.packages["web"]),
        ["base", "cache", "web"]
    );

    let stale = "dependencies: [{name: cache, version: 0.9.0, repository: 'file://../cache'}]";
    let lock = folder.write("web/Chart.lock", stale);
    assert_says(
        &folder.refusal(&request).await,
        &["web/Chart.lock", "helm dependency update"],
    );

    std::fs::remove_file(lock).unwrap();
    depend(&folder, "base", "web");
    assert_says(
        &folder.refusal(&request).await,
        &["does it depend on itself?"],
    );
}

#[tokio::test]
async fn dependencies_that_multiply_are_refused() {
    let folder = Folder::new();
    for level in 0..12 {
        let next = format!("'file://../c{}'", level + 1);
        let names = ["a", "b", "c", "d"].map(|it| format!("{{name: {it}, repository: {next}}}"));
        let about = format!(
            "{{name: c, version: 1.0.0, dependencies: [{}]}}",
            names.join(", ")
        );
        folder.write(&format!("c{level}/Chart.yaml"), about);
    }
    folder.chart("c12", "last");
    let request = folder.engine("components: [{name: web, chart: c0}]");
    assert_says(&folder.refusal(&request).await, &["past the limit of 1000"]);
}

#[tokio::test]
async fn what_cannot_be_applied_as_it_stands_is_refused_by_name() {
    let folder = Folder::new();
    folder.chart("web", "web");
    folder.write("secret/login.yaml", SOPS);
    folder.write("overlay/kustomization.yaml", "resources: [a.yaml]");
    folder.write("list.yaml", "- a");
    for (fields, part) in [
        ("chart: absent", "chart absent does not exist"),
        (
            "chart: web, valuesFiles: [secret/login.yaml]",
            "encrypted with SOPS",
        ),
        ("chart: overlay", "overlay/a.yaml does not exist"),
        (
            "crds: [overlay]",
            "overlay/kustomization.yaml: this is a Kustomize folder",
        ),
        (
            "chart: web, valuesFiles: [list.yaml]",
            "list.yaml is not a map of values",
        ),
        ("chart: web, crds: [absent]", "absent does not exist"),
    ] {
        let request = folder.engine(&format!("components: [{{name: web, {fields}}}]"));
        assert_says(&folder.refusal(&request).await, &["component `web`", part]);
    }
}
