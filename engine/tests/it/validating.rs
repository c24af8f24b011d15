use crate::folder::{Folder, assert_says};

#[tokio::test]
async fn components_that_contradict_each_other_are_refused() {
    let folder = Folder::new();
    let cases: [(&[&str], &str); 8] = [
        (&["name: a", "name: a"], "two components are named `a`"),
        (&["name: Web"], "`Web` cannot be the name of a component"),
        (
            &["name: store", "name: b, dependsOn: [stor]"],
            "did you mean `store`?",
        ),
        (
            &["name: a, enabled: false", "name: b, dependsOn: [a]"],
            "`a`, which is disabled",
        ),
        (&["name: a, dependsOn: [a]"], "cycle: a -> a"),
        (
            &[
                "name: a, dependsOn: [b]",
                "name: b, dependsOn: [c]",
                "name: c, dependsOn: [d, b]",
                "name: d",
            ],
            "cycle: b -> c -> b",
        ),
        (
            &["name: a", "name: b, previousNames: [a]"],
            "is still a component",
        ),
        (
            &["name: a, previousNames: [c]", "name: b, previousNames: [c]"],
            "`a` claims too",
        ),
    ];
    for (components, part) in cases {
        let lines: Vec<String> = components
            .iter()
            .map(|c| format!("- {{{c}, chart: web}}"))
            .collect();
        let request = folder.engine(&format!("components:\n{}", lines.join("\n")));
        assert_says(&folder.refusal(&request).await, &[part, "--> engine.yaml:"]);
    }
}

#[tokio::test]
async fn impossible_settings_are_refused() {
    let folder = Folder::new();
    for (spec, part) in [
        ("components: [{name: a}]", "component `a` has no chart"),
        ("timeout: 0s", "timeout is not a positive duration"),
        ("onFailure: {action: Undo}", "Rollback"),
        ("dependsOn: [{name: a, readyFor: soon}]", "not a duration"),
        ("dependsOn: [{name: a}, {name: a}]", "names `a` twice"),
        ("dependsOn: [{name: ops/a}]", "Engines have no namespace"),
        (
            "notify: [{type: Slack, secretRef: {name: a/b}}]",
            "the name of a Secret",
        ),
        (
            "notify: [{type: Slack, secretRef: {name: a}}, {type: Slack, secretRef: {name: a}}]",
            "Slack/a twice",
        ),
        (
            "components: [{name: a, chart: 'https://example.com/a'}]",
            "{name, repository, version}",
        ),
        (
            "components: [{name: a, healthChecks: [{kind: A, ready: [{path: /a}]}]}]",
            "unclear test",
        ),
        (
            "components: [{name: a, healthChecks: [{kind: A, ready: [{condition: Up, status: 'true'}]}]}]",
            "a `status` of \"True\"",
        ),
        ("interval: soon", "not a positive duration"),
        ("ownerLabel: 'a=b,c'", "cannot be the key of a label"),
        (
            "prune: {allowKinds: [Namespaces]}",
            "did you mean `Namespace`?",
        ),
        (
            "source: {git: {url: u, branch: a, tag: b}}",
            "at most one of",
        ),
        (
            "valuesFrom: [{kind: Secret, name: ../other/secrets/x}]",
            "cannot be the name of a Secret",
        ),
    ] {
        assert_says(&folder.refusal(&folder.engine(spec)).await, &[part]);
    }
}

#[tokio::test]
async fn cycle_is_found_at_the_end_of_a_long_chain() {
    let folder = Folder::new();
    let link = |n: u32| {
        let next = if n == 20_000 { n - 1 } else { n + 1 };
        format!("\n- {{name: c{n}, chart: web, dependsOn: [c{next}]}}")
    };
    let chain: String = (0..=20_000).map(link).collect();
    let request = folder.engine(&format!("components:{chain}"));
    assert_says(
        &folder.refusal(&request).await,
        &["cycle: c19999 -> c20000 -> c19999"],
    );
}
