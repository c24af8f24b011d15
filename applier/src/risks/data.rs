//! Finds the changes that lose stored data.

use secateur_inventory::{GroupKind, kinds};
use serde_json::Value;

use super::{counted, items};

/// For an object that would be deleted. `takes_claims` says that volume claims would go with it.
pub(crate) fn of_delete(kind: &GroupKind, takes_claims: bool) -> Option<String> {
    let loss = match kind.pair() {
        _ if takes_claims => "its volume claims would go with it; back them up first",
        kinds::CLAIM => {
            "its volume goes too, unless its reclaim policy is `Retain`; back it up first"
        }
        ("", "PersistentVolume") => "its storage can go with it; back it up first",
        kinds::NAMESPACE => "everything in it would go, whoever made it",
        kinds::CRD => "every object of its kind would go, in all namespaces",
        kinds::STATEFUL_SET => {
            "its pods would go, with what they keep outside claims; its claims stay, unused"
        }
        _ if kinds::holds_data(kind) => "all that it installed would go",
        _ => return None,
    };
    Some(loss.to_owned())
}

/// A StatefulSet can be set to delete the claims of the pods that it scales away.
pub(crate) fn of_update(kind: &GroupKind, before: &Value, after: &Value) -> Option<String> {
    let (old, new) = (&before["spec"], &after["spec"]);
    let deletes = new["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete";
    let has_claims = items(&new["volumeClaimTemplates"]).len() > 0;
    let fewer = old["replicas"]
        .as_u64()
        .unwrap_or(1)
        .saturating_sub(new["replicas"].as_u64()?);
    (kind.pair() == kinds::STATEFUL_SET && deletes && has_claims && fewer > 0).then(|| {
        format!(
            "scales down by {}, and `whenScaled: Delete` takes their claims along",
            counted(fewer, "pod")
        )
    })
}

#[cfg(test)]
mod tests {
    use super::super::yaml;
    use super::*;

    #[test]
    fn only_a_delete_of_what_holds_data_loses_any() {
        for (kind, takes_claims, expected) in [
            (kinds::CLAIM, false, true),
            (kinds::NAMESPACE, false, true),
            (kinds::CRD, false, true),
            (kinds::STATEFUL_SET, false, true),
            (("a.io", "Database"), true, true),
            (("a.io", "Namespace"), false, false),
            (("apps", "Deployment"), false, false),
        ] {
            assert_eq!(
                of_delete(&kinds::kind(kind), takes_claims).is_some(),
                expected,
                "{kind:?}"
            );
        }
    }

    #[test]
    fn scaling_down_loses_claims_only_where_that_is_asked_for() {
        for (replicas, policy, expected) in [
            (1, "Delete", true),
            (1, "Retain", false),
            (4, "Delete", false),
        ] {
            let after = yaml(&format!(
                "spec: {{replicas: {replicas}, volumeClaimTemplates: [{{}}], persistentVolumeClaimRetentionPolicy: {{whenScaled: {policy}}}}}"
            ));
            let found = of_update(
                &kinds::kind(kinds::STATEFUL_SET),
                &yaml("spec: {replicas: 3}"),
                &after,
            );
            assert_eq!(found.is_some(), expected, "{after}");
        }
    }
}
