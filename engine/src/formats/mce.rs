//! A MultiClusterEngine, as an Engine over the charts of stolostron/backplane-operator.
//!
//! The facts about that operator are in `catalog.yaml`. Nothing outside this module knows them.

mod adapter;
mod catalog;
mod chart;
mod components;
mod guards;
mod images;
mod jobs;
mod live;
mod patches;
mod resource;
pub(crate) mod site;
mod values;
pub(crate) mod version;

use secateur_crds::{Component, Engine, EngineSpec};
use secateur_source::{Kind, Mode, Tree};

use crate::notes::Notes;
use crate::reader::ClusterReader;
use crate::{Error, ObjectRef};
pub(crate) use adapter::OperatorAdapter;
use catalog::CATALOG;
use components::Layout;
pub(crate) use guards::before_delete;
use jobs::Jobs;
use live::LiveSettings;
pub(crate) use resource::MultiClusterEngine;
use version::Version;
pub use version::upgrade_values;

pub(crate) const API_VERSION: &str = "multicluster.openshift.io/v1";
pub(crate) const KIND: &str = "MultiClusterEngine";

pub(crate) fn needs_source() -> Error {
    Error::Invalid(format!(
        "a {KIND} takes its charts from {} in stolostron/backplane-operator; \
         give --source with a checkout or git directory of it",
        CATALOG.toggle_folder()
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
        reader: Option<&ClusterReader>,
        mode: Mode,
        notes: &Notes,
    ) -> Result<(Engine, OperatorAdapter), Error> {
        // Without this folder every component would look removed.
        if tree.kind(&CATALOG.toggle_folder())? != Kind::Folder {
            return Err(needs_source());
        }
        crate::validate::name(&self.metadata.name)?;
        let live = reader
            .map(|reader| LiveSettings::read(reader, self))
            .transpose()?;
        if let Some(document) = &self.overlay_document {
            document.add_notes(notes);
        }
        let version = Version::of(tree)?;
        let values = values::build(self, version, live.as_ref(), mode, notes)?;
        let layout = Layout::read(tree, values::is_open_shift(&values))?;
        layout.unknown_charts().for_each(|note| notes.add(note));
        let adapter = OperatorAdapter {
            values,
            tree: tree.clone(),
            jobs: Jobs::new(self, version, live.as_ref()),
            guards: guards::before_apply(self, reader, live.as_ref())?,
            absent_namespaces: live.map(|live| live.absent_namespaces),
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
        // One document serves every release, and not every release has each component.
        overlay.components.retain_mut(|component| {
            let is_lacking = component.chart.is_none()
                && spec.component(&component.name).is_none()
                && CATALOG.components.iter().any(|e| e.name == component.name);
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

fn on_cluster(name: &str) -> ObjectRef {
    ObjectRef::new(API_VERSION, KIND, "", name)
}
