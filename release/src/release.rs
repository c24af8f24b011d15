//! Defines a [`Release`]: an Engine, with the chart and values of each of its components.
//!
//! Loading produces one, and rendering and the applier take it as their input. Deleting an engine
//! is a release too, with every component disabled, so it goes through the same safety checks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_crds::{Component, Engine, LegacyResource};
use secateur_engine::{Loader, Request};
use secateur_inventory::keeps::Occasion;
use secateur_inventory::{GroupKind, Owner};
use secateur_renderer::Package;

use crate::{Awaited, Replay, Rollback, Scope};

/// An engine with the chart and final values of each enabled component. Cheap to clone.
#[derive(Clone)]
#[non_exhaustive]
pub struct Release {
    pub engine: Arc<Engine>,
    /// The labels that mark the engine's objects.
    pub owner: Owner,
    /// The revision of the source that it was loaded from. Empty for a removal.
    pub revision: String,
    /// The chart and values of each enabled component, by name.
    pub packages: Arc<BTreeMap<String, Package>>,
    /// Whether this release deletes the whole engine.
    pub is_removal: bool,
    /// For a removal, which disables every component: those that were enabled, and so should have
    /// a record.
    pub were_enabled: Vec<Component>,
    /// For a removal with lost records: the ordinary release, whose rendered objects stand in for
    /// the lost lists.
    pub stand_in: Option<Box<Self>>,
    /// The components that cannot be planned yet, each with what it waits for.
    pub deferred: BTreeMap<String, Awaited>,
    /// Set if the release is not to be applied, and only its leftovers deleted.
    pub sweep: Option<Arc<Sweep>>,
    /// Set if the release is taken from a snapshot. It then has no `packages`.
    pub replay: Option<Arc<Replay>>,
    pub rollback: Option<Rollback>,
    /// Whether the release is not to be applied, and only its test hooks run.
    pub is_test: bool,
    /// See [`within`](Self::within).
    pub scope: Scope,
    /// The components that are suspended or out of scope, as the Engine declares them.
    pub set_aside: Vec<Component>,
    /// How to load it again, if a component waits for its values.
    pub(crate) origin: Option<Arc<(Loader, Request)>>,
}

/// What a sweep knows beyond the `legacyResources` of its Engine.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Sweep {
    /// What the installed operator renders.
    pub in_use: Vec<LegacyResource>,
    /// The release that dropped each leftover, by its kind and name.
    pub dropped_in: BTreeMap<(GroupKind, String), String>,
    /// The annotation and value of an object that the installed operator has written.
    pub mark: Option<(String, String)>,
    /// The operator's field manager.
    pub manager: Option<String>,
    /// The kinds and names of those in use that the operator takes from no chart.
    pub from_code: BTreeSet<(GroupKind, String)>,
}

impl Release {
    /// A release that installs or upgrades the engine.
    pub fn new(engine: Engine, revision: String, packages: BTreeMap<String, Package>) -> Self {
        Self {
            owner: Owner::of(&engine),
            engine: Arc::new(engine),
            revision,
            packages: Arc::new(packages),
            is_removal: false,
            were_enabled: Vec::new(),
            stand_in: None,
            deferred: BTreeMap::new(),
            sweep: None,
            replay: None,
            rollback: None,
            is_test: false,
            scope: Scope::default(),
            set_aside: Vec::new(),
            origin: None,
        }
    }

    /// The release that deletes the engine: it renders nothing, under the same rules.
    pub fn removal(mut engine: Engine) -> Self {
        let were_enabled = engine.spec.enabled_components().cloned().collect();
        for component in &mut engine.spec.components {
            component.enabled = Some(false);
        }
        Self {
            is_removal: true,
            were_enabled,
            ..Self::new(engine, String::new(), BTreeMap::new())
        }
    }

    /// This release as it is rendered where it replaces `old`. A load learns that from the cluster,
    /// so this is for a comparison that has none.
    pub fn replacing(&self, old: &Self) -> Self {
        let mut release = self.clone();
        if let Some(values) = secateur_engine::upgrade_values(&old.engine, &self.engine) {
            for package in Arc::make_mut(&mut release.packages).values_mut() {
                secateur_renderer::merge_values(&mut package.values, values.clone());
            }
        }
        release
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether this release prunes the component: it is not listed or is disabled, and is not left
    /// alone.
    pub fn removes(&self, name: &str) -> bool {
        let component = self.engine.spec.component(name);
        !self.scope.excludes(name)
            && component.is_none_or(|it| !it.enabled() && !it.externally_managed())
    }

    /// Why the component's orphans are unwanted, which decides the keep marks that apply.
    pub fn occasion(&self, component: &str) -> Occasion {
        if self.removes(component) {
            Occasion::Removal
        } else {
            Occasion::Upgrade
        }
    }

    /// Whether the component is externally managed or set aside, and so neither applied nor pruned.
    pub fn leaves_alone(&self, name: &str) -> bool {
        let component = self.engine.spec.component(name);
        self.scope.excludes(name) || component.is_some_and(Component::externally_managed)
    }

    /// The name and the version of the component's chart. Both are empty if it has none.
    pub fn chart_of(&self, component: &str) -> (&str, &str) {
        let replayed = self.replay.as_ref().and_then(|it| it.get(component));
        let package = self.packages.get(component);
        (replayed.map(|it| (it.chart.as_str(), it.version.as_str())))
            .or(package.map(|it| it.chart.name_and_version()))
            .unwrap_or_default()
    }
}
