//! The part of translating an operator's resource that has to wait until its charts are read.
//!
//! The loader calls it to read charts as the operator does, to fill in missing images, and to add
//! the operator's objects outside charts and the preconditions for applying in its place.

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::{ChartRef, Component, EngineSpec, Values};
use secateur_renderer::{Chart, Package};
use secateur_source::Tree;

use super::catalog::{Catalog, Product};
use super::jobs::Jobs;
use super::{chart, components, guards, hub, images, patches};
use crate::{Error, Precondition, Resolved};

/// What a translation leaves to be done once the charts are read.
pub(crate) struct OperatorAdapter {
    pub(super) catalog: &'static Catalog,
    /// How the live resource is named after `cluster:`.
    pub(crate) address: String,
    pub(crate) before_delete: Precondition,
    /// The operator's values, beneath all that the Engine gives.
    pub(crate) values: Values,
    pub(super) tree: Tree,
    pub(super) jobs: Jobs,
    /// The guards that were settled by the document and the cluster alone.
    pub(super) guards: Vec<Precondition>,
    /// `None` with no cluster to ask.
    pub(super) absent_namespaces: Option<Vec<String>>,
}

impl OperatorAdapter {
    /// `None` unless the component has one of the operator's charts.
    pub(crate) fn chart(&self, component: &Component) -> Option<Result<Chart, Error>> {
        self.operator_chart(component)
            .map(|path| chart::load(&self.tree, path))
    }

    fn operator_chart<'a>(&self, component: &'a Component) -> Option<&'a str> {
        match &component.chart {
            Some(ChartRef::Location(path)) if path.starts_with(&self.catalog.charts) => Some(path),
            _ => None,
        }
    }

    /// Takes the CRDs out of a past release, if the operator never labelled them. They could not be
    /// recognised as ours, and a bridge must not list them.
    pub(crate) fn forget_unlabelled_crds(&self, spec: &mut EngineSpec) {
        if self.catalog.shared_crds.are_labelled {
            return;
        }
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
            if let Some(chart) = spec.component(name).and_then(|it| self.operator_chart(it)) {
                missing.extend(images::fill(&self.tree.files(chart)?, &mut package.values));
            }
        }
        Ok(missing)
    }

    pub(crate) fn finish(self, resolved: &mut Resolved) -> Result<(), Error> {
        let spec = &mut resolved.engine.spec;
        components::add_dependencies(self.catalog, &mut spec.components);
        let mut missing = self.fill_images(spec, &mut resolved.packages)?;
        missing.extend(self.jobs.add(&self.tree, spec, &mut resolved.packages)?);
        resolved.notes.push(self.jobs.left_undone(spec));
        for component in &mut spec.components {
            if let Some(package) = resolved.packages.get(&component.name) {
                let moved = patches::conversion_webhooks(&package.crds, &spec.target_namespace)?;
                component.patches.splice(..0, moved);
                let absent = self.absent_namespaces.iter().flatten();
                let skips = absent.map(|namespace| patches::skip_absent(namespace));
                (component.patches).extend(skips.filter(|_| component.chart.is_some()));
            }
        }
        let refusals = match self.catalog.product {
            Product::Engine => guards::of_choice(spec, &self.jobs.switches, self.jobs.version),
            Product::Hub => vec![hub::ONLY_BESIDE.to_owned()],
        };
        for refusal in refusals {
            // Only a plan against a cluster shows the preconditions.
            if self.absent_namespaces.is_none() {
                (resolved.notes).push(format!("`apply` would refuse: {refusal}"));
            }
            resolved.preconditions.push(Precondition::failed(refusal));
        }
        if !missing.is_empty() {
            resolved.notes.push(format!(
                "Images that nobody gave are placeholders ({}).",
                missing.len()
            ));
        }
        // The rest is about applying in the operator's place.
        if self.catalog.product == Product::Hub {
            return Ok(());
        }
        resolved.preconditions.extend(guards::of_disabled(spec));
        resolved.preconditions.extend(self.guards);
        if let Some(version) = self.jobs.version {
            version.mark(&mut resolved.engine);
        }
        if !missing.is_empty() {
            resolved
                .preconditions
                .push(images::refusal(self.catalog, &missing));
        }
        Ok(())
    }
}
