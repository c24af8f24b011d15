//! Generates the committed CRDs from the types.

use std::path::Path;

use kube::CustomResourceExt;
use secateur_crds::{ENGINE_CRD, Engine, InternalEngineComponent, RECORD_CRD};
use serde_json::{Value, json};

pub(crate) const REFRESH: &str = "REFRESH=1 cargo test -p secateur-crds";
const ROOT_SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";

#[test]
fn engine_crd_matches_the_types() {
    let mut crd = serde_json::to_value(Engine::crd()).unwrap();
    crd.pointer_mut(ROOT_SCHEMA).unwrap()["x-kubernetes-validations"] = json!([{
        "rule": "size(self.metadata.name) <= 63",
        "message": "the name is a label value, so it has at most 63 characters",
    }]);
    compare("engine.yaml", ENGINE_CRD, crd);
}

#[test]
fn record_crd_matches_the_types() {
    let mut crd = serde_json::to_value(InternalEngineComponent::crd()).unwrap();
    // The operator's schema does not require `spec`.
    let root = crd.pointer_mut(ROOT_SCHEMA).unwrap();
    root.as_object_mut().unwrap().remove("required");
    compare("record.yaml", RECORD_CRD, crd);
}

fn compare(file: &str, committed: &str, mut crd: Value) {
    unwrap_descriptions(&mut crd);
    crd.sort_all_objects();
    let yaml = serde_yaml::to_string(&crd).expect("a CRD is valid YAML");
    let generated = format!("# Generated from the Rust types by `{REFRESH}`.\n{yaml}");
    if std::env::var_os("REFRESH").is_some() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
        std::fs::write(path, generated).expect("the crate's folder is writable");
    } else {
        assert!(
            generated == committed,
            "crds/{file} is stale; run `{REFRESH}`"
        );
    }
}

/// Line breaks in a doc comment are only rustfmt's margin.
fn unwrap_descriptions(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            if let Some(Value::String(text)) = fields.get_mut("description") {
                *text = text.replace('\n', " ");
            }
            fields.values_mut().for_each(unwrap_descriptions);
        }
        Value::Array(items) => items.iter_mut().for_each(unwrap_descriptions),
        _ => {}
    }
}

/// The API server checks each test, and programs that read the schema know the list.
#[test]
fn failed_in_a_health_check_has_the_schema_of_ready() {
    let crd: serde_json::Value = serde_yaml::from_str(secateur_crds::ENGINE_CRD).unwrap();
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    let component = &spec["properties"]["components"]["items"]["properties"];
    let check = &component["healthChecks"]["items"]["properties"];
    assert_eq!(check["failed"]["type"], "array");
    assert_eq!(check["failed"]["items"], check["ready"]["items"]);
}
