//! An outcome is recorded when it is known, and hooks behave as charts expect.

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{
    APPLY, Rig, annotated, config, hook, job, secret, web, with, with_password, with_policy,
};
use crate::support::{assert_says, named};

const WAIT: &str = "apply engine.yaml --timeout 60s";

fn valued(value: &str) -> Value {
    with(config("one"), json!({"data": {"key": value}}))
}

fn refused() -> Value {
    with(config("one"), json!({"data": {"not a key": "x"}}))
}

fn expiring(name: &str) -> Value {
    with(job(name), json!({"spec": {"ttlSecondsAfterFinished": 30}}))
}

fn expire(rig: &Rig, job: &Value) {
    let path = rig.url(job) + "?propagationPolicy=Background";
    rig.api
        .call("DELETE", &path, "application/json", String::new());
}

fn weighted(hook: Value, weight: &str) -> Value {
    annotated(hook, json!({"helm.sh/hook-weight": weight}))
}

#[test]
fn rule_24_a_failed_job_stays_failed_after_its_ttl_until_it_changes() {
    let rig = Rig::new("stays-failed");
    let migrate = expiring("migrate");
    rig.apply(web(&[&config("one"), &config("old")]));
    rig.end_jobs(&["migrate"], &[]);
    rig.set(web(&[&config("one"), &migrate]));
    rig.fails(WAIT);
    expire(&rig, &migrate);
    for line in [WAIT, APPLY] {
        assert_says(
            &rig.fails(line),
            &["Job stays-failed/migrate", "change its manifest"],
        );
    }
    assert_eq!(rig.jobs_run(), ["migrate"]);
    assert!(rig.state() == "failed" && rig.uid(&config("old")).is_some());
    rig.end_jobs(&[], &[]);
    rig.set(web(&[
        &config("one"),
        &annotated(migrate, json!({"try": "2"})),
    ]));
    rig.succeeds(WAIT);
    assert!(rig.state() == "ready" && rig.uid(&config("old")).is_none());
}

#[test]
fn rule_24_only_a_job_whose_end_nobody_saw_gets_a_note() {
    let rig = Rig::new("unseen-end");
    let [seen, unseen] = ["seen", "unseen"].map(expiring);
    rig.apply(web(&[&seen, &unseen]));
    rig.end_job(&seen, true);
    rig.succeeds(APPLY);
    [&seen, &unseen].iter().for_each(|job| expire(&rig, job));
    let notes = rig.plan()["notes"].take();
    assert_eq!(notes.as_array().unwrap().len(), 1);
    assert_says(
        &notes.to_string(),
        &["Job unseen-end/unseen was removed by its TTL before"],
    );
}

#[test]
fn rule_24_status_is_not_ready_after_an_upgrade_that_was_refused_or_cut_off() {
    let rig = Rig::new("not-ready");
    rig.apply(web(&[&config("one")]));
    rig.set(web(&[&refused()]));
    rig.fails(APPLY);
    assert_says(
        &rig.succeeds("status engine.yaml").stdout,
        &["failed", "not a key"],
    );

    rig.set(web(&[&valued("new")]));
    let has_begun = std::sync::atomic::AtomicBool::new(false);
    rig.proxy.inject(move |request| {
        let is_object = request.writes() && request.path.ends_with("/one");
        let is_cut =
            has_begun.fetch_or(is_object, std::sync::atomic::Ordering::SeqCst) || is_object;
        if is_cut && !request.path.contains("leases") {
            Fault::Status(403)
        } else {
            Fault::None
        }
    });
    rig.fails(APPLY);
    rig.proxy.heal();
    assert_eq!(rig.state(), "progressing");
    rig.succeeds(APPLY);
    assert_eq!(rig.state(), "ready");
}

