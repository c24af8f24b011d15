//! Small cases for the planner, most named after the rule in docs/safety-rules.md that they check.

use secateur_inventory::{FINALIZER, OwnerReference};
use serde_json::{Value, json};

use super::world::{Planned, World, id};
use crate::{Action, Approval};

const LABEL: &str = "backplaneconfig.name";

fn web(renders: &[&str]) -> Value {
    json!({"components": [{"name": "web", "renders": renders}]})
}

fn with_prune(mut spec: Value, prune: Value) -> Value {
    spec["prune"] = prune;
    spec
}

/// `action name` of all but the unchanged.
fn actions(planned: &Planned) -> Vec<String> {
    let changes = planned
        .plan
        .changes
        .iter()
        .filter(|change| change.action != Action::Unchanged);
    changes
        .map(|change| format!("{} {}", change.action, change.object.name))
        .collect()
}

fn reason<'a>(planned: &'a Planned, name: &str) -> &'a str {
    let change = planned
        .plan
        .changes
        .iter()
        .find(|change| change.object.name == name);
    &change.expect("a change").reason
}

fn plan(world: &World, spec: Value) -> Planned {
    world.plan(spec).expect("a plan")
}

fn approved(world: &World, spec: &Value) -> Planned {
    let mut world = world.clone();
    world.approval = Approval::Digest(plan(&world, spec.clone()).plan.prune_digest);
    plan(&world, spec.clone())
}

#[test]
fn rule_01_the_same_uid_through_another_group_is_not_pruned() {
    let mut world = World::installed(web(&["Widget.a.example.com one"]));
    *world.live("Widget.b.example.com one") = world.live("Widget.a.example.com one").clone();
    let planned = plan(&world, web(&["Widget.b.example.com one"]));
    assert_eq!(actions(&planned), ["update one", "keep one"]);
}

#[test]
fn rule_02_an_identical_duplicate_is_one_object_in_both_records() {
    let both = [
        json!({"name": "a", "renders": ["one"]}),
        json!({"name": "b", "renders": ["one", "one"]}),
    ];
    let planned = plan(&World::default(), json!({"components": both}));
    assert_eq!(actions(&planned), ["create one"]);
    assert!(
        planned
            .schedule
            .ahead
            .iter()
            .all(|ahead| ahead.contents.entries.len() == 1)
    );
}

#[test]
fn rule_04_adopt_takes_what_no_live_engine_owns() {
    for (owner, adopt, expected) in [
        (None, false, "conflict one"),
        (None, true, "adopt one"),
        (Some("hub"), true, "conflict one"),
        (Some("retired"), false, "conflict one"),
        (Some("retired"), true, "adopt one"),
    ] {
        let mut world = World::default();
        world.adopt = adopt;
        world
            .live("one")
            .labels
            .extend(owner.map(|name| (LABEL.to_owned(), name.to_owned())));
        assert_eq!(
            actions(&plan(&world, web(&["one"]))),
            [expected],
            "{owner:?} {adopt}"
        );
    }
}

#[test]
fn rule_06_the_record_ahead_is_old_and_new_together() {
    let planned = plan(
        &World::installed(web(&["old", "both"])),
        web(&["both", "new"]),
    );
    let entries = planned.schedule.ahead[0].contents.entries.keys();
    assert_eq!(
        entries.map(|id| id.name.as_str()).collect::<Vec<_>>(),
        ["both", "new", "old"]
    );
}

#[test]
fn rule_07_a_moved_or_renamed_object_is_no_orphan() {
    let world = World::installed(web(&["one", "two"]));
    let moved = [
        json!({"name": "web", "renders": ["one"]}),
        json!({"name": "db", "renders": ["two"]}),
    ];
    assert_eq!(
        actions(&plan(&world, json!({"components": moved}))),
        ["move two"]
    );
    let renamed = json!({"name": "site", "previousNames": ["web"], "renders": ["one"]});
    let planned = plan(&world, json!({"components": [renamed]}));
    assert_eq!(actions(&planned), ["move one", "prune two"]);
    assert!(planned.schedule.removals.is_empty());
}

#[test]
fn rule_09_an_operand_cleans_up_only_once_the_whole_prune_is_permitted() {
    let db = json!({"name": "db", "renders": ["settings", "PersistentVolumeClaim data"]});
    let mut world = World::installed(json!({"components": [db]}));
    let record = world.records.get_mut("db").expect("a record");
    record
        .metadata
        .finalizers
        .push("example.com/cleanup".to_owned());
    let without = web(&[]);
    let held = plan(&world, without.clone());
    assert_eq!(actions(&held), ["hold settings", "hold data"]);
    assert!(!held.schedule.removals[0].may_clean_up);
    assert!(approved(&world, &without).schedule.removals[0].may_clean_up);
}

