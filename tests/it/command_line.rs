//! What every command has in common, and the small commands.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;

use crate::support::{Project, Run, assert_says, config_map, eventually, named};

#[test]
fn usage_errors_exit_with_1_and_help_with_0() {
    let project = Project::offline();
    for line in [
        "",
        "plan",
        "plan engine.yaml --nope",
        "apply engine.yaml --timeout 5",
        "plan a --from b --out c",
    ] {
        assert!(!project.fails(line).is_empty(), "{line}");
    }
    assert_says(&project.succeeds("--help").stdout, &["Examples:"]);
    assert_says(
        &project.fails("plan absent.yaml --from v1"),
        &["cannot read absent.yaml"],
    );
    project.release(&[config_map("one", "a")]);
    assert_says(&project.fails("plan engine.yaml"), &["kubeconfig"]);
}

#[test]
fn closed_pipe_is_no_error() {
    let project = Project::offline();
    project.release(&[config_map("one", "a")]);
    for line in [
        "crds",
        "completions bash",
        "--help",
        "plan engine.yaml --from engine.yaml",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            Run::of(project.command(line).stdout(writer))
                .exits(0)
                .stderr,
            "",
            "{line}"
        );
    }
}

#[test]
fn works_as_a_kubectl_plugin() {
    let project = Project::offline();
    let plugin = project.path("kubectl-secateur");
    std::os::unix::fs::symlink(Project::binary(), &plugin).unwrap();
    let help = Run::of(project.program(plugin).args(["plan", "--help"]))
        .exits(0)
        .stdout;
    assert_says(&help, &["Usage: kubectl secateur plan"]);
}

#[test]
fn crds_completions_and_man_pages_are_printed() {
    let project = Project::offline();
    let crds =
        secateur_renderer::yaml::documents("crds", project.succeeds("crds").stdout.as_bytes())
            .unwrap();
    let kinds: Vec<_> = crds
        .iter()
        .map(|crd| &crd["spec"]["names"]["kind"])
        .collect();
    assert_eq!(kinds, ["Engine", "InternalEngineComponent"]);
    assert_says(
        &project.succeeds("completions zsh").stdout,
        &["--fail-on-prune"],
    );
    project.succeeds("man .");
    assert_says(&project.read("secateur-plan.1"), &["REF|FILE"]);
}

#[test]
fn init_writes_an_engine_that_plans() {
    let project = Project::offline();
    assert_says(&project.fails("init"), &["no Chart.yaml"]);
    for (index, path) in [
        "My Shop/no",
        "My Shop/a/web",
        "My Shop/b/web",
        "My Shop/no/charts/sub",
    ]
    .iter()
    .enumerate()
    {
        project.chart(path, &[config_map(&format!("map-{index}"), "a")]);
    }
    project.write(
        "My Shop/lib/Chart.yaml",
        "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
    );
    let run = |line: &str| Run::of(project.command(line).current_dir(project.path("My Shop")));
    assert_says(
        &run("init --name Bad").exits(1).stderr,
        &["`Bad` cannot be"],
    );
    assert_says(&run("init").exits(0).stdout, &["3 components"]);
    assert_says(
        &project.read("My Shop/engine.yaml"),
        &["name: my-shop", "name: web-2"],
    );
    let plan = run("plan engine.yaml --from engine.yaml -o json")
        .exits(0)
        .json();
    assert_eq!(named(&plan, "unchanged").len(), 4);
    assert_says(&run("init").exits(1).stderr, &["exists already"]);
}

#[test]
fn sandbox_runs_a_command_and_gives_its_exit_code() {
    let project = Project::offline();
    project.release(&[config_map("one", "a")]);
    let mut command = project.command("sandbox --");
    command
        .arg(Project::binary())
        .args(["plan", "engine.yaml", "--detailed-exitcode"]);
    assert_says(&Run::of(&mut command).exits(2).stdout, &["1 to create"]);
}

#[test]
fn ctrl_c_removes_the_sandbox() {
    let project = Project::offline();
    let mut sandbox = project
        .command("sandbox")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let line = BufReader::new(sandbox.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let kubeconfig = PathBuf::from(
        line.trim_start_matches("export KUBECONFIG=")
            .trim_matches('\''),
    );
    let existed = kubeconfig.exists();
    Run::of(
        project
            .program("sh")
            .args(["-c", &format!("kill -INT {}", sandbox.id())]),
    )
    .exits(0);
    assert!(sandbox.wait().unwrap().success() && existed);
    eventually("its folder is gone", || !kubeconfig.exists());
}

#[test]
fn release_archive_works_with_no_other_program() {
    let project = Project::offline();
    let mut pack = project.program(Project::shipped("scripts/release-archive"));
    let archive = Run::of(pack.arg("dist").arg(Project::binary()))
        .exits(0)
        .stdout;
    Run::of(
        project
            .program("tar")
            .args(["--strip-components=1", "-xf", archive.trim()]),
    )
    .exits(0);
    assert!(project.path("share/man/man1/secateur-apply.1").exists());
    project.release(&[config_map("one", "a")]);
    project.git(&["init"]);
    project.git(&["add", "engine.yaml", "charts"]);
    project.git(&["commit", "-m", "first"]);
    project.release(&[config_map("two", "a")]);
    let mut plan = project.program(project.path("bin/kubectl-secateur"));
    plan.env("PATH", "")
        .args(["plan", "engine.yaml", "--from", "HEAD", "-o", "json"]);
    assert_eq!(named(&Run::of(&mut plan).exits(0).json(), "prune"), ["one"]);
}
