//! Works out a release's components from the folders in its source, and which of them are enabled
//! from the catalog's defaults and the document's overrides.

use secateur_crds::{ChartRef, Component};
use secateur_source::{Kind, Tree};
use serde_json::json;

use super::catalog::{Catalog, Entry, Product};
use super::version::Version;
use super::{MultiClusterEngine, patches};
use crate::Error;

/// The folders of one release.
pub(super) struct Layout {
    catalog: &'static Catalog,
    version: Option<Version>,
    open_shift: bool,
    toggles: Vec<String>,
    always: Vec<String>,
    crds: Vec<String>,
}

impl Layout {
    pub(super) fn read(
        catalog: &'static Catalog,
        tree: &Tree,
        version: Option<Version>,
        open_shift: bool,
    ) -> Result<Self, Error> {
        let folders = |parent: &str| -> Result<Vec<String>, Error> {
            let mut folders = Vec::new();
            if tree.kind(parent)? == Kind::Folder {
                for name in tree.list(parent)? {
                    if tree.kind(&format!("{parent}/{name}"))? == Kind::Folder {
                        folders.push(name);
                    }
                }
            }
            Ok(folders)
        };
        Ok(Self {
            catalog,
            version,
            open_shift,
            toggles: folders(&catalog.toggle_folder())?,
            always: match &catalog.always {
                Some(always) => folders(&format!("{}/{always}", catalog.charts))?,
                None => Vec::new(),
            },
            crds: folders(&catalog.crds)?,
        })
    }

    /// For when the source is not at hand.
    pub(super) fn any(catalog: &'static Catalog) -> Self {
        let folders = catalog.components.iter().map(|e| e.folder().to_owned());
        Self {
            catalog,
            version: None,
            open_shift: true,
            toggles: folders.collect(),
            always: catalog.known_always.clone(),
            crds: catalog
                .components
                .iter()
                .map(|e| e.crd_folder().to_owned())
                .collect(),
        }
    }

    pub(super) fn unknown_charts(&self) -> impl Iterator<Item = String> {
        let is_known = |folder: &str| {
            let mut entries = self.catalog.components.iter();
            entries.any(|e| e.folder() == self.base(folder))
        };
        let unknown = self.toggles.iter().filter(move |folder| !is_known(folder));
        unknown.map(|folder| {
            format!("The chart `{folder}` is unknown to this secateur, and is not installed.")
        })
    }

    /// The folder itself or its twin for plain Kubernetes, if the release has it.
    fn pick<'a>(&self, folders: &'a [String], name: &str) -> Option<&'a String> {
        let is_twin = |folder: &&String| *folder != name && self.base(folder) == name;
        let twin = folders.iter().find(|f| !self.open_shift && is_twin(f));
        twin.or_else(|| folders.iter().find(|folder| *folder == name))
    }

    fn crd_path(&self, name: &str) -> Option<String> {
        Some(format!(
            "{}/{}",
            self.catalog.crds,
            self.pick(&self.crds, name)?
        ))
    }

    /// The name of a folder, or of the one that it is the twin of.
    fn base<'a>(&self, folder: &'a str) -> &'a str {
        let suffix = self.catalog.kubernetes_suffix.as_ref();
        (suffix.and_then(|it| folder.strip_suffix(it))).unwrap_or(folder)
    }

    fn chart(&self, group: &str, folder: &str) -> ChartRef {
        ChartRef::Location(format!("{}/{group}/{folder}", self.catalog.charts))
    }
}

pub(super) fn all(mce: &MultiClusterEngine, layout: &Layout) -> Vec<Component> {
    let catalog = mce.catalog;
    let always = layout.always.iter().map(|folder| Component {
        name: folder.clone(),
        chart: (catalog.always.as_ref()).map(|group| layout.chart(group, folder)),
        patches: Vec::from_iter(patches::namespace(catalog, mce.namespace())),
        ..Component::default()
    });
    let toggled = catalog
        .components
        .iter()
        .filter_map(|entry| toggled(mce, layout, entry));
    let shared = shared_crds(mce, layout).into_iter();
    let mut all = Vec::from_iter(shared.chain(always).chain(toggled));
    if catalog.product == Product::Hub {
        for component in &mut all {
            component.patches.push(patches::of_hub(mce.namespace()));
        }
    }
    all.extend(moved(layout));
    all
}

/// Says that someone else has these objects now, so that they are not reported as left over.
fn moved(layout: &Layout) -> Option<Component> {
    let legacy_resources = layout.catalog.moved(layout.version);
    (!legacy_resources.is_empty()).then(|| Component {
        name: "moved-to-engine".to_owned(),
        externally_managed: Some(true),
        legacy_resources,
        ..Component::default()
    })
}

