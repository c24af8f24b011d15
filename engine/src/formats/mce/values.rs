//! Builds the values that the operator passes to every chart: the catalog's defaults, then the
//! document's settings, then what the cluster says, then the overlay annotation.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use secateur_crds::Values;
use secateur_inventory::HUB_NAMESPACE_LABEL;
use secateur_renderer::merge_values;
use secateur_source::Mode;
use serde_json::{Value, json};

use super::catalog::{Catalog, Product};
use super::live::{LiveSettings, with_prefix};
use super::resource::{Availability, Toleration};
use super::version::Version;
use super::{MultiClusterEngine, hub, images};
use crate::Error;
use crate::document::values::parse;
use crate::notes::Notes;

pub(super) fn build(
    mce: &MultiClusterEngine,
    version: Option<Version>,
    live: Option<&LiveSettings>,
    mode: Mode,
    notes: &Notes,
) -> Result<Values, Error> {
    let environment = own_environment(mode);
    let mut values = mce.catalog.values.clone();
    set(&mut values, from_document(mce));
    let own = match mce.catalog.product {
        Product::Engine => of_engine(mce, live),
        Product::Hub => hub::values(mce, version, live),
    };
    set(&mut values, own);
    let images = images::gather(mce, live, &environment)?;
    set(&mut values, json!({"global": {"imageOverrides": images}}));
    match live {
        Some(live) => set(&mut values, from_cluster(mce.catalog, live, notes)?),
        None => notes.add(
            "With no cluster, the operator's settings are assumed: OpenShift, no proxy, and no \
             override ConfigMaps."
                .to_owned(),
        ),
    }
    if let Some(installed) = live.and_then(|live| live.version.as_deref())
        && let Some(upgrade) = Version::upgrade_values(Version::parse(installed), version)
    {
        if mce.catalog.product == Product::Engine {
            merge_values(&mut values, upgrade);
        }
        notes.add(format!(
            "Images that you did not give are those of the installed operator, {installed}."
        ));
    }
    // The overlay is applied again later, but the choice of charts depends on these.
    merge_values(&mut values, mce.overlay.values.clone());
    Ok(values)
}

pub(super) fn is_open_shift(values: &Values) -> bool {
    values
        .get("global")
        .is_some_and(|global| global["deployOnOCP"] == true)
}

/// A tenant of the controller gets nothing from the controller's environment.
fn own_environment(mode: Mode) -> BTreeMap<String, String> {
    let variables = std::env::vars_os().filter(|_| mode == Mode::User);
    variables
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

/// Merges in each section of `sections`. A null leaves the default in place.
fn set(values: &mut Values, sections: Value) {
    let Value::Object(mut sections) = sections else {
        return;
    };
    for section in sections.values_mut().filter_map(Value::as_object_mut) {
        section.retain(|_, value| !value.is_null());
    }
    merge_values(values, sections);
}

/// What both operators take from their resource.
fn from_document(mce: &MultiClusterEngine) -> Value {
    let spec = &mce.spec;
    let policies = spec
        .network_policies
        .as_ref()
        .and_then(|policies| policies.enabled);
    let tolerations: Vec<Value> = spec.tolerations.iter().map(toleration).collect();
    let probes: BTreeMap<&String, u32> = (mce.catalog.probe_annotations.iter())
        .filter_map(|(field, key)| Some((field, mce.metadata.annotations.get(key)?.parse().ok()?)))
        .filter(|(_, number)| *number > 0)
        .collect();
    json!({
        "global": {
            "namespace": mce.namespace(),
            "pullSecret": spec.image_pull_secret,
            "pullPolicy": spec.overrides.image_pull_policy,
            "networkPolicies": policies.map(|enabled| json!({"enabled": enabled})),
        },
        "hubconfig": {
            "nodeSelector": spec.node_selector,
            "replicaCount": (spec.availability_config == Some(Availability::Basic)).then_some(1),
            "tolerations": (!tolerations.is_empty()).then_some(tolerations),
            "probeConfig": (!probes.is_empty()).then_some(probes),
        },
    })
}

fn of_engine(mce: &MultiClusterEngine, live: Option<&LiveSettings>) -> Value {
    let catalog = mce.catalog;
    json!({"hubconfig": {
        "localClusterName": mce.local_cluster_name(),
        "mCHNamespace": mce.metadata.labels.get(HUB_NAMESPACE_LABEL),
        "hubType": hub_type(mce, live),
        "enableFlightCtl": mce.annotation(&catalog.annotations.edge_manager) == Some("true"),
    }})
}

fn toleration(toleration: &Toleration) -> Value {
    json!({
        "Key": toleration.key,
        "Operator": toleration.operator,
        "Value": toleration.value,
        "Effect": toleration.effect,
        "TolerationSeconds": toleration.toleration_seconds,
    })
}

fn hub_type(mce: &MultiClusterEngine, live: Option<&LiveSettings>) -> &'static str {
    let package = mce.catalog.operator.package.as_ref();
    let operator = live
        .map(|live| &live.operator)
        .filter(|variables| !variables.is_empty());
    let is_product =
        (operator.zip(package)).is_none_or(|(v, it)| v.get(&it.variable) == Some(&it.product));
    let hub_label = mce.catalog.hub_label.as_ref();
    let has_hub =
        (hub_label.and_then(|key| mce.metadata.labels.get(key))).is_some_and(|v| v == "true");
    match (is_product, has_hub) {
        (true, true) => "acm",
        (true, false) => "mce",
        (false, true) => "stolostron",
        (false, false) => "stolostron-engine",
    }
}

fn from_cluster(catalog: &Catalog, live: &LiveSettings, notes: &Notes) -> Result<Value, Error> {
    let prefixed = with_prefix(&live.operator, &catalog.operator.template_prefix);
    let mut templates: Values = prefixed.map(|(key, value)| (key, value.into())).collect();
    for (label, bytes) in &live.template_overrides {
        let overrides = parse(label, bytes, Some(notes))?.remove("templateOverrides");
        if let Some(Value::Object(overrides)) = overrides {
            // The operator holds them as strings.
            let as_text = |value: Value| value.as_str().map_or(value.to_string(), str::to_owned);
            templates.extend(overrides.into_iter().map(|(k, v)| (k, as_text(v).into())));
        }
    }
    let proxy: BTreeMap<&String, &str> = (catalog.operator.proxy_variables.iter())
        .map(|name| (name, live.operator.get(name).map_or("", String::as_str)))
        .collect();
    let has_proxy = proxy.values().any(|value| !value.is_empty());
    let bundle = live.ca_bundle.as_ref().filter(|_| !live.open_shift);
    let mut sections = json!({
        "global": {
            "deployOnOCP": live.open_shift,
            "templateOverrides": templates,
            "servingCertCABundle": bundle.map(|bundle| BASE64_STANDARD.encode(bundle)),
        },
        "hubconfig": {"proxyConfigs": has_proxy.then_some(proxy)},
    });
    for (section, values) in &live.values {
        for (key, value) in values {
            sections[section][key] = value.clone();
        }
    }
    Ok(sections)
}
