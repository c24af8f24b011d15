//! A chart that asks for too much is refused, and the process lives on.

use crate::fixture::{refusal, render};

#[track_caller]
fn assert_refused(files: &[(&str, &str)], expected: &str) {
    let error = refusal(render(files));
    assert!(error.contains(expected) && error.len() < 4000, "{error}");
}

#[test]
fn endless_or_huge_templates_are_refused() {
    let parentheses = format!("{{{{ {}1{} }}}}", "(".repeat(50_000), ")".repeat(50_000));
    let deep_and_recursive = format!(
        r#"{{{{ define "a" }}}}{}{{{{ template "a" }}}}{}{{{{ end }}}}{{{{ template "a" }}}}"#,
        "{{ if 1 }}".repeat(1500),
        "{{ end }}".repeat(1500)
    );
    for (template, expected) in [
        (
            r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#,
            "more than 1000 times",
        ),
        (
            r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#,
            "2000 levels",
        ),
        (
            r#"{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}"#,
            "2000 levels",
        ),
        (&parentheses, "2000 levels"),
        (&"{{ if 1 }}".repeat(50_000), "2000 levels"),
        (&deep_and_recursive, "MiB of stack"),
        (r#"{{ $m := dict }}{{ set $m "a" $m }}"#, "2000 levels"),
        (r#"{{ repeat 1000000000000 "a" }}"#, "which is the limit"),
        ("{{ until 2000000000 }}", "which is the limit"),
        (
            r#"{{ $s := "ab" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}"#,
            "MiB of memory",
        ),
        (
            r#"{{ $s := repeat 1000000 "a" }}{{ range 1000 }}{{ $s }}{{ end }}"#,
            "MiB of memory",
        ),
        (
            r#"{{ $s := repeat 1000000 "a" }}{{ range 70 }}{{ $s }}{{ end }}"#,
            "more than 64 MiB",
        ),
        (
            r#"{{ $s := repeat 9000000 "a" }}{{ range 1000000000 }}{{ $_ := empty $s }}{{ end }}"#,
            "steps",
        ),
        (r#"{{ repeat 100001 "a:\n---\n" }}"#, "100000 documents"),
    ] {
        assert_refused(&[("templates/a.yaml", template)], expected);
    }
}

#[test]
fn yaml_bombs_are_refused() {
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    let mut chain = "a0: &a0 x\n".to_owned();
    for level in 1..300 {
        let alias = format!("*a{},", level - 1);
        bomb += &format!("a{level}: &a{level} [{}]\n", alias.repeat(9));
        chain += &format!("a{level}: &a{level} [{alias}]\n");
    }
    for (text, expected) in [
        (&bomb, "aliases expand"),
        (&chain, "200 levels"),
        (&"[".repeat(100_000), "200 levels"),
        (&"- ".repeat(100_000), "200 levels"),
    ] {
        assert_refused(&[("values.yaml", text)], expected);
        assert_refused(&[("templates/a.yaml", text)], expected);
    }
}

#[test]
fn small_yaml_bombs_add_up() {
    let bomb = format!(
        "a: &a {}\nb: [{}]\n",
        "x".repeat(10_000),
        "*a,".repeat(1_000)
    );
    let documents = format!("{bomb}---\n").repeat(10);
    assert_refused(&[("values.yaml", &documents)], "aliases expand");
    assert_refused(&[("templates/a.yaml", &documents)], "aliases expand");

    let paths = |at| ["Chart", "values"].map(|name| format!("charts/{at}/{name}.yaml"));
    let paths: Vec<_> = (0..10).flat_map(paths).collect();
    let texts = ["{name: sub, version: 1.0.0}", &bomb].into_iter().cycle();
    let files: Vec<_> = paths.iter().map(String::as_str).zip(texts).collect();
    assert_refused(&files, "aliases expand");

    let repeated = r#"{{ range 1000 }}{{ $_ := fromYaml ($.Files.Get "bomb") }}{{ end }}"#;
    assert_refused(&[("bomb", &bomb), ("templates/a.yaml", repeated)], "steps");
}

#[test]
fn aliases_cannot_multiply_subcharts_without_bound() {
    let alias = |number| format!("{{name: sub, version: 1.0.0, alias: a{number}}},");
    let aliases: String = (0..10).map(alias).collect();
    let parent = format!("{{name: sub, version: 1.0.0, dependencies: [{aliases}]}}");
    let paths: Vec<_> = (0..10)
        .map(|depth| "charts/sub/".repeat(depth) + "Chart.yaml")
        .collect();
    let mut files: Vec<_> = paths
        .iter()
        .map(|path| (path.as_str(), parent.as_str()))
        .collect();
    files[9].1 = "{name: sub, version: 1.0.0}";
    assert_refused(&files, "1000 subcharts");
}

#[test]
fn schema_references_cannot_multiply_or_loop() {
    let level = |at: usize| {
        let next = format!(r##"{{"$ref": "#/$defs/{}"}}"##, at + 1);
        format!(r#""{at}": {{"allOf": [{next}, {next}]}},"#)
    };
    let levels: String = (0..60).map(level).collect();
    for last in ["{}", r##"{"$ref": "#/$defs/0"}"##] {
        let schema = format!(r##"{{"$ref": "#/$defs/0", "$defs": {{{levels} "60": {last}}}}}"##);
        assert_refused(&[("values.schema.json", &schema)], "which is the limit");
    }
}

#[test]
fn large_file_is_refused() {
    assert_refused(
        &[("big", &"a".repeat((5 << 20) + 1))],
        "big is larger than 5 MiB",
    );
}

#[test]
fn a_thousand_subcharts_are_the_limit() {
    let chart = |at| {
        (
            format!("charts/{at}/Chart.yaml"),
            format!("{{name: s{at}, version: 1.0.0}}"),
        )
    };
    let charts: Vec<_> = (0..1001).map(chart).collect();
    let files: Vec<_> = charts
        .iter()
        .map(|(path, text)| (&**path, &**text))
        .collect();
    assert_eq!(render(&files[..1000]).unwrap(), "\n");
    assert_refused(&files, "1000 subcharts");
}

#[test]
fn files_from_any_source_may_be_64_folders_deep() {
    let path = |depth| "d/".repeat(depth) + "file";
    assert_eq!(render(&[(&path(64), "")]).unwrap(), "\n");
    assert_refused(&[(&path(65), "")], "64 folders deep");
}

#[test]
fn helmignore_may_hold_16_kib_of_rules() {
    let rules = "a".repeat(16 << 10);
    assert_eq!(render(&[(".helmignore", &rules)]).unwrap(), "\n");
    assert_refused(&[(".helmignore", &(rules + "a"))], "16 KiB");
}

#[test]
fn printf_reads_a_format_of_open_brackets_once() {
    let template = r#"n: {{ printf (repeat 500000 "%[d") | len }}"#;
    assert!(
        render(&[("templates/a.yaml", template)])
            .unwrap()
            .ends_with("n: 6500000\n")
    );
}

#[test]
fn helmignore_cannot_take_without_bound_to_match() {
    let (rule, name) = ("*z".repeat(8000) + "*", "a".repeat(20_000));
    assert_refused(
        &[(".helmignore", &rule), (&name, "")],
        "matching takes more than",
    );
}
