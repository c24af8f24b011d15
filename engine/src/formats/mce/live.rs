//! Reads what the operator would learn from the cluster and from its own pod's environment, so that
//! the charts get the same values as under the operator.

use std::collections::BTreeMap;

use secateur_crds::{Values, ValuesKind};
use serde_json::Value;

use super::MultiClusterEngine;
use super::catalog::CATALOG;
use crate::reader::{ClusterReader, Data};
use crate::{Error, ObjectRef};

pub(super) struct LiveSettings {
    pub(super) open_shift: bool,
    /// Entries of `hubconfig`.
    pub(super) hub: Values,
    /// The environment of the installed operator.
    pub(super) operator: BTreeMap<String, String>,
    /// The release that the operator last finished installing.
    pub(super) version: Option<String>,
    /// The spec of the MultiClusterEngine on the cluster.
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
        let (namespace, operator) = (mce.namespace(), &CATALOG.operator);
        let text_at = |object: &ObjectRef, field: &str| -> Result<Option<String>, Error> {
            let object = reader.get(object)?.unwrap_or_default();
            Ok(object
                .pointer(field)
                .and_then(Value::as_str)
                .map(str::to_owned))
        };
        let mut hub = Values::new();
        for source in &CATALOG.open_shift_values {
            let text = text_at(&source.object, &source.field)?;
            hub.extend(text.map(|text| (source.value.clone(), text.into())));
        }
        let deployment = ObjectRef::new("apps/v1", "Deployment", namespace, &operator.deployment);
        let deployment = reader.get(&deployment)?;
        let engine = super::on_cluster(&mce.metadata.name);
        let bundle = reader.data(
            ValuesKind::ConfigMap,
            namespace,
            &operator.ca_bundle.config_map,
        )?;
        let mut absent_namespaces = Vec::new();
        let awaited = CATALOG.awaited_namespaces.iter().map(String::as_str);
        for name in awaited.chain([mce.local_cluster_name()]) {
            let object = ObjectRef::new("v1", "Namespace", "", name);
            if name != namespace && reader.get(&object)?.is_none() {
                absent_namespaces.push(name.to_owned());
            }
        }
        Ok(Self {
            spec: reader.get(&engine)?.map(|mut live| live["spec"].take()),
            api_server: (reader.get(&CATALOG.api_server)?).map(|mut live| live["spec"].take()),
            absent_namespaces,
            open_shift: reader.get(&CATALOG.open_shift_marker)?.is_some(),
            hub,
            operator: environment(&deployment.unwrap_or_default()),
            version: text_at(&engine, "/status/currentVersion")?,
            ca_bundle: bundle.and_then(|mut data| data.remove(&operator.ca_bundle.key)),
            image_overrides: named(reader, mce, &CATALOG.annotations.image_overrides)?,
            template_overrides: named(reader, mce, &CATALOG.annotations.template_overrides)?,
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
