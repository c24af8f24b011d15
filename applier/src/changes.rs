//! The public description of what a run would do or did, for people and for programs.
//!
//! `plan::describe` builds a [`Plan`] from the planner's decisions, and callers print it or save it
//! as JSON. Nothing here holds a Secret's value, so all of it is safe to show.

use std::collections::BTreeMap;
use std::fmt;

use secateur_inventory::ObjectId;
use secateur_release::{Awaited, Release};
use serde::Serialize;

use crate::Fingerprint;

/// What applying a release would do, object by object.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Plan {
    /// The name of the engine.
    pub engine: String,
    /// The revision of the release's source.
    pub revision: String,
    /// What a person passes back to approve the held deletes. It covers the identity of everything
    /// to prune or hold, so an approval cannot apply to a different set of objects.
    pub prune_digest: String,
    /// Sorted by component, action and object.
    pub changes: Vec<Change>,
    /// What the plan could not know, and what to do afterwards.
    pub notes: Vec<String>,
    /// The charts whose version changes, sorted by component.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub charts: Vec<ChartChange>,
    /// The images that existing objects stop or start using.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<ImageChange>,
    /// The components that could not be fetched or rendered, and so are not in `changes`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<UnknownComponent>,
    /// The errors that an apply would end with, for fields that cannot change.
    #[serde(skip)]
    pub refusals: Vec<String>,
    /// Whether risks, charts and images were looked for. See
    /// [`Options::for_review`](crate::Options::for_review).
    #[serde(skip)]
    pub is_for_review: bool,
    /// What the plan was made from. Pass it as [`Options::expected`](crate::Options::expected) to
    /// apply this plan and no other.
    #[serde(skip)]
    pub basis: Fingerprint,
}

impl Plan {
    /// Whether `apply` would do anything to an object. Holding one is not doing anything.
    pub fn has_changes(&self) -> bool {
        let is_idle = |change: &Change| matches!(change.action, Action::Unchanged | Action::Hold);
        !self.changes.iter().all(is_idle)
    }

    /// How many changes have this action.
    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|c| c.action == action).count()
    }

    /// Every risk, with the change that it is of.
    pub fn risks(&self) -> impl Iterator<Item = (&Change, &Risk)> {
        let changes = self.changes.iter();
        changes.flat_map(|change| change.risks.iter().map(move |risk| (change, risk)))
    }
}

/// A component's move from one chart to another, each given as its name and version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ChartChange {
    pub component: String,
    pub before: String,
    pub after: String,
}

/// An image that takes the place of another. A side is `None` where a container comes or goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImageChange {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The components in which it does, sorted.
    pub components: Vec<String>,
}

/// A component of which nothing is known, which is not the same as one that renders nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UnknownComponent {
    pub component: String,
    pub error: String,
}

impl UnknownComponent {
    pub(crate) fn all_of(release: &Release) -> Vec<Self> {
        let unknown = |(component, awaited): (&String, &Awaited)| match awaited {
            Awaited::Repair(error) => Some(Self {
                component: component.clone(),
                error: error.clone(),
            }),
            _ => None,
        };
        release.deferred.iter().filter_map(unknown).collect()
    }
}

/// Something that a change may break or open up.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Risk {
    pub r#type: RiskType,
    /// One line that says what is at stake, for people.
    pub detail: String,
}

/// What a [`Risk`] is about. They are shown in this order, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RiskType {
    /// A claim, volume, Namespace, CRD or StatefulSet would go.
    Data,
    /// A field changes that Kubernetes will not change.
    Immutable,
    /// A CRD loses a version, or its schema accepts less.
    Crd,
    /// Something to prune is still named by a rendered object.
    Dangling,
    /// A Secret's existing value changes.
    Rotation,
    /// RBAC grants more, or a pod gains host access, privileges or capabilities.
    Privilege,
    /// Something becomes reachable from outside the cluster.
    Exposure,
    /// A workload's pods are replaced.
    Restart,
}

impl RiskType {
    /// Every type, in order.
    pub const ALL: &[Self] = &[
        Self::Data,
        Self::Immutable,
        Self::Crd,
        Self::Dangling,
        Self::Rotation,
        Self::Privilege,
        Self::Exposure,
        Self::Restart,
    ];

