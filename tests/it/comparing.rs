//! `plan --from`, and the forms of a plan.

use serde_json::{Value, json};

use crate::support::{Project, assert_says, config_map, named, namespace};

#[track_caller]
pub(crate) fn assert_fits_the_schema(output: &Value) {
    let schema = std::fs::read(Project::shipped("docs/plan.schema.json")).unwrap();
    let schema = serde_json::from_slice(&schema).unwrap();
    if let Err(error) = jsonschema::validate(&schema, output) {
        panic!("{error}");
    }
}

/// `old` is committed as `v1`, and `new` is in the work tree.
fn upgrade(old: &[String], new: &[String]) -> Project {
    let project = Project::offline();
    project.release(old);
    project.commit("v1");
    project.release(new);
    project
}

fn small_upgrade() -> Project {
    let old = [
        config_map("one", "a"),
        config_map("two", "a"),
        config_map("same", "a"),
        namespace("data"),
    ];
    upgrade(&old, &[config_map("one", "b"), config_map("same", "a")])
}

#[test]
fn two_revisions_are_compared_with_no_cluster() {
    let project = small_upgrade();
    let plan = project
        .succeeds("plan engine.yaml --from v1 -o json")
        .json();
    assert_eq!(
        ["update", "prune", "hold"].map(|action| named(&plan, action)),
        [["one"], ["two"], ["data"]]
    );
    assert_fits_the_schema(&plan);
    project
        .run("plan engine.yaml --from v1 --fail-on-prune --detailed-exitcode")
        .exits(3);
    project
        .run("plan engine.yaml --from v1 --detailed-exitcode")
        .exits(2);
    project
        .run("plan engine.yaml --from v1 --revision v1 --fail-on-prune --detailed-exitcode")
        .exits(0);
    assert_says(
        &project.fails("plan engine.yaml --from v0"),
        &["no branch, tag or commit `v0`"],
    );
}

#[test]
fn markdown_puts_deletions_first() {
    let text = small_upgrade()
        .succeeds("plan engine.yaml --from v1 -o markdown")
        .stdout;
    let parts = [
        "- ConfigMap shop/two",
        "! Namespace data",
        "<details>",
        "data.key",
    ];
    assert_says(&text, &parts);
    assert!(parts.map(|part| text.find(part)).is_sorted(), "{text}");
}

#[test]
fn names_and_values_stay_text() {
    let odd = json!("````\n</details><b>@all</b>\u{1b}[2J\n").to_string();
    let role =
        "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: '```<b>|'}";
    let project = upgrade(
        &[config_map("one", "a"), role.to_owned()],
        &[config_map("one", &odd)],
    );
    let text = project
        .succeeds("plan engine.yaml --from v1 -o markdown")
        .stdout;
    assert!(
        text.contains("@all") && text.contains("<b>|") && !text.contains('\u{1b}'),
        "{text}"
    );
    let mut fence = None;
    for line in text.lines() {
        let ticks = line.trim_start().chars().take_while(|c| *c == '`').count();
        match fence {
            Some(open) if ticks >= open => fence = None,
            Some(_) => {}
            None if ticks >= 3 => fence = Some(ticks),
            None => assert!(!line.contains("<b>"), "{line}"),
        }
    }
    assert_eq!(fence, None);
    let mut coloured = project.command("plan engine.yaml --from v1");
    let coloured = crate::support::Run::of(coloured.env("CLICOLOR_FORCE", "1")).stdout;
    assert!(
        coloured.contains("\u{1b}[31m") && !coloured.contains("\u{1b}[2J"),
        "{coloured}"
    );
}

