//! Works out which kinds the cluster will serve once the release itself is applied.
//!
//! A release often brings a CRD together with objects of that kind, so discovery alone would reject
//! them. `Object::new` resolves each manifest's kind here instead.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use secateur_cluster::{Discovery, Resource, Served};
use secateur_inventory::{GroupKind, kinds};
use secateur_renderer::Manifest;

use crate::manifest;

/// The kinds that will be served once the release's own definitions are.
pub(super) struct Kinds {
    discovery: Discovery,
    /// Groups that an APIService of the release will serve.
    promised: BTreeSet<String>,
    /// One `Resource` for each kind and version, shared by all of its objects.
    shared: BTreeMap<(GroupKind, String), Arc<Resource>>,
}

impl Kinds {
    pub(super) fn new<'a>(now: &Discovery, manifests: impl Iterator<Item = &'a Manifest>) -> Self {
        let (mut defined, mut promised) = (Vec::new(), BTreeSet::new());
        for Manifest { object, .. } in manifests {
            match manifest::kind_of(object).pair() {
                kinds::CRD => defined.extend(Resource::defined_by(object)),
                kinds::API_SERVICE => {
                    promised.extend(object["spec"]["group"].as_str().map(str::to_owned));
                }
                _ => {}
            }
        }
        Self {
            discovery: now.clone().with(defined),
            promised,
            shared: BTreeMap::new(),
        }
    }

    /// Whether it is certain that no version of the kind will be served.
    pub(super) fn lacks(&self, kind: &GroupKind) -> bool {
        matches!(self.discovery.preferably(kind, ""), Served::No)
            && !self.promised.contains(&kind.group)
    }

    /// Finds the resource for a kind. Returns `Ok(None)` if that cannot be known yet, because its
    /// group is unreachable or awaits an APIService of the release. The error is advice for the
    /// user.
    pub(super) fn resolve(
        &mut self,
        kind: &GroupKind,
        version: &str,
    ) -> Result<Option<Arc<Resource>>, String> {
        match self.discovery.exactly(kind, version) {
            Served::As(resource) => {
                let shared = self.shared.entry((kind.clone(), version.to_owned()));
                Ok(Some(
                    shared.or_insert_with(|| resource.clone().into()).clone(),
                ))
            }
            Served::Unreachable => Ok(None),
            Served::No => match self.discovery.versions(kind).first() {
                Some(other) => Err(format!("use {}", other.api_version())),
                None if self.promised.contains(&kind.group) => Ok(None),
                None if kinds::is_built_in(kind) => Err("check its apiVersion and kind".to_owned()),
                None => Err("install its CRD first, or add it to a component's `crds`".to_owned()),
            },
        }
    }
}
