//! Reads a component's chart or folder once for a whole load, and finds the ConfigMaps and Secrets
//! that the folders render.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::UNIX_EPOCH;

use secateur_crds::{ChartRef, Component, Decryption, EngineSpec};
use secateur_renderer::{Capabilities, Chart, Context, Files, Manifest, Package, Weight};
use serde_json::Value;

use super::charts;
use super::inputs::Inputs;
use super::variables::{Demand, Variables};
use crate::formats::translation::Contents;
use crate::supplied::{ROUNDS, Supplied};
use crate::{Error, parallel};

/// A chart, or a folder as it is before its variables are put in.
pub(crate) struct Loaded {
    pub(crate) chart: Chart,
    /// The values in it that were encrypted.
    pub(crate) secrets: Vec<String>,
    /// What it was decrypted with, and whether secrets were withheld.
    keys: (Option<Decryption>, bool),
    contents: OnceLock<Arc<Contents>>,
}

impl Loaded {
    /// `None` for a real chart.
    pub(crate) fn contents(&self) -> Result<Option<Arc<Contents>>, Error> {
        if !self.chart.name_and_version().0.is_empty() {
            return Ok(None);
        }
        if self.contents.get().is_none() {
            let package = bare_package(&self.chart);
            let (manifests, secrets) = (render(&package, "", "")?, self.secrets.clone());
            (self.contents).get_or_init(|| Arc::new(Contents { manifests, secrets }));
        }
        Ok(self.contents.get().cloned())
    }
}

/// The chart alone, with no values and no further CRDs.
pub(super) fn bare_package(chart: &Chart) -> Package {
    Package {
        chart: chart.clone(),
        values: serde_json::Map::new(),
        crds: Files::new(),
        secrets: Vec::new(),
    }
}

/// As at a first install with no cluster. Plain manifests depend on none of that.
pub(crate) fn render(
    package: &Package,
    release_name: &str,
    namespace: &str,
) -> Result<Vec<Manifest>, Error> {
    let context = Context {
        release_name,
        namespace,
        revision: 1,
        is_upgrade: false,
        capabilities: &Capabilities::default(),
        lookup: None,
        now: UNIX_EPOCH,
        seed: [0; 32],
    };
    Ok(package.render(&context)?.manifests)
}

/// As [`load`], from the Engine's own inputs.
pub(crate) fn open(inputs: &Inputs<'_>, component: &Component) -> Result<Arc<Loaded>, Error> {
    let own = inputs.open_own(component)?;
    load(&inputs.of(component, own.as_ref()), component)
}

/// Components that name the same files in the same way share one copy.
pub(crate) fn load(inputs: &Inputs<'_>, component: &Component) -> Result<Arc<Loaded>, Error> {
    let keys = (inputs.decryption.cloned(), inputs.withholds_secrets);
    let Some(chart) = &component.chart else {
        return Err(Error::Invalid("it has no chart".to_owned()));
    };
    let read = || {
        let (chart, secrets) = inputs.gathering(|it| charts::load(it, chart, component))?;
        inputs.budget.charge(chart.weight())?;
        Ok(Arc::new(Loaded {
            chart,
            secrets,
            keys: keys.clone(),
            contents: OnceLock::new(),
        }))
    };
    let shape = (&component.kustomize, &component.files, &component.copy);
    let question = (chart, &component.source, shape);
    match inputs.charts.first(question, read)? {
        same if same.secrets.is_empty() || same.keys == keys => Ok(same),
        _ => inputs.charts.first((question, &keys), read),
    }
}

/// Those of the folders' ConfigMaps and Secrets that some component names with a `namespace`.
///
/// A folder that cannot be built supplies nothing, and fails when its own turn comes.
pub(crate) fn supplied(inputs: &Inputs<'_>, spec: &EngineSpec) -> Supplied {
    let (wanted, mut supplied) = (wanted(spec), Supplied::default());
    if wanted.is_empty() {
        return supplied;
    }
    let may_be_wanted = |object: &Value| {
        let name = object["metadata"]["name"].as_str().unwrap_or_default();
        Supplied::kind_of(object).is_some() && (wanted.contains(name) || name.contains('$'))
    };
    let is_path = |it: &&Component| matches!(&it.chart, Some(ChartRef::Location(path)) if !path.starts_with("oci://"));
    let folders = spec.enabled_components().filter(is_path);
    let is_known = |it: &&Component| !inputs.translation.unknown.contains_key(&it.name);
    let suppliers = parallel::map(&Vec::from_iter(folders.filter(is_known)), |component| {
        let contents = open(inputs, component).ok()?.contents().ok()??;
        let supplies = (contents.manifests.iter()).any(|it| may_be_wanted(&it.object));
        supplies.then_some((*component, contents))
    });
    for _ in 0..ROUNDS {
        let mut next = Supplied::default();
        for (component, contents) in suppliers.iter().flatten() {
            let variables = Variables::of(inputs, spec, component, Demand::WhatThereIs(&supplied));
            let variables = variables.ok().flatten();
            let changed = variables.map(|it| it.in_each(contents, may_be_wanted));
            for (index, Manifest { object, .. }) in contents.manifests.iter().enumerate() {
                let changed = changed.as_ref().and_then(|it| it.get(&index));
                let object = changed.map_or(Ok(object), |it| it.object.as_ref());
                if let Some(object) = object.ok().filter(|it| may_be_wanted(it)) {
                    next.add(object, component.namespace(inputs.namespace));
                }
            }
        }
        if std::mem::replace(&mut supplied, next) == supplied {
            break;
        }
    }
    supplied
}

fn wanted(spec: &EngineSpec) -> BTreeSet<&str> {
    let own = (spec.enabled_components()).map(|it| (&it.values_from, &it.substitute_from));
    let levels = own.chain([(&spec.values_from, &spec.substitute_from)]);
    let named = levels.flat_map(|(values, variables)| {
        let values = values.iter().map(|it| (&it.namespace, &it.name));
        values.chain(variables.iter().map(|it| (&it.namespace, &it.name)))
    });
    BTreeSet::from_iter(named.filter_map(|(namespace, name)| namespace.as_ref().map(|_| &**name)))
}
