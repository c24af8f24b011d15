//! Components with `lifecycle: Argo`.

use serde_json::{Value, json};

use super::rig::{APPLY, Rig, annotated, change, config, deployment, hook, job, with};
use crate::support::{assert_says, named};

fn marked(object: Value, marks: &[(&str, &str)]) -> Value {
    let mark = |(key, value): &(&str, &str)| (format!("argocd.argoproj.io/{key}"), json!(value));
    annotated(object, marks.iter().map(mark).collect())
}

fn synced(renders: &[&Value]) -> Value {
    json!({"name": "web", "lifecycle": "Argo", "renders": renders})
}

/// The writes of ConfigMaps and Jobs since the last look, with `-` before a delete.
fn order(rig: &Rig) -> String {
    let brief = |write: String| {
        let (method, path) = write.split_once(' ')?;
        let name = (path.strip_prefix("configmaps/")).or(path.strip_prefix("jobs/"))?;
        Some(format!(
            "{}{name}",
            if method == "DELETE" { "-" } else { "" }
        ))
    };
    Vec::from_iter(rig.writes().into_iter().filter_map(brief)).join(" ")
}

#[test]
fn a_sync_goes_by_phase_and_wave_and_a_prune_goes_backwards() {
    let rig = Rig::new("syncs");
    rig.end_jobs(&[], &[]);
    let brief = [("hook", "PreSync"), ("hook-delete-policy", "HookSucceeded")];
    let renders = [
        marked(config("settings"), &brief),
        hook(job("migrate"), "pre-upgrade"),
        marked(config("early"), &[("sync-wave", "-1")]),
        marked(job("among"), &[("hook", "Sync"), ("sync-wave", "1")]),
        marked(config("late"), &[("sync-wave", "10")]),
        config("plain"),
        marked(config("after"), &[("hook", "PostSync")]),
        marked(config("alarm"), &[("hook", "SyncFail")]),
        marked(config("never"), &[("hook", "Skip")]),
        marked(config("farewell"), &[("hook", "PreDelete")]),
    ];
    let other = json!({"name": "other", "renders": [super::rig::secret("other")]});
    rig.set(json!([synced(&Vec::from_iter(&renders)), other]));
    let plan = rig.plan();
    let hooks = ["after", "alarm", "among", "migrate", "settings"];
    assert_eq!(named(&plan, "run"), hooks);
    let reason = change(&plan, "alarm")["reason"].as_str().unwrap();
    assert_says(reason, &["only if the sync fails"]);
    rig.succeeds(APPLY);
    assert_eq!(
        order(&rig),
        "settings migrate early plain among late after -settings"
    );
    rig.assert_quiet();

    let kept = marked(config("plain"), &[("hook", "Skip")]);
    rig.apply(json!([synced(&[&kept, &config("new")]), other]));
    assert!(rig.uid(&config("plain")).is_some());
    assert_says(&order(&rig), &["new -late -among", "-early"]);
    rig.succeeds("rollback engine.yaml --no-wait");
    assert_says(
        &order(&rig),
        &["settings migrate early among late after -settings"],
    );

    rig.apply(json!([other]));
    let removal = order(&rig);
    assert!(removal.starts_with("farewell -late -among"), "{removal}");
    assert!(removal.ends_with("-early -farewell -after"), "{removal}");
}

#[test]
fn a_wave_waits_for_the_one_before_and_a_sync_resumes() {
    let rig = Rig::new("waves");
    rig.end_jobs(&[], &[]);
    let renders = [
        marked(config("twice"), &[("hook", "PreSync,PostSync")]),
        deployment("database"),
        marked(config("client"), &[("sync-wave", "1")]),
        marked(config("alarm"), &[("hook", "SyncFail")]),
        json!(
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: facts}, data: {key: '{{ .Release.IsInstall }}'}}"
        ),
    ];
    rig.set(json!([synced(&Vec::from_iter(&renders))]));
    let hurried = "apply engine.yaml --timeout 0s";
    assert_says(&rig.fails(hurried), &["Deployment waves/database"]);
    assert_eq!(order(&rig), "twice facts");
    rig.fails(hurried);
    assert_eq!(order(&rig), "");
    rig.make_ready(&renders[1]);
    rig.succeeds("apply engine.yaml --timeout 60s");
    assert_eq!(order(&rig), "client -twice twice");

    let forced = marked(job("once"), &[("sync-options", "Force=true,Replace=true")]);
    rig.apply(json!([synced(&[&renders[4], &forced])]));
    assert_eq!(rig.live(&config("facts"))["data"]["key"], "true");
    let changed = with(
        forced,
        json!({"spec": {"template": {"spec": {"hostname": "other"}}}}),
    );
    rig.set(json!([synced(&[&renders[4], &changed])]));
    assert_eq!(named(&rig.plan(), "replace"), ["once"]);

    let careful = |renders| with(synced(renders), json!({"syncOptions": ["Prune=confirm"]}));
    let (plain, free) = (
        config("plain"),
        marked(config("free"), &[("sync-options", "Prune=true")]),
    );
    let (all, fewer) = ([&renders[4], &plain, &free], [&renders[4]]);
    rig.apply(json!([careful(&all[..])]));
    rig.set(json!([careful(&fewer[..])]));
    let plan = rig.plan();
    assert_eq!(
        [named(&plan, "hold"), named(&plan, "prune")],
        [["plain"], ["free"]]
    );
}

#[test]
fn a_failed_sync_runs_its_own_hooks_once_and_prunes_nothing() {
    let rig = Rig::new("sync-fails");
    rig.end_jobs(&["check"], &[]);
    rig.apply(json!([synced(&[&config("old")])]));
    let renders = [
        marked(
            job("check"),
            &[("hook", "Sync"), ("hook-delete-policy", "HookFailed")],
        ),
        marked(config("later"), &[("sync-wave", "1")]),
        marked(job("alarm"), &[("hook", "SyncFail")]),
    ];
    rig.set(json!([synced(&Vec::from_iter(&renders))]));
    rig.writes();
    assert_says(&rig.fails(APPLY), &["Sync hook", "BackoffLimitExceeded"]);
    assert_eq!(order(&rig), "check -check alarm");
    assert_eq!(rig.state(), "failed");
    rig.fails(APPLY);
    assert_eq!(order(&rig), "check -check");
    assert!(rig.uid(&config("old")).is_some());
}
