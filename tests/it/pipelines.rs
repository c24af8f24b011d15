//! The jobs in docs/pipelines.md, run as they are printed.

use serde_json::Value;

use crate::support::{Api, Project, Run, assert_says, config_map};

fn jobs() -> Vec<Value> {
    let page = std::fs::read_to_string(Project::shipped("docs/pipelines.md")).unwrap();
    let blocks = page
        .split("```yaml\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    blocks
        .map(|block| serde_yaml::from_str(block).unwrap())
        .collect()
}

/// Installed from `origin/main`, with a commit on top that drops `two`.
fn merge_request(name: &str) -> Project {
    let project = Project::on_cluster(name);
    project.release(&[config_map("one", "a"), config_map("two", "a")]);
    project.commit("v1");
    project.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    project.succeeds("apply engine.yaml");
    project.release(&[config_map("one", "a")]);
    project.commit("v2");
    project
}

/// Runs the lines that call secateur, and gives their exit codes.
fn run<'a>(project: &Project, lines: impl Iterator<Item = &'a Value>) -> Vec<Option<i32>> {
    let folder = Project::binary().parent().unwrap().display();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let ours = lines
        .filter_map(Value::as_str)
        .filter(|line| line.starts_with("secateur "));
    let code = |line| {
        let mut shell = project.program("sh");
        shell.env("PATH", &path).env("GITHUB_BASE_REF", "main");
        Run::of(
            shell
                .env("CI_MERGE_REQUEST_DIFF_BASE_SHA", "v1")
                .args(["-ec", line]),
        )
        .code
    };
    ours.map(code).collect()
}

fn assert_previews_then_applies(project: &Project, preview: &[&Value], deploy: &[&Value]) {
    let two = project.object("configmaps", "two");
    assert_eq!(run(project, preview.iter().copied()), [Some(0), Some(3)]);
    assert_says(
        &project.read("plan.md"),
        &[&format!("- ConfigMap {}/two", project.name)],
    );
    assert!(Api::shared().uid(&two).is_some());
    assert_eq!(run(project, deploy.iter().copied()), [Some(0), Some(0)]);
    assert!(Api::shared().uid(&two).is_none());
}

#[test]
fn github_jobs_preview_then_apply() {
    let workflow = &jobs()[0];
    let lines = |job: &str| -> Vec<&Value> {
        let steps = workflow["jobs"][job]["steps"].as_array().unwrap();
        steps.iter().map(|step| &step["run"]).collect()
    };
    assert_previews_then_applies(
        &merge_request("github"),
        &lines("preview"),
        &lines("deploy"),
    );
}

#[test]
fn gitlab_jobs_preview_then_apply() {
    let pipeline = &jobs()[1];
    let lines =
        |job: &str| -> Vec<&Value> { pipeline[job]["script"].as_array().unwrap().iter().collect() };
    let deploy = [lines("plan"), lines("apply")].concat();
    assert_previews_then_applies(&merge_request("gitlab"), &lines("preview"), &deploy);
}
