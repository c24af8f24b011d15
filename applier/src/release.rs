use std::collections::BTreeMap;
use std::sync::Arc;

use secateur_crds::Engine;
use secateur_inventory::Owner;
use secateur_renderer::Package;

/// An engine with the chart and final values of each enabled component. Cheap to clone.
#[derive(Clone)]
pub struct Release {
    pub(crate) engine: Arc<Engine>,
    pub(crate) owner: Owner,
    pub(crate) revision: String,
    pub(crate) packages: Arc<BTreeMap<String, Package>>,
    pub(crate) is_removal: bool,
}

impl Release {
    pub fn new(engine: Engine, revision: String, packages: BTreeMap<String, Package>) -> Self {
        Self {
            owner: Owner::of(&engine),
            engine: Arc::new(engine),
            revision,
            packages: Arc::new(packages),
            is_removal: false,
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
    pub(crate) fn removes(&self, component: &str) -> bool {
        let component = self.engine.spec.component(component);
        component.is_none_or(|component| !component.enabled() && !component.externally_managed())
    }

    pub(crate) fn leaves_alone(&self, component: &str) -> bool {
        let component = self.engine.spec.component(component);
        component.is_some_and(|component| component.externally_managed())
    }
}
