//! Warns of a CRD that drops a version in which objects may be stored.
//!
//! The API server refuses that update until the objects are migrated, which only a person can
//! decide. On a cluster the dry run shows it. With none, the old release's storage version does.

use secateur_inventory::{ObjectId, kinds};
use serde_json::Value;

use crate::plan::Inputs;

pub(super) fn note(inputs: Inputs, id: &ObjectId) -> Option<String> {
    if id.kind.pair() != kinds::CRD {
        return None;
    }
    let dropped = if inputs.observed.is_offline {
        let (old, new) = (inputs.observed.live(id)?, inputs.desired.objects.get(id)?);
        let stored = versions(&old.body).find(|it| it["storage"] == true)?;
        let is_kept = versions(&new.body).any(|it| it["name"] == stored["name"]);
        let name = stored["name"].as_str().filter(|_| !is_kept)?;
        format!("its stored version {name}")
    } else {
        let refusal = inputs.observed.answers.dry_runs.get(id)?.refusal.as_ref()?;
        let is_about_them = refusal.to_string().contains("status.storedVersions");
        is_about_them.then(|| "a stored version".to_owned())?
    };
    Some(format!(
        "{id} drops {dropped}, which the API server refuses. First store its objects in a version \
         that stays, and take the dropped one out of the CRD's status.storedVersions."
    ))
}

fn versions(crd: &Value) -> impl Iterator<Item = &Value> {
    crd["spec"]["versions"].as_array().into_iter().flatten()
}
