use secateur_engine::Request;

use crate::folder::{Folder, HEAD, assert_says};

const SPEC: &str = "spec:
  targetNamespace: shop
  components:
  - {name: web, chart: web, values: {city: Köln}}
  - {name: api, chart: web, values: {city: Köln}}
";

#[tokio::test]
async fn key_with_nothing_after_it_is_not_set() {
    let folder = Folder::new();
    let request = folder.engine("valuesFiles:\nprune:\nvalues: {gone: }");
    let spec = folder.load(&request).await.engine.spec;
    assert_eq!((spec.values_files.len(), spec.prune), (0, None));
    assert!(spec.values["gone"].is_null());
}

/// A copy of the key for each item, or a row for each of its letters, would be many gigabytes.
#[tokio::test]
async fn huge_key_over_many_items_is_refused_like_any_other() {
    let folder = Folder::new();
    let (key, items) = ("k".repeat(1 << 20), "a,".repeat(100_000));
    let request = folder.engine(&format!("? {key}\n: [{items}]"));
    assert_says(
        &folder.refusal(&request).await,
        &["unknown field", "expected one of"],
    );
}

#[tokio::test]
async fn unknown_field_shows_its_line_and_the_nearest_name() {
    let folder = Folder::new();
    let request = folder.engine("components:\n- name: web\n  dependOn: [api]");
    let expected = "\
unknown field `dependOn` in component `web`
 --> engine.yaml:8:5
  |
8 |     dependOn: [api]
  |     ^^^^^^^^ did you mean `dependsOn`?";
    assert_eq!(folder.refusal(&request).await, expected);
}

#[tokio::test]
async fn ambiguous_yaml_is_refused_with_its_cause() {
    let folder = Folder::new();
    let version = "components:\n- name: web\n  chart: {name: a, repository: b, version: 1.10}";
    let cases: [(&str, &[&str]); 8] = [
        (version, &["`1.10` as a number", "\"1.10\"", ":8:"]),
        ("components:\n- name: no", &["`no` as a boolean", "\"no\""]),
        (
            "components:\n- {name: a, chart: 1.10}",
            &["`1.10` as a number"],
        ),
        (
            "adopt: true\nadopt: false",
            &["`spec.adopt` is given twice", ":7:"],
        ),
        ("prune: {mode: approve}", &["did you mean `Approve`?"]),
        (
            "valuesFiles: one.yaml",
            &["`valuesFiles`", "expected a list"],
        ),
        ("components:\n- chart: web", &["missing field `name`"]),
        ("components: [", &["invalid YAML"]),
    ];
    for (spec, parts) in cases {
        assert_says(&folder.refusal(&folder.engine(spec)).await, parts);
    }
}

#[tokio::test]
async fn file_that_is_no_engine_is_refused() {
    let folder = Folder::new();
    let cases: [(Vec<u8>, &str); 8] = [
        (
            format!("{HEAD}spec:\n\ttargetNamespace: a\n").into(),
            "a tab is used as indentation",
        ),
        ("# nothing\n".into(), "engine.yaml is empty"),
        ("- a\n".into(), "not an Engine"),
        ("kind: engine\n".into(), "did you mean `Engine`?"),
        (format!("{HEAD}sepc: {{}}\n").into(), "did you mean `spec`?"),
        (
            format!("{HEAD}{SPEC}---\n{HEAD}{SPEC}").into(),
            "has 2 documents",
        ),
        (b"kind: K\xF6ln".into(), "save it as UTF-8"),
        (vec![b' '; (4 << 20) + 1], "larger than the limit of 4 MiB"),
    ];
    for (bytes, part) in cases {
        let request = Request::file(folder.write("engine.yaml", bytes));
        assert_says(&folder.refusal(&request).await, &[part]);
    }
}
