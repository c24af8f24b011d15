//! Tells whether two manifests mean the same to the API server, with no server to ask.
//!
//! Charts often come to spell out a default, or to write `1000m` for `1`. The stored object stays
//! as it was, so no pod restarts and no immutable field changes.

use serde_json::{Map, Value};

use crate::fields::platform::bytes;

/// `value` without the fields that are empty or at their default, and with quantities as numbers.
/// `key` is the name of the field that it is in.
pub(super) fn essence(key: &str, value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let is_quantity = |name: &str| {
                matches!(key, "limits" | "requests") || matches!(name, "sizeLimit" | "divisor")
            };
            let mut kept = Map::new();
            for (name, field) in fields {
                let field = match is_quantity(name).then(|| bytes(field)).flatten() {
                    Some(amount) => amount.into(),
                    None => essence(name, field),
                };
                if !(field.is_null() || is_implied(key, value, name, &field)) {
                    kept.insert(name.clone(), field);
                }
            }
            (!kept.is_empty()).then_some(kept).into()
        }
        Value::Array(items) if items.is_empty() => Value::Null,
        Value::Array(items) => items.iter().map(|item| essence(key, item)).collect(),
        scalar => scalar.clone(),
    }
}

/// Whether leaving the field `name` out of `parent` would give it this value all the same.
fn is_implied(key: &str, parent: &Value, name: &str, value: &Value) -> bool {
    const USERS_KEYS: [&str; 5] = [
        "labels",
        "annotations",
        "matchLabels",
        "nodeSelector",
        "data",
    ];
    if USERS_KEYS.contains(&key) {
        return false;
    }
    let is_probe = key.ends_with("Probe");
    match name {
        "storageClassName" => false,
        _ if value == "" => true,
        "hostNetwork" | "hostPID" | "hostIPC" | "readOnly" | "stdin" | "tty" => value == false,
        "apiVersion" => value == "v1",
        "defaultMode" => value == 0o644,
        "divisor" => value == 0.0,
        "dnsPolicy" => value == "ClusterFirst",
        "failureThreshold" => is_probe && value == 3,
        "imagePullPolicy" => value == default_pull_policy(&parent["image"]),
        "initialDelaySeconds" => value == 0,
        "kind" | "status" => key == "volumeClaimTemplates",
        "periodSeconds" => is_probe && value == 10,
        "protocol" => value == "TCP",
        "restartPolicy" => key == "spec" && value == "Always",
        "schedulerName" => value == "default-scheduler",
        "scheme" => value == "HTTP",
        "serviceAccount" => *value == parent["serviceAccountName"],
        "successThreshold" | "timeoutSeconds" => is_probe && value == 1,
        "terminationGracePeriodSeconds" => key == "spec" && value == 30,
        "terminationMessagePath" => value == "/dev/termination-log",
        "terminationMessagePolicy" => value == "File",
        "volumeMode" => value == "Filesystem",
        _ => false,
    }
}

fn default_pull_policy(image: &Value) -> &'static str {
    let name = super::text(image).rsplit('/').next().unwrap_or_default();
    let tagged = name.split('@').next().unwrap_or_default();
    if tagged.ends_with(":latest") || !name.contains(':') {
        "Always"
    } else {
        "IfNotPresent"
    }
}
