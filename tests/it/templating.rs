//! `template` and its flags, beside `helm template`. What a chart renders to is tested in `renderer/`.

use crate::support::{Project, Run, assert_says};

fn project() -> Project {
    let project = Project::offline();
    let templates = [
        "kind: Service\n# {{ .Release }} {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has \"b/v1\" }}\n",
        "kind: Secret\n# {{ printf \"%#v\" .Values.AsMap }}\n---\nkind: Job\n",
        "kind: Job\nmetadata: {annotations: {helm.sh/hook: pre-install}}\n",
        "kind: Pod\nmetadata: {annotations: {helm.sh/hook: test}}\n",
    ];
    project.chart("web", &templates.map(String::from));
    project.write("web/crds/tours.yaml", "kind: CustomResourceDefinition\n");
    project.write("one.yaml", "a: {b: 1, c: 1}\nfile: 1\n");
    project.write("two.yaml", "\u{feff}a:\r\n  b: 2\r\n");
    project
}

fn helm(project: &Project, line: &str) -> Run {
    Run::of(project.program("helm").args(line.split_whitespace())).exits(0)
}

#[test]
fn flags_mean_what_they_mean_to_helm() {
    let project = project();
    helm(&project, "package web");
    for line in [
        "template web",
        "template shop ./web -n other --is-upgrade --kube-version 1.31 -a a/v1,b/v1 --include-crds",
        "template shop web-1.0.0.tgz --skip-tests",
        "template shop web --no-hooks -f one.yaml,two.yaml",
        "template shop web --set-literal x=5 --set-string x=4,s=4 --set x=3,i=3 --set-json j=2 -f one.yaml",
        "template shop web --set-file file=one.yaml --set file=1",
        "template shop web -s templates/001.yaml -s templates/000.yaml",
    ] {
        assert_eq!(
            project.succeeds(line).stdout,
            helm(&project, line).stdout,
            "{line}"
        );
    }
}

#[test]
fn output_dir_gets_helms_files() {
    let project = project();
    let line = "template shop web --include-crds --output-dir out";
    let names = [
        "crds/tours",
        "templates/000",
        "templates/001",
        "templates/002",
    ];
    let files = || names.map(|name| project.read(&format!("out/web/{name}.yaml")));
    let expected = (helm(&project, line).stdout, files());
    std::fs::remove_dir_all(project.path("out")).unwrap();
    assert_eq!((project.succeeds(line).stdout, files()), expected);
}

#[test]
fn values_can_come_from_standard_input() {
    let project = project();
    let mut command = project.command("template web -f -");
    command.stdin(std::fs::File::open(project.path("one.yaml")).unwrap());
    let expected = project.succeeds("template web -f one.yaml").stdout;
    assert_eq!(Run::of(&mut command).exits(0).stdout, expected);
}

#[test]
fn bad_input_exits_1_and_prints_nothing() {
    let project = project();
    project.write("tabs.yaml", "a:\n\tb: 1\n");
    for (line, part) in [
        ("template shop ./absent", "cannot read the chart ./absent"),
        (
            "template shop web/absent",
            "the chart web/absent does not exist",
        ),
        ("template Shop web", "lower-case"),
        (
            "template shop web -f absent.yaml",
            "cannot read absent.yaml",
        ),
        ("template shop web -f tabs.yaml", "tabs.yaml:2:1"),
        ("template shop web --set a", "expected key=value"),
        (
            "template shop web --kube-version new",
            "not a Kubernetes version",
        ),
        (
            "template shop web -s templates/absent.yaml",
            "templates/absent.yaml",
        ),
    ] {
        let run = project.run(line).exits(1);
        assert_eq!(run.stdout, "", "{line}");
        assert_says(&run.stderr, &[part]);
    }
}

#[test]
fn a_tera_file_that_grows_without_bound_is_stopped() {
    let project = Project::offline();
    project.chart("web", &[]);
    let doubling =
        "{% set a = \"x\" %}{% for n in range(end=40) %}{% set_global a = a ~ a %}{% endfor %}";
    project.write("web/templates/bomb.yaml.tera", doubling);
    assert_says(
        &project.fails("template web"),
        &["web/templates", "256 MiB, which is the limit"],
    );
}
