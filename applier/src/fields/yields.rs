//! Leaves fields to other writers: `spec.replicas` to an autoscaler, and `ignoreFields` to anyone.
//!
//! Our apply forces every field that it sends, so a yielded field has to be left out. But leaving
//! out a field that we still own makes the server reset it, so [`manifest`] sends such a field with
//! its live value. See rule 14 in docs/safety-rules.md.

use secateur_cluster::Live;
use secateur_crds::{Component, FieldRule};
use secateur_inventory::{HASH_ANNOTATION, Metadata, OWNER_ID_LABEL, ObjectId};
use secateur_release::Object;
use serde_json::{Map, Value};

use super::coverage;

/// JSON pointers of the object's yielded fields, sorted.
pub(crate) fn paths(component: &Component, id: &ObjectId, is_autoscaled: bool) -> Vec<String> {
    let matches = |rule: &&FieldRule| {
        (rule.kind == id.kind.kind || rule.kind == "*")
            && rule
                .group
                .as_ref()
                .is_none_or(|group| *group == id.kind.group)
            && rule.name.as_ref().is_none_or(|name| *name == id.name)
            && (rule.namespace.is_none() || rule.namespace == id.namespace)
    };
    let rules = component.ignore_fields.iter().filter(matches);
    let mut paths: Vec<_> = rules.flat_map(|rule| rule.paths.iter().cloned()).collect();
    paths.extend(is_autoscaled.then(|| "/spec/replicas".to_owned()));
    paths.sort();
    paths.dedup();
    paths
}

/// Whether an autoscaler seems to be at work, for a user who may not list them. The sign is that
/// the controller manager has set the replicas.
pub(crate) fn was_autoscaled(live: &Metadata) -> bool {
    let mut entries = live.managed_fields.iter();
    entries.any(|e| {
        e.manager == "kube-controller-manager" && e.subresource.as_deref() == Some("scale")
    })
}

/// The hash of a manifest with yielded fields. It stays the same when the chart changes such a
/// field, and changes when the field is no longer yielded.
pub(crate) fn hash(object: &Object, yielded: &[String]) -> String {
    secateur_release::hash(&without(object, yielded), yielded)
}

/// The manifest without its yielded fields.
pub(crate) fn without(object: &Object, yielded: &[String]) -> Value {
    let mut body = object.body.clone();
    for path in yielded {
        set(&mut body, path, None);
    }
    keep_identity(&mut body, object);
    body
}

/// The body to apply over `live`. If anything is yielded, `live` must be the whole object, or empty
/// for a create, which sets the yielded fields too.
pub(crate) fn manifest(object: &Object, yielded: &[String], live: &Live) -> Value {
    if yielded.is_empty() || live.body.is_null() {
        return object.with_hash(&object.hash);
    }
    let (mut body, ours) = (object.body.clone(), coverage::our_fields(&live.metadata));
    for path in yielded {
        // The server would reset a field of ours that we left out, so that one is sent as it is.
        let value = live
            .body
            .pointer(path)
            .filter(|_| could_be_reset(&ours, &live.body, path));
        set(&mut body, path, value.cloned());
    }
    keep_identity(&mut body, object);
    body["metadata"]["annotations"][HASH_ANNOTATION] = hash(object, yielded).into();
    body
}

/// Puts back the object's identity and our labels, which no `ignoreFields` rule may yield.
fn keep_identity(body: &mut Value, object: &Object) {
    let original = &object.body;
    for key in ["apiVersion", "kind"] {
        body[key] = original[key].clone();
    }
    if !body["metadata"].is_object() {
        body["metadata"] = Map::new().into();
    }
    body["metadata"]["name"] = object.id.name.as_str().into();
    if let Some(namespace) = &object.id.namespace {
        body["metadata"]["namespace"] = namespace.as_str().into();
    }
    for key in [&object.owner_label, OWNER_ID_LABEL] {
        body["metadata"]["labels"][key] = original["metadata"]["labels"][key].clone();
    }
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer
        .split('/')
        .skip(1)
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// Whether we may own the field at `pointer`, so that leaving it out of an apply would remove it.
fn could_be_reset(ours: &Value, live: &Value, pointer: &str) -> bool {
    let (mut owned, mut live) = (ours, live);
    for step in steps(pointer) {
        // Inside a list or an atomic map, the pointer does not show who owns what, so assume that
        // we do.
        if live.is_array() || owned.as_object().is_some_and(Map::is_empty) {
            return true;
        }
        (owned, live) = (&owned[format!("f:{step}")], &live[step]);
    }
    !owned.is_null()
}

/// Sets or removes the value at a JSON pointer whose parent exists. A list's item is never removed.
pub(crate) fn set(body: &mut Value, pointer: &str, value: Option<Value>) {
    let Some(((parent, _), key)) = pointer.rsplit_once('/').zip(steps(pointer).last()) else {
        return;
    };
    match (body.pointer_mut(parent), value) {
        (Some(Value::Object(map)), Some(value)) => _ = map.insert(key, value),
        (Some(Value::Object(map)), None) => _ = map.remove(&key),
        (Some(Value::Array(items)), Some(value)) => {
            if let Some(item) = key
                .parse()
                .ok()
                .and_then(|index: usize| items.get_mut(index))
            {
                *item = value;
            }
        }
        _ => {}
    }
}
