//! Rendering into objects, as a cluster's render does.

use std::sync::Mutex;

use secateur_renderer::{Context, Error, Lookup, Package};
use serde_json::{Value, json};

use crate::fixture::{chart_files, context, files, package, refusal};

fn chart(files: &[(&str, &str)]) -> Package {
    package(chart_files(files)).expect("a chart")
}

fn objects(package: &Package, context: &Context) -> Value {
    let manifests = package.render(context).expect("a render").manifests;
    manifests
        .into_iter()
        .map(|manifest| manifest.object)
        .collect()
}

/// Has the Secrets `found` and `huge`, fails for `broken`, and notes what it is asked.
#[derive(Default)]
struct Cluster(Mutex<Vec<String>>);

impl Lookup for Cluster {
    fn lookup(
        &self,
        version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, Box<dyn std::error::Error + Send + Sync>> {
        self.0
            .lock()
            .expect("no panic")
            .push(format!("{version} {kind} {namespace}/{name}"));
        match name {
            "found" => Ok(Some(json!({"size": 1_000_000}))),
            "huge" => Ok(Some(json!({"data": "a".repeat(64 << 20)}))),
            "broken" => Err("no route".into()),
            _ => Ok(None),
        }
    }
}

#[test]
fn manifests_hold_crds_hooks_and_list_items_with_their_sources() {
    let mut package = chart(&[
        ("crds/a.yaml", "kind: Own\n---\nkind: Second"),
        (
            "templates/a.yaml",
            "kind: Job\nmetadata: {annotations: {helm.sh/hook: pre-install}}\n---\n# nothing",
        ),
        ("templates/b.yaml", "kind: List\nitems: [{kind: Item}]"),
        ("templates/NOTES.txt", "for {{ .Release.Name }}"),
    ]);
    package.crds = files(&[("outside.yaml", "kind: Outside")]);
    let listed = |package: &Package| {
        let manifests = package.render(&context()).unwrap().manifests.into_iter();
        manifests
            .map(|one| format!("{} {}", one.source, one.object["kind"]))
            .collect::<Vec<_>>()
    };
    let expected = [
        r#"outside.yaml "Outside""#,
        r#"cases/crds/a.yaml "Own""#,
        r#"cases/crds/a.yaml "Second""#,
        r#"cases/templates/b.yaml "Item""#,
        r#"cases/templates/a.yaml "Job""#,
    ];
    assert_eq!(listed(&package), expected);
    assert_eq!(
        package.render(&context()).unwrap().notes.unwrap(),
        "for cases"
    );
    package.chart = package.chart.templates_only();
    assert_eq!(listed(&package), [expected[0], expected[3], expected[4]]);
}

#[test]
fn block_scalar_at_the_end_of_a_document_keeps_its_line_break() {
    let package = chart(&[("templates/a.yaml", "a: |\n  text\n---\nb: 1.0")]);
    assert_eq!(
        objects(&package, &context()),
        json!([{"a": "text\n"}, {"b": 1}])
    );
}

#[test]
fn folder_without_chart_yaml_is_plain_manifests() {
    let plain = |entries: &[(&str, &str)]| package(files(entries));
    let folder = [
        ("a.yml", "a: '{{ 1 }}'"),
        ("b/c.json", "{\"b\": 1}"),
        ("README.md", "["),
        (".ci/d.yaml", "["),
    ];
    assert_eq!(
        objects(&plain(&folder).unwrap(), &context()),
        json!([{"a": "{{ 1 }}"}, {"b": 1}])
    );
    assert_eq!(objects(&plain(&[]).unwrap(), &context()), json!([]));
    for (path, text, expected) in [
        ("kustomization.yaml", "", "Kustomize"),
        ("web/Chart.yaml", "", "a chart inside"),
        ("Chart.YAML", "", "must be named Chart.yaml"),
        ("README.md", "", "no Chart.yaml"),
        ("a.yaml", "sops: {mac: x}", "SOPS"),
        ("a.yaml", "- 1", "not a map"),
    ] {
        let error = refusal(plain(&[(path, text)]).and_then(|package| package.render(&context())));
        assert!(error.contains(expected), "{path}: {error}");
    }
}

#[test]
fn lookup_asks_once_and_keeps_integers() {
    let template = r#"{{ range list "found" "absent" "found" }}
{{ . }}: "{{ (lookup "v1" "Secret" "ns" .).size }}"{{ end }}"#;
    let (package, cluster) = (chart(&[("templates/a.yaml", template)]), Cluster::default());
    let context = Context {
        lookup: Some(&cluster),
        ..context()
    };
    assert_eq!(
        objects(&package, &context),
        json!([{"found": "1000000", "absent": ""}])
    );
    assert_eq!(
        *cluster.0.lock().unwrap(),
        ["v1 Secret ns/found", "v1 Secret ns/absent"]
    );
    assert!(package.render(&context).unwrap().used_lookup);
}

#[test]
fn failed_or_endless_lookup_fails_the_render() {
    let cluster = Cluster::default();
    let context = Context {
        lookup: Some(&cluster),
        ..context()
    };
    let render = |template| chart(&[("templates/a.yaml", template)]).render(&context);
    let broken = render(r#"{{ lookup "v1" "Secret" "ns" "broken" }}"#);
    assert!(
        matches!(broken, Err(Error::Lookup { source, .. }) if source.to_string() == "no route")
    );
    let endless = render(r#"{{ range 2000 }}{{ lookup "v1" "Secret" "ns" (print .) }}{{ end }}"#);
    assert!(refusal(endless).contains("1000 objects"));
    let huge = render(r#"{{ $_ := lookup "v1" "Secret" "ns" "huge" }}"#);
    assert!(refusal(huge).contains("larger than 64 MiB"));
}

#[test]
fn random_values_depend_on_the_seed_and_the_place_only() {
    let template = "{{ if .Values.more }}{{ $_ := randAlpha 9 }}{{ end }}v: [{{ range 2 }}{{ randAlpha 20 }},{{ end }}]";
    let mut package = chart(&[
        ("templates/a.yaml", template),
        ("templates/b.yaml", template),
    ]);
    let first = objects(&package, &context());
    assert_ne!(first[0], first[1]);
    assert_ne!(first[0]["v"][0], first[0]["v"][1]);
    assert_ne!(
        first,
        objects(
            &package,
            &Context {
                seed: [8; 32],
                ..context()
            }
        )
    );
    package.values.insert("more".into(), json!(true));
    assert_eq!(first, objects(&package, &context()));
    assert!(package.render(&context()).unwrap().used_seed);
    assert!(!chart(&[]).render(&context()).unwrap().used_seed);
}

#[test]
fn digest_changes_with_each_input() {
    let base = chart(&[("a", "b")]);
    let mut others = [
        base.clone(),
        base.clone(),
        chart(&[("ab", "")]),
        chart(&[
            ("a", "b"),
            ("charts/s/Chart.yaml", "{name: s, version: 1.0.0}"),
        ]),
    ];
    others[0].values.insert("a".into(), json!(1));
    others[1].crds = files(&[("a", "b")]);
    let mut digests: Vec<_> = others.iter().map(|other| other.digest("a", "b")).collect();
    digests.extend([
        base.digest("a", "b"),
        base.digest("ab", ""),
        base.digest("a", "c"),
    ]);
    assert_eq!(
        digests
            .iter()
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        digests.len()
    );
    assert_eq!(base.digest("a", "b"), chart(&[("a", "b")]).digest("a", "b"));
}
