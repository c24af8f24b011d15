//! What binds a saved plan to the release and the cluster that it was made from.
//!
//! `apply --plan` plans again, and writes nothing unless the two fingerprints are the same.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::GroupKind;
use serde::{Deserialize, Serialize};

/// Another name for [`Fingerprint`], which existing callers use.
pub type Basis = Fingerprint;

/// What a plan was made from, as digests. A saved plan stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fingerprint {
    /// A digest of the engine's identity, its prune settings and each component's inputs.
    pub(crate) source: String,
    /// The time that templates saw as `now`, in Unix seconds. Applying a saved plan renders with
    /// the same time, or a chart that prints it would never match.
    pub(crate) time: i64,
    /// For each object that the plan acts on, a digest of the action and of the object's live
    /// state.
    pub(crate) objects: BTreeMap<String, String>,
    /// Each held object, and whether an approval can free it.
    #[serde(default)]
    pub(crate) held: BTreeMap<String, bool>,
}

impl Fingerprint {
    /// Fills in the held objects from the JSON of the saved plan, if this fingerprint has none.
    ///
    /// Early saved plans list their holds only among their changes. Call this after loading one, so
    /// that an object shown as held cannot be pruned by applying it.
    pub fn bind_holds(&mut self, plan: &serde_json::Value) {
        if !self.held.is_empty() {
            return;
        }
        let changes = plan["changes"].as_array().into_iter().flatten();
        for change in changes.filter(|change| change["action"] == "hold") {
            let text = |field: &str| change[field].as_str().unwrap_or_default();
            let kind = GroupKind::of(text("apiVersion"), text("kind"));
            let key = kind.object(Some(text("namespace")), text("name")).key();
            self.held.insert(key, change["approvable"] == true);
        }
    }

    /// Describes how `now` differs from this fingerprint. If it does not, the saved plan still
    /// stands.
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
