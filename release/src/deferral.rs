//! Sets components aside until what their `dependsOn` brings has come.
//!
//! An operator may register a kind only as it starts, and a Secret for `valuesFrom` may be made by
//! another component. Whatever needs those cannot be planned yet. The rest of the release is applied
//! first, and then all of it is planned again. See rule 30 in docs/safety-rules.md.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{Awaited, Release};

impl Release {
    /// Sets the component aside, with all that depend on it. They count as externally managed, so
    /// nothing of theirs is written or pruned.
    pub fn defer(&mut self, component: &str, awaited: Awaited) {
        let mut dependants = BTreeMap::<_, Vec<_>>::new();
        for other in self.engine.spec.enabled_components() {
            for name in &other.depends_on {
                dependants
                    .entry(name.clone())
                    .or_default()
                    .push(other.name.clone());
            }
        }
        let mut left = vec![(component.to_owned(), awaited)];
        while let Some((name, awaited)) = left.pop() {
            let others = dependants.remove(&name).unwrap_or_default().into_iter();
            left.extend(others.map(|other| (other, Awaited::Component(name.clone()))));
            self.deferred.entry(name).or_insert(awaited);
        }
        self.leave_deferred_alone();
    }

    /// Leaves out a component that cannot be fetched or rendered, so that the rest can be shown.
    /// Since it might render anything, a plan holds every delete.
    pub fn mark_unknown(&mut self, component: &str, error: String) {
        self.deferred
            .insert(component.to_owned(), Awaited::Repair(error));
        self.leave_deferred_alone();
    }

    fn leave_deferred_alone(&mut self) {
        let components = &mut Arc::make_mut(&mut self.engine).spec.components;
        for component in components
            .iter_mut()
            .filter(|it| self.deferred.contains_key(&it.name))
        {
            component.externally_managed = Some(true);
        }
        Arc::make_mut(&mut self.packages).retain(|name, _| !self.deferred.contains_key(name));
    }

    /// The components that this one depends on, directly or not.
    pub fn dependencies<'a>(&'a self, component: &'a str) -> BTreeSet<&'a str> {
        let components = self.engine.spec.components.iter();
        let direct = BTreeMap::from_iter(components.map(|it| (it.name.as_str(), &it.depends_on)));
        let (mut found, mut left) = (BTreeSet::new(), vec![component]);
        while let Some(name) = left.pop() {
            let names = direct.get(name).copied().into_iter().flatten();
            left.extend(names.map(String::as_str).filter(|name| found.insert(*name)));
        }
        found
    }
}
