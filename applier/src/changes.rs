//! What a run would do or did, for people and programs. Nothing here holds a Secret's value.

use std::collections::BTreeMap;
use std::fmt;

use secateur_inventory::ObjectId;
use serde::Serialize;

use crate::Fingerprint;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    pub engine: String,
    pub revision: String,
    /// Covers the identities of everything to prune or hold.
    pub prune_digest: String,
    /// Sorted by component, action and object.
    pub changes: Vec<Change>,
    /// What the plan could not know, and what to do afterwards.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub basis: Fingerprint,
}

impl Plan {
    /// Whether `apply` would do anything to an object. Holding one is not doing anything.
    pub fn has_changes(&self) -> bool {
        let is_idle = |change: &Change| matches!(change.action, Action::Unchanged | Action::Hold);
        !self.changes.iter().all(is_idle)
    }

    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|c| c.action == action).count()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    pub component: String,
    pub action: Action,
    pub reason: String,
    #[serde(flatten)]
    pub object: Object,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<FieldChange>,
    /// How many objects of each kind deleting it would take along.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub takes: BTreeMap<String, usize>,
    /// When a hook's object is deleted: the words of its delete policy that will be followed, and
    /// `component-removed` for what a delete hook leaves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deletes: Vec<&'static str>,
    /// It is held, and approving the digest frees it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approvable: bool,
    /// The release did not change the object: someone edited or deleted it.
    #[serde(skip)]
    pub repairs_drift: bool,
}

impl Change {
    pub(crate) fn new(component: &str, action: Action, reason: String, object: Object) -> Self {
        Self {
            component: component.to_owned(),
            action,
            reason,
            object,
            diff: Vec::new(),
            takes: BTreeMap::new(),
            deletes: Vec::new(),
            approvable: false,
            repairs_drift: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Object {
    pub kind: String,
    /// Empty for a cluster-scoped object.
    pub namespace: String,
    pub name: String,
    pub api_version: String,
}

impl Object {
    pub(crate) fn of(id: &ObjectId, version: &str) -> Self {
        Self {
            kind: id.kind.kind.clone(),
            namespace: id.namespace.clone().unwrap_or_default(),
            name: id.name.clone(),
            api_version: id.kind.api_version(version),
        }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.kind, self.name),
            namespace => write!(f, "{} {namespace}/{}", self.kind, self.name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Conflict,
    Create,
    Update,
    Adopt,
    Move,
    Replace,
    Run,
    Prune,
    Hold,
    Keep,
    Forget,
    Unchanged,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Conflict => "conflict",
            Self::Create => "create",
            Self::Update => "update",
            Self::Adopt => "adopt",
            Self::Move => "move",
            Self::Replace => "replace",
            Self::Run => "run",
            Self::Prune => "prune",
            Self::Hold => "hold",
            Self::Keep => "keep",
            Self::Forget => "forget",
            Self::Unchanged => "unchanged",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One field. A side is `None` where the field is not set.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// Such as `spec.template.spec.containers[name=app].image`.
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Shown>,
}

/// A value as far as it may be shown. In JSON the placeholders are their text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Shown {
    #[serde(rename = "(hidden)")]
    Hidden,
    /// It comes from a seed that is not made yet.
    #[serde(rename = "(known at apply)")]
    KnownAtApply,
    #[serde(untagged)]
    Value(serde_json::Value),
}

pub(crate) fn sort(changes: &mut [Change]) {
    changes.sort_by(|a, b| {
        (&a.component, a.action, &a.object).cmp(&(&b.component, b.action, &b.object))
    });
}
