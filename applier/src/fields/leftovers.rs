//! Takes over the fields that an object's former deployer set, such as Helm, kubectl or the
//! operator.
//!
//! Server-side apply removes only fields that the same manager owned. A field that the former
//! deployer set and the chart does not would stay for ever. So the executor first merges those
//! `managedFields` entries into ours, and the apply then clears what the manifest lacks. The plan
//! predicts the result with [`cleared`]. See rule 4 in docs/safety-rules.md.

use secateur_cluster::{Live, MANAGER};
use secateur_inventory::{HASH_ANNOTATION, ManagedFields, Metadata};
use serde_json::Value;

use super::coverage::{fields, has_key, is_our_apply};

const OPERATOR: &str = "backplane-operator";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Whether the operator has written the object.
pub(crate) fn is_operators(live: &Metadata) -> bool {
    live.managed_fields
        .iter()
        .any(|entry| entry.manager == OPERATOR)
}

/// The name of a former deployer that still owns fields of the object.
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
        // The server gives this name to the fields that an object had before they were tracked.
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

/// What a takeover will leave of `applied`, the answer to a dry run over `live`.
///
/// A takeover is two requests, and a dry run of the second cannot see the first. So the fields that
/// only the former manager still owns are taken out here, as the server will take them out.
pub(crate) fn cleared(live: &Metadata, applied: &Live) -> Value {
    let mut body = applied.body.clone();
    if former_manager(live).is_none() {
        return body;
    }
    let (mut former, mut staying) = (Value::Null, Value::Null);
    for entry in &applied.metadata.managed_fields {
        if is_leftover(entry, live) {
            unite(&mut former, without_what_no_chart_sets(fields(entry)));
        } else {
            unite(&mut staying, fields(entry));
        }
    }
    remove_unowned(&mut body, &former, &staying);
    body
}

/// Both sets are in the form of `fieldsV1`: `f:` names a field, `k:` a list's item by its key, and
/// `v:` one by its value.
fn remove_unowned(value: &mut Value, former: &Value, staying: &Value) {
    for (member, inner) in former.as_object().into_iter().flatten() {
        let stays = |found: &mut Value| {
            remove_unowned(found, inner, &staying[member]);
            !staying[member].is_null()
        };
        match (member.split_at_checked(2), &mut *value) {
            (Some(("f:", name)), Value::Object(map)) => {
                let is_unowned = map.get_mut(name).is_some_and(|field| !stays(field));
                if is_unowned {
                    map.remove(name);
                }
            }
            (Some((tag @ ("k:" | "v:"), json)), Value::Array(items)) => {
                let Ok(key) = serde_json::from_str::<Value>(json) else {
                    continue;
                };
                let is_it = |item: &Value| {
                    if tag == "k:" {
                        has_key(item, &key)
                    } else {
                        *item == key
                    }
                };
                items.retain_mut(|item| !is_it(item) || stays(item));
            }
            _ => {}
        }
    }
}

/// Leaves out status, finalizers and ownerReferences. Controllers set those, and our apply would
/// clear them if they became ours.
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

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn rule_20_a_takeover_removes_what_only_the_former_manager_owns() {
        let [a, b] = ["a", "b"].map(|name| format!(r#"k:{{"name":"{name}"}}"#));
        let mut object = json!({
            "data": {"shared": 1, "old": 2, "theirs": 3},
            "env": [{"name": "a", "old": 1}, {"name": "b"}],
            "set": ["x", "y"],
            "probe": {"port": 1},
        });
        let former = json!({
            "f:data": {".": {}, "f:shared": {}, "f:old": {}},
            "f:env": {&a: {".": {}, "f:name": {}, "f:old": {}}, &b: {".": {}, "f:name": {}}},
            "f:set": {r#"v:"x""#: {}, r#"v:"y""#: {}},
            "f:probe": {"f:port": {}},
        });
        let staying = json!({
            "f:data": {"f:shared": {}, "f:theirs": {}},
            "f:env": {&a: {".": {}, "f:name": {}}},
            "f:set": {r#"v:"y""#: {}},
        });
        remove_unowned(&mut object, &former, &staying);
        let expected =
            json!({"data": {"shared": 1, "theirs": 3}, "env": [{"name": "a"}], "set": ["y"]});
        assert_eq!(object, expected);
    }
}
