//! A rollback is a release from a snapshot: planned, gated and recorded like any other.

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{
    APPLY, Rig, annotated, change, claim, config, deployment, hook, job, secret, web, widget_crd,
    with, with_password,
};
use super::stored_releases::one;
use crate::support::{assert_says, named};

const ROLLBACK: &str = "rollback engine.yaml --no-wait --timeout 60s";

impl Rig {
    fn value(&self) -> Value {
        self.live(&config("one"))["data"]["key"].take()
    }

    fn rollback_plan(&self) -> Value {
        self.succeeds("rollback engine.yaml --dry-run -o json")
            .json()
    }
}

#[test]
fn a_rollback_needs_no_chart_and_shows_its_deletes_first() {
    let (rig, login) = (Rig::new("back"), secret("login"));
    let password = with_password(&login).into();
    rig.apply(web(&[&one("a"), &config("two"), &password]));
    let first = rig.live(&login)["data"].take();
    rig.apply(web(&[
        &one("b"),
        &config("three"),
        &claim("disk"),
        &password,
    ]));
    std::fs::remove_dir_all(rig.path("charts")).unwrap();

    rig.proxy.requests();
    let plan = rig.rollback_plan();
    let actions = ["create", "update", "prune", "hold"].map(|it| named(&plan, it).join(" "));
    assert_eq!(actions, ["two", "login one", "three", "disk"]);
    assert_eq!(rig.writes(), [""; 0]);

    let said = rig.succeeds(ROLLBACK).stdout;
    assert_says(
        &said,
        &["back to release 1", "rollback engine.yaml --to 1 --approve"],
    );
    assert_eq!(
        (rig.value(), rig.live(&login)["data"].take()),
        (json!("a"), first)
    );
    assert_eq!(
        Vec::from_iter(rig.entries("web")),
        ["disk", "login", "one", "two"]
    );

    let digest = plan["pruneDigest"].as_str().unwrap();
    assert_says(
        &rig.fails(&format!("{ROLLBACK} --to 1 --approve {digest}")),
        &["stale"],
    );
    rig.succeeds(said.split("secateur ").last().unwrap());
    assert_eq!(rig.uid(&claim("disk")), None);
    let history = rig.succeeds("history engine.yaml -o json").json();
    let chart = json!([{"name": "web", "chart": "web", "version": "1.0.0"}]);
    let last = history["releases"].as_array().unwrap().last().unwrap();
    assert_eq!(
        [&last["number"], &last["rollbackTo"], &last["components"]],
        [&json!(3), &json!(1), &chart]
    );

    let second = rig.succeeds("history engine.yaml 2 -o json").json();
    assert_eq!(
        [named(&second, "create"), named(&second, "prune")].concat(),
        ["disk", "three", "two"]
    );
    assert_eq!(change(&second, "one")["diff"][0]["after"], "b");
    assert_says(
        &rig.fails("history engine.yaml 9"),
        &["no release 9", "1 (Applied), 2"],
    );
}

#[test]
fn a_rollback_leaves_crds_as_they_are_even_where_they_may_be_pruned() {
    let rig = Rig::new("back-crds");
    let [old, new] = [&["v1"][..], &["v1", "v2"]].map(|it| widget_crd("back.example.com", it));
    let added = widget_crd("added.back.example.com", &["v1"]);
    for renders in [
        vec![one("a"), old],
        vec![one("b"), new.clone(), added.clone()],
    ] {
        let prune = json!({"allowKinds": ["CustomResourceDefinition"]});
        rig.set_spec(json!({"components": [{"name": "web", "renders": renders}], "prune": prune}));
        rig.succeeds(APPLY);
    }
    let before = [&new, &added].map(|it| rig.live(it)["spec"].take());
    assert_says(
        &rig.succeeds(ROLLBACK).stdout,
        &["a rollback leaves CRDs as they are"],
    );
    assert_eq!([&new, &added].map(|it| rig.live(it)["spec"].take()), before);
    assert_eq!(rig.value(), "a");
}

