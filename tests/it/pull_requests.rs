//! `--from` in the checkouts that developers and pipelines have, with an Engine that has a source.
//!
//! No test needs the source's server: `https://localhost:1` is never asked.

use serde_json::{Value, json};

use crate::comparing::assert_fits_the_schema;
use crate::support::{Project, Run, assert_says, config_map, named};

const URL: &str = "https://localhost:1/team/platform";

fn publish(project: &Project, git: &Value, charts: &[(&str, &[&str])]) {
    let top = git["path"].as_str().unwrap_or(".");
    let component = |(name, objects): &(&str, &[&str])| {
        let templates: Vec<_> = objects.iter().map(|it| config_map(it, "a")).collect();
        project.chart(&format!("{top}/charts/{name}"), &templates);
        json!({"name": name, "chart": format!("charts/{name}")})
    };
    let components: Vec<_> = charts.iter().map(component).collect();
    project.engine(json!({"source": {"git": git}, "components": components}));
}

const BEFORE: &[(&str, &[&str])] = &[("web", &["one", "two"]), ("old", &["three"])];
/// Drops a template, which only the files show, and a component, which only the Engine shows.
const AFTER: &[(&str, &[&str])] = &[("web", &["one"])];
const DROPPED: [&str; 2] = ["three", "two"];

fn on_main() -> Value {
    json!({"url": URL, "branch": "main"})
}

/// `main`, tagged `v1`, is at `origin`. The proposal is on a branch, and not yet committed.
fn proposal(git: &Value) -> Project {
    let project = Project::offline();
    publish(&project, git, BEFORE);
    project.commit("v1");
    project.git(&["remote", "add", "origin", URL]);
    project.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    project.git(&["switch", "-c", "proposal"]);
    publish(&project, git, AFTER);
    project
}

#[track_caller]
fn plan(project: &Project, line: &str) -> Value {
    project.succeeds(&format!("plan {line} -o json")).json()
}

#[track_caller]
fn pruned(project: &Project, line: &str) -> Vec<String> {
    named(&plan(project, line), "prune")
}

fn file_url(project: &Project) -> String {
    format!("file://{}", project.path("").display())
}

fn id(project: &Project, revision: &str) -> String {
    let run = Run::of(project.program("git").args(["rev-parse", revision]));
    run.exits(0).stdout.trim().to_owned()
}

