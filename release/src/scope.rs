//! Says how much of a release a run is about: which components, and whether their hooks.

use std::collections::BTreeSet;

/// How much of a release a run is about. By default, all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scope {
    /// If there are any, no other component is written or pruned.
    pub only: BTreeSet<String>,
    /// Whether no hook is run.
    pub skips_hooks: bool,
}

impl Scope {
    pub(crate) fn excludes(&self, component: &str) -> bool {
        !self.only.is_empty() && !self.only.contains(component)
    }
}
