//! Takes over the fields that an object's former deployer set, such as Helm, kubectl or the
//! operator.
//!
//! Server-side apply removes only fields that the same manager owned. A field that the former
//! deployer set and the chart does not would stay for ever. So the executor first merges those
//! `managedFields` entries into ours, and the apply then clears what the manifest lacks. The plan
//! predicts the result with [`Leftovers::cleared`]. See rules 4 and 26 in
//! docs/safety-rules.md.

use secateur_cluster::{Live, MANAGER};
use secateur_inventory::{HASH_ANNOTATION, ManagedFields, Metadata};
use serde_json::{Value, json};

use super::coverage::is_our_apply;
use super::path::{Step, has_key};
use super::set::{FieldSet, fields, union, unite};

const OPERATOR: &str = "backplane-operator";
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const DEPLOYERS: [&str; 8] = [
    "argocd-application-controller",
    "argocd-controller",
    "helm",
    "helm-controller",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-last-applied",
    "kustomize-controller",
];
/// The annotations and labels that a deployer puts on each of its objects. Whoever set one is that
/// deployer, under whatever name it runs: Helm's library uses the name of the program.
const MARKS: [(&str, &str); 5] = [
    ("f:annotations", "f:meta.helm.sh/release-name"),
    ("f:annotations", "f:argocd.argoproj.io/tracking-id"),
    ("f:annotations", "f:kapp.k14s.io/identity"),
    (
        "f:annotations",
        "f:kubectl.kubernetes.io/last-applied-configuration",
    ),
    ("f:labels", "f:kustomize.toolkit.fluxcd.io/name"),
];

const NOT_CONTENT: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// The entries of `managedFields` whose fields are to become ours.
pub(crate) struct Leftovers<'a> {
    live: &'a Metadata,
    formers: Vec<&'a ManagedFields>,
}

/// Whether the operator has written the object.
pub(crate) fn is_operators(live: &Metadata) -> bool {
    live.managed_fields
        .iter()
        .any(|entry| entry.manager == OPERATOR)
}

/// Whether a takeover was cut off between its two writes: the first has put our name in place of
/// the former manager's, and the apply that labels the object has not followed.
pub(crate) fn is_half_taken(live: &Metadata) -> bool {
    live.annotation(HASH_ANNOTATION).is_none() && live.managed_fields.iter().any(is_our_apply)
}

/// Whether the entry is of a deployer that came before us.
fn is_deployers(entry: &ManagedFields, live: &Metadata, manifest: &Value) -> bool {
    let name = entry.manager.as_str();
    // The server gives this name to the fields that an object had before they were tracked.
    if name == "before-first-apply" {
        return live.annotation(LAST_APPLIED).is_some();
    }
    if DEPLOYERS.contains(&name) {
        return true;
    }
    // A person adds Helm's marks with `kubectl annotate`, and a restore owns every writer's fields.
    if name.starts_with("kubectl-") || name.starts_with("velero") {
        return false;
    }
    let owned = fields(entry);
    let metadata = &owned["f:metadata"];
    MARKS.iter().any(|(map, key)| !metadata[map][key].is_null())
        || (entry.operation == "Apply" && applied_most_of(manifest, FieldSet(&owned)))
}

/// Whether a manager applied what is by and large this manifest. A controller that applies only its
/// own part, such as a `caBundle`, has not.
fn applied_most_of(manifest: &Value, owned: FieldSet) -> bool {
    let (mut all, mut shared) = (0, 0);
    let mut left = owned
        .parts(manifest)
        .unwrap_or_default()
        .into_iter()
        .filter(
            |(step, _)| !matches!(step, Step::Field(name) if NOT_CONTENT.contains(&name.as_str())),
        )
        .map(|(step, part)| (part, owned.after(&step)))
        .collect::<Vec<_>>();
    while let Some((value, owned)) = left.pop() {
        match owned.parts(value) {
            Some(parts) => left.extend(parts.iter().map(|(step, part)| (*part, owned.after(step)))),
            None => (all, shared) = (all + 1, shared + usize::from(!owned.0.is_null())),
        }
    }
    shared > 0 && 2 * shared >= all
}

impl<'a> Leftovers<'a> {
    pub(crate) fn of(live: &'a Metadata, manifest: &Value) -> Self {
        // Once we have applied it, what a person adds with kubectl is theirs.
        let is_first_apply = live.annotation(HASH_ANNOTATION).is_none();
        let is_former = |entry: &&ManagedFields| match entry.manager.as_str() {
            _ if entry.subresource.is_some() => false,
            OPERATOR => true,
            // What we wrote other than by an apply.
            MANAGER => entry.operation == "Update",
            _ => is_first_apply && is_deployers(entry, live, manifest),
        };
        let formers = live.managed_fields.iter().filter(is_former).collect();
        Self { live, formers }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.formers.is_empty()
    }

