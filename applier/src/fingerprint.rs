//! What binds a saved plan to the release and the cluster that it was made from.
//!
//! `apply --plan` plans again, and writes nothing unless the two fingerprints are the same.

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::GroupKind;
use serde::{Deserialize, Serialize};

/// The name that [`Fingerprint`] was released under.
pub type Basis = Fingerprint;

/// What a plan was made from, as digests. A saved plan stores it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fingerprint {
    pub(crate) source: String,
    /// `now` in the templates of the components that change.
    pub(crate) time: i64,
    pub(crate) objects: BTreeMap<String, String>,
    /// Each held object, and whether an approval can free it.
    #[serde(default)]
    pub(crate) held: BTreeMap<String, bool>,
}

impl Fingerprint {
    /// Binds the holds that a plan's JSON shows. Early saved plans have them only there.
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
