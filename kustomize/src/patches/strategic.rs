//! Merges a strategic merge patch into one manifest, as Kustomize does.
//!
//! Maps merge field by field, and `null` deletes a field. Some lists of built-in kinds merge item
//! by item, matched by a key such as a container's `name`. Any other list is replaced whole. A
//! `$patch` entry overrides this for the map or list that it is in.

use serde_json::{Map, Value};

use super::target::Identity;

const DIRECTIVE: &str = "$patch";
const UNSUPPORTED: [&str; 3] = [
    "$retainKeys",
    "$setElementOrder",
    "$deleteFromPrimitiveList",
];

/// Merges `patch` into `object`, and leaves `Null` in its place if the patch deletes it.
pub(super) fn merge(object: &mut Value, patch: &Value) -> Result<(), String> {
    let has_keys = has_merge_keys(Identity::of(object).group);
    let mut patch = patch.clone();
    // With a `target`, the patch's own kind and name are placeholders. They are overwritten with
    // the object's, so that the merge never renames it.
    copy_fields(object, &mut patch, ["apiVersion", "kind"]);
    if !patch["metadata"].is_object() {
        patch["metadata"] = Map::new().into();
    }
    let names = ["name", "namespace"];
    copy_fields(&object["metadata"], &mut patch["metadata"], names);
    let kind = Identity::of(&patch).kind;
    *object = Merger { kind, has_keys }.value(object.take(), &patch, "")?;
    Ok(())
}

fn copy_fields(from: &Value, to: &mut Value, fields: [&str; 2]) {
    for field in fields {
        to[field] = from[field].clone();
    }
}

/// Whether lists in this API group are merged by key. In any other group they are replaced, as
/// Kustomize does for a kind whose schema it does not know.
fn has_merge_keys(group: &str) -> bool {
    matches!(
        group,
        "" | "apps" | "batch" | "admissionregistration.k8s.io"
    )
}

/// How an item of a patch's list is matched with an item of the object's list.
#[derive(Clone, Copy)]
enum Key {
    Field(&'static str),
    /// By the port number in this field, and by `protocol` if the patch gives one.
    Port(&'static str),
    /// By the item's whole value, in a list of strings.
    Itself,
}

struct Merger<'a> {
    kind: &'a str,
    has_keys: bool,
}

impl Merger<'_> {
    fn value(&self, old: Value, patch: &Value, path: &str) -> Result<Value, String> {
        match (patch, self.key(path)) {
            (Value::Object(fields), _) => self.map(old, fields, path),
            (Value::Array(items), Some(key)) => self.list(old, items, key, path),
            (Value::Array(items), None) => whole_list(items, path),
            _ => Ok(patch.clone()),
        }
    }

    fn map(&self, old: Value, patch: &Map<String, Value>, path: &str) -> Result<Value, String> {
        let mut merged = match (directive(patch.get(DIRECTIVE), path)?, old) {
            (Directive::Delete, _) => return Ok(Value::Null),
            (Directive::Merge | Directive::Append, Value::Object(fields)) => fields,
            _ => Map::new(),
        };
        for (field, change) in patch.iter().filter(|(field, _)| *field != DIRECTIVE) {
            if let Some(name) = UNSUPPORTED.iter().find(|name| field.starts_with(**name)) {
                return Err(format!("`{name}` is not supported; use `$patch: replace`"));
            }
            let old = merged.remove(field).unwrap_or_default();
            let new = self.value(old, change, &format!("{path}/{field}"))?;
            if !new.is_null() {
                merged.insert(field.clone(), new);
            }
        }
        Ok(merged.into())
    }

    /// Merges a list by key. As in Kustomize, the patch's items come first and the untouched ones
    /// follow, except that an existing port keeps its place.
    fn list(&self, old: Value, patch: &[Value], key: Key, path: &str) -> Result<Value, String> {
        let directive = list_directive(patch, path)?;
        let mut rest = match (directive, old) {
            (Directive::Delete, _) => return Ok(Value::Null),
            (Directive::Merge | Directive::Append, Value::Array(items)) => items,
            _ => Vec::new(),
        };
        let mut first = Vec::new();
        for item in patch.iter().filter(|item| !is_list_directive(item)) {
            key.check(item, path)?;
            let found = rest.iter().position(|old| key.same(old, item));
            // Taking the item leaves a null behind, which is filtered out below.
            let old = found.map(|index| rest[index].take()).unwrap_or_default();
            let new = self.value(old, item, &format!("{path}/*"))?;
            match (found, key) {
                (Some(index), Key::Port(_)) => rest[index] = new,
                (Some(index), _) if matches!(directive, Directive::Append) => rest[index] = new,
                _ => first.push(new),
            }
        }
        let merged = match directive {
            Directive::Append => rest.into_iter().chain(first),
            _ => first.into_iter().chain(rest),
        };
        Ok(merged.filter(|item| !item.is_null()).collect())
    }

