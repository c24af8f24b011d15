//! What is to be applied: an Engine, with the chart and values of each of its components.

use std::collections::BTreeMap;
use std::sync::Arc;

use secateur_crds::Engine;
use secateur_inventory::Owner;
use secateur_inventory::keeps::Occasion;
use secateur_renderer::Package;

/// An engine with the chart and final values of each enabled component. Cheap to clone.
#[derive(Clone)]
#[non_exhaustive]
pub struct Release {
    pub engine: Arc<Engine>,
    pub owner: Owner,
    pub revision: String,
    pub packages: Arc<BTreeMap<String, Package>>,
    pub is_removal: bool,
    /// For a removal: the release whose objects are looked for where a record is lost.
    pub stand_in: Option<Box<Self>>,
}

impl Release {
    pub fn new(engine: Engine, revision: String, packages: BTreeMap<String, Package>) -> Self {
        Self {
            owner: Owner::of(&engine),
            engine: Arc::new(engine),
            revision,
            packages: Arc::new(packages),
            is_removal: false,
            stand_in: None,
        }
    }

    /// The release that deletes the engine: it renders nothing, under the same rules.
    pub fn removal(mut engine: Engine) -> Self {
        for component in &mut engine.spec.components {
            component.enabled = Some(false);
        }
        Self {
            is_removal: true,
            ..Self::new(engine, String::new(), BTreeMap::new())
        }
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Whether the component is disabled or not listed, so that what it has is pruned.
    pub fn removes(&self, component: &str) -> bool {
        let component = self.engine.spec.component(component);
        component.is_none_or(|component| !component.enabled() && !component.externally_managed())
    }

    pub fn occasion(&self, component: &str) -> Occasion {
        if self.removes(component) {
            Occasion::Removal
        } else {
            Occasion::Upgrade
        }
    }

    pub fn leaves_alone(&self, component: &str) -> bool {
        let component = self.engine.spec.component(component);
        component.is_some_and(|component| component.externally_managed())
    }
}
