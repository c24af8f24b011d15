//! A release that is taken from a snapshot instead of from charts.
//!
//! A rollback, a chart's tests and the history all start from what was rendered once. The applier
//! reads the snapshot and builds a [`Replay`]. From [`render`](crate::render()) on, such a release
//! takes the same path as any other.

use std::collections::{BTreeMap, BTreeSet};

use secateur_renderer::Manifest;
use serde::{Deserialize, Serialize};

/// What each component rendered, by name.
pub type Replay = BTreeMap<String, Replayed>;

/// One component as it was rendered.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Replayed {
    pub chart: String,
    pub version: String,
    /// Its objects and all its hooks, with its patches applied.
    pub manifests: Vec<Manifest>,
    pub particulars: Particulars,
}

/// What a render knew that its manifests do not show. Snapshots store it, so its fields are a format.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Particulars {
    /// These four are the component's facts of the same names.
    pub input_digest: String,
    pub seeded: bool,
    pub drawn_from: Option<String>,
    pub source_replicas: Option<i32>,
    /// The keys of the hooks that only its install had, and whose objects were to stay. `None` if
    /// that is not known, and then those of every hook stay.
    pub install_only: Option<BTreeSet<String>>,
    /// The texts in its objects, other than Secrets, that hold a secret value.
    pub secrets: BTreeSet<String>,
}

/// Marks a release as the way back to an earlier one. Snapshots store it, so its fields are a format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Rollback {
    /// The number of the release that it restores.
    pub to: u32,
    /// What a controller would put in its place, and must not.
    pub rejected: Rejected,
}

/// What an Engine asks for at one time. A part that is `None` was not known, and matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rejected {
    /// The revision of its source.
    pub revision: String,
    /// The revision of the release that was undone, if that is another. An Engine's status names a
    /// revision only some time after its objects are written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone: Option<String>,
    /// A digest of its spec on the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    /// A digest of its charts and values, which can move without a commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
}

impl Rejected {
    /// `on_cluster` is the spec of the Engine that a controller runs, if there is one.
    pub fn new(revision: &str, on_cluster: Option<&secateur_crds::EngineSpec>) -> Self {
        let digest = |spec: &secateur_crds::EngineSpec| {
            let mut spec = serde_json::json!(spec);
            // To suspend, roll back and resume is one act, which asks for no other release.
            spec["suspend"] = false.into();
            spec.sort_all_objects();
            secateur_inventory::hex(&secateur_inventory::sha256([spec.to_string()])[..16])
        };
        Self {
            revision: revision.to_owned(),
            undone: None,
            spec: on_cluster.map(digest),
            inputs: None,
        }
    }

    /// Whether `wanted` is the very thing that was rejected.
    pub fn covers(&self, wanted: &Self) -> bool {
        let agree = |own: &Option<String>, other| own.is_none() || own == other;
        (self.revision == wanted.revision || self.undone.as_ref() == Some(&wanted.revision))
            && agree(&self.spec, &wanted.spec)
            && agree(&self.inputs, &wanted.inputs)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rejection_ends_with_another_revision_or_spec_but_not_with_a_pause() {
        let wanted = |revision, spec: serde_json::Value| {
            Rejected::new(revision, Some(&serde_json::from_value(spec).unwrap()))
        };
        let rejected = wanted("a", json!({"suspend": true}));
        for (now, expected) in [
            (wanted("a", json!({})), true),
            (wanted("a", json!({"suspend": false})), true),
            (wanted("b", json!({})), false),
            (wanted("a", json!({"values": {"image": "app:2"}})), false),
        ] {
            assert_eq!(rejected.covers(&now), expected, "{now:?}");
        }
        assert!(Rejected::new("a", None).covers(&rejected));
    }
}
