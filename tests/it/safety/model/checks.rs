//! What must hold after each step, judged by the requests and the cluster alone.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::History;
use super::release::{ARGO, GROUP, base, first_login};
use super::step::{Command, Weather, items};
use crate::safety::proxy::Request;
use crate::safety::rig::{OWNER, secret};
use crate::support::eventually;

/// By `plural/name`, which is unique within one history.
pub(super) type Objects = BTreeMap<String, Value>;

/// All that was seen of one step.
pub(super) struct Evidence {
    pub(super) command: Command,
    pub(super) weather: Weather,
    pub(super) plan: Value,
    pub(super) has_succeeded: bool,
    pub(super) writes: Vec<Request>,
    pub(super) before: Objects,
    pub(super) after: Objects,
}

#[derive(Default)]
pub(super) struct Memory {
    pub(super) has_lost_a_seed: bool,
    /// A run that ended early may not have seen its Job fail, and then a later run reports it.
    pub(super) has_failed_jobs: bool,
    /// What may stay with no record: it was shown as kept, or its record was lost.
    untracked: BTreeSet<String>,
    /// What the last plan showed as kept.
    kept_last: BTreeSet<String>,
    /// The chart that the password is from, for as long as every run has had that same chart.
    password_chart: Option<Vec<Value>>,
}

impl Memory {
    pub(super) fn forget(&mut self, record: &Value) {
        self.untracked.extend(entries(record));
    }
}

/// Of an object, a change or a record's entry.
fn key(thing: &Value) -> String {
    let name = thing["name"]
        .as_str()
        .or(thing["metadata"]["name"].as_str());
    format!(
        "{}s/{}",
        thing["kind"].as_str().unwrap().to_lowercase(),
        name.unwrap()
    )
}

fn entries(record: &Value) -> impl Iterator<Item = String> {
    record["spec"]["managedResources"]
        .as_array()
        .unwrap()
        .iter()
        .map(key)
}

impl Evidence {
    fn changes(&self) -> impl Iterator<Item = &Value> {
        self.plan["changes"].as_array().unwrap().iter()
    }

    fn is_approved(&self, change: &Value) -> bool {
        self.weather.approves && change["approvable"] == true
    }

    fn survives(&self, key: &str) -> bool {
        let uid = |objects: &Objects| objects.get(key).map(|it| it["metadata"]["uid"].clone());
        uid(&self.before).is_none_or(|before| uid(&self.after) == Some(before))
    }

    fn shows(&self, write: &Request, engine: &str) -> bool {
        let steps: Vec<_> = write.path.rsplit('/').take(2).collect();
        let written = format!("{}/{}", steps[1], steps[0]);
        let notes = self.plan["notes"].to_string();
        let is_bookkeeping = [
            "/leases",
            "/internalenginecomponents/",
            "/secrets/secateur-",
        ];
        if is_bookkeeping.iter().any(|part| write.path.contains(part)) {
            return true;
        }
        if write.method == "POST" {
            return write.body.contains("secateur.dev/seed.v1")
                || write.body.contains("secateur.dev/snapshot.v1")
                || notes.contains(&format!("creates the target Namespace {engine}"));
        }
        if written.starts_with("customresourcedefinitions/") {
            return notes.contains("the CRD of the records");
        }
        let allows = |change: &Value| match (&*write.method, change["action"].as_str().unwrap()) {
            (_, "hold") => self.is_approved(change),
            ("DELETE", "run") => change["deletes"].is_array(),
            ("DELETE", action) => ["prune", "replace"].contains(&action),
            (_, action) => ["create", "update", "move", "replace", "run"].contains(&action),
        };
        self.changes()
            .any(|change| key(change) == written && allows(change))
    }
}

impl History {
    /// The engine's objects, once nothing of it is terminating any more.
    pub(super) fn settled_objects(&self) -> Objects {
        let mut objects = Objects::new();
        let (api, name) = (self.rig.api, &self.rig.name);
        let lasts = |live: &Value| live["metadata"]["deletionTimestamp"].is_null();
        eventually("deletes end", || {
            let widgets = format!("/apis/{GROUP}/v1/widgets");
            objects.clear();
            for (kind, path) in [
                ("Namespace", "/api/v1/namespaces"),
                ("ConfigMap", "/api/v1/configmaps"),
                ("Secret", "/api/v1/secrets"),
                ("PersistentVolumeClaim", "/api/v1/persistentvolumeclaims"),
                ("Job", "/apis/batch/v1/jobs"),
                (
                    "ClusterRole",
                    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
                ),
                ("Widget", &widgets),
            ] {
                for mut live in items(api, &format!("{path}?labelSelector={OWNER}={name}")) {
                    live["kind"] = kind.into();
                    let group_version = path.rsplit_once('/').unwrap().0;
                    live["apiVersion"] = group_version.splitn(3, '/').last().into();
                    objects.insert(key(&live), live);
                }
            }
            let home = api.get(&format!("/api/v1/namespaces/{name}"));
            objects.values().chain(&home).all(lasts)
        });
        objects
    }

    pub(super) fn check(&mut self, seen: &Evidence) {
        let name = &self.rig.name;
        for write in &seen.writes {
            let (method, path) = (&write.method, &write.path);
            assert!(
                seen.shows(write, name),
                "{name}: {method} {path} is not in\n{}",
                seen.plan
            );
        }
        for change in seen.changes() {
            let stays = change["action"] == "keep"
                || (change["action"] == "hold" && !seen.is_approved(change));
            // A delete hook's own run may remake an object that is otherwise left alone.
            let is_remade = seen
                .changes()
                .any(|it| key(it) == key(change) && it["action"] == "run");
            assert!(
                !stays || is_remade || seen.survives(&key(change)),
                "{name}: gone: {change}"
            );
        }
        let kept = seen.changes().filter(|change| change["action"] == "keep");
        self.memory.kept_last = kept.map(key).collect();
        self.memory.untracked.extend(self.memory.kept_last.clone());
        self.check_what_no_plan_may_delete(seen);
        self.check_passwords(seen);
    }

