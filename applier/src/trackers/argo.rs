//! Reads Argo CD's Applications and ApplicationSets.

use std::collections::BTreeSet;

use secateur_inventory::{Entries, Metadata, ObjectId, kinds};
use serde_json::{Value, json};

use super::Tracker;
use super::folder::Folder;
use super::marks::{self, ARGO_LABEL, TRACKING_ID};

/// The label that Argo CD tracks with unless it is told otherwise. Most charts set it too.
const DEFAULT_LABEL: &str = "app.kubernetes.io/instance";
const CASCADE_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// What the Application lists, and those of them that its source has dropped.
pub(super) fn resources(application: &Value) -> (Option<Entries>, BTreeSet<ObjectId>) {
    let (mut entries, mut dropped) = (Entries::new(), BTreeSet::new());
    let listed = &application["status"]["resources"];
    for resource in items(listed).filter(|it| it["hook"] != true) {
        let text = |key: &str| resource[key].as_str().unwrap_or_default();
        if text("name").is_empty() {
            continue;
        }
        let namespace = Some(text("namespace")).filter(|it| !it.is_empty());
        let id = kinds::kind((text("group"), text("kind"))).object(namespace, text("name"));
        // When Argo CD cannot render the source, every object seems to require pruning.
        if resource["requiresPruning"] == true && text("status") != "Unknown" {
            dropped.insert(id.clone());
        }
        entries.insert(id, text("version").to_owned());
    }
    (listed.is_array().then_some(entries), dropped)
}

/// Marks give an Application's namespace only if that is not Argo CD's own.
pub(super) fn is_called(application: &Tracker, instance: &str) -> bool {
    let ObjectId {
        name, namespace, ..
    } = &application.id;
    application.kind() == super::APPLICATION
        && match instance.split_once('_') {
            Some((home, own)) => own == name && namespace.as_deref() == Some(home),
            None => instance == name,
        }
}

/// The label that names the Application, unless an annotation shows that labels do not count.
pub(super) fn tracking_label<'a>(application: &'a Tracker, live: &Metadata) -> Option<&'a str> {
    let usual = live.label(ARGO_LABEL).map_or(DEFAULT_LABEL, |_| ARGO_LABEL);
    let key = application.label_key.as_deref().unwrap_or(usual);
    (live.annotation(TRACKING_ID).is_none() && is_called(application, live.label(key)?))
        .then_some(key)
}

pub(super) fn has_marked(application: &Tracker, id: &ObjectId, live: &Metadata) -> bool {
    marks::tracking_application(id, live).is_some_and(|it| is_called(application, it))
        || tracking_label(application, live).is_some()
}

/// An Application applies what it lists whatever the marks say, and a CRD gets none. But its list may
/// be of another cluster's objects, with the same names as ours.
pub(super) fn tracks(application: &Tracker, id: &ObjectId, live: &Metadata) -> bool {
    let destination = &application.spec()["destination"];
    let server = destination["server"].as_str().unwrap_or_default();
    let is_local =
        server.starts_with("https://kubernetes.default.svc") || destination["name"] == "in-cluster";
    if application.lists(id) {
        return is_local || has_marked(application, id, live);
    }
    // Its list has no hooks, and may be behind.
    has_marked(application, id, live) && marks::is_argos_work(id, live)
}

pub(super) fn is_automated(spec: &Value) -> bool {
    let automated = &spec["syncPolicy"]["automated"];
    automated.is_object() && automated["enabled"] != false
}

pub(super) fn cascades(application: &Tracker) -> bool {
    let mut finalizers = application.live.metadata.finalizers.iter();
    finalizers.any(|it| it.starts_with(CASCADE_FINALIZER))
}

fn merge_patch(tracker: &Tracker, patch: &Value) -> String {
    format!("{} --type merge -p '{patch}'", tracker.kubectl("patch"))
}

/// The command after which deleting the Application deletes nothing else, and runs no hook.
pub(super) fn disarming(application: &Tracker) -> String {
    merge_patch(application, &json!({"metadata": {"finalizers": null}}))
}

pub(super) fn activity(application: &Tracker, child: Option<&ObjectId>) -> Vec<String> {
    let Tracker { id, live, .. } = application;
    let skip = live
        .metadata
        .annotation("argocd.argoproj.io/skip-reconcile");
    // An ApplicationSet removes annotations that its template lacks.
    let is_skipped = skip.is_some_and(|it| it.eq_ignore_ascii_case("true"))
        && live.metadata.controller().is_none();
    let mut found = Vec::new();
    if is_automated(application.spec()) && !is_skipped {
        let undoing = child.map_or(String::new(), |it| format!(", and could start {it} again"));
        let patch = json!({"spec": {"syncPolicy": {"automated": null}}});
        let command = merge_patch(application, &patch);
        found.push(format!("{id} has automated sync{undoing}: {command}"));
    }
    let phase = &live.body["status"]["operationState"]["phase"];
    if (live.body["operation"].is_object() || phase == "Running") && !is_skipped {
        let namespace = id.namespace.as_deref().unwrap_or_default();
        found.push(format!(
            "{id} is being synced; wait for that, or: argocd app terminate-op {namespace}/{}",
            id.name
        ));
    }
    if live.metadata.is_terminating() && cascades(application) {
        let command = disarming(application);
        found.push(format!(
            "{id} is being deleted, with its objects: {command}"
        ));
    }
    found
}

