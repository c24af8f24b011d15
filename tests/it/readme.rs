//! The commands in README.md, run as they are printed.

use crate::support::{Api, Project, Run, config_map};

fn blocks(language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(Project::shipped("README.md")).unwrap();
    let opening = format!("```{language}\n");
    let rests = page.split(&opening).skip(1);
    rests
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

#[test]
fn the_first_command_prints_what_the_readme_shows() {
    let (project, commands) = (Project::offline(), blocks("sh"));
    let arguments = commands[0].strip_prefix("cargo run -- ").unwrap();
    let run = Run::of(project.command(arguments).current_dir(Project::shipped(""))).exits(0);
    assert_eq!(run.stdout, blocks("text")[0]);
}

#[test]
fn the_commands_for_your_own_charts_install_them() {
    let project = Project::on_cluster("shop");
    project.chart("web", &[config_map("one", "a")]);
    for line in blocks("sh")[2].lines() {
        project.succeeds(line.strip_prefix("secateur ").unwrap());
    }
    assert!(
        Api::shared()
            .uid(&project.object("configmaps", "one"))
            .is_some()
    );
}

/// A tour that names files is of use only while they exist.
#[test]
fn the_paths_in_the_guide_for_contributors_exist() {
    let page = std::fs::read_to_string(Project::shipped("CONTRIBUTING.md")).unwrap();
    let quoted = page.split('`').skip(1).step_by(2);
    let paths = Vec::from_iter(quoted.filter(|it| it.contains('/') && !it.contains(' ')));
    assert!(paths.len() > 20, "{paths:?}");
    for path in paths {
        assert!(Project::shipped(path).exists(), "{path}");
    }
}