#[test]
fn rule_24_a_rollback_runs_the_rollback_hooks_of_what_changes_and_keeps_what_an_install_made() {
    let rig = Rig::new("back-hooks");
    rig.end_jobs(&[], &[]);
    let first_login = hook(secret("first-login"), "pre-install");
    let at_install = format!("{{{{ if .Release.IsInstall }}}}\n{first_login}\n{{{{ end }}}}");
    let release = |value| {
        let hooks = [
            ("migrate", "pre-upgrade"),
            ("undo", "pre-rollback"),
            ("warm", "post-rollback"),
        ];
        let hooks = hooks.map(|(name, phase)| hook(job(name), phase));
        json!([
            {"name": "web", "renders": [one(value), hooks[0], hooks[1], hooks[2], at_install]},
            {"name": "db", "renders": [config("db"), hook(job("idle"), "pre-rollback")]},
        ])
    };
    for value in ["a", "b", "c"] {
        rig.apply(release(value));
    }
    assert_eq!(rig.jobs_run(), ["migrate"]);
    let uid = rig.uid(&first_login);
    rig.succeeds(ROLLBACK);
    assert_eq!(
        (rig.jobs_run(), rig.value()),
        (vec!["undo".to_owned(), "warm".to_owned()], json!("b"))
    );
    assert!(uid.is_some() && rig.uid(&first_login) == uid);
    rig.succeeds(&format!("{ROLLBACK} --to 2"));
    assert_eq!(rig.writes(), [""; 0]);

    rig.apply(release("b"));
    assert_eq!(rig.jobs_run(), ["migrate"]);
    assert_eq!(rig.uid(&job("undo")), None);
    assert_eq!(rig.releases().len(), 5);
    rig.assert_quiet();
}

#[test]
fn rule_07_a_rollback_undoes_a_rename_and_touches_nothing_that_is_left_alone() {
    let rig = Rig::new("back-rename");
    let wipe = hook(config("wipe"), "pre-delete");
    let part = |name: &str, value: &str| with(config(name), json!({"data": {"key": value}}));
    rig.apply(json!([
        {"name": "preview", "renders": [one("a"), wipe]},
        {"name": "paused", "renders": [part("paused", "a")]},
        {"name": "theirs", "renders": [part("theirs", "a")], "externallyManaged": true},
    ]));
    let second = |suspend| {
        json!([
            {"name": "final", "previousNames": ["preview"], "renders": [one("b"), wipe]},
            {"name": "paused", "renders": [part("paused", "b")], "suspend": suspend},
            {"name": "theirs", "renders": [part("theirs", "b")]},
        ])
    };
    rig.apply(second(false));
    rig.set(second(true));
    rig.proxy.requests();
    rig.succeeds(ROLLBACK);
    let writes = rig.writes();
    assert_eq!(
        Vec::from_iter(writes.iter().filter(|it| it.contains("configmaps"))),
        ["PATCH configmaps/one"]
    );
    assert!(rig.entries("preview").contains("one") && rig.entries("final").is_empty());
    assert_eq!(Vec::from_iter(rig.entries("theirs")), ["theirs"]);
}

#[test]
fn rule_16_no_view_of_the_history_shows_a_value_that_came_from_a_secret() {
    let rig = Rig::new("back-hidden");
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}\ndata: {key: 'db://{{ .Values.word }}'}";
    for word in ["hunter-one", "hunter-two"] {
        let values = json!({"stringData": {"values.yaml": format!("word: {word}")}});
        rig.create(&with(secret("values"), values));
        let from = json!([{"kind": "Secret", "name": "values"}]);
        rig.apply(json!([{"name": "web", "renders": [template], "valuesFrom": from}]));
    }
    rig.remove(&secret("values"));
    for line in ["rollback engine.yaml --dry-run", "history engine.yaml 2"] {
        let said = rig.succeeds(line).stdout;
        assert!(
            said.contains("(hidden)") && !said.contains("hunter"),
            "{said}"
        );
    }
    rig.succeeds(ROLLBACK);
    assert_eq!(rig.value(), "db://hunter-one");
}

