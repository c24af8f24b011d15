//! Seeded templates, values and YAML, given to Helm and to us. `FUZZ_ROUNDS` makes a run longer.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::charts::template;
use crate::fixture::{chart_files, helm};
use crate::fuzz::{YAML_PIECES, noise, rounds};

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 5 } else { 9 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => json!([0.0, 1.0, -2.5, 1e6, 1e21][rng.usize(..5)]),
        3 | 4 => pick(rng, &["", "a", "yes", "1", "two\nlines", "é: #"]).into(),
        5 => (0..rng.usize(..3)).map(|_| value(rng, depth - 1)).collect(),
        _ => map(rng, depth - 1),
    }
}

fn map(rng: &mut Rng, depth: usize) -> Value {
    let entry = |_| (pick(rng, &["a", "b", "c", "global"]), value(rng, depth));
    (0..4).map(entry).collect()
}

fn expression(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 || rng.usize(..4) == 0 {
        let terms = [
            ".",
            "$v",
            "$.Values.a",
            "$.Values.b",
            "($.Values.c).a",
            "0",
            "2",
            "1.5",
            "\"a\"",
            "true",
            "list",
        ];
        return pick(rng, &terms).into();
    }
    let (a, b) = (expression(rng, depth - 1), expression(rng, depth - 1));
    let unary = [
        "not", "len", "toJson", "toYaml", "quote", "kindOf", "empty", "int", "toString",
    ];
    let binary = [
        "and",
        "or",
        "eq",
        "lt",
        "index",
        "list",
        "default",
        "print",
        "printf \"%5v|%d\"",
        "dict \"a\" 1",
    ];
    match rng.usize(..3) {
        0 => format!("({a} | {})", pick(rng, &unary)),
        1 => format!("({a} | {} {b})", pick(rng, &binary)),
        _ => format!("({} {a} {b})", pick(rng, &binary)),
    }
}

fn body(rng: &mut Rng, depth: usize) -> String {
    let value = expression(rng, 2);
    let (open, close) = (pick(rng, &["{{ ", " {{- "]), pick(rng, &[" }}", " -}} "]));
    match rng.usize(..if depth == 0 { 3 } else { 6 }) {
        0 | 1 => format!("{open}{value}{close}"),
        2 => format!("{open}$v {} {value}{close}", pick(rng, &[":=", "="])),
        3 => body(rng, depth - 1) + "," + &body(rng, depth - 1),
        _ => {
            let keyword = pick(
                rng,
                &["if", "with", "with $v :=", "range", "range $k, $v :="],
            );
            let (first, second) = (body(rng, depth - 1), body(rng, depth - 1));
            format!("{open}{keyword} {value}{close}{first}{{{{ else }}}}{second}{{{{ end }}}}")
        }
    }
}

/// Compares line by line, and shows the line of `file` that differs.
fn assert_same_lines(values: &str, file: &str) {
    let files = chart_files(&[("values.yaml", values), ("templates/a.yaml", file)]);
    let (ours, helms) = (
        template(&files, &[]).expect("we render it"),
        helm(&files, &[]),
    );
    let helms = helms.unwrap_or_else(|| panic!("Helm refuses {values}\n{file}"));
    let lines = file.lines().zip(helms.lines().zip(ours.lines()).skip(2));
    let differences: Vec<_> = lines
        .filter(|(_, (helm, ours))| helm != ours)
        .map(|(line, (helm, ours))| format!("{line}\nhelm: {helm}\nours: {ours}"))
        .collect();
    assert!(ours == helms, "{values}\n{}", differences.join("\n"));
}

#[test]
fn templates_agree_with_helm() {
    for seed in rounds(4) {
        let rng = &mut Rng::with_seed(seed);
        let values = map(rng, 2).to_string();
        let (mut accepted, mut refused) = (String::new(), Vec::new());
        for _ in 0..150 {
            let text = format!("{{{{ $v := 1 }}}}{}", body(rng, 3));
            let line =
                format!("# {{{{ tpl `{{{{ with .Values }}}}{text}{{{{ end }}}}` . | quote }}}}\n");
            let files = chart_files(&[("values.yaml", &values), ("templates/a.yaml", &line)]);
            match template(&files, &[]) {
                Ok(_) => accepted += &line,
                Err(error) => refused.push((files, format!("{values}\n{line}{error}"))),
            }
        }
        assert_same_lines(&values, &accepted);
        // Each refusal takes a run of Helm.
        for (files, case) in refused.iter().take(5) {
            assert_eq!(helm(files, &[]), None, "{case}");
        }
    }
}

#[test]
fn values_of_subcharts_agree_with_helm() {
    for seed in rounds(15) {
        let rng = &mut Rng::with_seed(seed);
        let mut layer = |subchart: &str| {
            let mut values = map(rng, 2);
            values[subchart] = map(rng, 2);
            values.to_string()
        };
        let (given, top, sub, leaf) = (layer("sub"), layer("sub"), layer("leaf"), layer("a"));
        let listed = "dependencies: [{name: sub, version: '*', condition: a.b, import-values: [{child: a, parent: b}]}]";
        let chart = format!(
            "apiVersion: v2\nname: top\nversion: 1.0.0\n{}",
            pick(rng, &["", listed])
        );
        let files = chart_files(&[
            ("Chart.yaml", &chart),
            ("values.yaml", &top),
            ("templates/a.yaml", "# {{ toJson .Values }}"),
            ("charts/sub/Chart.yaml", "{name: sub, version: 1.0.0}"),
            ("charts/sub/values.yaml", &sub),
            (
                "charts/sub/charts/leaf/Chart.yaml",
                "{name: leaf, version: 1.0.0}",
            ),
            ("charts/sub/charts/leaf/values.yaml", &leaf),
        ]);
        let flag = format!("--set-json={given}");
        assert_eq!(
            template(&files, &[&flag]).ok(),
            helm(&files, &[&flag]),
            "{flag} {files:#?}"
        );
    }
}

#[test]
fn yaml_agrees_with_helm() {
    for seed in rounds(1) {
        let rng = &mut Rng::with_seed(seed);
        let line = |_| {
            let text = json!(format!(
                "k:{}{}",
                pick(rng, &[" ", "\n", "\n  "]),
                noise(rng, YAML_PIECES, 8)
            ));
            format!(
                "# {{{{ with fromYaml {text} }}}}{{{{ if .Error }}}}error{{{{ else }}}}{{{{ toJson . }}}}{{{{ end }}}}{{{{ end }}}}\n"
            )
        };
        assert_same_lines("", &(0..3_000).map(line).collect::<String>());
    }
}
