//! A hand-back can be cut off at any write, and run again. Helm carries on from one made for it.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{APPLY, OWNER, Rig, config, hook, secret, web, widget_crd, with, with_password};
use crate::support::{Run, assert_says};

const TO_HELM: &str = "hand-back engine.yaml --to helm";

/// Runs the command with all writes refused after the first few, and then again. Returns whether the
/// first run was cut off.
fn cut_off_and_repeat(rig: &Rig, command: &str, allowed: usize) -> bool {
    let writes = AtomicUsize::new(0);
    rig.proxy.inject(move |request| {
        let counts = request.writes() && !request.path.contains("/leases");
        if counts && writes.fetch_add(1, Ordering::Relaxed) >= allowed {
            Fault::Status(400)
        } else {
            Fault::None
        }
    });
    let was_cut_off = !rig.command(command).output().unwrap().status.success();
    rig.proxy.heal();
    rig.succeeds(command);
    was_cut_off
}

#[track_caller]
fn helm(rig: &Rig, line: &str) -> Run {
    let mut helm = rig.program("helm");
    helm.env("KUBECONFIG", rig.api.kubeconfig());
    Run::of(helm.args(line.split(' ')).args(["-n", &rig.name])).exits(0)
}

fn statuses(rig: &Rig) -> Vec<Value> {
    let history = helm(rig, "history web -o json").json();
    history
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["status"].clone())
        .collect()
}

#[test]
fn a_hand_back_that_is_cut_off_at_any_write_ends_when_it_is_run_again() {
    for allowed in 0.. {
        let rig = Rig::new(&format!("cut-off-{allowed}"));
        let (one, login) = (config("one"), secret("login"));
        rig.apply(web(&[
            &one,
            &with_password(&login).into(),
            &hook(config("farewell"), "pre-delete"),
        ]));
        let before = [&one, &login].map(|it| rig.live(it));
        let was_cut_off = cut_off_and_repeat(&rig, "hand-back engine.yaml", allowed);

        for (object, before) in [&one, &login].into_iter().zip(before) {
            let live = rig.live(object);
            assert_eq!(
                (&live["metadata"]["uid"], &live["data"]),
                (&before["metadata"]["uid"], &before["data"])
            );
            assert!(
                !live.to_string().contains("secateur") && live["metadata"]["labels"].is_null(),
                "{live}"
            );
        }
        let secrets = rig
            .api
            .get(rig.object("secrets", "").trim_end_matches('/'))
            .unwrap();
        assert_eq!(secrets["items"].as_array().unwrap().len(), 1);
        assert_eq!(
            [rig.record("web"), rig.lease()].map(|it| rig.api.get(&it)),
            [None::<Value>, None]
        );
        if !was_cut_off {
            assert_eq!(allowed, 6, "two objects, a record and three Secrets");
            break;
        }
    }
}

#[test]
fn a_hand_back_to_the_helm_release_that_was_adopted_can_be_cut_off_at_any_write() {
    for allowed in 0.. {
        let rig = Rig::new(&format!("to-helm-{allowed}"));
        let (one, added) = (config("one"), config("added"));
        rig.set(web(&[&one]));
        helm(&rig, "install web charts/web");
        rig.set(web(&[&one, &added]));
        rig.succeeds(&format!("{APPLY} --adopt"));
        let was_cut_off = cut_off_and_repeat(&rig, TO_HELM, allowed);

        assert_eq!(statuses(&rig), ["superseded", "deployed"]);
        rig.set(web(&[&with(
            config("one"),
            json!({"data": {"key": "new"}}),
        )]));
        helm(&rig, "upgrade web charts/web");
        let live = rig.live(&one);
        assert!(
            live["data"]["key"] == "new" && !live.to_string().contains("secateur"),
            "{live}"
        );
        assert_eq!(
            (rig.uid(&added), rig.api.get(&rig.record("web"))),
            (None, None)
        );
        if !was_cut_off {
            assert_eq!(
                allowed, 6,
                "two revisions, two objects, a record and a snapshot"
            );
            break;
        }
    }
}

