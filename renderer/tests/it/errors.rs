//! What an error tells, and what it keeps to itself.

use serde_json::json;

use crate::fixture::{chart_files, context, package, refusal, render};

#[test]
fn nil_field_shows_the_line_the_values_path_and_the_includes() {
    let error = refusal(render(&[
        ("values.yaml", "hosts: [{name: a}]"),
        (
            "templates/_host.tpl",
            "{{ define \"host\" }}\né: {{ .tls.secret }}\n{{ end }}",
        ),
        (
            "templates/a.yaml",
            "{{ range .Values.hosts }}\n{{ include \"host\" . }}{{ end }}",
        ),
    ]));
    let expected = "\
.Values.hosts[0].tls is not set, so it has no field `secret`
 --> cases/templates/_host.tpl:2:7
2 | é: {{ .tls.secret }}
  |       ^^^^^^^^^^^
  called from cases/templates/a.yaml:2:4";
    assert_eq!(error, expected);
}

#[test]
fn each_fault_names_its_cause_and_place() {
    for (template, cause, place) in [
        ("a\n {{ if 1 }}", "this `if` has no `end`", "a.yaml:2:5"),
        (
            "{{ nope 1 }}",
            "function `nope` is not defined",
            "a.yaml:1:4",
        ),
        ("{{ .Values.a-b }}", "(index . \"a-b\")", "a.yaml:1:13"),
        (
            "{{ upper 1 }}",
            "expected string, but got int",
            "a.yaml:1:10",
        ),
        ("{{ eq 1.0 1 }}", "convert with `int`", "a.yaml:1:4"),
        (
            "{{ required \"set a\" .Values.a }}",
            "required: set a",
            "a.yaml:1:4",
        ),
        (
            "\n{{ tpl \"{{ fail `x` }}\" . }}",
            "<tpl>:1:4",
            "called from cases/templates/a.yaml:2:4",
        ),
        ("a:\n  b: 1\n c: 2", "not lined up", "3 |  c: …"),
    ] {
        let error = refusal(render(&[("templates/a.yaml", template)]));
        assert!(
            error.contains(cause) && error.contains(place),
            "{template}: {error}"
        );
    }
}

#[test]
fn schema_fault_names_the_values_path() {
    let error = refusal(render(&[
        ("values.yaml", "web: {port: http}"),
        (
            "values.schema.json",
            r#"{"properties": {"web": {"properties": {"port": {"type": "integer"}}}}}"#,
        ),
    ]));
    assert!(
        error.contains(r#".Values.web.port: value is not of type "integer""#),
        "{error}"
    );
}

#[test]
fn no_error_shows_a_secret() {
    let secret = "hunter2 {{ hunter2 }}";
    for (path, text) in [
        ("templates/a.yaml", "{{ fail .Values.password }}"),
        ("templates/a.yaml", "{{ fail (b64enc .Values.password) }}"),
        ("templates/a.yaml", "{{ tpl .Values.password . }}"),
        ("templates/a.yaml", "{{ include .Values.password . }}"),
        ("templates/a.yaml", "a: {{ .Values.password | trunc 7 }}: b"),
        (
            "templates/a.yaml.tera",
            "{{ throw(message=Values.password) }}",
        ),
        (
            "values.schema.json",
            r#"{"properties": {"password": {"maxLength": 1}}}"#,
        ),
    ] {
        let mut package = package(chart_files(&[(path, text)])).unwrap();
        package.values.insert("password".into(), json!(secret));
        package.secrets.push(secret.into());
        let shown = format!("{} {package:?}", refusal(package.render(&context())));
        assert!(
            !shown.contains("hunter2") && !shown.contains("aHVudGVy"),
            "{text}: {shown}"
        );
    }
}
