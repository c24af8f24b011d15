//! The jobs in docs/pipelines.md, run as they are printed, in the checkouts that those services make.

mod forge;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Api, Project, Run, assert_says, config_map};
use forge::Forge;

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

/// A repository whose Engine names it as its source, and whose `main` is installed. The branch
/// `proposal` drops `two`, and then has one more commit, so that its base is out of a clone's reach.
fn origin(name: &str) -> Project {
    let project = Project::on_cluster(name);
    project.chart("web", &[config_map("one", "a"), config_map("two", "a")]);
    let source = json!({"git": {"url": url_of(&project), "branch": "main"}});
    project.engine(json!({"source": source, "components": [{"name": "web", "chart": "web"}]}));
    project.commit("v1");
    project.succeeds("apply engine.yaml");
    project.git(&["switch", "-c", "proposal"]);
    project.chart("web", &[config_map("one", "a")]);
    project.commit("dropped");
    project.commit("polished");
    project
}

fn url_of(origin: &Project) -> String {
    format!("file://{}", origin.path("").display())
}

/// A runner's folder, with one ref fetched to this depth and checked out detached.
fn checkout(origin: &Project, reference: &str, depth: &str) -> Project {
    let runner = Project::on_cluster(&origin.name);
    runner.git(&["init"]);
    runner.git(&["remote", "add", "origin", &url_of(origin)]);
    runner.git(&["fetch", "--no-tags", "--depth", depth, "origin", reference]);
    runner.git(&["checkout", "--detach", "FETCH_HEAD"]);
    runner
}

fn shell(runner: &Project, script: &str, variables: &[(&str, &str)]) -> Command {
    let folder = Project::binary().parent().unwrap().display();
    let mut shell = runner.program("bash");
    shell.env(
        "PATH",
        format!("{folder}:{}", std::env::var("PATH").unwrap()),
    );
    shell.env("HOME", runner.path("home")).env("no_proxy", "*");
    shell
        .envs(variables.iter().copied())
        .args(["-e", "-c", script]);
    shell
}

/// Runs `preview` for two pushes, and then `deploy` after the merge. `preview` must fail at its gate.
fn assert_reviews_then_applies(
    origin: &Project,
    forge: &Forge,
    preview: impl Fn() -> Project,
    deploy: impl Fn(&Project),
) {
    let two = origin.object("configmaps", "two");
    let runner = preview();
    assert_says(
        &runner.read("plan.html"),
        &["<!DOCTYPE html>", &format!("ConfigMap {}/two", origin.name)],
    );
    let [comment] = &forge.own_comments()[..] else {
        panic!("{:?}", forge.own_comments())
    };
    assert_says(
        comment,
        &[
            &format!("- ConfigMap {}/two", origin.name),
            "[The whole plan](https://",
        ],
    );

    origin.chart("web", &[config_map("one", "\"$(pushed) `again`\"")]);
    origin.commit("again");
    preview();
    let [comment] = &forge.own_comments()[..] else {
        panic!("{:?}", forge.own_comments())
    };
    assert_says(comment, &["$(pushed) `again`"]);
    assert!(Api::shared().uid(&two).is_some());

    origin.git(&["branch", "--force", "main", "proposal"]);
    deploy(&checkout(origin, "main", "1"));
    assert!(Api::shared().uid(&two).is_none());
}

#[test]
fn github_jobs_keep_one_comment_and_then_apply() {
    let (workflow, origin, forge) = (&jobs()[0]["jobs"], origin("github"), Forge::start());
    let steps = |job: &str| workflow[job]["steps"].as_array().unwrap();
    let kubeconfig = std::fs::read_to_string(&origin.kubeconfig).unwrap();
    let codes = |runner: &Project, job: &str, reviewed: &str| -> Vec<_> {
        let code = |step: &Value| {
            let mut variables = vec![
                ("GITHUB_API_URL", &*forge.url),
                ("GITHUB_REPOSITORY", "team/platform"),
                ("GITHUB_STEP_SUMMARY", "summary.md"),
            ];
            for (name, expression) in step["env"].as_object().into_iter().flatten() {
                let value = match expression.as_str().unwrap() {
                    "${{ github.token }}" => forge::TOKEN,
                    "${{ github.event.number }}" => "7",
                    "${{ steps.page.outputs.artifact-url }}" => "https://example.com/page",
                    "${{ secrets.KUBECONFIG }}" => &kubeconfig,
                    labels if labels.contains("'reviewed'") => reviewed,
                    other => panic!("{other} has no value here"),
                };
                variables.push((name, value));
            }
            Run::of(&mut shell(runner, step["run"].as_str()?, &variables)).code
        };
        steps(job).iter().filter_map(code).collect()
    };
    let preview = || {
        origin.git(&["switch", "--detach", "main"]);
        origin.git(&["merge", "--no-ff", "--no-edit", "proposal"]);
        origin.git(&["update-ref", "refs/pull/7/merge", "HEAD"]);
        origin.git(&["switch", "proposal"]);
        let depth = steps("preview")[0]["with"]["fetch-depth"].to_string();
        let runner = checkout(&origin, "refs/pull/7/merge", &depth);
        assert_eq!(codes(&runner, "preview", "true"), [0, 0, 0]);
        assert_eq!(codes(&runner, "preview", "false"), [0, 0, 3]);
        assert_says(&runner.read("summary.md"), &["Will be deleted"]);
        runner
    };
    assert_reviews_then_applies(&origin, &forge, preview, |runner| {
        assert_eq!(codes(runner, "deploy", ""), [0, 0, 0]);
    });
}

#[test]
fn gitlab_jobs_keep_one_comment_and_then_apply() {
    let (pipeline, origin, forge) = (&jobs()[1], origin("gitlab"), Forge::start());
    let base = Run::of(origin.program("git").args(["rev-parse", "main"])).stdout;
    let variables = [
        ("CI_API_V4_URL", &*forge.url),
        ("CI_JOB_URL", "https://example.com/job"),
        ("CI_MERGE_REQUEST_DIFF_BASE_SHA", base.trim()),
        ("CI_MERGE_REQUEST_IID", "7"),
        ("CI_MERGE_REQUEST_PROJECT_ID", "1"),
        ("COMMENT_TOKEN", forge::TOKEN),
    ];
    let run = |runner: &Project, job: &str| {
        let lines = pipeline[job]["script"].as_array().unwrap().iter();
        let script = Vec::from_iter(lines.map(|line| line.as_str().unwrap())).join("\n");
        Run::of(&mut shell(runner, &script, &variables))
    };
    let preview = || {
        let runner = checkout(&origin, "proposal", "1");
        run(&runner, "preview").exits(3);
        runner
    };
    assert_reviews_then_applies(&origin, &forge, preview, |runner| {
        run(runner, "plan").exits(0);
        run(runner, "apply").exits(0);
    });
}