    /// The type's name, as in output and in `--fail-on`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Immutable => "immutable",
            Self::Crd => "crd",
            Self::Dangling => "dangling",
            Self::Rotation => "rotation",
            Self::Privilege => "privilege",
            Self::Exposure => "exposure",
            Self::Restart => "restart",
        }
    }
}

/// What happens to one object, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    /// The component that renders the object or, for an orphan, the one that lists it.
    pub component: String,
    pub action: Action,
    /// The reason in words, for people. It can be empty where the action says it all.
    pub reason: String,
    #[serde(flatten)]
    pub object: Object,
    /// The fields that change, as far as they are known. The plan inside an apply skips most dry
    /// runs, so it knows fewer than [`plan`](crate::plan()) does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<FieldChange>,
    /// What the change may break or open up, the gravest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub risks: Vec<Risk>,
    /// How many objects of each kind deleting it would take along.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub takes: BTreeMap<String, usize>,
    /// When a hook's object is deleted: the words of its delete policy that will be followed, and
    /// `component-removed` for what a delete hook leaves.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deletes: Vec<&'static str>,
    /// In a sweep, the operator's release that dropped the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_in: Option<String>,
    /// The object is held, and approving [`Plan::prune_digest`] lets its delete go ahead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approvable: bool,
    /// The change undoes someone's edit or delete on the cluster; the release itself did not change
    /// the object.
    #[serde(skip)]
    pub repairs_drift: bool,
    /// The fields in which it undoes an edit.
    #[serde(skip)]
    pub contested: Vec<ContestedField>,
}

/// A field that someone else has changed from what the manifest says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContestedField {
    /// Its JSON pointer, as `ignoreFields` takes it.
    pub pointer: String,
    /// The field manager that changed it. `None` if it was removed, which leaves no name.
    pub manager: Option<String>,
}

impl Change {
    pub(crate) fn new(component: &str, action: Action, reason: String, object: Object) -> Self {
        Self {
            component: component.to_owned(),
            action,
            reason,
            object,
            diff: Vec::new(),
            risks: Vec::new(),
            takes: BTreeMap::new(),
            deletes: Vec::new(),
            dropped_in: None,
            approvable: false,
            repairs_drift: false,
            contested: Vec::new(),
        }
    }
}

/// The name of one Kubernetes object, as it appears in output.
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

/// What a run does with an object. A component's changes are sorted in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// The object exists and is not this engine's. An apply refuses to start.
    Conflict,
    /// The object does not exist or is being deleted, and is created.
    Create,
    /// The object is ours, and is changed in place.
    Update,
    /// The object exists, was not this engine's, and is taken over.
    Adopt,
    /// The object passes from one component to another without being deleted.
    Move,
    /// The object is deleted and created again, because an immutable field changes.
    Replace,
    /// The object is a Helm hook, and is run.
    Run,
    /// The object is an orphan, and is deleted.
    Prune,
    /// The object would be deleted, but has to wait, usually for an approval. It stays in its
    /// record.
    Hold,
    /// The object is an orphan that must not be deleted. It stays on the cluster and leaves its
    /// record.
    Keep,
    /// The object is an orphan that is already gone, so it only leaves its record.
    Forget,
    /// The object needs no write.
    Unchanged,
}

impl Action {
    /// The action's name, as in text and JSON output.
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

/// The change of one field. A side is `None` where the field is not set.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// Such as `spec.template.spec.containers[name=app].image`.
    pub path: String,
    /// The value on the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Shown>,
    /// The value after the apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Shown>,
}

/// A value as far as it may be shown. In JSON the placeholders are their text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Shown {
    /// The value is, or may be, secret.
    #[serde(rename = "(hidden)")]
    Hidden,
    /// The value will be drawn from a seed that only the apply creates.
    #[serde(rename = "(known at apply)")]
    KnownAtApply,
    /// A value that is safe to show.
    #[serde(untagged)]
    Value(serde_json::Value),
}

/// Puts changes in the order in which they are shown.
pub(crate) fn sort(changes: &mut [Change]) {
    changes.sort_by(|a, b| {
        (&a.component, a.action, &a.object).cmp(&(&b.component, b.action, &b.object))
    });
}
