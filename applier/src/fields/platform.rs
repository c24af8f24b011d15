//! Bends a manifest around what the platform has made of an object.
//!
//! OpenShift and AKS add entries to lists that the server replaces as a whole, and add them again
//! after each apply. A volume that has grown cannot shrink. In each case we send the live value
//! along, instead of fighting or failing. See rules 27 and 28 in docs/safety-rules.md.

use secateur_inventory::{GroupKind, kinds};
use serde_json::Value;

const ACCOUNT: (&str, &str) = ("", "ServiceAccount");

fn is_webhook_configuration(kind: &GroupKind) -> bool {
    kind.group == "admissionregistration.k8s.io" && kind.kind.ends_with("WebhookConfiguration")
}

/// Whether [`accommodate`] can change a manifest of this kind, and so needs the whole live object.
pub(crate) fn has_a_say(kind: &GroupKind) -> bool {
    matches!(kind.pair(), ACCOUNT | kinds::CLAIM) || is_webhook_configuration(kind)
}

/// Adds to `manifest` what has to stay of `live`. `would_remove` says whether writing the manifest
/// takes away a top-level field that it lacks. Returns what the user should be told, if anything.
pub(crate) fn accommodate(
    kind: &GroupKind,
    manifest: &mut Value,
    live: &Value,
    would_remove: &dyn Fn(&str) -> bool,
) -> Option<String> {
    match kind.pair() {
        ACCOUNT => keep_pull_secrets(manifest, live, would_remove),
        kinds::CLAIM => return keep_size(manifest, live),
        _ if is_webhook_configuration(kind) => keep_selector_terms(manifest, live),
        _ => {}
    }
    None
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// `ours` with the items of `live` that `is_added` picks. If that is what `live` has already, its
/// order is kept, so that nothing is written.
fn joined(ours: &Value, live: &Value, is_added: impl Fn(&Value) -> bool) -> Option<Value> {
    let is_in = |list: &Value, item: &Value| items(list).any(|it| it == item);
    let added = Vec::from_iter(items(live).filter(|it| is_added(it) && !is_in(ours, it)));
    if added.is_empty() {
        return None;
    }
    let all: Value = items(ours).chain(added).cloned().collect();
    let is_same = items(&all).all(|it| is_in(live, it)) && items(live).all(|it| is_in(&all, it));
    Some(if is_same { live.clone() } else { all })
}

/// OpenShift gives each ServiceAccount a Secret for its own registry.
fn keep_pull_secrets(manifest: &mut Value, live: &Value, would_remove: &dyn Fn(&str) -> bool) {
    const LIST: &str = "imagePullSecrets";
    let metadata = &live["metadata"];
    let named = &metadata["annotations"]["openshift.io/internal-registry-pull-secret-ref"];
    let account = metadata["name"].as_str().unwrap_or_default();
    let is_added = |entry: &Value| {
        let name = entry["name"].as_str().unwrap_or_default();
        // Before the annotation existed, only the name told. A long account's is cut and hashed.
        let is_generated = name.split_once("-dockercfg-").is_some_and(|(stem, _)| {
            stem == account || (account.len() > 32 && stem.get(..32) == account.get(..32))
        });
        *named == name || is_generated
    };
    if (!manifest[LIST].is_null() || would_remove(LIST))
        && let Some(list) = joined(&manifest[LIST], &live[LIST], is_added)
    {
        manifest[LIST] = list;
    }
}

/// AKS keeps every webhook away from its own namespaces.
fn keep_selector_terms(manifest: &mut Value, live: &Value) {
    let is_azures = |term: &Value| {
        (term["key"].as_str()).is_some_and(|key| key.starts_with("kubernetes.azure.com/"))
    };
    let is_older_term = |term: &Value| {
        term["key"] == "control-plane" && term["operator"] == "NotIn" && term["values"][0] == "true"
    };
    let webhooks = manifest.get_mut("webhooks").and_then(Value::as_array_mut);
    for webhook in webhooks.into_iter().flatten().filter(|it| it.is_object()) {
        let same = items(&live["webhooks"]).find(|it| it["name"] == webhook["name"]);
        let terms = &same.unwrap_or(&Value::Null)["namespaceSelector"]["matchExpressions"];
        let selector = &webhook["namespaceSelector"];
        let is_added = |term: &Value| is_azures(term) || is_older_term(term);
        if (selector.is_null() || selector.is_object())
            && items(terms).any(is_azures)
            && let Some(all) = joined(&selector["matchExpressions"], terms, is_added)
        {
            webhook["namespaceSelector"]["matchExpressions"] = all;
        }
    }
}

/// A request between the capacity and the live request is sent as it is: that is how a resize that
/// failed is called off.
fn keep_size(manifest: &mut Value, live: &Value) -> Option<String> {
    const REQUEST: &str = "/spec/resources/requests/storage";
    let (wanted, grown) = (manifest.pointer_mut(REQUEST)?, live.pointer(REQUEST)?);
    let capacity = bytes(&live["status"]["capacity"]["storage"]).unwrap_or(f64::INFINITY);
    if bytes(wanted)? >= bytes(grown)? || bytes(wanted)? > capacity {
        return None;
    }
    *wanted = grown.clone();
    Some("has grown beyond the size in its manifest, and keeps that size, since a volume cannot shrink".to_owned())
}

/// The value of a Kubernetes quantity of at least one byte.
pub(crate) fn bytes(quantity: &Value) -> Option<f64> {
    let Some(text) = quantity.as_str() else {
        return quantity.as_f64();
    };
    let scaled = ["k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(1..)
        .find_map(|(unit, power)| {
            let (number, base) = match text.strip_suffix('i') {
                Some(rest) => (rest.strip_suffix(&unit.to_uppercase())?, 1024_f64),
                None => (text.strip_suffix(unit)?, 1000_f64),
            };
            Some(number.parse::<f64>().ok()? * base.powi(power))
        });
    let milli = || Some(text.strip_suffix('m')?.parse::<f64>().ok()? / 1000.0);
    scaled.or_else(milli).or_else(|| text.parse().ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn rule_27_a_claim_is_never_shrunk() {
        let claim = |size: &str| json!({"spec": {"resources": {"requests": {"storage": size}}}});
        for (wanted, request, capacity, expected) in [
            ("1Gi", "5Gi", "5Gi", "5Gi"),
            ("1Gi", "5Gi", "1Gi", "5Gi"),
            ("2Gi", "5Gi", "1Gi", "2Gi"),
            ("6Gi", "5Gi", "5Gi", "6Gi"),
            ("1024Mi", "1Gi", "1Gi", "1024Mi"),
            ("1G", "1Gi", "1Gi", "1Gi"),
            ("1e9", "1288490188800m", "2Gi", "1288490188800m"),
            ("large", "5Gi", "5Gi", "large"),
        ] {
            let (mut manifest, mut live) = (claim(wanted), claim(request));
            live["status"] = json!({"capacity": {"storage": capacity}});
            let note = keep_size(&mut manifest, &live);
            assert_eq!(
                (manifest, note.is_some()),
                (claim(expected), wanted != expected)
            );
        }
    }

    #[test]
    fn rule_28_only_openshifts_own_pull_secret_is_sent_along() {
        let names = |names: &[&str]| Value::from_iter(names.iter().map(|it| json!({"name": it})));
        let all = names(&["web-dockercfg-x7k2p", "old", "their-dockercfg-secret"]);
        let live = json!({"metadata": {"name": "web"}, "imagePullSecrets": all});
        for (ours, would_remove, expected) in [
            (
                names(&["new"]),
                false,
                names(&["new", "web-dockercfg-x7k2p"]),
            ),
            (Value::Null, true, names(&["web-dockercfg-x7k2p"])),
            (Value::Null, false, Value::Null),
        ] {
            let mut manifest = json!({"imagePullSecrets": ours});
            keep_pull_secrets(&mut manifest, &live, &|_| would_remove);
            assert_eq!(manifest["imagePullSecrets"], expected);
        }
    }
}
