//! `build ENGINE`, and the flags that it shares with `plan`: `--keep-going` and `--mirror`.

use secateur_renderer::yaml;
use serde_json::{Value, json};

use crate::comparing::assert_fits_the_schema;
use crate::support::{Project, Run, assert_says, config_map, named};

fn objects(run: &Run) -> Vec<Value> {
    yaml::documents("build", run.stdout.as_bytes()).unwrap()
}

#[test]
fn secret_values_are_hidden_wherever_they_are_and_names_stay() {
    let project = Project::offline();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: admin-login}, stringData: {user: admin, key: hunter22}}";
    project.release(&[
        secret.to_owned(),
        config_map("url", "db://hunter22@host"),
        config_map("user", "admin-login"),
    ]);
    let run = project.succeeds("build engine.yaml");
    let [url, user, secret] = &objects(&run)[..] else {
        panic!("{}", run.stdout)
    };
    assert_eq!(url["data"]["key"], "db://(hidden)@host");
    assert_eq!(user["data"]["key"], "admin-login");
    assert_eq!(
        secret["metadata"],
        json!({"name": "admin-login", "namespace": "shop"})
    );
    assert_eq!(
        secret["stringData"],
        json!({"user": "(hidden)", "key": "(hidden)"})
    );
    assert_says(&run.stderr, &["1 other field"]);
    assert_says(
        &project.succeeds("build engine.yaml --show-secrets").stdout,
        &["db://hunter22@host", "aHVudGVyMjI="],
    );
}

#[test]
fn passwords_that_are_shown_cannot_be_foretold() {
    let project = Project::offline();
    project.release(&[config_map("drawn", "{{ randAlpha 20 }}")]);
    let build = |flags: &str| {
        project
            .succeeds(&format!("build engine.yaml {flags}"))
            .stdout
    };
    assert_eq!(build(""), build(""));
    assert_ne!(build("--show-secrets"), build("--show-secrets"));
}

#[test]
fn any_text_reads_back_as_it_was() {
    const PIECES: [&str; 24] = [
        "on", "N", "0644", "1:30", "1e3", "a", " ", "\n", "\n", "\t", "\r", ":", "#", "-", "---",
        "'", "\"", "\\", "~", "<<", "\u{1b}", "\u{85}", "\u{2028}", "é",
    ];
    let mut random = fastrand::Rng::with_seed(17);
    let mut text =
        || String::from_iter((0..random.usize(..6)).map(|_| PIECES[random.usize(..PIECES.len())]));
    for _ in 0..2000 {
        let object = json!({"k".to_owned() + &text(): [text(), [text(), {}], {"a": text(), "b": []}], "z": text()});
        let written = secateur_report::yaml::document(&text(), &object);
        assert_eq!(
            yaml::documents("", written.as_bytes()).ok(),
            Some(vec![object]),
            "{written}"
        );
    }
}

#[test]
fn component_that_cannot_be_fetched_or_rendered_is_unknown_and_never_empty() {
    let project = Project::on_cluster("partial");
    project.engine(json!({"components": [
        {"name": "absent", "chart": "absent"},
        {"name": "broken", "chart": "broken"},
        {"name": "web", "chart": "web", "dependsOn": ["broken"]},
    ]}));
    project.chart("absent", &[config_map("first", "a")]);
    project.chart("broken", &[config_map("second", "a")]);
    project.chart("web", &[config_map("one", "a"), config_map("dropped", "a")]);
    project.commit("v1");
    project.succeeds("apply engine.yaml");
    std::fs::remove_dir_all(project.path("absent")).unwrap();
    project.chart("broken", &["{{ fail \"out of order\" }}".to_owned()]);
    project.chart("web", &[config_map("one", "b")]);

    for from in ["", "--from v1"] {
        assert_eq!(
            project
                .run(&format!("plan engine.yaml {from}"))
                .exits(1)
                .stdout,
            ""
        );
        let run = project
            .run(&format!("plan engine.yaml {from} --keep-going -o json"))
            .exits(1);
        assert_says(&run.stderr, &["absent", "out of order"]);
        let plan = run.json();
        assert_fits_the_schema(&plan);
        assert_eq!(
            [
                &plan["unknown"][0]["component"],
                &plan["unknown"][1]["component"]
            ],
            ["absent", "broken"]
        );
        assert_eq!(
            [named(&plan, "update"), named(&plan, "hold")],
            [["one"], ["dropped"]]
        );
        assert_eq!(plan["changes"].as_array().unwrap().len(), 2);
    }
    for format in ["text", "markdown", "html"] {
        let run = project
            .run(&format!("plan engine.yaml --keep-going -o {format}"))
            .exits(1);
        assert_says(&run.stdout, &["absent", "out of order", "dropped"]);
        assert!(!run.stdout.contains("To carry it out"));
    }
    let built = project.run("build engine.yaml --keep-going").exits(1);
    assert_says(&built.stderr, &["absent", "out of order"]);
    assert_eq!(objects(&built).len(), 1);

    project.commit("v2");
    let repaired = project
        .run("plan engine.yaml --from v2 --revision v1 --keep-going -o json")
        .exits(1);
    assert_says(&repaired.stderr, &["in the old release, component broken"]);
    assert_eq!(named(&repaired.json(), "create"), ["dropped"]);
}

#[test]
fn mirror_stands_in_for_a_source_on_every_command_that_fetches() {
    let (mirror, project) = (Project::offline(), Project::on_cluster("mirrored"));
    mirror.chart("web", &[config_map("one", "mirrored")]);
    mirror.commit("v1");
    let source = json!({"git": {"url": "https://localhost:1/team/.git"}});
    project.engine(json!({"source": source, "components": [{"name": "web", "chart": "web"}]}));
    let flag = format!(
        "--mirror https://localhost:1/team/=file://{}",
        mirror.path("").display()
    );
    assert_says(
        &project
            .succeeds(&format!("build engine.yaml {flag}"))
            .stdout,
        &["key: mirrored"],
    );
    assert_says(
        &project.succeeds(&format!("plan engine.yaml {flag}")).stdout,
        &[&flag],
    );
    project.succeeds(&format!("apply engine.yaml {flag}"));
    for command in [
        "bridge",
        "controller",
        "delete",
        "rehearse",
        "sweep",
        "template",
    ] {
        assert_says(
            &project.succeeds(&format!("{command} --help")).stdout,
            &["--mirror"],
        );
    }
    let error = project.fails("build engine.yaml --mirror https://me:hunter22@localhost");
    assert!(
        error.contains("FROM=TO") && !error.contains("hunter22"),
        "{error}"
    );
}
