//! Generates the manual's list of fields from the Engine's schema.

use std::path::Path;

use secateur_crds::ENGINE_CRD;
use serde_json::Value;

use crate::generated::REFRESH;

#[test]
fn field_reference_matches_the_types() {
    let crd: Value = serde_yaml::from_str(ENGINE_CRD).unwrap();
    let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    let mut page = format!(
        "# Engine fields\n\n<!-- Generated from the Rust types by `{REFRESH}`. -->\n\n\
         [engine.md](engine.md) explains how they work together.\n"
    );
    for top in ["spec", "status"] {
        section(top, &root[top], &mut page);
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/engine-fields.md");
    if std::env::var_os("REFRESH").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap();
    assert!(
        page == committed,
        "docs/engine-fields.md is stale; run `{REFRESH}`"
    );
}

fn section(path: &str, schema: &Value, page: &mut String) {
    if schema["type"] == "array" {
        return section(&format!("{path}[]"), &schema["items"], page);
    }
    // Conditions are Kubernetes' own type.
    let fields = schema["properties"]
        .as_object()
        .filter(|_| path != "status.conditions[]");
    let Some(fields) = fields else { return };
    *page += &format!("\n## `{path}`\n\n| Field | Type | Meaning |\n|---|---|---|\n");
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    for (name, field) in fields {
        let mark = if required.iter().any(|r| r == name) {
            ", required"
        } else {
            ""
        };
        let meaning = field["description"]
            .as_str()
            .unwrap_or_default()
            .replace('|', "\\|");
        *page += &format!("| `{name}` | {}{mark} | {meaning} |\n", type_name(field));
    }
    for (name, field) in fields {
        section(&format!("{path}.{name}"), field, page);
    }
}

fn type_name(schema: &Value) -> String {
    match schema["type"].as_str() {
        Some("array") => format!("list of {}s", type_name(&schema["items"])),
        Some("object") => "map".to_owned(),
        other => other.unwrap_or("any").to_owned(),
    }
}
