//! `*.tera` templates.

use crate::fixture::{refusal, render};

#[test]
fn tera_and_go_templates_share_a_chart_and_its_context() {
    let template = r#"kind: Service
{% include "_name.tera" %}
ports: {{- Values.ports | to_yaml | nindent(width=2) }}
text: {{ Values.text | quote }} # {{ Values.replicas + 1 }} {{ Files["a.txt"] | b64enc }} {{ Template.Name }}
new: {{ Capabilities.KubeVersion.Version | semver_compare(range=">=1.30") }} # {{ "v1" in Capabilities.APIVersions }}"#;
    let output = render(&[
        (
            "values.yaml",
            "{replicas: 1000000, text: <a>, ports: [{port: 80}]}",
        ),
        ("a.txt", "hi"),
        (
            "templates/_name.tera",
            "name: {{ Release.Name }}-{{ Chart.Version }}",
        ),
        ("templates/a.yaml", "kind: Deployment"),
        ("templates/b.yaml.tera", template),
        ("templates/NOTES.txt.tera", "["),
    ]);
    let expected = r#"---
# Source: cases/templates/b.yaml.tera
kind: Service
name: cases-1.0.0
ports:
  - port: 80
text: "<a>" # 1000001 aGk= cases/templates/b.yaml.tera
new: true # true
---
# Source: cases/templates/a.yaml
kind: Deployment
"#;
    assert_eq!(output.unwrap(), expected);
}

#[test]
fn faults_and_excess_are_refused() {
    for (template, expected) in [
        ("\n{{ Values.absent.deeper }}", "cases/templates/a.tera:2:"),
        ("{% if %}", "cases/templates/a.tera:1:"),
        (
            r#"{{ Values.absent | required(message="set it") }}"#,
            "set it",
        ),
        (r#"{% include "a.tera" %}"#, "a.tera"),
        (
            "{% for a in range(end=9999) %}{% for b in range(end=9999) %}{% endfor %}{% endfor %}",
            "which is the limit",
        ),
        (
            r#"{% set a = "" | nindent(width=1000000) %}{% for b in range(end=99) %}{{ a }}{% endfor %}"#,
            "64 MiB",
        ),
    ] {
        let error = refusal(render(&[("templates/a.tera", template)]));
        assert!(error.contains(expected), "{template}: {error}");
    }
}