#[test]
fn long_markdown_fits_a_comment_and_keeps_every_deletion() {
    let many = |prefix: &str, count, value: &str| {
        let objects = (0..count).map(|index| config_map(&format!("{prefix}-{index}-x"), value));
        objects.collect::<Vec<_>>().join("---\n")
    };
    let old = [
        many("dropped", 1500, "a"),
        many("changed", 400, &"a".repeat(200)),
    ];
    let project = upgrade(&old, &[many("changed", 400, &"b".repeat(200))]);
    let text = project
        .succeeds("plan engine.yaml --from v1 -o markdown")
        .stdout;
    assert!(text.len() <= 65_536, "{}", text.len());
    assert!((0..1500).all(|index| text.contains(&format!("dropped-{index}-x"))));
    assert_says(&text, &["changed-0-x", "Left out to fit a comment"]);
}

#[test]
fn legacy_resource_of_a_kind_that_nothing_renders_has_its_namespace() {
    let project = upgrade(&[config_map("one", "a")], &[config_map("one", "a")]);
    let legacy = json!([{"apiVersion": "v1", "kind": "Service", "name": "old"}]);
    project.engine(
        json!({"components": [{"name": "web", "chart": "charts/web", "legacyResources": legacy}]}),
    );
    assert_says(
        &project.succeeds("plan engine.yaml --from v1").stdout,
        &["Service shop/old"],
    );
}

#[test]
fn long_diffs_are_cut_in_text_and_can_be_left_out() {
    let wide = |value: &str| {
        (0..100).fold(config_map("one", value), |map, key| {
            format!("{map}  k{key}: {value}\n")
        })
    };
    let project = upgrade(&[wide("a")], &[wide("b")]);
    assert_says(
        &project.succeeds("plan engine.yaml --from v1").stdout,
        &["data.k0", "and 61 more lines"],
    );
    assert!(
        !project
            .succeeds("plan engine.yaml --from v1 --no-diff")
            .stdout
            .contains("data.k")
    );
}

#[test]
fn a_label_that_changes_everywhere_is_one_line_and_json_is_diffed_by_line() {
    let release = |version: u8| {
        let labelled = |name: String, value: &str| {
            config_map(&name, value).replace(
                "\ndata:",
                &format!("\n  labels: {{version: v{version}}}\ndata:"),
            )
        };
        let panels = json!({"padding": "x".repeat(300), "refresh": version});
        let mut all = Vec::from_iter((0..200).map(|index| labelled(format!("plain-{index}"), "a")));
        all.push(labelled(
            "dashboard".to_owned(),
            &json!(panels.to_string()).to_string(),
        ));
        [all.join("---\n")]
    };
    let project = upgrade(&release(1), &release(2));
    for format in ["text", "markdown"] {
        let text = project
            .succeeds(&format!("plan engine.yaml --from v1 -o {format}"))
            .stdout;
        assert_eq!(text.matches("labels.version").count(), 1, "{text}");
        assert_says(
            &text,
            &[
                "(201 objects)",
                "200 objects with only",
                "+   \"refresh\": 2",
            ],
        );
        assert!(!text.contains("plain-"), "{text}");
    }
}

#[test]
fn comment_that_is_cut_keeps_every_component_and_risk_and_shares_its_room() {
    let project = Project::offline();
    let names = ["a-huge", "database"];
    project.engine(json!({"components": names.map(|it| json!({"name": it, "chart": it}))}));
    let release = |value: &str| {
        let secret = |index| {
            format!(
                "{{apiVersion: v1, kind: Secret, metadata: {{name: login-{index}-x}}, stringData: {{key-{index}: {value}-password}}}}\n"
            )
        };
        project.chart(
            "a-huge",
            &[Vec::from_iter((0..1200).map(secret)).join("---\n")],
        );
        project.chart("database", &[config_map("settings", value)]);
    };
    release("old");
    project.commit("v1");
    release("new");
    let text = project
        .succeeds("plan engine.yaml --from v1 -o markdown")
        .stdout;
    assert!(text.len() <= 65_000, "{}", text.len());
    assert!((0..1200).all(|index| text.contains(&format!("login-{index}-x"))));
    assert_says(
        &text,
        &[
            "Risks (1200)",
            "<code>a-huge</code>",
            " left out.",
            "data.key: \"old\" -> \"new\"",
            "the details of risks",
        ],
    );
}