#[test]
fn a_failed_release_is_rolled_back_on_request_but_a_later_outage_is_not() {
    let (rig, app) = (Rig::new("back-failed"), deployment("app"));
    let apply = "apply engine.yaml --rollback-on-failure --timeout 1s";
    rig.set(web(&[&one("a"), &app]));
    assert_says(
        &rig.fails(apply),
        &["not ready", "not rolled back", "no earlier release"],
    );
    rig.make_ready(&app);
    rig.succeeds("apply engine.yaml");
    rig.set(web(&[&one("b"), &app, &deployment("broken")]));
    assert_says(
        &rig.fails("apply engine.yaml --timeout 1s"),
        &["Deployment back-failed/broken"],
    );
    assert_says(
        &rig.fails(&apply.replace("1s", "5s")),
        &["so the release was rolled back"],
    );
    assert_eq!(
        (rig.value(), rig.uid(&deployment("broken"))),
        (json!("a"), None)
    );
    assert_eq!(rig.releases(), ["1 Ready", "2 Failed", "3 Ready"]);

    rig.set(web(&[&one("c"), &app]));
    rig.succeeds("apply engine.yaml");
    rig.set_status(&app, json!({"readyReplicas": 0, "availableReplicas": 0}));
    assert!(!rig.fails(apply).contains("rolled back"));
    assert_eq!(rig.value(), "c");
}

#[test]
fn a_release_with_no_snapshot_is_not_rolled_back_past_the_one_before_it() {
    let rig = Rig::new("back-unstored");
    rig.apply(web(&[&one("a")]));
    rig.apply(web(&[&one("b")]));
    rig.proxy.inject(|request| {
        if request.body.contains("secateur.dev/snapshot.v1") {
            Fault::Status(403)
        } else {
            Fault::None
        }
    });
    rig.set(web(&[&one("c"), &deployment("broken")]));
    let said = rig.fails("apply engine.yaml --rollback-on-failure --timeout 1s");
    assert_says(&said, &["not rolled back: this release has no snapshot"]);
    assert_eq!(rig.value(), "c");
}

#[test]
fn a_rollback_that_failed_is_taken_up_again_and_does_not_return_to_what_it_left() {
    let rig = Rig::new("back-resumed");
    rig.apply(web(&[&one("a")]));
    rig.apply(web(&[&one("b")]));
    rig.proxy.inject(|request| {
        if request.writes() && request.path.ends_with("/one") {
            Fault::Status(400)
        } else {
            Fault::None
        }
    });
    rig.fails(ROLLBACK);
    rig.proxy.heal();
    rig.succeeds(ROLLBACK);
    assert_eq!((rig.value(), rig.releases().len()), (json!("a"), 3));
}

#[test]
fn a_damaged_or_newer_snapshot_is_named_and_blocks_no_apply() {
    let rig = Rig::new("back-damaged");
    for value in ["a", "b", "c"] {
        rig.apply(web(&[&one(value)]));
    }
    let [_, mut second, third] = <[Value; 3]>::try_from(rig.snapshot_secrets()).unwrap();
    second = with(
        secret(second["metadata"]["name"].as_str().unwrap()),
        json!({
            "metadata": {"labels": second["metadata"]["labels"], "annotations": second["metadata"]["annotations"]},
            "type": second["type"], "data": {"snapshot.json.gz": "AAAA"},
        }),
    );
    rig.remove(&second);
    rig.create(&second);
    let name = "Secret back-damaged/secateur-snapshot-back-damaged";
    assert_says(
        &rig.fails(ROLLBACK),
        &[&format!("{name}.2.0"), "release 2", "damaged"],
    );
    let listed = rig.run("history engine.yaml -o json").exits(1);
    assert_eq!(listed.json()["releases"].as_array().unwrap().len(), 3);

    let newer = annotated(
        json!({}),
        json!({"secateur.dev/summary": r#"{"format": 2}"#}),
    );
    rig.edit(&secret(third["metadata"]["name"].as_str().unwrap()), newer);
    assert_says(
        &rig.fails(ROLLBACK),
        &[&format!("{name}.3.0"), "newer secateur"],
    );
    rig.succeeds(&format!("{ROLLBACK} --to 1"));
    assert_eq!(rig.value(), "a");
    rig.apply(web(&[&one("d")]));
    assert_eq!(rig.value(), "d");
}
