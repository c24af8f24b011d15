//! What a run would do or did, for people and programs. Nothing here holds a Secret's value.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use secateur_cluster::ServedKind;
use secateur_crds::ComponentStatus;
use secateur_inventory::{GroupKind, ObjectId};
use serde::{Deserialize, Serialize};

use crate::Error;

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
    pub basis: Basis,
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

/// What a plan was made from, as digests. A saved plan stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Basis {
    pub(crate) source: String,
    /// `now` in the templates of the components that change.
    pub(crate) time: i64,
    pub(crate) objects: BTreeMap<String, String>,
    /// Each held object, and whether an approval can free it.
    #[serde(default)]
    pub(crate) held: BTreeMap<String, bool>,
}

impl Basis {
    /// Binds the holds that a plan's JSON shows. Early saved plans have them only there.
    pub fn bind_holds(&mut self, plan: &serde_json::Value) {
        if !self.held.is_empty() {
            return;
        }
        let changes = plan["changes"].as_array().into_iter().flatten();
        for change in changes.filter(|change| change["action"] == Action::Hold.as_str()) {
            let text = |field: &str| change[field].as_str().unwrap_or_default();
            let kind = GroupKind::of(text("apiVersion"), text("kind"));
            let key = kind.object(Some(text("namespace")), text("name")).key();
            self.held.insert(key, change["approvable"] == true);
        }
    }

    /// What has changed since this one, in words.
    pub(crate) fn changes_until(&self, now: &Self) -> Vec<String> {
        if self.source != now.source {
            return vec!["the charts, values or Engine have changed".to_owned()];
        }
        let keys: BTreeSet<_> = self.objects.keys().chain(now.objects.keys()).collect();
        let describe = |key: &String| {
            let how = match (self.held.get(key), now.held.get(key)) {
                _ if self.objects.get(key) != now.objects.get(key) => "has changed",
                (before, after) if before == after => return None,
                (Some(_), None) => "was held, and would now be deleted",
                (None, _) => "is now held",
                (Some(_), Some(_)) => "is held for another reason",
            };
            Some(match key.splitn(4, '/').collect::<Vec<_>>()[..] {
                [_, kind, "", name] => format!("{kind} {name} {how}"),
                [_, kind, namespace, name] => format!("{kind} {namespace}/{name} {how}"),
                _ => format!("{key} {how}"),
            })
        };
        keys.into_iter().filter_map(describe).collect()
    }
}

/// How far a run came.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// `None` if the run ended before it had one.
    pub plan: Option<Plan>,
    /// The changes that were carried out, sorted like the plan's.
    pub done: Vec<Change>,
    pub components: Vec<ComponentStatus>,
    /// What is held, still terminating, or was not reached.
    pub pending_prune: Vec<Change>,
    /// The digest that approves `pending_prune`, unless that is empty.
    pub prune_digest: Option<String>,
    /// Approved objects that are not gone yet, for [`Approval::Carried`](crate::Approval::Carried).
    pub approved: BTreeSet<String>,
    /// What came to light only while the plan was carried out.
    pub notes: Vec<String>,
    /// NOTES.txt of each component that changed.
    pub release_notes: BTreeMap<String, String>,
    /// The kinds of the rendered and the pending objects, to watch.
    pub kinds: BTreeSet<ServedKind>,
    /// Whether the run wrote anything.
    pub wrote: bool,
    /// The UID and `resourceVersion` that each write left, to tell its watch event from others'.
    pub versions: Vec<(String, String)>,
    /// Writes of a record's status that met a conflict. The next run makes up for them.
    pub status_conflicts: usize,
    pub error: Option<Error>,
}

pub(crate) fn sort(changes: &mut [Change]) {
    changes.sort_by(|a, b| {
        (&a.component, a.action, &a.object).cmp(&(&b.component, b.action, &b.object))
    });
}
