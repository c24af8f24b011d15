//! The rules that say what a change risks, one module for each [`RiskType`](crate::RiskType).
//!
//! Each is a pure function of manifests that gives one line for a person, or nothing.
//! `plan::describe::review` finds the manifests and puts the lines into the plan. A false alarm
//! teaches people to ignore all alarms, so a rule that cannot be sure says nothing.
//!
//! An earlier manifest may be a live object, with the server's defaults in it. A line may quote
//! the new manifest, but of the old one only the names of fields: a value that a release dropped
//! may have been secret.

pub(crate) mod crd;
pub(crate) mod dangling;
pub(crate) mod data;
mod defaults;
pub(crate) mod exposure;
pub(crate) mod immutable;
pub(crate) mod privilege;
pub(crate) mod restart;
pub(crate) mod rotation;

use secateur_inventory::{GroupKind, kinds};
use serde_json::Value;

const RBAC: &str = "rbac.authorization.k8s.io";
const ACCOUNT: (&str, &str) = ("", "ServiceAccount");
const INGRESS: (&str, &str) = ("networking.k8s.io", "Ingress");
const ROUTE: (&str, &str) = ("route.openshift.io", "Route");
const SERVICE: (&str, &str) = ("", "Service");
/// How many things a line names before it only counts the rest.
const MOST_NAMED: usize = 4;

/// Whether a rule reads the earlier manifest of this kind, and not only the fields that differ.
pub(crate) fn needs_earlier_manifest(kind: &GroupKind) -> bool {
    kind.group == RBAC
        || matches!(kind.pair(), kinds::CRD | ACCOUNT)
        || exposure::applies_to(kind)
        || pod_spec_pointer(kind).is_some()
}

fn pod_spec_pointer(kind: &GroupKind) -> Option<&'static str> {
    match kind.pair() {
        kinds::POD => Some("/spec"),
        ("batch", "CronJob") => Some("/spec/jobTemplate/spec/template/spec"),
        ("apps", "ReplicaSet") | ("", "ReplicationController") | kinds::JOB => {
            Some("/spec/template/spec")
        }
        _ => rolls_out(kind).then_some("/spec/template/spec"),
    }
}

/// Whether this kind replaces its running pods when its template changes.
fn rolls_out(kind: &GroupKind) -> bool {
    matches!(
        kind.pair(),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet")
            | ("apps.openshift.io", "DeploymentConfig")
            | ("argoproj.io", "Rollout")
    )
}

/// The spec of the pods that this object makes, if it is a workload.
pub(crate) fn pod_spec<'a>(kind: &GroupKind, object: &'a Value) -> Option<&'a Value> {
    object.pointer(pod_spec_pointer(kind)?)
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["initContainers"]).chain(items(&pod["containers"]))
}

/// Nothing, if it is no list.
fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or(&[][..], Vec::as_slice).iter()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

/// Empty, if it is no text.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// `a, b and c`, or `a, b, c, d and 3 more`. `None` if there is nothing to list.
fn listed(parts: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let mut parts = Vec::from_iter(parts.into_iter().map(|part| part.to_string()));
    if parts.len() > MOST_NAMED + 1 {
        let more = parts.split_off(MOST_NAMED).len();
        parts.push(format!("{more} more"));
    }
    let last = parts.pop()?;
    Some(match parts.join(", ") {
        others if others.is_empty() => last,
        others => format!("{others} and {last}"),
    })
}

fn quoted(name: impl std::fmt::Display) -> String {
    format!("`{name}`")
}

fn counted(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The rules' tables are written in YAML's flow style, which is shorter than JSON.
#[cfg(test)]
fn yaml(text: &str) -> Value {
    let documents = secateur_renderer::yaml::documents("case", text.as_bytes());
    documents.unwrap().pop().unwrap_or_default()
}
