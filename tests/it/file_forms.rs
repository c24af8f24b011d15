//! Files as people save them: each form gives the plan of the clean file, or a message.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Project, Run, assert_says, config_map, named};

type Files = BTreeMap<String, Vec<u8>>;
type Form = fn(&str) -> Vec<u8>;

const ENGINE: &str = "engine.yaml";
const INCLUDED: &str = "base.yaml";
const MCE: &str = "mce.yaml";
const VALUES: &str = "common.yaml";
const MANIFEST: &str = "plain/a.yaml";
const CRD: &str = "crds/a.yaml";
const CHART: &str = "web/Chart.yaml";
const CHART_VALUES: &str = "web/values.yaml";
const TEMPLATE: &str = "web/templates/a.yaml";
const FILES: [&str; 9] = [
    ENGINE,
    INCLUDED,
    MCE,
    VALUES,
    MANIFEST,
    CRD,
    CHART,
    CHART_VALUES,
    TEMPLATE,
];
const ALL_VALUES: &str = "{{ toJson .Values | quote }}";
const SOPS: &str = "a: ENC[AES256_GCM,data:AAAA]\nsops:\n  mac: ENC[AES256_GCM,data:AAAA]\n";

/// Each file starts with a plain key, and most end in a block scalar. Every value is rendered.
fn clean() -> Files {
    let head = "kind: Engine\napiVersion: secateur.dev/v1alpha1\nmetadata:\n  name: shop\nspec:";
    let shows_values = config_map("web", ALL_VALUES);
    let about = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
    let hive = "pkg/templates/charts/toggle/hive-operator";
    let files = [
        (ENGINE, format!("{head}\n  targetNamespace: shop\n  include: {INCLUDED}\n  values:\n    top: |\n      Köln\n")),
        (INCLUDED, format!("{head}\n  valuesFiles: [{VALUES}]\n  components:
  - {{name: plain, chart: plain, crds: [crds]}}\n  - name: web\n    chart: web\n    values:\n      base: |\n        Köln\n")),
        (MCE, "kind: MultiClusterEngine\napiVersion: multicluster.openshift.io/v1\nmetadata:\n  name: mce
spec:\n  nodeSelector:\n    city: |\n      Köln\n".into()),
        (VALUES, "size: 2\ncommon: |\n  Köln\n".into()),
        (MANIFEST, config_map("plain", "|\n    Köln")),
        ("plain/other.yaml", config_map("other", "a")),
        (CRD, "kind: CustomResourceDefinition\napiVersion: apiextensions.k8s.io/v1\nmetadata:
  name: as.example.com\n  annotations:\n    city: |\n      Köln\n".into()),
        (CHART, about.into()),
        (CHART_VALUES, "ratio: 0.5\nown: |\n  Köln\n".into()),
        (TEMPLATE, shows_values.clone()),
        (&format!("{hive}/Chart.yaml"), about.into()),
        (&format!("{hive}/templates/a.yaml"), shows_values),
    ];
    (files
        .into_iter()
        .map(|(path, text)| (path.to_owned(), text.into())))
    .collect()
}

fn text_of(path: &str) -> String {
    String::from_utf8(clean().remove(path).unwrap()).unwrap()
}

fn with(path: &str, content: impl Into<Vec<u8>>) -> Files {
    let mut files = clean();
    files.insert(path.to_owned(), content.into());
    files
}

fn edited(path: &str, old: &str, new: &str) -> Files {
    assert_says(&text_of(path), &[old]);
    with(path, text_of(path).replacen(old, new, 1))
}

/// Moves a file or folder, and what refers to it.
fn moved(old: &str, new: &str) -> Files {
    let files = clean().into_iter().map(|(path, bytes)| {
        let text = String::from_utf8(bytes).unwrap();
        let text = text.replace(&format!("[{old}]"), &format!("[{new}]"));
        let text = ["chart", "include"].iter().fold(text, |text, key| {
            text.replace(&format!("{key}: {old}"), &format!("{key}: {new}"))
        });
        let path = path
            .strip_prefix(old)
            .map_or(path.clone(), |rest| format!("{new}{rest}"));
        (path, text.into())
    });
    files.collect()
}

/// Compares `files` with the clean ones, starting from the document that reads `changed`.
fn plan(files: &Files, changed: &str) -> Run {
    let project = Project::offline();
    for (folder, files) in [("old", &clean()), ("new", files)] {
        for (path, bytes) in files {
            project.write(&format!("{folder}/{path}"), bytes);
        }
    }
    let top = if changed == MCE { MCE } else { ENGINE };
    project.run(&format!("plan new/{top} --from old/{top} -o json"))
}

#[track_caller]
fn assert_same(case: &str, files: &Files, changed: &str) {
    let run = plan(files, changed);
    assert_eq!(run.code, Some(0), "{case}: {}", run.stderr);
    // The MultiClusterEngine has its chart's object and the HiveConfig.
    let (plan, objects) = (run.json(), if changed == MCE { 2 } else { 4 });
    let all = plan["changes"].as_array().unwrap().len();
    let unchanged = named(&plan, "unchanged").len();
    assert_eq!((all, unchanged), (objects, objects), "{case}: {plan}");
    assert!(
        !plan["notes"].to_string().contains("new/"),
        "{case}: {plan}"
    );
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

fn merged(text: &str) -> Vec<u8> {
    let (first, rest) = text.split_once('\n').unwrap();
    format!("<<: [&first {{{first}}}, *first]\n{rest}").into()
}

/// Indented with tabs, which JSON allows.
fn json(text: &str) -> Vec<u8> {
    let value: Value = serde_yaml::from_str(&text.replace(ALL_VALUES, "ALL")).unwrap();
    let json = format!("{value:#}").replace("  ", "\t");
    json.replace("\"ALL\"", ALL_VALUES).into()
}

#[test]
fn every_encoding_and_layout_gives_the_same_plan() {
    // The last column has the files that are refused in that form, as Helm refuses those of a chart.
    let forms: [(&str, Form, &[&str]); 10] = [
        ("BOM", |t| format!("\u{feff}{t}").into(), &[]),
        ("CRLF", |t| t.replace('\n', "\r\n").into(), &[]),
        (
            "UTF-16LE",
            |t| utf16(&format!("\u{feff}{t}"), u16::to_le_bytes),
            &[TEMPLATE],
        ),
        (
            "UTF-16BE",
            |t| utf16(&format!("\u{feff}{t}"), u16::to_be_bytes),
            &[TEMPLATE],
        ),
        ("UTF-16 with no BOM", |t| utf16(t, u16::to_le_bytes), &FILES),
        ("no final newline", |t| t.trim_end().into(), &[]),
        ("leading marker", |t| format!("# top\n---\n{t}").into(), &[]),
        (
            "empty documents",
            |t| format!("---\n# top\n---\n{t}---\n# end\n").into(),
            &[CHART],
        ),
        ("anchors and merge keys", merged, &[]),
        ("JSON", json, &[]),
    ];
    for (form, save, refused) in forms {
        for path in FILES {
            let (case, files) = (
                format!("{path} with {form}"),
                with(path, save(&text_of(path))),
            );
            if refused.contains(&path) {
                assert_says(&plan(&files, path).exits(1).stderr, &[path]);
            } else {
                assert_same(&case, &files, path);
            }
        }
    }
}

#[test]
fn other_names_and_idle_files_give_the_same_plan() {
    for (old, new) in [
        (INCLUDED, "grüne Basis.YML"),
        (VALUES, "für alle/common.json"),
        (MANIFEST, "plain/ä b/c.yml"),
        (MANIFEST, "plain/A.YAML"),
        (CRD, "crds/ä b/c.yml"),
        (CRD, "crds/A.JSON"),
        (TEMPLATE, "web/templates/ä b.YML"),
        ("web", "mein Wëb"),
        ("plain", "schlicht & grün"),
        ("crds", "eigene Ärten"),
    ] {
        assert_same(new, &moved(old, new), new);
    }
    let apple_double = b"\0\x05\x16\x07\xff";
    let joined = format!(
        "\u{feff}{}\u{feff}---\n{}",
        text_of(MANIFEST),
        text_of("plain/other.yaml")
    );
    for (path, content) in [
        ("plain/idle.yaml", &b"# nothing yet"[..]),
        ("crds/idle.yaml", b"# nothing yet\n---\n"),
        ("web/templates/idle.yaml", b"# nothing yet\n"),
        ("plain/._a.yaml", apple_double),
        ("crds/._a.yaml", apple_double),
        (MANIFEST, joined.as_bytes()),
    ] {
        assert_same(path, &with(path, content), path);
    }
    let mut files = edited(INCLUDED, VALUES, "common.yaml, idle.yaml");
    files.insert("idle.yaml".into(), "# nothing yet".into());
    assert_same("values with comments only", &files, VALUES);
}

#[test]
fn tabs_as_indentation_are_refused_in_every_file() {
    // Chart.yaml has no indented line.
    for path in FILES.into_iter().filter(|path| *path != CHART) {
        let said = plan(&edited(path, "\n  ", "\n\t"), path).exits(1).stderr;
        assert_says(
            &said,
            &[
                "a tab is used as indentation",
                path.trim_start_matches("plain/"),
            ],
        );
    }
}

#[test]
fn ambiguous_files_are_refused_with_their_cause() {
    let twice = |path| with(path, text_of(path).repeat(2));
    let versioned = "chart: {name: a, repository: b, version: 1.10}";
    let utf32: Vec<u8> = "\u{feff}a: b\n"
        .chars()
        .flat_map(|c| u32::from(c).to_le_bytes())
        .collect();
    let marked_sops = utf16(&format!("\u{feff}{SOPS}"), u16::to_le_bytes);
    let cases = [
        (
            ENGINE,
            edited(ENGINE, "name: shop", "name: no"),
            "`no` as a boolean",
        ),
        (
            ENGINE,
            edited(ENGINE, "Namespace: shop", "Namespace: 2024"),
            "`2024` as a number",
        ),
        (ENGINE, twice(ENGINE), "`kind` is given twice"),
        (ENGINE, with(ENGINE, "# nothing\n"), "engine.yaml is empty"),
        (
            INCLUDED,
            edited(INCLUDED, "chart: web", versioned),
            "`1.10` as a number",
        ),
        (
            INCLUDED,
            with(INCLUDED, "# nothing\n"),
            "base.yaml is empty",
        ),
        (
            MCE,
            edited(MCE, "name: mce", "name: on"),
            "`on` as a boolean",
        ),
        (MCE, edited(MCE, "spec:", "Spec:"), "did you mean `spec`?"),
        (
            MCE,
            edited(MCE, "spec:\n", ""),
            "unknown field `metadata.nodeSelector`",
        ),
        (
            MCE,
            edited(MCE, "spec:\n", "spec: {}\nspec:\n"),
            "`spec` is given twice",
        ),
        (VALUES, with(VALUES, utf32), "save it as UTF-8"),
        (
            VALUES,
            with(VALUES, marked_sops.clone()),
            "encrypted with SOPS",
        ),
        (
            CHART_VALUES,
            with(CHART_VALUES, marked_sops),
            "encrypted with SOPS",
        ),
        (
            MANIFEST,
            edited(MANIFEST, "plain", "no"),
            "reads it as a boolean",
        ),
        (
            MANIFEST,
            edited(MANIFEST, "plain", "a\n  namespace: 1.10"),
            "reads it as a number",
        ),
        (
            MANIFEST,
            twice(MANIFEST),
            "plain/a.yaml:8: `apiVersion` is given twice",
        ),
        (
            MANIFEST,
            moved(MANIFEST, "plain/a.yaml.txt"),
            "remove `.txt`",
        ),
        (
            MANIFEST,
            with(MANIFEST, b"a: K\xF6ln\n"),
            "save it as UTF-8",
        ),
        (
            MANIFEST,
            with(MANIFEST, text_of(MANIFEST) + SOPS),
            "encrypted with SOPS",
        ),
        (
            CRD,
            with(CRD, text_of(CRD).repeat(1000)),
            "crds/a.yaml:8: `kind` is given twice",
        ),
        (CRD, twice(CRD), "put `---` between two manifests"),
        (
            CRD,
            moved(CRD, "crds/a.yaml~"),
            "no .yaml, .yml or .json file",
        ),
        (CRD, with(CRD, text_of(CRD) + SOPS), "encrypted with SOPS"),
        (
            CHART,
            moved(CHART, "web/Chart.yml"),
            "must be named Chart.yaml",
        ),
        (
            TEMPLATE,
            edited(TEMPLATE, "name: web", "name: yes"),
            "reads it as a boolean",
        ),
        (
            TEMPLATE,
            with(TEMPLATE, config_map("web", "a") + SOPS),
            "encrypted with SOPS",
        ),
    ];
    for (path, files, cause) in cases {
        assert_says(&plan(&files, path).exits(1).stderr, &[cause]);
    }
}

#[test]
fn ambiguous_values_are_read_as_under_helm_with_a_note() {
    let overlay = "name: mce\n  annotations: {secateur.dev/overlay: 'values: {tag: 1.10}'}";
    let cases = [
        (
            VALUES,
            edited(VALUES, "size: 2", "image: {tag: 1.10}"),
            "common.yaml:1: YAML reads `image.tag` as a number",
        ),
        (
            VALUES,
            edited(VALUES, "size: 2", "account: 0123"),
            "`account` as a number",
        ),
        (
            VALUES,
            edited(VALUES, "size: 2", "commit: 1234e56"),
            "`commit` as a number",
        ),
        (
            VALUES,
            edited(VALUES, "size: 2", "size: 2\nsize: 3"),
            "common.yaml:2: `size` is given twice",
        ),
        (
            ENGINE,
            edited(ENGINE, "top:", "tag: 1.10\n    top:"),
            "engine.yaml:9: YAML reads `spec.values.tag`",
        ),
        (
            INCLUDED,
            edited(INCLUDED, "base:", "tag: 2.0\n      base:"),
            "`spec.components.1.values.tag` as a number",
        ),
        (
            MCE,
            edited(MCE, "name: mce", overlay),
            "`values.tag` as a number",
        ),
        (
            CHART_VALUES,
            moved(CHART_VALUES, "web/values.yml"),
            "web/values.yml is not read",
        ),
    ];
    for (path, files, note) in cases {
        let plan = plan(&files, path).exits(0).json();
        assert_eq!(named(&plan, "update"), ["web"], "{note}");
        assert_says(&plan["notes"].to_string(), &[note]);
    }
    let plain = "size: 2\nimage: {tag: '1.10', ratio: 1.25, port: 80, defaultMode: 0644, v: 1.2.0}";
    let plan = plan(&edited(VALUES, "size: 2", plain), VALUES)
        .exits(0)
        .json();
    assert!(!plan["notes"].to_string().contains(VALUES), "{plan}");
}

#[test]
fn blank_file_is_named_in_the_plan() {
    for path in [VALUES, MANIFEST, CRD] {
        let plan = plan(&with(path, ""), path).exits(0).json();
        assert_says(&plan["notes"].to_string(), &[&format!("{path} is empty")]);
    }
}
