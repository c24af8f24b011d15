//! A MultiClusterEngine, as an Engine over the charts of stolostron/backplane-operator.
//!
//! The facts about that operator are in `catalog.yaml`. Nothing outside this module knows them.

mod catalog;
mod chart;
mod components;
mod images;
mod live;
mod patches;
mod resource;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use secateur_crds::{ChartRef, Component, Engine, EngineSpec, Values};
use secateur_renderer::{Chart, Package};
use secateur_source::{Kind, Mode, Tree};

use crate::cluster::Reader;
use crate::{Error, ObjectRef, Precondition, Resolved};
use catalog::CATALOG;
use components::Layout;
use live::Live;
pub(crate) use resource::MultiClusterEngine;

pub(crate) const API_VERSION: &str = "multicluster.openshift.io/v1";
pub(crate) const KIND: &str = "MultiClusterEngine";

/// What a translation leaves to be done once the charts are read.
pub(crate) struct Adapter {
    /// The operator's values, beneath all that the Engine gives.
    pub(crate) values: Values,
    tree: Tree,
    notes: Vec<String>,
}

pub(crate) fn needs_source() -> Error {
    Error::Invalid(format!(
        "a {KIND} takes its charts from {} in stolostron/backplane-operator; \
         give --source with a checkout or git directory of it",
        CATALOG.charts
    ))
}

impl MultiClusterEngine {
    /// The Engine with every component that any release has.
    pub(crate) fn engine(&self) -> Engine {
        self.with_components(components::all(self, &Layout::any()))
    }

    /// The part of an Engine's spec that this document sets for itself.
    pub(crate) fn own_spec(&self) -> EngineSpec {
        EngineSpec {
            target_namespace: self.spec.target_namespace.clone(),
            ..EngineSpec::default()
        }
    }

    /// Takes the name and namespace of the Engine that includes it, where that has them.
    pub(crate) fn settle(&mut self, name: Option<&str>, namespace: &str) {
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            name.clone_into(&mut self.metadata.name);
        }
        if !namespace.is_empty() {
            namespace.clone_into(&mut self.spec.target_namespace);
        }
    }

    pub(crate) fn translate(
        &self,
        tree: &Tree,
        reader: Option<&Reader>,
        mode: Mode,
    ) -> Result<(Engine, Adapter), Error> {
        if tree.kind(&CATALOG.charts)? != Kind::Folder {
            return Err(needs_source());
        }
        crate::validate::name(&self.metadata.name)?;
        let live = reader.map(|reader| Live::read(reader, self)).transpose()?;
        let mut notes = Vec::new();
        let values = values::build(self, tree, live.as_ref(), mode, &mut notes)?;
        let layout = Layout::read(tree, values::is_open_shift(&values))?;
        notes.extend(layout.unknown_charts());
        let adapter = Adapter {
            values,
            tree: tree.clone(),
            notes,
        };
        Ok((
            self.with_components(components::all(self, &layout)),
            adapter,
        ))
    }

    fn with_components(&self, components: Vec<Component>) -> Engine {
        let policy = self.annotation(&CATALOG.annotations.adoption_policy);
        let spec = EngineSpec {
            target_namespace: self.namespace().to_owned(),
            adopt: policy.map(|policy| policy == "Adopt"),
            components,
            ..EngineSpec::default()
        };
        let mut overlay = self.overlay.clone();
        // One document serves every release, and an older one may lack a component.
        (overlay.components).retain(|c| {
            spec.component(&c.name).is_some()
                || !CATALOG.components.iter().any(|e| e.name == c.name)
        });
        Engine::new(&self.metadata.name, crate::overlay::spec(spec, overlay))
    }
}

impl Adapter {
    /// `None` unless the component has one of the operator's charts.
    pub(crate) fn chart(&self, component: &Component) -> Option<Result<Chart, Error>> {
        operator_chart(component).map(|path| chart::load(&self.tree, path))
    }

    /// The operator never labelled its CRDs, so none can be pruned through the bridge.
    pub(crate) fn forget_crds(&self, spec: &mut EngineSpec) {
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

    pub(crate) fn finish(mut self, resolved: &mut Resolved) -> Result<(), Error> {
        let spec = &mut resolved.engine.spec;
        let missing = self.fill_images(spec, &mut resolved.packages)?;
        for component in &mut spec.components {
            if let Some(package) = resolved.packages.get(&component.name) {
                let moved = patches::conversion_webhooks(&package.crds, &spec.target_namespace)?;
                component.patches.splice(..0, moved);
            }
        }
        resolved.notes.append(&mut self.notes);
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

pub(crate) fn operator_is_paused(name: &str) -> Precondition {
    let pause = &CATALOG.annotations.pause;
    let refusal = format!(
        "the operator of {KIND} {name} is not paused, and would undo this run; \
             run `kubectl annotate multiclusterengine {name} {}=true --overwrite`",
        pause[0]
    );
    Precondition::annotated(on_cluster(name), pause.clone(), refusal)
}

fn on_cluster(name: &str) -> ObjectRef {
    ObjectRef::new(API_VERSION, KIND, "", name)
}

fn operator_chart(component: &Component) -> Option<&str> {
    match &component.chart {
        Some(ChartRef::Location(path)) if path.starts_with(&CATALOG.charts) => Some(path),
        _ => None,
    }
}