    /// The name of a former deployer that still owns fields of the object.
    pub(crate) fn deployer(&self) -> Option<&'a str> {
        let mut names = self.formers.iter().map(|entry| entry.manager.as_str());
        names.find(|name| *name != MANAGER)
    }

    /// Whether the leftovers were in a manifest. An entry of any other request than an apply also
    /// has the defaults that the server filled in.
    pub(crate) fn were_all_asked_for(&self) -> bool {
        self.formers.iter().all(|entry| entry.operation == "Apply")
    }

    fn covers(&self, entry: &ManagedFields) -> bool {
        let key = |it: &ManagedFields| {
            (
                it.manager.clone(),
                it.operation.clone(),
                it.subresource.clone(),
            )
        };
        self.formers.iter().any(|former| key(former) == key(entry))
    }

    /// The fields that are ours or are to become ours, and those that others own.
    pub(crate) fn ours_and_others(&self) -> (Value, Value) {
        let (mut ours, mut others) = (Value::Null, Value::Null);
        for entry in &self.live.managed_fields {
            if is_our_apply(entry) {
                unite(&mut ours, fields(entry));
            } else if self.covers(entry) {
                unite(&mut ours, without_what_no_chart_sets(fields(entry)));
            } else {
                unite(&mut others, fields(entry));
            }
        }
        (ours, others)
    }

    /// The object's `managedFields` with the leftovers merged into our entry, if there are any.
    pub(crate) fn merged(&self) -> Option<Vec<Value>> {
        let first = self.formers.first()?;
        let others = self.live.managed_fields.iter();
        let others = others.filter(|entry| !is_our_apply(entry) && !self.covers(entry));
        let ours = our_entry(first, self.ours_and_others().0);
        Some(others.map(|entry| json!(entry)).chain([ours]).collect())
    }

    /// The object's `managedFields` without the former deployers, for a write that itself removes
    /// what is to go. Whatever else they set stays, and is nobody's.
    pub(crate) fn dismissed(&self) -> Vec<Value> {
        let stays = |entry: &&ManagedFields| entry.manager == MANAGER || !self.covers(entry);
        let staying = self.live.managed_fields.iter().filter(stays);
        let mut entries = Vec::from_iter(staying.map(|entry| json!(entry)));
        if let Some(first) = self.formers.first().filter(|_| entries.is_empty()) {
            entries.push(placeholder(&first.api_version));
        }
        entries
    }

    /// What a takeover will leave of `applied`, the answer to a dry run.
    ///
    /// A takeover is two requests, and a dry run of the second cannot see the first. So the fields
    /// that only the former manager still owns are taken out here, as the server will take them out.
    pub(crate) fn cleared(&self, applied: &Live) -> Value {
        let mut body = applied.body.clone();
        if !self.is_empty() {
            let entries = applied.metadata.managed_fields.iter();
            let (former, staying): (Vec<_>, Vec<_>) = entries.partition(|it| self.covers(it));
            let former = without_what_no_chart_sets(union(former));
            remove_unowned(&mut body, &former, &union(staying));
        }
        body
    }
}

/// The object's `managedFields` with nothing of ours in them but the hash.
pub(crate) fn without_ours(live: &Metadata, api_version: &str) -> Vec<Value> {
    let others = live
        .managed_fields
        .iter()
        .filter(|it| it.manager != MANAGER);
    others
        .map(|it| json!(it))
        .chain([placeholder(api_version)])
        .collect()
}

/// An entry that owns only the hash. The server takes an empty list to mean that the entries are to
/// stay as they are.
fn placeholder(api_version: &str) -> Value {
    let like = ManagedFields {
        api_version: api_version.to_owned(),
        ..ManagedFields::default()
    };
    our_entry(
        &like,
        json!({"f:metadata": {"f:annotations": {format!("f:{HASH_ANNOTATION}"): {}}}}),
    )
}

fn our_entry(like: &ManagedFields, fields: Value) -> Value {
    json!({
        "manager": MANAGER,
        "operation": "Apply",
        "apiVersion": like.api_version,
        "time": like.time,
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    })
}

/// Removes from `value` what is in the set `former` and not in `staying`.
pub(crate) fn remove_unowned(value: &mut Value, former: &Value, staying: &Value) {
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