#[test]
fn helm_upgrades_rolls_back_and_uninstalls_what_it_was_handed() {
    let rig = Rig::new("helm-goes-on");
    let (login, crd) = (
        secret("login"),
        widget_crd("helm-goes-on.example.com", &["v1"]),
    );
    let kept_password = serde_yaml::to_string(&login).unwrap()
        + r#"data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }}
"#;
    let one = |data: Value| with(config("one"), json!({"data": data}));
    let (dropped, farewell, probe) = (
        config("dropped"),
        hook(config("farewell"), "pre-delete"),
        hook(config("probe"), "test"),
    );
    let set = |one: Value, more: &[&Value]| {
        let renders = [
            &[&one, &kept_password.as_str().into(), &farewell, &probe],
            more,
        ]
        .concat()
        .into_iter()
        .cloned()
        .collect::<Value>();
        rig.set_spec(json!({"components": [{"name": "web", "renders": renders, "values": {"size": "large"}}]}));
        rig.write("charts/web/crds/widget.yaml", crd.to_string());
    };
    set(
        one(json!({"size": "{{ .Values.size }}", "old": "x"})),
        &[&dropped],
    );
    rig.succeeds(APPLY);
    let (password, before) = (
        rig.live(&login)["data"].take(),
        rig.live(&config("one"))["data"].take(),
    );

    rig.writes();
    let plan = rig.succeeds(&format!("{TO_HELM} --dry-run -o json")).json();
    assert_eq!(rig.writes(), [""; 0]);
    assert_eq!(rig.succeeds(&format!("{TO_HELM} -o json")).json(), plan);
    assert_eq!(
        (crate::support::named(&plan, "create"), &plan["notes"]),
        (vec!["sh.helm.release.v1.web.v1".to_owned()], &json!([]))
    );
    assert_says(&helm(&rig, "get hooks web").stdout, &["farewell", "probe"]);

    set(
        one(json!({"size": "{{ .Values.size }}", "key": "new"})),
        &[],
    );
    helm(&rig, "upgrade web charts/web");
    assert_eq!(
        rig.live(&config("one"))["data"],
        json!({"size": "large", "key": "new"})
    );
    assert_eq!(
        (rig.uid(&dropped), &rig.live(&login)["data"]),
        (None, &password)
    );

    helm(&rig, "rollback web");
    let live = rig.live(&config("one"));
    assert!(
        live["data"] == before && !live.to_string().contains("secateur"),
        "{live}"
    );
    assert_eq!(rig.live(&login)["data"], password);
    helm(&rig, "uninstall web");
    let is_left =
        [&config("one"), &dropped, &login, &farewell, &crd].map(|it| rig.uid(it).is_some());
    assert_eq!(is_left, [false, false, false, true, true]);
}

#[test]
fn what_helm_cannot_take_is_refused_before_any_write() {
    let rig = Rig::new("helm-cannot");
    rig.chart(
        "other",
        &[serde_yaml::to_string(&config("theirs")).unwrap()],
    );
    helm(&rig, "install taken other");
    let mut noise = fastrand::Rng::with_seed(1);
    let mut large = |name| {
        with(
            config(name),
            json!({"data": {"key": String::from_iter((0..600_000).map(|_| noise.alphanumeric()))}}),
        )
    };
    rig.apply(json!([
        {"name": "fine", "renders": [config("fine")]},
        {"name": "taken", "renders": [config("ours")]},
        {"name": "large", "renders": [large("first"), large("second")]},
        {"name": "edited", "renders": [config("edited")]},
    ]));
    rig.write("charts/edited/values.yaml", "new: true");
    rig.writes();
    assert_says(
        &rig.fails(TO_HELM),
        &[
            "component taken: Helm has another release named taken",
            "component large: its release needs",
            "component edited: its chart or values are not those that are installed",
        ],
    );
    assert_eq!(rig.writes(), [""; 0]);
}

#[test]
fn what_helm_will_not_carry_on_with_is_noted() {
    let rig = Rig::new("helm-differs");
    rig.chart("web", &[with_password(&secret("login"))]);
    rig.write("plain/one.yaml", config("one").to_string());
    let patch = json!({"patch": with(secret("login"), json!({"metadata": {"labels": {"patched": "yes"}}})).to_string()});
    rig.engine(json!({"components": [{"name": "web", "chart": "web", "patches": [patch]}, {"name": "plain", "chart": "plain"}]}));
    rig.succeeds(APPLY);
    let notes = rig.succeeds(&format!("{TO_HELM} -o json")).json()["notes"].to_string();
    assert_says(
        &notes,
        &[
            "undoes its patches",
            "Secret helm-differs/login has random values",
            "plain under Helm: it has no chart",
        ],
    );
    helm(&rig, "uninstall plain");
    assert_eq!(rig.uid(&config("one")), None);
}

#[test]
fn rule_03_helm_is_not_given_what_is_no_longer_ours() {
    let rig = Rig::new("helm-not-ours");
    let (one, taken) = (config("one"), config("taken"));
    rig.apply(web(&[&one, &taken]));
    rig.edit(&taken, json!({"metadata": {"labels": {OWNER: "another"}}}));
    rig.succeeds(TO_HELM);
    rig.set(web(&[&one]));
    helm(&rig, "upgrade web charts/web");
    let first = helm(&rig, "get manifest web --revision 1").stdout;
    assert!(
        rig.uid(&taken).is_some() && !first.contains("taken"),
        "{first}"
    );
}

#[test]
fn helm_is_handed_what_a_rollback_restored() {
    let rig = Rig::new("helm-after-rollback");
    rig.apply(web(&[&config("one")]));
    rig.apply(web(&[&config("two")]));
    rig.succeeds("rollback engine.yaml");
    rig.fails(TO_HELM);
    rig.set(web(&[&config("one")]));
    rig.succeeds(TO_HELM);
    assert_says(&helm(&rig, "get manifest web").stdout, &["name: one"]);
}
