//! The part of translating a MultiClusterEngine that has to wait until its charts are read.
//!
//! The loader calls it to read charts as the operator does, to fill in missing images, and to add
//! the preconditions for applying beside the operator.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::{ChartRef, Component, EngineSpec, Values};
use secateur_renderer::{Chart, Package};
use secateur_source::Tree;

use super::catalog::CATALOG;
use super::{chart, images, operator_is_paused, patches};
use crate::{Error, Resolved};

/// What a translation leaves to be done once the charts are read.
pub(crate) struct OperatorAdapter {
    /// The operator's values, beneath all that the Engine gives.
    pub(crate) values: Values,
    pub(super) tree: Tree,
}

impl OperatorAdapter {
    /// `None` unless the component has one of the operator's charts.
    pub(crate) fn chart(&self, component: &Component) -> Option<Result<Chart, Error>> {
        operator_chart(component).map(|path| chart::load(&self.tree, path))
    }

    /// Takes the CRDs out of a past release. The operator never labelled its CRDs, so they could
    /// not be recognised as ours, and a bridge must not list them.
    pub(crate) fn forget_crds(spec: &mut EngineSpec) {
        for component in &mut spec.components {
            component.crds.clear();
        }
        (spec.components).retain(|component| component.chart.is_some());
    }

    /// Gives a placeholder to each image that a chart names and nobody supplied. Returns their keys.
    pub(crate) fn fill_images(
        &self,
        spec: &EngineSpec,
        packages: &mut BTreeMap<String, Package>,
    ) -> Result<BTreeSet<String>, Error> {
        let mut missing = BTreeSet::new();
        for (name, package) in packages {
            if let Some(chart) = spec.component(name).and_then(operator_chart) {
                missing.extend(images::fill(&self.tree.files(chart)?, &mut package.values));
            }
        }
        Ok(missing)
    }

    pub(crate) fn finish(self, resolved: &mut Resolved) -> Result<(), Error> {
        let spec = &mut resolved.engine.spec;
        let missing = self.fill_images(spec, &mut resolved.packages)?;
        for component in &mut spec.components {
            if let Some(package) = resolved.packages.get(&component.name) {
                let moved = patches::conversion_webhooks(&package.crds, &spec.target_namespace)?;
                component.patches.splice(..0, moved);
            }
        }
        let name = resolved.engine.metadata.name.as_deref().unwrap_or_default();
        resolved.preconditions.push(operator_is_paused(name));
        if !missing.is_empty() {
            resolved.notes.push(format!(
                "Images that nobody gave are placeholders ({}).",
                missing.len()
            ));
            resolved.preconditions.push(images::refusal(&missing));
        }
        Ok(())
    }
}

fn operator_chart(component: &Component) -> Option<&str> {
    match &component.chart {
        Some(ChartRef::Location(path)) if path.starts_with(&CATALOG.charts) => Some(path),
        _ => None,
    }
}
