//! Says where the deployer whose repository was read would act differently. People preview a change
//! here and then let that one deploy it, and it has none of our holds.

use secateur_inventory::keeps::Keep;
use secateur_inventory::{ObjectId, kinds};
use secateur_release::READ_FROM;

use crate::plan::holds::Hold;
use crate::plan::{Fate, Inputs, Schedule};

const SHOWN: usize = 10;

pub(super) fn note(inputs: Inputs, schedule: &Schedule) -> Option<String> {
    let annotations = inputs.release.engine.metadata.annotations.as_ref()?;
    let deployer = annotations.get(READ_FROM)?;
    let is_foreign = |key: &str| match deployer.as_str() {
        "Flux" => key.starts_with("argocd.") || key.starts_with("kapp."),
        _ => key.starts_with("kustomize.toolkit.") || key.starts_with("kapp."),
    };
    let only_here = |id: &ObjectId, fate: &Fate| match fate {
        Fate::Hold(Hold::Kind | Hold::Protected(_) | Hold::Everything(_) | Hold::With(_)) => true,
        // Here it waits for another reason first, and there it would not wait at all.
        Fate::Hold(Hold::Deferred(_) | Hold::Never) => kinds::holds_data(&id.kind),
        Fate::Keep(Keep::Marked(key, _)) => is_foreign(key),
        _ => false,
    };
    let orphans = schedule.orphans.iter();
    let ids = Vec::from_iter(orphans.filter(|(id, it)| !it.is_record && only_here(id, &it.fate)));
    let mut list = Vec::from_iter(ids.iter().take(SHOWN).map(|it| it.0.to_string())).join(", ");
    if ids.len() > SHOWN {
        list += &format!(" and {} more", ids.len() - SHOWN);
    }
    let has_crd = ids.iter().any(|it| it.0.kind.pair() == kinds::CRD);
    let exception = " It leaves a CRD that came from a chart's crds folder.";
    (!ids.is_empty()).then(|| {
        format!(
            "{deployer} does not ask first: if it deploys this change, it deletes {list}, and all that \
             goes with that.{}",
            if has_crd && deployer == "Flux" { exception } else { "" }
        )
    })
}
