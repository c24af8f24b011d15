//! Narrows a run to some of its components.
//!
//! A component that is suspended, or that `--only` does not name, is *set aside*. It counts as
//! externally managed, so nothing of it is written or pruned. The applier still asks what it would
//! render, so that an object which is moving to it is not deleted.

use std::sync::Arc;

use secateur_crds::Component;

use crate::{Release, Scope};

impl Release {
    /// The release with its suspended components, and those outside `scope`, set aside.
    pub fn within(&self, scope: &Scope) -> Self {
        let mut release = self.clone();
        release.scope = scope.clone();
        let is_aside = |component: &Component| {
            (component.suspend() || scope.excludes(&component.name))
                && (!component.externally_managed() || self.deferred.contains_key(&component.name))
        };
        if self.sweep.is_some() || !self.engine.spec.components.iter().any(is_aside) {
            return release;
        }
        let components = &mut Arc::make_mut(&mut release.engine).spec.components;
        for component in components.iter_mut().filter(|it| is_aside(it)) {
            release.deferred.remove(&component.name);
            component.externally_managed = None;
            release.set_aside.push(component.clone());
            component.externally_managed = Some(true);
        }
        release
    }
}
