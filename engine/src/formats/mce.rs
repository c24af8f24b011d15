//! A MultiClusterEngine or a MultiClusterHub, as an Engine over the charts of its operator.
//!
//! The two operators have one design, so one translation serves both. The facts about them are in
//! `catalog.yaml` and `hub.yaml`, and nothing outside this module knows them.

mod adapter;
mod catalog;
mod chart;
mod components;
mod guards;
mod hub;
mod images;
mod jobs;
mod live;
mod patches;
mod resource;
pub(crate) mod site;
mod values;
pub(crate) mod version;

use secateur_crds::{Component, Engine, EngineSpec};
use secateur_inventory::HUB_LABEL;
use secateur_source::{Kind, Mode, Tree};

use crate::notes::Notes;
use crate::reader::ClusterReader;
use crate::{Error, Precondition};
pub(crate) use adapter::OperatorAdapter;
pub(crate) use catalog::Catalog;
use catalog::Product;
use components::Layout;
use jobs::Jobs;
use live::LiveSettings;
pub(crate) use resource::MultiClusterEngine;
use version::Version;
pub use version::upgrade_values;

impl MultiClusterEngine {
    /// The Engine with every component that any release has.
    pub(crate) fn engine(&self) -> Engine {
        self.with_components(components::all(self, &Layout::any(self.catalog)))
    }

    /// How the live resource of this name is spelt after `cluster:`.
    pub(crate) fn address(&self) -> String {
        site::address_of(self.catalog, self.namespace(), self.name())
    }

    /// What must hold before its components are deleted.
    pub(crate) fn before_delete(&self) -> Precondition {
        match self.catalog.product {
            Product::Engine => guards::before_delete(self.name()),
            Product::Hub => Precondition::failed(hub::ONLY_BESIDE.to_owned()),
        }
    }

    /// Without its charts, or with the other operator's, every component would look removed.
    fn check_source(&self, tree: &Tree) -> Result<(), Error> {
        let mut fits = tree.kind(&self.catalog.toggle_folder())? == Kind::Folder;
        for other in Catalog::all() {
            fits &= other.product == self.catalog.product
                || tree.kind(&other.own_folder)? == Kind::Absent;
        }
        fits.then_some(())
            .ok_or_else(|| self.catalog.needs_source())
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
        reader: Option<&ClusterReader>,
        mode: Mode,
        notes: &Notes,
    ) -> Result<(Engine, OperatorAdapter), Error> {
        let catalog = self.catalog;
        self.check_source(tree)?;
        crate::validate::name(&self.metadata.name)?;
        let live = reader
            .map(|reader| LiveSettings::read(reader, self))
            .transpose()?;
        if let Some(document) = &self.overlay_document {
            document.add_notes(notes);
        }
        let version = Version::of(catalog, tree)?;
        let values = values::build(self, version, live.as_ref(), mode, notes)?;
        let layout = Layout::read(catalog, tree, version, values::is_open_shift(&values))?;
        layout.unknown_charts().for_each(|note| notes.add(note));
        let adapter = OperatorAdapter {
            catalog,
            address: self.address(),
            before_delete: self.before_delete(),
            values,
            tree: tree.clone(),
            jobs: Jobs::new(self, version, live.as_ref()),
            guards: match catalog.product {
                Product::Engine => guards::before_apply(self, reader, live.as_ref())?,
                Product::Hub => Vec::new(),
            },
            absent_namespaces: live.map(|live| live.absent_namespaces),
        };
        Ok((
            self.with_components(components::all(self, &layout)),
            adapter,
        ))
    }

    fn with_components(&self, components: Vec<Component>) -> Engine {
        let policy = self.annotation(&self.catalog.annotations.adoption_policy);
        let spec = EngineSpec {
            target_namespace: self.namespace().to_owned(),
            owner_label: (self.catalog.product == Product::Hub).then(|| HUB_LABEL.to_owned()),
            adopt: policy.map(|policy| policy == "Adopt"),
            components,
            ..EngineSpec::default()
        };
        let mut overlay = self.overlay.clone();
        // One document serves every release, and not every release has each component.
        overlay.components.retain_mut(|component| {
            let is_lacking = component.chart.is_none()
                && spec.component(&component.name).is_none()
                && self
                    .catalog
                    .components
                    .iter()
                    .any(|e| e.name == component.name);
            if is_lacking {
                component.enabled = Some(false);
                component.depends_on.clear();
            }
            // These two say what becomes of the objects that another release left.
            !is_lacking || component.externally_managed() || !component.legacy_resources.is_empty()
        });
        Engine::new(
            &self.metadata.name,
            crate::formats::overlay::spec(spec, overlay),
        )
    }
}
