//! Rule 4: the fields that an object's former manager set become ours, so that an apply clears
//! those that the chart does not set.

use secateur_inventory::{HASH_ANNOTATION, ManagedFields, Metadata};
use serde_json::Value;

use super::coverage::{fields, is_our_apply};
use crate::cluster::MANAGER;

const OPERATOR: &str = "backplane-operator";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub(crate) fn is_operators(live: &Metadata) -> bool {
    live.managed_fields
        .iter()
        .any(|entry| entry.manager == OPERATOR)
}

pub(crate) fn former_manager(live: &Metadata) -> Option<&str> {
    let entry = live
        .managed_fields
        .iter()
        .find(|entry| is_leftover(entry, live));
    entry.map(|entry| entry.manager.as_str())
}

fn is_leftover(entry: &ManagedFields, live: &Metadata) -> bool {
    // Once we have applied it, what a person adds with kubectl is theirs.
    let is_first_apply = live.annotation(HASH_ANNOTATION).is_none();
    let is_former = match entry.manager.as_str() {
        OPERATOR => true,
        MANAGER => entry.operation == "Update",
        "kubectl-client-side-apply" | "helm" | "helm-controller" => is_first_apply,
        "before-first-apply" => is_first_apply && live.annotation(LAST_APPLIED).is_some(),
        _ => false,
    };
    is_former && entry.subresource.is_none()
}

/// The object's `managedFields` with the leftovers merged into our entry, if there are any.
pub(crate) fn merged(live: &Metadata) -> Option<Vec<Value>> {
    let first = live
        .managed_fields
        .iter()
        .find(|entry| is_leftover(entry, live))?;
    let (mut entries, mut ours) = (Vec::new(), Value::Null);
    for entry in &live.managed_fields {
        if is_our_apply(entry) {
            unite(&mut ours, fields(entry));
        } else if is_leftover(entry, live) {
            unite(&mut ours, without_what_no_chart_sets(fields(entry)));
        } else {
            entries.push(serde_json::json!(entry));
        }
    }
    entries.push(serde_json::json!({
        "manager": MANAGER,
        "operation": "Apply",
        "apiVersion": first.api_version,
        "time": first.time,
        "fieldsType": "FieldsV1",
        "fieldsV1": ours,
    }));
    Some(entries)
}

fn without_what_no_chart_sets(mut fields: Value) -> Value {
    if let Some(fields) = fields.as_object_mut() {
        fields.remove("f:status");
    }
    if let Some(Value::Object(metadata)) = fields.get_mut("f:metadata") {
        metadata.remove("f:finalizers");
        metadata.remove("f:ownerReferences");
        if metadata.is_empty()
            && let Some(fields) = fields.as_object_mut()
        {
            fields.remove("f:metadata");
        }
    }
    fields
}

fn unite(into: &mut Value, other: Value) {
    match (into, other) {
        (Value::Object(into), Value::Object(other)) => {
            for (key, value) in other {
                unite(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (into, other) => *into = other,
    }
}
