//! Defines what a record remembers about its component, besides the list of objects.
//!
//! A run starts with no memory of the last one, which may have been killed halfway. These facts let
//! it render the same manifests again and carry on without repeating hooks. The release crate works
//! out the facts of each new release, and the applier updates and stores them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// What a record remembers of its component's release.
///
/// It is stored as JSON in one annotation, and never in status, so that a lost status write cannot
/// make a hook run again. Objects are named by [`ObjectId::key`](crate::ObjectId::key).
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Facts {
    /// `.Release.Revision` in templates. It goes up by one whenever `input_digest` changes.
    pub revision: u32,
    /// The digest of the chart, values, release name and namespace.
    pub input_digest: String,
    /// `now` in templates, in seconds since 1970. It stays fixed for the release, so that a chart
    /// that prints the time does not change at every run.
    pub time: i64,
    /// `.Release.IsInstall` in templates.
    #[serde(skip_serializing_if = "is_false")]
    pub install: bool,
    /// The release was restored from a snapshot, so its hooks are those of a rollback.
    #[serde(skip_serializing_if = "is_false")]
    pub rollback: bool,
    /// The release has hooks left to run, or is an install that has not finished.
    #[serde(skip_serializing_if = "is_false")]
    pub pending: bool,
    /// The entries that are hooks, whose objects may be absent between runs.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hooks: BTreeSet<String>,
    /// Finished hook phases, and `phase:object` for each Job or Pod of an unfinished one.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hooks_done: BTreeSet<String>,
    /// The UID of a hook whose failure was reported. The next run tries it again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_hook: Option<String>,
    /// The digest of the delete hooks that are stored beside the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete_hooks: Option<String>,
    /// The manifest hash of each Job with a TTL that has been started.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub started_jobs: BTreeMap<String, String>,
    /// `namespace/name` of an adopted Helm release whose leftovers the record still lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub helm_release: Option<String>,
    /// The replicas that the chart and values gave. The record's own `spec.replicas`, which an
    /// autoscaler may set, overrides them until this number changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_replicas: Option<i32>,
    /// A run set out to write objects of this release, and has not yet written them all.
    #[serde(skip_serializing_if = "is_false")]
    pub unapplied: bool,
    /// Why the last run could not apply the release, or which of its hooks failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Whether the release drew values from the seed. `None` on a record that predates this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seeded: Option<bool>,
    /// The input digest of the first try at an install, if the install was corrected before it
    /// finished. Random values are still drawn from it, since hooks may have put them to use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drawn_from: Option<String>,
    /// The manifest hash of each `phase:object` that succeeded in an install that is unfinished.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub install_hooks: BTreeMap<String, String>,
    /// For each of `started_jobs` whose end was seen, whether it succeeded.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub ended_jobs: BTreeMap<String, bool>,
    /// For each object other than a Secret, the names of the fields that hold a secret value. A
    /// later release may no longer know that value, and must still not show it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hidden_fields: BTreeMap<String, BTreeSet<String>>,
    /// Its objects were applied in Argo CD's sync waves, and so are pruned in the reverse of those.
    #[serde(skip_serializing_if = "is_false")]
    pub waves: bool,
    /// The digests cover secret values, so they are stored under the [`Seal`](crate::Seal).
    #[serde(rename = "sealed", skip_serializing_if = "is_false")]
    pub is_sealed: bool,
}

impl Facts {
    /// Every digest that may cover a secret value. A digest that is missing here is not sealed.
    pub(crate) fn digests(&mut self) -> impl Iterator<Item = &mut String> {
        let hashes = self.started_jobs.values_mut();
        (hashes.chain(self.install_hooks.values_mut()))
            .chain([&mut self.input_digest])
            .chain(&mut self.drawn_from)
            .chain(&mut self.delete_hooks)
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
