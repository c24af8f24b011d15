//! Reads what the operator would learn from the cluster and from its own pod's environment, so that
//! the charts get the same values as under the operator.

use std::collections::BTreeMap;

use secateur_crds::{Values, ValuesKind};
use serde_json::Value;

use super::MultiClusterEngine;
use super::catalog::{LiveCondition, Product};
use crate::reader::{ClusterReader, Data};
use crate::{Error, ObjectRef};

pub(super) struct LiveSettings {
    pub(super) open_shift: bool,
    /// The values that OpenShift's objects give, by section.
    pub(super) values: BTreeMap<&'static str, Values>,
    /// The environment of the installed operator.
    pub(super) operator: BTreeMap<String, String>,
    /// The release that the operator last finished installing.
    pub(super) version: Option<String>,
    /// The spec of the operator's resource on the cluster.
    pub(super) spec: Option<Value>,
    /// The spec of OpenShift's APIServer.
    pub(super) api_server: Option<Value>,
    /// Those that other components are yet to make.
    pub(super) absent_namespaces: Vec<String>,
    pub(super) ca_bundle: Option<Vec<u8>>,
    /// The entries of the ConfigMaps that the document names, each under a label for messages.
    pub(super) image_overrides: Data,
    pub(super) template_overrides: Data,
}

impl LiveSettings {
    pub(super) fn read(reader: &ClusterReader, mce: &MultiClusterEngine) -> Result<Self, Error> {
        let (namespace, catalog) = (mce.namespace(), mce.catalog);
        let operator = &catalog.operator;
        let text_at = |object: &ObjectRef, field: &str| -> Result<Option<String>, Error> {
            let object = reader.get(object)?.unwrap_or_default();
            Ok(object
                .pointer(field)
                .and_then(Value::as_str)
                .map(str::to_owned))
        };
        let mut values = BTreeMap::<_, Values>::new();
        let mut set = |(section, key): &'static (String, String), value: Value| {
            let section = values.entry(section.as_str()).or_default();
            section.insert(key.clone(), value);
        };
        for source in &catalog.open_shift_values {
            if let Some(text) = text_at(&source.object, &source.field)? {
                set(&source.value, text.into());
            }
        }
        for flag in &catalog.open_shift_flags {
            let mut holds = true;
            for LiveCondition { object, field, is } in &flag.all {
                let fits = |text: String| is.as_ref().map_or(!text.is_empty(), |is| *is == text);
                holds = holds && text_at(object, field)?.is_some_and(fits);
            }
            set(&flag.value, holds.into());
        }
        let deployment = ObjectRef::new("apps/v1", "Deployment", namespace, &operator.deployment);
        let deployment = reader.get(&deployment)?;
        let engine = catalog.resource(namespace, &mce.metadata.name);
        let mut ca_bundle = None;
        if let Some(place) = &operator.ca_bundle {
            let data = reader.data(ValuesKind::ConfigMap, namespace, &place.config_map)?;
            ca_bundle = data.and_then(|mut data| data.remove(&place.key));
        }
        let mut absent_namespaces = Vec::new();
        let awaited = catalog.awaited_namespaces.iter().map(String::as_str);
        let local = (catalog.product == Product::Engine).then(|| mce.local_cluster_name());
        for name in awaited.chain(local) {
            let object = ObjectRef::new("v1", "Namespace", "", name);
            if name != namespace && reader.get(&object)?.is_none() {
                absent_namespaces.push(name.to_owned());
            }
        }
        let spec_of = |object| Ok::<_, Error>(reader.get(object)?.map(|mut it| it["spec"].take()));
        Ok(Self {
            spec: spec_of(&engine)?,
            api_server: catalog.api_server.as_ref().map_or(Ok(None), spec_of)?,
            absent_namespaces,
            open_shift: match &catalog.open_shift_marker {
                Some(marker) => reader.get(marker)?.is_some(),
                None => true,
            },
            values,
            operator: environment(&deployment.unwrap_or_default()),
            version: text_at(&engine, "/status/currentVersion")?,
            ca_bundle,
            image_overrides: named(reader, mce, &catalog.annotations.image_overrides)?,
            template_overrides: named(reader, mce, &catalog.annotations.template_overrides)?,
        })
    }
}

/// The variables that start with `prefix`, by the rest of their name in lower case.
pub(super) fn with_prefix(
    variables: &BTreeMap<String, String>,
    prefix: &str,
) -> impl Iterator<Item = (String, String)> {
    variables.iter().filter_map(move |(name, value)| {
        Some((name.strip_prefix(prefix)?.to_lowercase(), value.clone()))
    })
}

pub(super) fn environment(deployment: &Value) -> BTreeMap<String, String> {
    let containers = deployment["spec"]["template"]["spec"]["containers"].as_array();
    let variables = (containers.into_iter().flatten()).filter_map(|c| c["env"].as_array());
    let pair = |variable: &Value| {
        Some((
            variable["name"].as_str()?.to_owned(),
            variable["value"].as_str()?.to_owned(),
        ))
    };
    variables.flatten().filter_map(pair).collect()
}

fn named(
    reader: &ClusterReader,
    mce: &MultiClusterEngine,
    annotation: &[String],
) -> Result<Data, Error> {
    let Some(name) = mce.annotation(annotation) else {
        return Ok(Data::new());
    };
    let object = format!("ConfigMap {}/{name}", mce.namespace());
    let data = reader.data(ValuesKind::ConfigMap, mce.namespace(), name)?;
    let data = data.ok_or_else(|| {
        Error::Missing(format!(
            "{object}, which {} names, does not exist",
            annotation[0]
        ))
    })?;
    let labelled = data
        .into_iter()
        .map(|(key, bytes)| (format!("key `{key}` of {object}"), bytes));
    Ok(labelled.collect())
}