#[test]
fn rule_09_the_entries_of_a_dying_record_are_stored_elsewhere() {
    let mut world = World::installed(web(&["one", "two"]));
    let metadata = &mut world.records.get_mut("web").expect("a record").metadata;
    metadata.deletion_timestamp = Some("2026-01-01T00:00:00Z".to_owned());
    metadata.finalizers = vec!["example.com/cleanup".to_owned(), FINALIZER.to_owned()];
    let planned = plan(&world, web(&["one", "two"]));
    assert!(actions(&planned).is_empty());
    let ahead = &planned.schedule.ahead[0];
    assert_eq!(
        (ahead.name.as_str(), ahead.contents.entries.len()),
        ("web.spare", 2)
    );
}

#[test]
fn rule_10_only_what_is_listed_unrendered_and_ours_is_pruned() {
    let mut world = World::installed(web(&["stays", "dropped", "taken", "gone"]));
    world.live("taken").labels.clear();
    world.objects.remove(&id("gone"));
    for name in ["legacy", "unlisted"] {
        world
            .live(name)
            .labels
            .insert(LABEL.to_owned(), "mce".to_owned());
    }
    let mut spec = web(&["stays"]);
    let entry = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name});
    spec["components"][0]["legacyResources"] = ["legacy", "absent", "stays"].map(entry).into();
    let expected = ["prune dropped", "prune legacy", "keep taken", "forget gone"];
    assert_eq!(actions(&plan(&world, spec)), expected);
}

#[test]
fn rule_12_holds_until_approved() {
    let world = World::installed(web(&["a", "b", "c", "Namespace data"]));
    let drop_two = web(&["a", "Namespace data"]);
    let drop_namespace = web(&["a", "b", "c"]);
    for (spec, expected, why) in [
        (drop_namespace.clone(), &["data"][..], "can hold data"),
        (
            web(&[]),
            &["a", "b", "c", "data"],
            "suddenly renders nothing",
        ),
        (
            json!({"components": []}),
            &["a", "b", "c", "data"],
            "no components",
        ),
        (
            with_prune(drop_two.clone(), json!({"limit": 1})),
            &["b", "c"],
            "prune.limit (1)",
        ),
        (
            with_prune(drop_two.clone(), json!({"mode": "Approve"})),
            &["b", "c"],
            "is Approve",
        ),
    ] {
        let each = |action| {
            expected
                .iter()
                .map(|name| format!("{action} {name}"))
                .collect::<Vec<_>>()
        };
        let held = plan(&world, spec.clone());
        assert_eq!(actions(&held), each("hold"), "{why}");
        assert!(reason(&held, expected[0]).contains(why), "{why}");
        assert_eq!(actions(&approved(&world, &spec)), each("prune"), "{why}");
    }
    let at_limit = with_prune(drop_two.clone(), json!({"limit": 2}));
    assert_eq!(actions(&plan(&world, at_limit)), ["prune b", "prune c"]);
    let allowed = with_prune(drop_namespace, json!({"allowKinds": ["Namespace"]}));
    assert_eq!(actions(&plan(&world, allowed)), ["prune data"]);
    let never = with_prune(drop_two, json!({"mode": "Never"}));
    assert_eq!(actions(&approved(&world, &never)), ["hold b", "hold c"]);
}

#[test]
fn rule_12_no_approval_frees_what_something_still_needs() {
    const CRD: &str = "CRD widgets.a.example.com";
    for (dropped, stays, why) in [
        ("Namespace home", "one", "targetNamespace"),
        ("CRD engines.secateur.dev", "one", "secateur itself"),
        ("Namespace data", "data/one", "contains ConfigMap data/one"),
        (CRD, "Widget.a.example.com one", "contains Widget home/one"),
    ] {
        let world = World::installed(web(&[dropped, stays]));
        let spec = with_prune(
            web(&[stays]),
            json!({"allowKinds": ["Namespace", "CustomResourceDefinition"]}),
        );
        let (planned, name) = (approved(&world, &spec), id(dropped).name);
        assert_eq!(actions(&planned), [format!("hold {name}")]);
        assert!(reason(&planned, &name).contains(why), "{why}");
    }
}