#[test]
fn gate_sees_the_working_tree_and_says_what_it_compared() {
    let project = proposal(&on_main());
    let base = id(&project, "main");
    let old = format!("engine.yaml at origin/main ({})", &base[..12]);
    let new = "engine.yaml in the working tree";
    let first_line = |flags: &str| {
        let line = format!("plan engine.yaml --from origin/main --fail-on-prune {flags}");
        project
            .run(&line)
            .exits(3)
            .stdout
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(first_line(""), format!("Plan from {old} to {new}"));
    assert_eq!(
        first_line("-o markdown"),
        format!("## Plan for `shop` from `{old}` to `{new}`")
    );
    let json = plan(&project, "engine.yaml --from origin/main");
    assert_fits_the_schema(&json);
    assert_eq!(named(&json, "prune"), DROPPED);
    assert_eq!(
        json["compared"],
        json!({"old": {"description": old, "revision": base}, "new": {"description": new, "revision": "local"}})
    );
}

#[test]
fn clone_is_known_by_any_remote_however_it_is_spelled() {
    let project = proposal(&on_main());
    project.git(&["branch", "-D", "main"]);
    project.git(&["remote", "rename", "origin", "upstream"]);
    project.git(&["config", "url.https://localhost:1/team/.insteadOf", "team:"]);
    // A fork, whose `main` has the proposal already.
    project.commit("v2");
    project.git(&["remote", "add", "origin", "https://localhost:1/me/platform"]);
    project.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    project.git(&["switch", "--detach"]);
    for url in [
        "git@localhost:team/platform.git",
        "ssh://git@LOCALHOST:2/team/platform/",
        "https://job:token@localhost:1/team/platform.git",
        "team:platform",
    ] {
        project.git(&["remote", "set-url", "upstream", url]);
        assert_eq!(
            pruned(&project, "engine.yaml --from main"),
            DROPPED,
            "{url}"
        );
    }
}

#[test]
fn source_may_be_the_checkout_itself_or_the_one_that_it_is_linked_to() {
    let (project, beside) = (Project::offline(), Project::offline());
    let git = json!({"url": file_url(&project)});
    publish(&project, &git, BEFORE);
    project.commit("v1");
    project.git(&[
        "worktree",
        "add",
        "--detach",
        beside.path("").to_str().unwrap(),
    ]);
    publish(&beside, &git, AFTER);
    assert_eq!(pruned(&beside, "engine.yaml --from main"), DROPPED);
    let base = format!(
        "engine.yaml --from {}",
        project.path("engine.yaml").display()
    );
    assert_eq!(pruned(&beside, &base), DROPPED);

    publish(&project, &json!({"url": "."}), AFTER);
    assert_eq!(pruned(&project, "engine.yaml --from main"), DROPPED);
}

#[test]
fn paths_start_at_the_sources_path_wherever_the_engine_or_its_include_is() {
    let git = json!({"url": URL, "branch": "main", "path": "deploy"});
    for (included, top) in [
        // The included file brings the source.
        ("clusters/base.yaml", json!({"include": "../base.yaml"})),
        // It is in the source.
        (
            "deploy/base.yaml",
            json!({"include": "base.yaml", "source": {"git": git}}),
        ),
    ] {
        let project = Project::offline();
        let write = |charts| {
            publish(&project, &git, charts);
            project.write(included, project.read("engine.yaml"));
            project.engine(top.clone());
            project.write("clusters/prod/engine.yaml", project.read("engine.yaml"));
        };
        write(BEFORE);
        project.commit("v1");
        project.git(&["remote", "add", "origin", URL]);
        write(AFTER);
        let found = pruned(&project, "clusters/prod/engine.yaml --from main");
        assert_eq!(found, DROPPED, "{included}");
    }
}

#[test]
fn shallow_clone_says_what_to_fetch_and_that_is_enough() {
    let (origin, clone) = (Project::offline(), Project::offline());
    let git = json!({"url": file_url(&origin), "branch": "main"});
    publish(&origin, &git, BEFORE);
    origin.commit("v1");
    origin.git(&["switch", "-c", "proposal"]);
    publish(&origin, &git, AFTER);
    origin.commit("v2");
    clone.git(&["clone", "--depth=1", &file_url(&origin), "."]);
    let fetch = "git fetch origin main:refs/remotes/origin/main";
    for from in ["main", "origin/main"] {
        let said = clone.fails(&format!("plan engine.yaml --from {from}"));
        assert_says(&said, &["shallow clone", fetch]);
    }
    assert_says(
        &clone.fails("plan engine.yaml --from HEAD~1"),
        &["git fetch --unshallow origin"],
    );
    clone.git(&fetch.split(' ').skip(1).collect::<Vec<_>>());
    assert_eq!(pruned(&clone, "engine.yaml --from main"), DROPPED);
}

#[test]
fn moved_engine_is_followed_and_a_new_one_is_a_first_install() {
    let project = proposal(&on_main());
    project.git(&["mv", "engine.yaml", "prod.yaml"]);
    project.write(
        "other.yaml",
        project.read("prod.yaml").replace("shop", "other"),
    );
    project.commit("v2");
    assert_eq!(pruned(&project, "prod.yaml --from main"), DROPPED);
    let first = plan(&project, "other.yaml --from main");
    assert_eq!(named(&first, "create"), ["one"]);
    assert_says(&first["notes"].to_string(), &["does not exist at main"]);

    // Nothing says that an untracked file is new, so what its charts dropped still counts.
    project.write("generated.yaml", project.read("other.yaml"));
    assert_eq!(pruned(&project, "generated.yaml --from main"), ["two"]);
}

#[test]
fn moved_pin_compares_the_two_revisions_that_it_names() {
    let project = proposal(&on_main());
    project.commit("v2");
    project.git(&["branch", "next"]);
    project.git(&["tag", "1.0.0", "v1"]);
    project.git(&["tag", "2.0.0", "v2"]);
    let (v1, v2) = (id(&project, "v1"), id(&project, "v2"));
    // From here on the working tree has what `v1` has, and would show nothing.
    let before = &BEFORE[..1];
    for (index, (field, old, new)) in [
        ("tag", "v1", "v2"),
        ("commit", &*v1, &*v2),
        ("branch", "main", "next"),
        ("semver", "1.x", "2.x"),
    ]
    .into_iter()
    .enumerate()
    {
        publish(&project, &json!({"url": URL, field: old}), before);
        project.commit(&format!("base-{index}"));
        publish(&project, &json!({"url": URL, field: new}), before);
        assert_eq!(
            pruned(&project, "engine.yaml --from HEAD"),
            ["two"],
            "{field}"
        );
    }
}

#[test]
fn checkout_of_another_repository_still_has_each_sides_own_engine() {
    let (charts, config) = (Project::offline(), Project::offline());
    let git = json!({"url": file_url(&charts), "branch": "main"});
    publish(&charts, &git, &[("web", &["one", "two", "older"])]);
    charts.commit("charts-0");
    publish(&charts, &git, BEFORE);
    charts.commit("charts-1");
    config.write("engine.yaml", charts.read("engine.yaml"));
    let itself = config.fails("plan engine.yaml --from main");
    assert_says(&itself, &["compared with itself"]);

    config.commit("v1");
    let same = config.succeeds("plan engine.yaml --from main --fail-on-prune");
    assert_says(
        &same.stdout,
        &["compared with itself", "no remote of this checkout"],
    );
    publish(&config, &git, AFTER);
    assert_eq!(pruned(&config, "engine.yaml --from main"), ["three"]);
    // A revision that only the source has is one of the source.
    assert_eq!(pruned(&config, "engine.yaml --from charts-0"), ["older"]);

    let shallow = Project::offline();
    config.commit("v2");
    shallow.git(&["clone", "--depth=1", &file_url(&config), "."]);
    let unknown = shallow.fails("plan engine.yaml --from charts-0");
    assert_says(&unknown, &["shallow clone", "git fetch", "--revision"]);
}

#[test]
fn clone_of_a_mirror_is_not_passed_unseen() {
    let (origin, clone) = (Project::offline(), Project::offline());
    publish(&origin, &json!({"url": file_url(&origin)}), BEFORE);
    origin.commit("v1");
    clone.git(&["clone", &file_url(&origin), "."]);
    clone.git(&["remote", "set-url", "origin", URL]);
    clone.chart("charts/web", &[config_map("one", "a")]);
    assert_says(
        &clone.fails("plan engine.yaml --from main"),
        &["git remote add source"],
    );
    clone.git(&["remote", "add", "source", &file_url(&origin)]);
    assert_eq!(pruned(&clone, "engine.yaml --from main"), ["two"]);
}

#[test]
fn earlier_file_beside_the_engine_has_the_files_that_its_source_names() {
    let project = proposal(&on_main());
    let old = Run::of(project.program("git").args(["show", "main:engine.yaml"]));
    project.write("old.yaml", old.stdout);
    assert_eq!(pruned(&project, "engine.yaml --from old.yaml"), DROPPED);
}

#[test]
fn explicit_revision_or_source_keeps_todays_engine_on_both_sides() {
    let project = Project::offline();
    let git = json!({"url": file_url(&project), "branch": "main"});
    publish(&project, &git, BEFORE);
    project.commit("v1");
    publish(&project, &git, AFTER);
    assert_eq!(
        pruned(&project, "engine.yaml --from v1 --source ."),
        ["two"]
    );
    let same = plan(&project, "engine.yaml --from v1 --revision main");
    assert_eq!(named(&same, "unchanged"), ["one", "two"]);
    assert_says(&same["notes"].to_string(), &["compared with itself"]);
}

#[test]
fn rehearsal_compares_what_the_plan_does() {
    let project = proposal(&on_main());
    let report = project
        .succeeds("rehearse engine.yaml --from origin/main -o json")
        .json();
    assert_eq!(named(&report, "prune"), DROPPED);
    assert_eq!(
        report["compared"],
        plan(&project, "engine.yaml --from origin/main")["compared"]
    );

    project.git(&["mv", "engine.yaml", "other.yaml"]);
    project.write(
        "other.yaml",
        project.read("other.yaml").replace("shop", "other"),
    );
    let first = project.succeeds("rehearse other.yaml --from origin/main -o json");
    assert_eq!(named(&first.json(), "create"), ["one"]);
}