/// The operator lets a component run without the one that it needs, so that must be no error. Any
/// overlay may disable the latter, which is why this waits for the final components.
pub(super) fn add_dependencies(catalog: &Catalog, components: &mut [Component]) {
    for entry in &catalog.components {
        let is_on = |name: &&String| components.iter().any(|c| c.name == **name && c.enabled());
        if let Some(needed) = entry.needs.as_ref().filter(is_on)
            && let Some(component) = components.iter_mut().find(|c| c.name == entry.name)
            && !component.depends_on.contains(needed)
        {
            component.depends_on.push(needed.clone());
        }
    }
}

/// An enabled preview turns on its stable successor, as the operator does on upgrade.
fn is_enabled(mce: &MultiClusterEngine, entry: &Entry) -> bool {
    let toggles = &mce.spec.overrides.components;
    let is_on = |name| toggles.iter().any(|it| it.enabled && it.name == name);
    entry.names().any(is_on) || entry.enabled && toggles.iter().all(|it| it.name != entry.name)
}

/// Whether a CRD folder goes with its component rather than with the shared ones.
fn keeps_crds(mce: &MultiClusterEngine, layout: &Layout, entry: &Entry) -> bool {
    let all_until = mce.catalog.shared_crds.all_until;
    let follow_components = all_until.is_none_or(|it| it.is_reached_by(layout.version));
    (entry.own_crds && (follow_components || is_enabled(mce, entry)))
        || mce.is_externally_managed(entry)
}

fn shared_crds(mce: &MultiClusterEngine, layout: &Layout) -> Option<Component> {
    let catalog = mce.catalog;
    let is_shared = |folder: &&String| {
        let mut owners = catalog
            .components
            .iter()
            .filter(|e| e.crd_folder() == *folder);
        layout.base(folder) == *folder
            && !catalog.shared_crds.except.contains(folder)
            && !owners.any(|entry| keeps_crds(mce, layout, entry))
    };
    let folders = layout.crds.iter().filter(is_shared);
    let crds: Vec<String> = folders
        .filter_map(|folder| layout.crd_path(folder))
        .collect();
    (!crds.is_empty()).then(|| Component {
        name: catalog.shared_crds.component.clone(),
        crds,
        patches: Vec::from_iter(patches::crd_guard(catalog)),
        ..Component::default()
    })
}

fn toggled(mce: &MultiClusterEngine, layout: &Layout, entry: &Entry) -> Option<Component> {
    let catalog = mce.catalog;
    let is_gone = layout
        .version
        .is_some_and(|it| entry.until.is_some_and(|until| it >= until));
    let folder = layout
        .pick(&layout.toggles, entry.folder())
        .filter(|_| !is_gone);
    // What someone else manages is not pruned when a release drops its chart.
    if folder.is_none() && !mce.is_externally_managed(entry) {
        return None;
    }
    let overrides = &mce.spec.overrides;
    let toggles: Vec<_> = (overrides.components.iter())
        .filter(|toggle| entry.names().any(|name| name == toggle.name))
        .collect();
    let mut component = Component {
        name: entry.name.clone(),
        chart: folder.map(|folder| layout.chart(&catalog.toggles, folder)),
        enabled: Some(is_enabled(mce, entry) && (layout.open_shift || !entry.needs_open_shift)),
        externally_managed: mce.is_externally_managed(entry).then_some(true),
        previous_names: entry.preview.iter().cloned().collect(),
        legacy_resources: entry.legacy_resources.clone(),
        ..Component::default()
    };
    let custom = &overrides.infrastructure_custom_namespace;
    let custom = (entry.follows_infrastructure_namespace && !custom.is_empty()).then_some(custom);
    if let Some(own) = custom.or(entry.namespace.as_ref()) {
        component.namespace = Some(own.clone());
        (component.values).insert("global".to_owned(), json!({"namespace": own}));
    }
    let namespace = patches::namespace(catalog, component.namespace(mce.namespace()));
    let deployments = toggles.iter().flat_map(|t| &t.config_overrides.deployments);
    component.patches.extend(namespace);
    component.patches.push(patches::create_once(catalog));
    component
        .patches
        .extend(deployments.map(patches::environment));
    if keeps_crds(mce, layout, entry) {
        component.crds.extend(layout.crd_path(entry.crd_folder()));
        component.patches.extend(patches::crd_guard(catalog));
    }
    Some(component)
}
