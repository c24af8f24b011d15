//! Knows which kinds a cluster serves, and which API groups it could not answer for.
//!
//! A manifest names a kind, but a request needs that kind's plural and scope. The release and
//! applier crates get both from a [`Discovery`], which is also the source of a chart's
//! `.Capabilities`. The `fetch` submodule reads it from the server.

mod fetch;

use std::collections::{BTreeMap, BTreeSet};

use secateur_inventory::{GroupKind, ObjectId, kinds};

use crate::Resource;

/// A snapshot of the kinds that a cluster serves, and of its version.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    git_version: String,
    /// Each kind's versions, the preferred one first.
    kinds: BTreeMap<GroupKind, Vec<Resource>>,
    /// The group and version of each API that is registered but did not answer.
    unreachable: BTreeSet<(String, String)>,
    /// Each short name, such as `deploy`, with its kind.
    short_names: BTreeSet<(String, GroupKind)>,
}

/// Whether the cluster serves a kind.
#[derive(Clone, Copy, Debug)]
pub enum Served<'a> {
    /// It does, as this resource.
    As(&'a Resource),
    /// Its group did not answer. Objects of the kind may well exist, so they must not be taken for
    /// absent (rule 5 in docs/safety-rules.md).
    Unreachable,
    /// It does not.
    No,
}

impl Discovery {
    /// Knows only the two kinds that values come from, which every cluster serves.
    pub(crate) fn of_values() -> Self {
        Self::default().with([
            Resource::secrets(),
            Resource::known(("", "ConfigMap"), "configmaps"),
        ])
    }

    /// Adds resources, to predict what the cluster will serve once a release's CRDs are applied.
    pub fn with(mut self, resources: impl IntoIterator<Item = Resource>) -> Self {
        for resource in resources {
            let versions = self.kinds.entry(resource.kind.clone()).or_default();
            match versions
                .iter_mut()
                .find(|known| known.version == resource.version)
            {
                Some(known) => *known = resource,
                None => versions.push(resource),
            }
        }
        self
    }

    /// The versions in which the kind is served, the preferred one first.
    pub fn versions(&self, kind: &GroupKind) -> &[Resource] {
        self.kinds.get(kind).map_or(&[], Vec::as_slice)
    }

    /// Finds the kind in exactly this version, as applying a manifest requires.
    pub fn exactly(&self, kind: &GroupKind, version: &str) -> Served<'_> {
        let found = self
            .versions(kind)
            .iter()
            .find(|known| known.version == version);
        let key = || (kind.group.clone(), version.to_owned());
        match found {
            Some(resource) => Served::As(resource),
            None if self.unreachable.contains(&key()) => Served::Unreachable,
            None => Served::No,
        }
    }

    /// Whether the resource's kind is served in the resource's version.
    pub fn serves(&self, resource: &Resource) -> bool {
        matches!(
            self.exactly(&resource.kind, &resource.version),
            Served::As(_)
        )
    }

    /// Finds the kind in this version if that is served, and otherwise in the preferred one. An
    /// object is the same in every version, so it can still be read and pruned after the version
    /// that it was applied in is gone (rule 1 in docs/safety-rules.md).
    pub fn preferably(&self, kind: &GroupKind, version: &str) -> Served<'_> {
        match (self.exactly(kind, version), self.versions(kind).first()) {
            (Served::As(resource), _) | (_, Some(resource)) => Served::As(resource),
            _ if self.unreachable_groups().contains(kind.group.as_str()) => Served::Unreachable,
            _ => Served::No,
        }
    }

    /// Each kind that can be listed and deleted, in its preferred version. Events are left out.
    pub fn stored(&self) -> impl Iterator<Item = &Resource> {
        let preferred = self.kinds.values().filter_map(|versions| versions.first());
        // Events say nothing of ownership, and two groups serve each one.
        preferred.filter(|resource| resource.is_stored && resource.plural != "events")
    }

    /// The stored kinds that kubectl would take this spelling for: a kind, its plural or its short
    /// name in any case, with or without `.GROUP`.
    pub fn called(&self, spelling: &str) -> Vec<&Resource> {
        let spelling = spelling.to_lowercase();
        let (name, group) = spelling.split_once('.').unzip();
        let name = name.unwrap_or(&spelling);
        let is_meant = |it: &&Resource| {
            group.is_none_or(|group| it.kind.group == group)
                && (it.kind.kind.eq_ignore_ascii_case(name)
                    || it.plural == name
                    || (self.short_names).contains(&(name.to_owned(), it.kind.clone())))
        };
        self.stored().filter(is_meant).collect()
    }

    /// The kind that the CRD of this name (`plural.group`) defines, in its preferred version.
    pub fn of_crd(&self, name: &str) -> Option<&Resource> {
        let (plural, group) = name.split_once('.')?;
        let mut preferred = self.kinds.values().filter_map(|versions| versions.first());
        preferred.find(|resource| resource.plural == plural && resource.kind.group == group)
    }

    /// Returns a test for whether deleting `id`, a Namespace or a CRD, also deletes an object.
    pub fn contained_by<'a>(&'a self, id: &'a ObjectId) -> impl Fn(&ObjectId) -> bool + 'a {
        let is_namespace = id.kind.pair() == kinds::NAMESPACE;
        let defined = self.of_crd(&id.name).filter(|_| !is_namespace);
        move |inner| match defined {
            Some(resource) => inner.kind == resource.kind,
            None => is_namespace && inner.namespace.as_ref() == Some(&id.name),
        }
    }

    /// The groups with at least one version that did not answer.
    pub fn unreachable_groups(&self) -> BTreeSet<&str> {
        self.unreachable
            .iter()
            .map(|(group, _)| group.as_str())
            .collect()
    }

    /// Each `group/version` that did not answer.
    pub fn unreachable_versions(&self) -> impl Iterator<Item = String> {
        let versions = self.unreachable.iter();
        versions.map(|(group, version)| format!("{group}/{version}"))
    }

    /// Each `group/version` and `group/version/Kind`, as a chart asks for them.
    ///
    /// A group that is down still counts, or a chart would drop the objects that need it.
    pub fn api_versions(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for resource in self.kinds.values().flatten() {
            let api_version = resource.api_version();
            names.insert(format!("{api_version}/{}", resource.kind.kind));
            names.insert(api_version);
        }
        names.extend(self.unreachable_versions());
        names
    }

    /// The server's version, such as `v1.34.3`.
    pub fn git_version(&self) -> &str {
        &self.git_version
    }
}
