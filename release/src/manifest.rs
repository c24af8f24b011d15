//! Checks a rendered manifest, and brings it into the form that is applied.
//!
//! `Object::new` runs both steps on each manifest. Checking here gives an error that names the
//! chart's file before anything is written. Normalising removes what the server or another
//! controller would overwrite, which would otherwise look like drift at every run.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use secateur_inventory::{GroupKind, kinds};
use serde_json::{Map, Value};

/// The group and kind that a manifest states. A missing one is empty.
pub fn kind_of(object: &Value) -> GroupKind {
    let text = |key: &str| object[key].as_str().unwrap_or_default();
    GroupKind::of(text("apiVersion"), text("kind"))
}

/// Another deployer's manifest in the form in which ours are applied, so that the two can be
/// compared. `None` if it is not valid.
pub fn normalised(mut manifest: Value, has_status: bool) -> Option<Value> {
    check(&manifest).ok()?;
    normalise(&mut manifest, has_status).ok()?;
    Some(manifest)
}

/// Checks the fields that the later steps rely on. The error says what is wrong and quotes no
/// value, since the manifest may be a Secret.
pub(crate) fn check(object: &Value) -> Result<(), String> {
    let metadata = &object["metadata"];
    let required = [
        ("kind", &object["kind"]),
        ("apiVersion", &object["apiVersion"]),
        ("metadata.name", &metadata["name"]),
    ];
    if metadata["name"].is_null() && metadata["generateName"].is_string() {
        return Err("only a hook may have `generateName` alone; add `metadata.name`".to_owned());
    }
    for (field, value) in required {
        if value.is_null() || value == "" {
            return Err(format!("a manifest has no `{field}`; add one"));
        }
        require_text(field, value)?;
    }
    let name = metadata["name"].as_str().unwrap_or_default();
    if matches!(name, "." | "..") || name.contains(['/', '%']) {
        return Err("`metadata.name` may not be `.` or `..`, or hold `/` or `%`".to_owned());
    }
    require_text("metadata.namespace", &metadata["namespace"])?;
    require_texts("metadata.labels", &metadata["labels"])?;
    require_texts("metadata.annotations", &metadata["annotations"])?;
    if matches!(kind_of(object).pair(), kinds::SECRET | ("", "ConfigMap")) {
        require_texts("data", &object["data"])?;
        require_texts("stringData", &object["stringData"])?;
    }
    Ok(())
}

fn require_text(field: &str, value: &Value) -> Result<(), String> {
    let found = match value {
        Value::Null | Value::String(_) => return Ok(()),
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    };
    Err(format!(
        "`{field}` must be text, and YAML reads it as {found}; put it in quotes"
    ))
}

fn require_texts(field: &str, map: &Value) -> Result<(), String> {
    match map {
        Value::Null => Ok(()),
        Value::Object(map) => {
            let mut wrong = map.iter().filter(|(_, value)| !value.is_string());
            wrong.try_for_each(|(key, value)| require_text(&format!("{field}.{key}"), value))
        }
        _ => Err(format!("`{field}` must be a map")),
    }
}

/// Drops the fields that are not ours to set, and folds a Secret's `stringData` into `data`. The
/// manifest must have passed [`check`]. `has_status` says that its kind has a `status` subresource.
pub(crate) fn normalise(object: &mut Value, has_status: bool) -> Result<(), String> {
    const SERVERS: [&str; 7] = [
        "creationTimestamp",
        "deletionTimestamp",
        "generation",
        "managedFields",
        "resourceVersion",
        "selfLink",
        "uid",
    ];
    for field in SERVERS {
        remove(&mut object["metadata"], field);
    }
    if has_status {
        remove(object, "status");
    }
    match kind_of(object).pair() {
        kinds::SECRET => fold_string_data(object)?,
        // Kubernetes fills in the rules of an aggregated role. Applying the chart's empty list
        // would wipe them at each run.
        ("rbac.authorization.k8s.io", "ClusterRole") if object["aggregationRule"].is_object() => {
            remove(object, "rules");
        }
        kinds::CRD => {
            drop_empty_bundle(object.pointer_mut("/spec/conversion/webhook/clientConfig"))
        }
        kinds::API_SERVICE => drop_empty_bundle(object.get_mut("spec")),
        ("admissionregistration.k8s.io", _) => {
            let webhooks = object.get_mut("webhooks").and_then(Value::as_array_mut);
            for webhook in webhooks.into_iter().flatten() {
                drop_empty_bundle(webhook.get_mut("clientConfig"));
            }
        }
        _ => {}
    }
    Ok(())
}

pub(crate) fn remove(map: &mut Value, key: &str) -> Option<Value> {
    map.as_object_mut()?.remove(key)
}

/// Removes a `caBundle` that is only a placeholder. Something such as cert-manager injects the real
/// one, and applying the placeholder would overwrite it.
fn drop_empty_bundle(holder: Option<&mut Value>) {
    // `Cg==` is a lone newline, the usual placeholder.
    if let Some(holder) = holder
        && matches!(holder["caBundle"].as_str(), None | Some("" | "Cg=="))
    {
        remove(holder, "caBundle");
    }
}

/// Moves a Secret's `stringData` into `data`, where it wins over a key of the same name, as it does
/// on the server. The server never stores `stringData`, so it could not tell that a key was dropped
/// from it, and the key would stay (rule 15 in docs/safety-rules.md).
fn fold_string_data(secret: &mut Value) -> Result<(), String> {
    let mut take = |key| match remove(secret, key) {
        Some(Value::Object(map)) => map,
        _ => Map::new(),
    };
    let (mut data, texts) = (take("data"), take("stringData"));
    for (key, value) in &mut data {
        // The server ignores line breaks in base64 and returns the text without them, so keeping
        // them would look like drift.
        let encoded = value.as_str().unwrap_or_default().replace(['\r', '\n'], "");
        let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '+' || c == '/';
        if encoded.len() % 4 != 0 || !encoded.trim_end_matches('=').chars().all(is_letter) {
            return Err(format!(
                "`data.{key}` is not base64; encode it, or use `stringData`"
            ));
        }
        *value = encoded.into();
    }
    for (key, text) in texts {
        data.insert(
            key,
            STANDARD.encode(text.as_str().unwrap_or_default()).into(),
        );
    }
    if !data.is_empty() {
        secret["data"] = data.into();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn rule_15_string_data_is_folded_into_data_and_wins() {
        let mut secret = json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {},
            "data": {"a": "b2xk", "b": "Yg\n=="}, "stringData": {"a": "new"},
        });
        normalise(&mut secret, false).expect("valid");
        assert_eq!(secret["data"], json!({"a": "bmV3", "b": "Yg=="}));
        assert!(secret.get("stringData").is_none());
    }

    #[test]
    fn a_bad_manifest_is_refused_by_field() {
        let of = |metadata| json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
        for (manifest, expected) in [
            (json!({"apiVersion": "v1"}), "no `kind`"),
            (json!("text"), "no `kind`"),
            (of(json!({})), "no `metadata.name`"),
            (of(json!({"name": true})), "reads it as a boolean"),
            (of(json!({"name": "../a"})), "may not be"),
            (
                of(json!({"name": "a", "labels": {"v": 1.1}})),
                "`metadata.labels.v` must be text",
            ),
        ] {
            let problem = check(&manifest).expect_err("refused");
            assert!(problem.contains(expected), "{problem}");
        }
    }
}
