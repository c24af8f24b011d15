//! Parts of an Engine as a person would write them, for `init`, `bridge` and `import`.
//!
//! Users keep and edit this output, so it is laid out here and not by a serializer: each legacy
//! resource takes one line, and only what needs quotes gets them.

mod imported;

use secateur_crds::{ChartRef, Component, Engine, LegacyResource};
use secateur_renderer::yaml;
use serde_json::Value;

pub(crate) use imported::imported;

/// Only what `init` sets: names and paths.
pub(crate) fn engine(engine: &Engine) -> String {
    let name = scalar(engine.metadata.name.as_deref().unwrap_or_default());
    let namespace = scalar(&engine.spec.target_namespace);
    let mut text = format!(
        "apiVersion: secateur.dev/v1alpha1\nkind: Engine\nmetadata:\n  name: {name}\n\
         spec:\n  targetNamespace: {namespace}\n  components:\n"
    );
    for component in &engine.spec.components {
        text += &format!("  - name: {}\n", scalar(&component.name));
        if let Some(ChartRef::Location(path)) = &component.chart {
            text += &format!("    chart: {}\n", scalar(path));
        }
    }
    text
}

/// A `components` list to merge into an Engine's spec.
pub(crate) fn legacy_resources(components: &[Component]) -> String {
    let mut text = match components {
        [] => "components: []\n".to_owned(),
        _ => "components:\n".to_owned(),
    };
    for component in components {
        text += &format!("- name: {}\n", scalar(&component.name));
        if !component.enabled() {
            text += "  enabled: false\n";
        }
        text += "  legacyResources:\n";
        for resource in &component.legacy_resources {
            text += &format!("  - {}\n", legacy_resource(resource));
        }
    }
    text
}

fn legacy_resource(resource: &LegacyResource) -> String {
    let fields = [
        ("apiVersion", Some(&resource.api_version)),
        ("kind", Some(&resource.kind)),
        ("name", Some(&resource.name)),
        ("namespace", resource.namespace.as_ref()),
    ];
    let given = fields
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key}: {}", scalar(value?))));
    format!("{{{}}}", given.collect::<Vec<_>>().join(", "))
}

/// Quotes unless the reader of Engines gives back the same text. YAML 1.1 reads `no` as a boolean.
fn scalar(text: &str) -> String {
    let is_simple = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-./_".contains(c));
    let reads_back = || yaml::documents("", text.as_bytes()).is_ok_and(|read| read == [text]);
    if is_simple && reads_back() {
        text.to_owned()
    } else {
        Value::from(text).to_string()
    }
}