    /// The `patchMergeKey` of the list at `path` in the Kubernetes API.
    fn key(&self, path: &str) -> Option<Key> {
        if !self.has_keys {
            return None;
        }
        Some(match path.rsplit('/').next()? {
            "finalizers" => Key::Itself,
            "ownerReferences" => Key::Field("uid"),
            "ports" if self.kind == "Service" => Key::Port("port"),
            // The suffix has no first letter so that it matches `initContainers` too.
            "ports" if path.ends_with("ontainers/*/ports") => Key::Port("containerPort"),
            "imagePullSecrets" if self.kind == "ServiceAccount" => return None,
            "containers"
            | "initContainers"
            | "ephemeralContainers"
            | "env"
            | "volumes"
            | "imagePullSecrets"
            | "secrets"
            | "resourceClaims"
            | "schedulingGates"
            | "webhooks"
            | "matchConditions"
            | "variables" => Key::Field("name"),
            "volumeMounts" => Key::Field("mountPath"),
            "volumeDevices" => Key::Field("devicePath"),
            "hostAliases" => Key::Field("ip"),
            "topologySpreadConstraints" => Key::Field("topologyKey"),
            _ => return None,
        })
    }
}

impl Key {
    fn check(self, item: &Value, path: &str) -> Result<(), String> {
        match self {
            Self::Field(field) | Self::Port(field) if item[field].is_null() => Err(format!(
                "each item of {path} needs `{field}`, its merge key"
            )),
            _ => Ok(()),
        }
    }

    fn same(self, old: &Value, patch: &Value) -> bool {
        match self {
            Self::Field(field) => old[field] == patch[field],
            Self::Port(field) => {
                let protocol = old["protocol"].as_str().unwrap_or("TCP");
                let wanted = patch["protocol"].as_str();
                old[field] == patch[field] && wanted.is_none_or(|wanted| wanted == protocol)
            }
            Self::Itself => old == patch,
        }
    }
}

/// The value of a `$patch` entry.
#[derive(Clone, Copy)]
enum Directive {
    Merge,
    /// An extension that Kustomize lacks: existing items keep their places, and new ones go last.
    Append,
    Replace,
    Delete,
}

fn directive(given: Option<&Value>, path: &str) -> Result<Directive, String> {
    match given.map(Value::as_str) {
        None | Some(Some("merge")) => Ok(Directive::Merge),
        Some(Some("append")) => Ok(Directive::Append),
        Some(Some("replace")) => Ok(Directive::Replace),
        Some(Some("delete")) => Ok(Directive::Delete),
        _ => Err(format!(
            "{path}/$patch must be delete, replace, append or merge"
        )),
    }
}

/// Whether the item holds only `$patch`. Such an item is a directive for its whole list.
fn is_list_directive(item: &Value) -> bool {
    let fields = item.as_object();
    fields.is_some_and(|fields| fields.len() == 1 && fields.contains_key(DIRECTIVE))
}

fn list_directive(items: &[Value], path: &str) -> Result<Directive, String> {
    let item = items.iter().find(|item| is_list_directive(item));
    directive(item.map(|item| &item[DIRECTIVE]), path)
}

/// Handles a list that has no merge key: the patch's items replace the object's.
fn whole_list(items: &[Value], path: &str) -> Result<Value, String> {
    if let Directive::Delete = list_directive(items, path)? {
        return Ok(Value::Null);
    }
    let items = items.iter().filter(|item| !is_list_directive(item));
    if items.clone().any(|item| item.get(DIRECTIVE).is_some()) {
        return Err(format!(
            "{path} has no merge key, so its items take no `$patch`; give the whole list"
        ));
    }
    Ok(items.cloned().collect())
}
