//! Decides which manifests a patch changes.
//!
//! A patch's `target` gives regular expressions and selectors, all of which must match. A strategic
//! merge patch with no target changes the object whose kind and name it carries.

use std::fmt;

use regex::Regex;
use secateur_crds::PatchTarget;
use secateur_inventory::split_api_version;
use serde_json::Value;

use super::Problem;
use crate::selector::Selector;

/// The group, version, kind, name and namespace that a manifest states. A missing one is empty.
pub(super) struct Identity<'a> {
    pub(super) group: &'a str,
    pub(super) version: &'a str,
    pub(super) kind: &'a str,
    pub(super) name: &'a str,
    pub(super) namespace: &'a str,
}

impl<'a> Identity<'a> {
    pub(super) fn of(object: &'a Value) -> Self {
        let text = |value: &'a Value| value.as_str().unwrap_or_default();
        let (group, version) = split_api_version(text(&object["apiVersion"]));
        Self {
            group,
            version,
            kind: text(&object["kind"]),
            name: text(&object["metadata"]["name"]),
            namespace: text(&object["metadata"]["namespace"]),
        }
    }
}

/// A patch's `target`, compiled for matching.
pub(super) struct Target {
    /// The patterns for group, version, kind, name and namespace. `None` matches anything.
    patterns: [Option<Regex>; 5],
    labels: Selector,
    annotations: Selector,
    description: String,
}

impl Target {
    pub(super) fn new(target: &PatchTarget) -> Result<Self, Problem> {
        Ok(Self {
            patterns: [
                pattern("group", target.group.as_deref())?,
                pattern("version", target.version.as_deref())?,
                pattern("kind", target.kind.as_deref())?,
                pattern("name", target.name.as_deref())?,
                pattern("namespace", target.namespace.as_deref())?,
            ],
            labels: selector("labelSelector", target.label_selector.as_deref())?,
            annotations: selector("annotationSelector", target.annotation_selector.as_deref())?,
            description: describe(target),
        })
    }

    /// The one object that a strategic merge patch names, through any version of its group.
    pub(super) fn named_by(patch: &Value) -> Result<Self, Problem> {
        let named = Identity::of(patch);
        if named.kind.is_empty() || named.name.is_empty() {
            return Err(Problem::NoTarget);
        }
        let exactly = |text: &str| (!text.is_empty()).then(|| regex::escape(text));
        // The core group's name is empty, but an empty pattern would match every group.
        let core = !named.version.is_empty() && named.group.is_empty();
        let mut target = Self::new(&PatchTarget {
            group: exactly(named.group).or_else(|| core.then(|| "^$".to_owned())),
            kind: exactly(named.kind),
            name: exactly(named.name),
            namespace: exactly(named.namespace),
            ..PatchTarget::default()
        })?;
        target.description = format!("{} {}", named.kind, named.name);
        Ok(target)
    }

    pub(super) fn matches(&self, object: &Value, default_namespace: &str) -> bool {
        let id = Identity::of(object);
        let namespace = match id.namespace {
            "" => default_namespace,
            given => given,
        };
        let parts = [id.group, id.version, id.kind, id.name, namespace];
        let mut patterns = self.patterns.iter().zip(parts);
        patterns.all(|(pattern, part)| pattern.as_ref().is_none_or(|p| p.is_match(part)))
            && self.labels.matches(|key| entry(object, "labels", key))
            && self
                .annotations
                .matches(|key| entry(object, "annotations", key))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// A value that is no string exists, but equals nothing that a selector can name.
fn entry<'a>(object: &'a Value, map: &str, key: &str) -> Option<&'a str> {
    Some(object["metadata"][map].get(key)?.as_str().unwrap_or("?"))
}

/// Compiles a pattern as Kustomize does: it must match the whole text, and an empty one matches
/// anything.
fn pattern(field: &'static str, text: Option<&str>) -> Result<Option<Regex>, Problem> {
    let whole = |text| {
        Regex::new(&format!("^(?:{text})$")).map_err(|_| Problem::Target {
            field,
            reason: format!("`{text}` is not a regular expression"),
        })
    };
    text.filter(|text| !text.is_empty()).map(whole).transpose()
}

fn selector(field: &'static str, text: Option<&str>) -> Result<Selector, Problem> {
    Selector::parse(text.unwrap_or_default()).map_err(|reason| Problem::Target { field, reason })
}

fn describe(target: &PatchTarget) -> String {
    let given = serde_json::to_value(target).unwrap_or_default();
    let fields = given.as_object().into_iter().flatten();
    let fields = fields.map(|(field, text)| format!("{field}: {text}"));
    fields.collect::<Vec<_>>().join(", ")
}
