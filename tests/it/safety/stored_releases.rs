//! Each release that writes is stored as a snapshot.

use serde_json::{Value, json};

use super::proxy::Fault;
use super::rig::{APPLY, Rig, config, deployment, web, with};
use crate::support::assert_says;

impl Rig {
    pub(super) fn snapshot_secrets(&self) -> Vec<Value> {
        let url = format!(
            "/api/v1/namespaces/{}/secrets?labelSelector=secateur.dev/snapshot",
            self.name
        );
        serde_json::from_value(self.api.get(&url).unwrap()["items"].take()).unwrap()
    }

    /// The number and outcome of each stored release.
    pub(super) fn releases(&self) -> Vec<String> {
        let brief = |secret: Value| {
            let summary = secret["metadata"]["annotations"]["secateur.dev/summary"].as_str()?;
            let summary: Value = serde_json::from_str(summary).unwrap();
            Some(format!(
                "{} {}",
                summary["number"],
                summary["outcome"].as_str().unwrap()
            ))
        };
        self.snapshot_secrets()
            .into_iter()
            .filter_map(brief)
            .collect()
    }
}

pub(super) fn one(value: &str) -> Value {
    with(config("one"), json!({"data": {"key": value}}))
}

#[test]
fn only_a_new_release_is_stored_and_the_limit_spares_the_last_ready_one() {
    let rig = Rig::new("stored-releases");
    let set = |renders: &[&Value]| {
        rig.set_spec(json!({"history": {"limit": 2}, "components": web(renders)}))
    };
    set(&[&one("a")]);
    rig.succeeds("apply engine.yaml");
    rig.edit(&one(""), one("edited"));
    rig.proxy.requests();
    rig.succeeds("apply engine.yaml");
    rig.succeeds("apply engine.yaml");
    let requests = rig.proxy.requests();
    assert!(
        !requests
            .iter()
            .any(|it| it.path.contains("secateur-snapshot"))
    );
    assert_eq!(rig.releases(), ["1 Ready"]);

    let app = deployment("app");
    for value in ["b", "c", "d"] {
        set(&[&one(value), &app]);
        rig.fails("apply engine.yaml --timeout 100ms");
    }
    assert_eq!(rig.releases(), ["1 Ready", "3 Failed", "4 Failed"]);
    rig.make_ready(&app);
    rig.succeeds("apply engine.yaml");
    assert_eq!(rig.releases(), ["3 Failed", "4 Ready"]);
    rig.succeeds("delete engine.yaml --yes");
    assert_eq!(rig.snapshot_secrets(), [Value::Null; 0]);
}

#[test]
fn a_release_larger_than_a_secret_is_stored_in_parts_and_a_lost_part_stops_nothing() {
    let rig = Rig::new("stored-parts");
    let mut random = fastrand::Rng::with_seed(1);
    let large = ["a", "b", "c"].map(|name| {
        let noise = String::from_iter((0..500_000).map(|_| random.alphanumeric()));
        with(config(name), json!({"data": {"noise": noise}}))
    });
    let with_large = |last: &Value| web(&Vec::from_iter(large.iter().chain([last])));
    rig.apply(with_large(&with(one("a"), json!({"data": {"old": "x"}}))));
    assert_eq!(rig.snapshot_secrets().len(), 2);
    rig.edit(&one(""), json!({"data": {"old": "edited"}}));
    rig.apply(with_large(&one("a")));
    assert_eq!(rig.live(&one(""))["data"], json!({"key": "a"}));

    let last = rig.snapshot_secrets().pop().unwrap();
    rig.remove(&with(last, json!({"apiVersion": "v1", "kind": "Secret"})));
    rig.apply(web(&[&one("b")]));
    assert_eq!(rig.releases(), ["1 Applied", "2 Applied", "3 Applied"]);
}

#[test]
fn a_user_who_may_not_write_secrets_gets_a_note_and_an_idle_run_still_writes_nothing() {
    let rig = Rig::new("no-history");
    rig.proxy.inject(|request| {
        if request.method != "GET" && request.path.contains("/secrets") {
            Fault::Status(403)
        } else {
            Fault::None
        }
    });
    assert_says(
        &rig.apply(web(&[&one("a")])).stdout,
        &["No snapshot of this release is stored"],
    );
    rig.assert_quiet();
    rig.set(web(&[&one("b")]));
    rig.succeeds(APPLY);
    assert_eq!(rig.live(&one(""))["data"]["key"], "b");
    assert_eq!(rig.releases(), [""; 0]);
}
