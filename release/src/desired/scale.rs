//! Supports components whose replica count can be set through their record's `/scale`.
//!
//! An autoscaler or `kubectl scale` sets the number on the record. The render writes it into the
//! chart's values at `scale.valuesPath`, so the chart itself produces the scaled workload and the
//! next apply does not undo it.

use secateur_crds::Scale;
use secateur_inventory::ObjectId;
use secateur_renderer::Manifest;
use serde_json::{Map, Value};

use crate::kind_of;

/// The replicas of a component that declares `scale`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scaling {
    /// The rendered object that `scale.workload` names.
    pub workload: ObjectId,
    /// The replicas that the chart and values give by themselves.
    pub source_replicas: i32,
    /// The replicas in effect, which the record is to show.
    pub replicas: i32,
    /// The workload's pod selector as text, which an autoscaler reads from `/scale`.
    pub selector: Option<String>,
}

impl Scaling {
    pub(crate) fn find(
        scale: &Scale,
        manifests: &[Manifest],
        namespace: &str,
    ) -> Result<Self, String> {
        let (kind, name) = (scale.workload.kind.as_str(), scale.workload.name.as_str());
        let mut objects = manifests.iter().map(|manifest| &manifest.object);
        let workload = objects
            .find(|object| object["kind"] == kind && object["metadata"]["name"] == name)
            .ok_or_else(|| format!("`scale.workload` is {kind} {name}, which is not rendered"))?;
        let namespace = workload["metadata"]["namespace"]
            .as_str()
            .filter(|given| !given.is_empty())
            .unwrap_or(namespace);
        let replicas = workload["spec"]["replicas"]
            .as_i64()
            .and_then(|n| n.try_into().ok());
        Ok(Self {
            workload: kind_of(workload).object(Some(namespace), name),
            source_replicas: replicas.unwrap_or(1),
            replicas: replicas.unwrap_or(1),
            selector: selector(&workload["spec"]["selector"]),
        })
    }
}

/// Sets the value at a dotted path. Anything on the way that is not a map is replaced by one.
pub(crate) fn set_replicas(values: &mut Map<String, Value>, path: &str, replicas: i32) {
    let mut root = Value::Object(std::mem::take(values));
    let mut place = &mut root;
    for key in path.split('.') {
        if !place.is_object() {
            *place = Value::Null;
        }
        place = &mut place[key];
    }
    *place = replicas.into();
    if let Value::Object(map) = root {
        *values = map;
    }
}

/// A label selector as text, which is how `/scale` gives it.
pub fn selector(selector: &Value) -> Option<String> {
    let is_plain = selector
        .get("matchLabels")
        .or(selector.get("matchExpressions"))
        .is_none();
    let labels = if is_plain {
        selector
    } else {
        &selector["matchLabels"]
    };
    let mut terms = Vec::new();
    for (key, value) in labels.as_object().into_iter().flatten() {
        terms.push(format!("{key}={}", value.as_str()?));
    }
    terms.sort();
    for expression in selector["matchExpressions"]
        .as_array()
        .into_iter()
        .flatten()
    {
        let key = expression["key"].as_str()?;
        let values = expression["values"].as_array().into_iter().flatten();
        let values = values
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join(",");
        terms.push(match expression["operator"].as_str()? {
            "In" => format!("{key} in ({values})"),
            "NotIn" => format!("{key} notin ({values})"),
            "Exists" => key.to_owned(),
            _ => format!("!{key}"),
        });
    }
    (!terms.is_empty()).then(|| terms.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_workload_with_an_empty_namespace_is_in_the_components() {
        let scale = json!({"workload": {"kind": "Deployment", "name": "web"}, "valuesPath": "n"});
        let text = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: ''}}";
        let manifests = Manifest::read_all("web.yaml", text.as_bytes()).unwrap();
        let found = Scaling::find(&serde_json::from_value(scale).unwrap(), &manifests, "shop");
        assert_eq!(found.unwrap().workload.namespace.as_deref(), Some("shop"));
    }

    #[test]
    fn the_selector_keeps_every_term() {
        let expressions = json!([
            {"key": "tier", "operator": "In", "values": ["a", "b"]},
            {"key": "old", "operator": "DoesNotExist"},
        ]);
        let full = json!({"matchLabels": {"app": "web"}, "matchExpressions": expressions});
        assert_eq!(
            selector(&full).as_deref(),
            Some("app=web,tier in (a,b),!old")
        );
        assert_eq!(selector(&json!({"app": "web"})).as_deref(), Some("app=web"));
        assert_eq!(selector(&Value::Null), None);
    }
}
