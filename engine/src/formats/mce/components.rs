//! Works out a release's components from the folders in its source, and which of them are enabled
//! from the catalog's defaults and the document's overrides.

use secateur_crds::{ChartRef, Component};
use secateur_source::{Kind, Tree};
use serde_json::json;

use super::catalog::{CATALOG, Entry};
use super::{MultiClusterEngine, patches};
use crate::Error;

/// The folders of one release.
pub(super) struct Layout {
    open_shift: bool,
    toggles: Vec<String>,
    always: Vec<String>,
    crds: Vec<String>,
}

impl Layout {
    pub(super) fn read(tree: &Tree, open_shift: bool) -> Result<Self, Error> {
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
            open_shift,
            toggles: folders(&CATALOG.toggle_folder())?,
            always: folders(&format!("{}/{}", CATALOG.charts, CATALOG.always))?,
            crds: folders(&CATALOG.crds)?,
        })
    }

    /// For when the source is not at hand.
    pub(super) fn any() -> Self {
        let folders = CATALOG.components.iter().map(|e| e.folder().to_owned());
        Self {
            open_shift: true,
            toggles: folders.collect(),
            always: CATALOG.known_always.clone(),
            crds: CATALOG
                .components
                .iter()
                .map(|e| e.crd_folder().to_owned())
                .collect(),
        }
    }

    pub(super) fn unknown_charts(&self) -> impl Iterator<Item = String> {
        let is_known = |folder: &str| {
            CATALOG
                .components
                .iter()
                .any(|e| e.folder() == base(folder))
        };
        let unknown = self.toggles.iter().filter(move |folder| !is_known(folder));
        unknown.map(|folder| {
            format!("The chart `{folder}` is unknown to this secateur, and is not installed.")
        })
    }

    /// The folder itself or its twin for plain Kubernetes, if the release has it.
    fn pick<'a>(&self, folders: &'a [String], name: &str) -> Option<&'a String> {
        let twin = format!("{name}{}", CATALOG.kubernetes_suffix);
        let twin = folders.iter().find(|f| !self.open_shift && **f == twin);
        twin.or_else(|| folders.iter().find(|folder| *folder == name))
    }

    fn crd_path(&self, name: &str) -> Option<String> {
        Some(format!("{}/{}", CATALOG.crds, self.pick(&self.crds, name)?))
    }
}

fn base(folder: &str) -> &str {
    folder
        .strip_suffix(&CATALOG.kubernetes_suffix)
        .unwrap_or(folder)
}

pub(super) fn all(mce: &MultiClusterEngine, layout: &Layout) -> Vec<Component> {
    let always = layout.always.iter().map(|folder| Component {
        name: folder.clone(),
        chart: Some(chart(&CATALOG.always, folder)),
        patches: vec![patches::namespace(mce.namespace())],
        ..Component::default()
    });
    let toggled = CATALOG
        .components
        .iter()
        .filter_map(|entry| toggled(mce, layout, entry));
    let shared = shared_crds(mce, layout).into_iter();
    shared.chain(always).chain(toggled).collect()
}

/// The operator lets a component run without the one that it needs, so that must be no error. Any
/// overlay may disable the latter, which is why this waits for the final components.
pub(super) fn add_dependencies(components: &mut [Component]) {
    for entry in &CATALOG.components {
        let is_on = |name: &&String| components.iter().any(|c| c.name == **name && c.enabled());
        if let Some(needed) = entry.needs.as_ref().filter(is_on)
            && let Some(component) = components.iter_mut().find(|c| c.name == entry.name)
            && !component.depends_on.contains(needed)
        {
            component.depends_on.push(needed.clone());
        }
    }
}

fn chart(group: &str, folder: &str) -> ChartRef {
    ChartRef::Location(format!("{}/{group}/{folder}", CATALOG.charts))
}

/// Whether a CRD folder goes with its component rather than with the shared ones.
fn keeps_crds(mce: &MultiClusterEngine, entry: &Entry) -> bool {
    entry.own_crds || mce.is_externally_managed(entry)
}

fn shared_crds(mce: &MultiClusterEngine, layout: &Layout) -> Option<Component> {
    let is_shared = |folder: &&String| {
        let mut owners = CATALOG
            .components
            .iter()
            .filter(|e| e.crd_folder() == *folder);
        base(folder) == *folder
            && !CATALOG.shared_crds.except.contains(folder)
            && !owners.any(|entry| keeps_crds(mce, entry))
    };
    let folders = layout.crds.iter().filter(is_shared);
    let crds: Vec<String> = folders
        .filter_map(|folder| layout.crd_path(folder))
        .collect();
    (!crds.is_empty()).then(|| Component {
        name: CATALOG.shared_crds.component.clone(),
        crds,
        patches: vec![patches::crd_guard()],
        ..Component::default()
    })
}

fn toggled(mce: &MultiClusterEngine, layout: &Layout, entry: &Entry) -> Option<Component> {
    let folder = layout.pick(&layout.toggles, entry.folder());
    // What someone else manages is not pruned when a release drops its chart.
    if folder.is_none() && !mce.is_externally_managed(entry) {
        return None;
    }
    let overrides = &mce.spec.overrides;
    let toggles: Vec<_> = (overrides.components.iter())
        .filter(|toggle| entry.names().any(|name| name == toggle.name))
        .collect();
    // An enabled preview turns on its stable successor, as the operator does on upgrade.
    let enabled = toggles.iter().any(|toggle| toggle.enabled)
        || entry.enabled && toggles.iter().all(|toggle| toggle.name != entry.name);
    let mut component = Component {
        name: entry.name.clone(),
        chart: folder.map(|folder| chart(&CATALOG.toggles, folder)),
        enabled: Some(enabled && (layout.open_shift || !entry.needs_open_shift)),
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
    let namespace = patches::namespace(component.namespace(mce.namespace()));
    let deployments = toggles.iter().flat_map(|t| &t.config_overrides.deployments);
    (component.patches).extend([namespace, patches::create_once()]);
    component
        .patches
        .extend(deployments.map(patches::environment));
    if keeps_crds(mce, entry) {
        component.crds.extend(layout.crd_path(entry.crd_folder()));
        component.patches.push(patches::crd_guard());
    }
    Some(component)
}