/// How an ApplicationSet gets its Applications synced, whatever a person has set in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Remedy {
    /// It starts their syncs itself.
    EndRollingSync,
    /// It puts their automated sync back.
    IgnoreSyncPolicy,
}

/// What the set with this `spec` needs, if it would get the named Application synced. With no name,
/// that is any of its Applications.
pub(super) fn set_remedy(spec: &Value, application: Option<&str>) -> Option<Remedy> {
    if spec["strategy"]["type"] == "RollingSync" {
        return Some(Remedy::EndRollingSync);
    }
    let patch = spec["templatePatch"].as_str().unwrap_or_default();
    let automates = is_automated(&spec["template"]["spec"])
        || patch.contains("automated")
        || spec["generators"].to_string().contains("\"automated\":");
    let policy = spec["syncPolicy"]["applicationsSync"].as_str();
    let never_updates = matches!(policy, Some("create-only" | "create-delete"));
    let is_ignored = items(&spec["ignoreApplicationDifferences"]).any(|rule| {
        let paths = items(&rule["jsonPointers"]).chain(items(&rule["jqPathExpressions"]));
        let mut paths = paths
            .filter_map(Value::as_str)
            .map(|it| it.replace('.', "/"));
        let name = rule["name"].as_str().filter(|it| !it.is_empty());
        (name.is_none() || name == application)
            && paths.any(|it| {
                ["/spec", "/spec/syncPolicy", "/spec/syncPolicy/automated"].contains(&&*it)
            })
    });
    (automates && !never_updates && !is_ignored).then_some(Remedy::IgnoreSyncPolicy)
}

pub(super) fn set_activity(set: &Tracker, application: &ObjectId) -> Option<String> {
    let rule = json!({"jsonPointers": ["/spec/syncPolicy"]});
    let has_rules = set.spec()["ignoreApplicationDifferences"].is_array();
    let id = &set.id;
    Some(match set_remedy(set.spec(), Some(&application.name))? {
        Remedy::EndRollingSync => {
            let template = json!({"spec": {"syncPolicy": {"automated": null}}});
            let patch = json!({"spec": {"strategy": null, "template": template}});
            format!("{id} starts syncs itself: {}", merge_patch(set, &patch))
        }
        Remedy::IgnoreSyncPolicy => {
            let command = if has_rules {
                let path = "/spec/ignoreApplicationDifferences/-";
                let patch = json!([{"op": "add", "path": path, "value": rule}]);
                format!("{} --type json -p '{patch}'", set.kubectl("patch"))
            } else {
                merge_patch(
                    set,
                    &json!({"spec": {"ignoreApplicationDifferences": [rule]}}),
                )
            };
            format!("{id} would turn automated sync back on: {command}")
        }
    })
}

/// Whether each of the Application's sources is a folder or a chart that passes its test. A source
/// with neither only supplies values.
pub(super) fn every_source(
    spec: &Value,
    has_folder: &dyn Fn(Folder) -> bool,
    has_chart: &dyn Fn(&str) -> bool,
) -> bool {
    let mut sources = Vec::from_iter(items(&spec["sources"]));
    if sources.is_empty() {
        sources.push(&spec["source"]);
    }
    let verdicts = sources.into_iter().filter_map(|source| {
        let text = |key: &str| source[key].as_str().filter(|it| !it.is_empty());
        match (text("chart"), text("path"), text("ref")) {
            (Some(chart), ..) => Some(has_chart(chart.rsplit('/').next().unwrap_or(chart))),
            (None, None, Some(_)) => None,
            (None, ..) => Some(has_folder(Folder::of_source(source))),
        }
    });
    verdicts.reduce(|all, it| all && it).unwrap_or(false)
}

/// `automated.prune` is not among these, since it goes when automated sync is turned off.
pub(super) fn option_against_pruning(spec: &Value) -> Option<&'static str> {
    let is_set = |option: &&str| items(&spec["syncPolicy"]["syncOptions"]).any(|it| it == *option);
    ["Prune=false", "Prune=confirm"].into_iter().find(is_set)
}