    /// The rules themselves, in case the plan and the run are wrong alike.
    fn check_what_no_plan_may_delete(&self, seen: &Evidence) {
        let (name, prune, approves) = (&self.rig.name, &self.release.prune, seen.weather.approves);
        let is_all_held = prune["mode"] == "Never" || (prune["mode"] == "Approve" && !approves);
        let rendered: BTreeSet<_> = self.release.manifests().iter().map(key).collect();
        for (key, live) in seen.before.iter().filter(|(key, _)| !seen.survives(key)) {
            let marks = &live["metadata"]["annotations"];
            let is_hook = marks["helm.sh/hook"].is_string();
            let holds_data = live["kind"] == "Namespace" || live["kind"] == "PersistentVolumeClaim";
            let is_rendered = seen.command != Command::Delete && rendered.contains(key);
            for (is_wrong, why) in [
                (is_rendered && key != "configmaps/frozen", "rendered"),
                (marks["helm.sh/resource-policy"].is_string(), "marked"),
                (
                    marks["kapp.k14s.io/delete-strategy"].is_string(),
                    "marked by hand",
                ),
                (marks[ARGO] == "Prune=confirm" && !approves, "not confirmed"),
                (
                    holds_data && !approves && prune["allowKinds"].is_null(),
                    "data",
                ),
                (is_all_held && !is_hook, "held"),
            ] {
                assert!(!is_wrong, "{name}: {key} was deleted, though it is {why}");
            }
        }
        let is_delete_hook =
            |it: &&Request| it.path.ends_with("-wipe") || it.path.ends_with("-farewell");
        let ran = seen
            .writes
            .iter()
            .filter(|it| it.method == "PATCH")
            .find(is_delete_hook);
        assert!(
            !is_all_held || ran.is_none(),
            "{name}: {ran:?} ran under a hold"
        );
    }

    fn check_passwords(&mut self, seen: &Evidence) {
        let name = &self.rig.name;
        let is_same = |secret: &Value| {
            let [before, after] = [&seen.before, &seen.after].map(|it| it.get(&key(secret)));
            before.is_none_or(|before| after.is_some_and(|after| after["data"] == before["data"]))
        };
        if seen.command == Command::Delete {
            return;
        }
        let chart = self.release.password_chart();
        if matches!(seen.command, Command::Rollback(_)) {
            self.memory.password_chart = None;
        }
        if chart.is_some() && chart == self.memory.password_chart {
            assert!(is_same(&secret("password")), "{name}: the password changed");
        } else {
            self.memory.password_chart = chart.filter(|_| seen.has_succeeded);
        }
        for component in self
            .release
            .enabled()
            .filter(|it| self.release.has_first_login(it))
        {
            // A mark of a person's is what a removal leaves too, so such an object proves no install.
            let base = seen.before.get(&key(&base(component)));
            let is_installed = base.is_some_and(|it| !it.to_string().contains("kapp.k14s.io"));
            assert!(
                !is_installed || is_same(&first_login(component)),
                "{name}: {component}'s login changed"
            );
        }
    }

    /// Every object is still there as it was, and nothing says any more that it is the engine's.
    pub(super) fn check_handed_back(&self, before: &Objects) {
        let name = &self.rig.name;
        for (key, was) in before
            .iter()
            .filter(|(key, _)| !self.memory.untracked.contains(*key))
        {
            let live = self.rig.live(was);
            assert_eq!(
                [&live["metadata"]["uid"], &live["data"]],
                [&was["metadata"]["uid"], &was["data"]],
                "{name}: {key}"
            );
            assert!(
                live["metadata"]["labels"][OWNER].is_null(),
                "{name}: {live}"
            );
        }
        assert_eq!(self.records(), [Value::Null; 0], "{name}");
        assert_eq!(self.rig.snapshot_secrets(), [Value::Null; 0], "{name}");
    }

    pub(super) fn check_converged(&self) {
        let (name, objects) = (&self.rig.name, self.settled_objects());
        for wanted in self.release.manifests() {
            let live = objects.get(&key(&wanted));
            let is_right =
                |live: &Value| wanted["data"].is_null() || live["data"] == wanted["data"];
            assert!(live.is_some_and(is_right), "{name}: {wanted} is {live:?}");
        }
        let recorded: BTreeSet<_> = self.records().iter().flat_map(entries).collect();
        for key in objects.keys() {
            let is_known = recorded.contains(key) || self.memory.untracked.contains(key);
            assert!(is_known, "{name}: {key} leaked");
        }
    }

    /// Unless the plan said that it stays, nothing that is rendered is left, record or no record.
    pub(super) fn check_uninstalled(&self) {
        let name = &self.rig.name;
        let is_kept = |key: &String| self.memory.kept_last.contains(key);
        let rendered: BTreeSet<_> = self.release.manifests().iter().map(key).collect();
        for key in self.settled_objects().keys().filter(|key| !is_kept(key)) {
            let is_lost = self.memory.untracked.contains(key) && !rendered.contains(key);
            assert!(is_lost, "{name}: {key} outlived its engine");
        }
        assert_eq!(self.records(), [Value::Null; 0], "{name}");
    }
}