#[test]
fn rule_24_a_corrected_install_repeats_only_the_jobs_that_changed() {
    let rig = Rig::new("corrected");
    let login = json!(with_password(&hook(secret("login"), "pre-install")));
    let same = hook(job("same"), "pre-install");
    let edited = |text| annotated(hook(job("edited"), "pre-install"), json!({"try": text}));
    rig.end_jobs(&[], &[]);
    rig.set(web(&[&refused(), &login, &same, &edited("1")]));
    rig.fails(APPLY);
    assert_eq!(rig.jobs_run(), ["edited", "same"]);
    let first = rig.live(&secret("login"));
    rig.apply(web(&[
        &config("one"),
        &config("moves-the-login"),
        &login,
        &same,
        &edited("2"),
    ]));
    assert_eq!(rig.jobs_run(), ["edited"]);
    assert_eq!(rig.live(&secret("login")), first);
}

#[test]
fn rule_24_a_hook_that_only_an_install_renders_goes_when_the_chart_drops_it() {
    let rig = Rig::new("install-only");
    let text = with_password(&hook(secret("login"), "pre-install"));
    let login = json!(format!(
        "{{{{ if .Release.IsInstall }}}}\n{text}{{{{ end }}}}"
    ));
    rig.apply(web(&[&valued("1"), &login]));
    let first = rig.live(&secret("login"));
    for value in ["2", "3"] {
        rig.apply(web(&[&valued(value), &login]));
        rig.assert_quiet();
        assert_eq!(rig.live(&secret("login")), first);
    }
    rig.apply(web(&[&valued("4")]));
    assert!(rig.uid(&secret("login")).is_none());
}

#[test]
fn rule_24_an_object_that_is_a_hook_and_a_manifest_ends_as_the_manifest() {
    let rig = Rig::new("both");
    let early = with(config("both"), json!({"data": {"key": "hook"}}));
    let early = hook(early, "pre-install,post-install,pre-upgrade,post-upgrade");
    let early = with_policy(early, "before-hook-creation,hook-succeeded");
    for value in ["1", "2"] {
        rig.apply(web(&[&valued(value), &config("both"), &early]));
        let writes = rig.writes();
        let own: Vec<_> = writes
            .iter()
            .filter(|it| it.ends_with("/both") && it.contains("configmaps"))
            .collect();
        assert_eq!(own, ["PATCH configmaps/both"; 2]);
        assert_eq!(rig.live(&early)["data"]["key"], "value");
        rig.assert_quiet();
    }
}

#[test]
fn rule_24_earlier_hooks_are_cleaned_up_when_a_later_one_fails_and_made_again_for_its_retry() {
    let rig = Rig::new("later-fails");
    let brief = |object| with_policy(hook(object, "pre-install"), "hook-succeeded");
    let (script, first, second) = (
        brief(config("a-script")),
        brief(job("first")),
        weighted(brief(job("second")), "5"),
    );
    rig.end_jobs(&["second"], &[]);
    rig.set(web(&[&config("one"), &script, &first, &second]));
    rig.fails(APPLY);
    assert_eq!(
        [&script, &first, &second].map(|it| rig.uid(it).is_some()),
        [false, false, true]
    );
    assert_eq!(rig.state(), "failed");
    assert_eq!(named(&rig.plan(), "run"), ["a-script", "second"]);
    rig.end_jobs(&[], &[]);
    rig.succeeds(APPLY);
    assert_eq!(rig.state(), "ready");
}

#[test]
fn rule_24_a_hook_with_generate_name_has_the_name_that_the_plan_showed() {
    let rig = Rig::new("generated");
    let unnamed = with(
        job("migrate"),
        json!({"metadata": {"name": null, "generateName": "migrate-"}}),
    );
    let migrate = hook(unnamed.clone(), "pre-install,pre-upgrade");
    rig.end_jobs(&[], &[]);
    let mut earlier = Vec::new();
    for value in ["1", "2", "3"] {
        rig.set(web(&[&valued(value), &migrate]));
        let plan = rig.plan();
        rig.succeeds(APPLY);
        assert_eq!(named(&plan, "prune"), earlier);
        earlier = rig.jobs_run();
        assert!(earlier == named(&plan, "run") && earlier[0].starts_with("migrate-"));
        rig.assert_quiet();
    }
    rig.set(web(&[&unnamed]));
    assert_says(&rig.fails(APPLY), &["only a hook may have `generateName`"]);
}
