//! Rule 6: one upgrade, broken at each of its requests in turn, then followed by any release.
//!
//! Each point is followed by one of three releases. `SWEEP=full` follows it by all three.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

use super::proxy::{Fault, Request};
use super::rig::{APPLY, OWNER, Rig, annotated, config, with};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Break {
    Kill,
    /// That request gets a 500, and so does each retry of it.
    Refuse,
    DropReply,
    /// The upgrade goes through, and the rollback from it is killed.
    KillRollback,
}

const ROLLBACK: &str = "rollback engine.yaml --to 1 --no-wait --timeout 60s";

fn old() -> Value {
    let kept = annotated(config("kept"), json!({"helm.sh/resource-policy": "keep"}));
    json!([
        {"name": "a", "renders": [config("stays"), config("changes"), config("moves"), config("dropped"), kept]},
        {"name": "b", "renders": [config("b")]},
        {"name": "preview", "renders": [config("follows"), config("left-behind")]},
        {"name": "extra", "renders": [config("extra")]},
    ])
}

fn new() -> Value {
    let changed = with(config("changes"), json!({"data": {"key": "new"}}));
    json!([
        {"name": "a", "renders": [config("stays"), changed, config("created")]},
        {"name": "b", "renders": [config("b"), config("moves")]},
        {"name": "final", "previousNames": ["preview"], "renders": [config("follows")]},
        {"name": "extra", "enabled": false, "renders": [config("extra")]},
    ])
}

fn third() -> Value {
    json!([
        {"name": "a", "renders": [config("stays"), config("third")]},
        {"name": "c", "renders": [config("moves"), config("follows")]},
    ])
}

/// The data of each object, by component.
fn rendered(release: &Value) -> BTreeMap<String, BTreeMap<String, Value>> {
    let name = |value: &Value| value["name"].as_str().unwrap().to_owned();
    let objects = |component: &Value| {
        let objects = component["renders"].as_array().unwrap().iter();
        objects
            .map(|object| (name(&object["metadata"]), object["data"].clone()))
            .collect()
    };
    let enabled = release
        .as_array()
        .unwrap()
        .iter()
        .filter(|component| component["enabled"] != false);
    enabled
        .map(|component| (name(component), objects(component)))
        .collect()
}

fn by_name(rig: &Rig, collection: &str) -> BTreeMap<String, Value> {
    let list = rig.api.get(collection.trim_end_matches('/')).unwrap();
    let named = |item: &Value| {
        (
            item["metadata"]["name"].as_str().unwrap().to_owned(),
            item.clone(),
        )
    };
    list["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(named)
        .collect()
}

/// Whether the upgrade came as far as the point.
fn break_upgrade(rig: &Rig, how: Break, point: usize) -> bool {
    let (seen, hit) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let (victim, (kill, killed)) = (Mutex::new(None), mpsc::channel());
    let has_hit = hit.clone();
    rig.proxy.inject(move |request: &Request| {
        let key = Some(format!(
            "{} {} {}",
            request.method, request.path, request.query
        ));
        if seen.fetch_add(1, SeqCst) == point {
            has_hit.store(true, SeqCst);
            *victim.lock().unwrap() = key.clone();
            if how == Break::DropReply {
                return Fault::DropReply;
            }
        }
        match how {
            Break::Kill | Break::KillRollback if has_hit.load(SeqCst) => {
                let _ = kill.send(());
                Fault::DropRequest
            }
            Break::Refuse if *victim.lock().unwrap() == key => Fault::Status(500),
            _ => Fault::None,
        }
    });
    rig.set(new());
    let mut child = rig.start(if how == Break::KillRollback {
        ROLLBACK
    } else {
        APPLY
    });
    while child.try_wait().unwrap().is_none() {
        if killed.recv_timeout(Duration::from_millis(5)).is_ok() {
            child.kill().unwrap();
        }
    }
    let run = super::rig::finish(child);
    assert!(
        how != Break::DropReply || run.code == Some(0),
        "a lost reply failed the run: {}",
        run.stderr
    );
    rig.proxy.heal();
    rig.age_lease();
    hit.load(SeqCst)
}

fn try_point(how: Break, point: usize, next: usize) -> bool {
    let rig = Rig::new(&format!("sweep-{how:?}-{point}-{next}").to_lowercase());
    rig.create(&config("bystander"));
    rig.create(&with(
        config("labelled"),
        json!({"metadata": {"labels": {OWNER: rig.name}}}),
    ));
    rig.apply(old());
    let before = by_name(&rig, &rig.object("configmaps", ""));
    if how == Break::KillRollback {
        rig.apply(new());
    }
    let hit = break_upgrade(&rig, how, point);
    let release = [old, new, third][next]();
    if how == Break::KillRollback && next == 0 {
        rig.succeeds(ROLLBACK);
    } else {
        rig.apply(release.clone());
    }

    let (components, mut after) = (
        rendered(&release),
        by_name(&rig, &rig.object("configmaps", "")),
    );
    let records = by_name(&rig, &rig.record(""));
    assert!(
        records.keys().eq(components.keys()),
        "{}: records {:?}",
        rig.name,
        records.keys()
    );
    for (component, objects) in &components {
        assert_eq!(
            rig.entries(component),
            BTreeSet::from_iter(objects.keys().cloned()),
            "{}",
            rig.name
        );
    }
    for name in ["stays", "moves", "follows", "kept"] {
        assert_eq!(
            after[name]["metadata"]["uid"], before[name]["metadata"]["uid"],
            "{}: {name}",
            rig.name
        );
    }
    for name in ["bystander", "labelled"] {
        assert_eq!(
            after.remove(name).as_ref(),
            before.get(name),
            "{}: {name}",
            rig.name
        );
    }
    let mut expected: BTreeMap<_, _> = components.into_values().flatten().collect();
    expected.insert("kept".to_owned(), config("kept")["data"].take());
    let found: BTreeMap<_, _> = after
        .into_iter()
        .map(|(name, mut live)| (name, live["data"].take()))
        .collect();
    assert_eq!(found, expected, "{}", rig.name);
    hit
}

fn sweep(how: Break) {
    const MOST_REQUESTS: usize = 100;
    let is_full = std::env::var("SWEEP").is_ok_and(|value| value == "full");
    let (next_point, hits) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        loop {
            let point = next_point.fetch_add(1, SeqCst);
            assert!(point < MOST_REQUESTS, "the upgrade does not end");
            let nexts = (0..3).filter(|next| is_full || *next == (point + how as usize) % 3);
            if nexts.filter(|next| try_point(how, point, *next)).count() == 0 {
                return;
            }
            hits.fetch_add(1, SeqCst);
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(work))));
    println!("{how:?}: {} points", hits.load(SeqCst));
    assert!(hits.load(SeqCst) >= 25);
}

#[test]
fn rule_06_killed_at_any_request_the_next_release_converges() {
    sweep(Break::Kill);
}

#[test]
fn rule_06_a_rollback_killed_at_any_request_ends_or_gives_way_to_the_next_release() {
    sweep(Break::KillRollback);
}

#[test]
fn rule_06_refused_at_any_request_the_next_release_converges() {
    sweep(Break::Refuse);
}

#[test]
fn rule_06_a_lost_reply_to_any_request_changes_nothing() {
    sweep(Break::DropReply);
}
