//! Parses and checks an operator's resource, with the annotations that extend its spec.

use std::collections::BTreeMap;

use secateur_crds::EngineSpec;
use serde::Deserialize;

use super::catalog::{Catalog, ENGINE, Entry, GUARDS, Product};
use super::hub::HubSpec;
use crate::document::Document;
use crate::formats::overlay;
use crate::validate::{FieldError, names};
use crate::{Error, validate};

/// A MultiClusterEngine or a MultiClusterHub.
pub(crate) struct MultiClusterEngine {
    pub(crate) catalog: &'static Catalog,
    pub(super) metadata: Metadata,
    pub(super) spec: Spec,
    pub(super) externally_managed: Vec<String>,
    /// What the operator has no field for.
    pub(super) overlay: EngineSpec,
    pub(super) overlay_document: Option<Document>,
}

#[derive(Deserialize)]
struct Written<S> {
    #[serde(default)]
    metadata: Metadata,
    #[serde(default)]
    spec: S,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    pub(super) name: String,
    namespace: String,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Spec {
    pub(super) target_namespace: String,
    pub(super) availability_config: Option<Availability>,
    pub(super) node_selector: Option<BTreeMap<String, String>>,
    pub(super) image_pull_secret: Option<String>,
    pub(super) tolerations: Vec<Toleration>,
    pub(super) local_cluster_name: Option<String>,
    pub(super) network_policies: Option<NetworkPolicies>,
    pub(super) overrides: Overrides,
    /// Only a hub has this.
    #[serde(skip)]
    pub(super) pauses_image_sets: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum Availability {
    Basic,
    High,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Toleration {
    pub(super) key: String,
    pub(super) operator: String,
    pub(super) value: String,
    pub(super) effect: String,
    pub(super) toleration_seconds: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NetworkPolicies {
    pub(super) enabled: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Overrides {
    pub(super) image_pull_policy: Option<String>,
    pub(super) infrastructure_custom_namespace: String,
    pub(super) components: Vec<Toggle>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Toggle {
    pub(super) name: String,
    pub(super) enabled: bool,
    #[serde(default)]
    pub(super) config_overrides: ConfigOverrides,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ConfigOverrides {
    pub(super) deployments: Vec<Deployment>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Deployment {
    pub(super) name: String,
    pub(super) containers: Vec<Container>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Container {
    pub(super) name: String,
    pub(super) env: Vec<Variable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Variable {
    pub(super) name: String,
    #[serde(default)]
    pub(super) value: String,
}

impl MultiClusterEngine {
    pub(crate) fn name(&self) -> &str {
        &self.metadata.name
    }

    pub(crate) fn read(catalog: &'static Catalog, document: &Document) -> Result<Self, Error> {
        let Written { metadata, spec } = match catalog.product {
            Product::Engine => document.read()?,
            Product::Hub => {
                let Written::<HubSpec> { metadata, spec } = document.read()?;
                let spec = spec.in_namespace(metadata.namespace.clone());
                Written { metadata, spec }
            }
        };
        let mut mce = Self {
            catalog,
            metadata,
            spec,
            externally_managed: Vec::new(),
            overlay: EngineSpec::default(),
            overlay_document: None,
        };
        let known = &catalog.annotations;
        if let Some(text) = mce.annotation(&known.overlay) {
            let label = format!("{}, annotation {}", document.label(), known.overlay[0]);
            let inner = Document::parse(&label, text.as_bytes())?;
            (mce.overlay, mce.overlay_document) = (read_overlay(&inner)?, Some(inner));
        }
        if let Some(text) = mce.annotation(&known.externally_managed) {
            mce.externally_managed = serde_json::from_str(text).map_err(|_| {
                let problem = format!("{} is not a JSON list", known.externally_managed[0]);
                let advice = r#"write it like '["hive"]'"#;
                document.error(FieldError::new("metadata.annotations", problem, advice))
            })?;
        }
        mce.check().map_err(|fault| document.error(fault))?;
        Ok(mce)
    }

    /// The value under the first of these spellings that has one.
    pub(super) fn annotation(&self, spellings: &[String]) -> Option<&str> {
        let mut found = spellings
            .iter()
            .filter_map(|key| self.metadata.annotations.get(key));
        found.find(|value| !value.is_empty()).map(String::as_str)
    }

    pub(super) fn namespace(&self) -> &str {
        match self.spec.target_namespace.as_str() {
            "" => &self.catalog.default_namespace,
            namespace => namespace,
        }
    }

    pub(super) fn local_cluster_name(&self) -> &str {
        let given = self.spec.local_cluster_name.as_deref();
        let default = || ENGINE.values["hubconfig"]["localClusterName"].as_str();
        (given.filter(|name| !name.is_empty()).or_else(default)).unwrap_or_default()
    }

    /// Those of the switches without a chart that are on.
    pub(super) fn switches(&self) -> impl Iterator<Item = &'static String> {
        let toggles = &self.spec.overrides.components;
        let is_on = |name: &&String| toggles.iter().all(|it| it.enabled || it.name != **name);
        self.catalog.without_charts.iter().filter(is_on)
    }

    pub(super) fn is_externally_managed(&self, entry: &Entry) -> bool {
        (entry.names()).any(|name| self.externally_managed.iter().any(|other| other == name))
    }

    fn check(&self) -> Result<(), FieldError> {
        validate::name(&self.metadata.name)?;
        let path = match self.catalog.product {
            Product::Engine => "spec.targetNamespace",
            Product::Hub => "metadata.namespace",
        };
        validate::label(path, "namespace", self.namespace())?;
        let infrastructure = &self.spec.overrides.infrastructure_custom_namespace;
        if !infrastructure.is_empty() {
            let path = "spec.overrides.infrastructureCustomNamespace";
            validate::label(path, "namespace", infrastructure)?;
        }
        let (path, local) = ("spec.localClusterName", self.local_cluster_name());
        validate::label(path, "cluster name", local)?;
        let longest = GUARDS.longest_local_cluster_name;
        if local.len() > longest {
            let advice = format!("shorten it to {longest} characters");
            return Err(FieldError::new(path, "this name is too long", advice));
        }
        if self.annotation(&self.catalog.annotations.deployment_mode) == Some("Hosted") {
            let (problem, advice) = ("hosted mode is not supported", "leave it to the operator");
            return Err(FieldError::new(
                "metadata.annotations.deploymentmode",
                problem,
                advice,
            ));
        }
        let known = self.catalog.component_names();
        let toggles = self.spec.overrides.components.iter().enumerate();
        let toggled =
            toggles.map(|(i, t)| (format!("spec.overrides.components.{i}.name"), &t.name));
        let external =
            (self.externally_managed.iter()).map(|n| ("metadata.annotations".to_owned(), n));
        match toggled
            .chain(external)
            .find(|(_, name)| !known.contains(&name.as_str()))
        {
            None => Ok(()),
            Some((path, name)) => {
                let problem = format!("`{name}` is not a component of {}", self.catalog.title);
                Err(FieldError::new(&path, problem, names::suggest(name, known)))
            }
        }
    }
}

fn read_overlay(document: &Document) -> Result<EngineSpec, Error> {
    let spec: EngineSpec = document.read()?;
    let include = spec.include.as_ref().map(|_| "include");
    if let Some(field) = overlay::widening_field(&spec, &EngineSpec::default()).or(include) {
        let problem = format!("this annotation cannot set {field}");
        let advice = "set it in an Engine that includes this file";
        return Err(document.error(FieldError::new(field, problem, advice)));
    }
    validate::part(&spec).map_err(|mut fault| {
        // This document starts inside `spec`.
        fault.path.remove(0);
        document.error(fault)
    })?;
    Ok(spec)
}
