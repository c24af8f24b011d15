use secateur_engine::Request;

use crate::folder::{Folder, HEAD, assert_says};

const SPEC: &str = "spec:
  targetNamespace: shop
  components:
  - {name: web, chart: web, values: {city: Köln}}
  - {name: api, chart: web, values: {city: Köln}}
";

#[tokio::test]
async fn files_as_people_save_them_give_the_same_engine() {
    let clean = format!("{HEAD}{SPEC}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let marked = format!("\u{feff}{clean}");
    let anchored = "spec:\n  targetNamespace: shop\n  valuesFiles:\n  components:
  - &web {name: web, chart: web, values: {city: Köln}}\n  - {<<: *web, name: api}";
    let folder = Folder::new();
    let read = async |bytes: &[u8]| {
        let request = Request::file(folder.write("engine.yml", bytes));
        folder
            .loader()
            .engine(&request)
            .await
            .map_err(|error| error.to_string())
    };
    let expected = read(clean.as_bytes()).await.unwrap();
    assert_eq!(expected.spec.components.len(), 2);
    let cases: [(&str, Vec<u8>); 9] = [
        ("BOM", marked.clone().into()),
        ("CRLF", clean.replace('\n', "\r\n").into()),
        ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
        ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
        ("UTF-16 with no BOM", utf16(&clean, u16::to_le_bytes)),
        ("no final newline", clean.trim_end().into()),
        (
            "empty documents",
            format!("# top\n---\n---\n{clean}---\n# end\n").into(),
        ),
        (
            "anchors and an empty key",
            format!("{HEAD}{anchored}").into(),
        ),
        ("JSON", serde_json::to_vec_pretty(&expected).unwrap()),
    ];
    for (case, bytes) in cases {
        assert_eq!(read(&bytes).await.as_ref(), Ok(&expected), "{case}");
    }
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
            &["`adopt` is given twice", ":7:"],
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