#[test]
fn rule_12_an_allowed_namespace_waits_for_the_claim_in_it() {
    let world = World::installed(web(&[
        "one",
        "Namespace data",
        "PersistentVolumeClaim data/disk",
    ]));
    let spec = with_prune(web(&["one"]), json!({"allowKinds": ["Namespace"]}));
    assert_eq!(
        actions(&plan(&world, spec.clone())),
        ["hold data", "hold disk"]
    );
    assert_eq!(
        actions(&approved(&world, &spec)),
        ["prune data", "prune disk"]
    );
}

fn own(world: &mut World, owner: &str, dependant: &str) {
    let reference = OwnerReference {
        uid: world.live(owner).uid.clone(),
        ..OwnerReference::default()
    };
    world.live(dependant).owner_references.push(reference);
}

#[test]
fn rule_12_every_owner_above_a_rendered_object_is_held() {
    let mut world = World::installed(web(&["grandparent", "parent", "child"]));
    own(&mut world, "grandparent", "parent");
    own(&mut world, "parent", "child");
    let planned = approved(&world, &web(&["child"]));
    assert_eq!(actions(&planned), ["hold grandparent", "hold parent"]);
    assert_eq!(
        reason(&planned, "grandparent"),
        "owns ConfigMap home/parent, which stays"
    );
}

#[test]
fn rule_12_the_owner_of_a_held_claim_waits_with_it() {
    const CLAIM: &str = "PersistentVolumeClaim disk";
    let all = web(&["one", "owner", CLAIM]);
    let mut world = World::installed(all.clone());
    own(&mut world, "owner", CLAIM);
    let spec = web(&["one"]);
    assert_eq!(
        actions(&plan(&world, spec.clone())),
        ["hold owner", "hold disk"]
    );
    assert_eq!(
        actions(&approved(&world, &spec)),
        ["prune owner", "prune disk"]
    );
    assert_eq!(
        actions(&world.plan_removal(all)),
        ["prune one", "keep owner", "keep disk"]
    );
}

#[test]
fn rule_12_an_allowed_namespace_waits_for_a_component_that_is_held_whole() {
    let db = json!({"name": "db", "renders": ["data/settings", "PersistentVolumeClaim disk"]});
    let site = json!({"name": "web", "renders": ["one", "Namespace data"]});
    let mut world = World::installed(json!({"components": [db, site]}));
    let record = world.records.get_mut("db").expect("a record");
    record.metadata.finalizers = vec!["example.com/cleanup".to_owned()];
    let spec = with_prune(web(&["one"]), json!({"allowKinds": ["Namespace"]}));
    assert_eq!(
        actions(&plan(&world, spec)),
        ["hold settings", "hold disk", "hold data"]
    );
}

#[test]
fn rule_12_deleting_the_engine_releases_holds_by_kind_but_not_by_limit() {
    let spec = web(&["one", "Namespace data"]);
    let world = World::installed(spec.clone());
    for (prune, expected) in [
        (json!({}), ["prune one", "keep data"]),
        (json!({"mode": "Never"}), ["keep one", "keep data"]),
        (json!({"limit": 0}), ["hold one", "keep data"]),
    ] {
        assert_eq!(
            actions(&world.plan_removal(with_prune(spec.clone(), prune))),
            expected
        );
    }
}

#[test]
fn rule_20_no_approval_deletes_what_a_deleted_engine_showed_as_kept() {
    let spec = with_prune(web(&["one", "Namespace data"]), json!({"mode": "Approve"}));
    let mut world = World::installed(spec.clone());
    let shown = world.plan_removal(spec.clone());
    assert_eq!(actions(&shown), ["hold one", "keep data"]);
    world.approval = Approval::Digest(shown.plan.prune_digest);
    assert_eq!(
        actions(&world.plan_removal(spec)),
        ["prune one", "keep data"]
    );
}

#[test]
fn an_externally_managed_component_is_left_alone() {
    let world = World::installed(web(&["one"]));
    let planned = plan(
        &world,
        json!({"components": [{"name": "web", "externallyManaged": true}]}),
    );
    assert!(planned.plan.changes.is_empty() && planned.schedule.ahead.is_empty());
}

#[test]
fn a_component_too_large_for_its_record_is_refused() {
    let names: Vec<_> = (0..5000).map(|index| format!("{index:0250}")).collect();
    let spec = json!({"components": [{"name": "web", "renders": names}]});
    let error = World::default()
        .plan(spec)
        .err()
        .expect("a refusal")
        .to_string();
    assert!(error.contains("component web has 5000 objects"), "{error}");
}
