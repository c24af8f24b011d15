//! The types that the catalogs are read into: `catalog.yaml` and `guards.yaml` for the engine's
//! operator, and `hub.yaml` for the hub's. Those files are compiled in, hold all that is known about
//! the operators, and explain each field.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use secateur_crds::{LegacyResource, Values};
use secateur_renderer::yaml;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::version::Version;
use crate::{Error, ObjectRef};

pub(super) static ENGINE: LazyLock<Catalog> =
    LazyLock::new(|| read(include_bytes!("catalog.yaml")));
pub(super) static HUB: LazyLock<Catalog> = LazyLock::new(|| read(include_bytes!("hub.yaml")));
pub(super) static GUARDS: LazyLock<Guards> = LazyLock::new(|| read(include_bytes!("guards.yaml")));

fn read<T: DeserializeOwned>(text: &[u8]) -> T {
    let documents = yaml::documents("catalog", text);
    let document = documents.expect("the catalog is YAML").swap_remove(0);
    serde_json::from_value(document).expect("the catalog has this shape")
}

/// Which operator a catalog is about, for the few differences that are not data.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub(super) enum Product {
    Engine,
    Hub,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Catalog {
    pub(super) product: Product,
    pub(super) title: String,
    pub(super) repository: String,
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(super) spelling: String,
    pub(super) own_folder: String,
    pub(super) default_namespace: String,
    pub(super) version_file: String,
    pub(super) charts: String,
    pub(super) crds: String,
    pub(super) kubernetes_suffix: Option<String>,
    pub(super) always: Option<String>,
    #[serde(default)]
    pub(super) known_always: Vec<String>,
    pub(super) toggles: String,
    pub(super) shared_crds: SharedCrds,
    pub(super) components: Vec<Entry>,
    pub(super) without_charts: Vec<String>,
    pub(super) jobs: Vec<Job>,
    #[serde(default)]
    moved_to_engine: Vec<Move>,
    pub(super) jobs_left_undone: Vec<UndoneJob>,
    #[serde(default)]
    pub(super) awaited_namespaces: Vec<String>,
    pub(super) create_once_kinds: Vec<String>,
    #[serde(default)]
    pub(super) forced_namespace_kinds: Vec<String>,
    pub(super) crd_guard: Option<String>,
    pub(super) annotations: Annotations,
    pub(super) probe_annotations: BTreeMap<String, String>,
    pub(super) hub_label: Option<String>,
    pub(super) operator: Operator,
    pub(super) open_shift_marker: Option<ObjectRef>,
    pub(super) api_server: Option<ObjectRef>,
    pub(super) open_shift_values: Vec<LiveValue>,
    #[serde(default)]
    pub(super) open_shift_flags: Vec<LiveFlag>,
    pub(super) site: SiteFacts,
    pub(super) values: Values,
}

impl Catalog {
    pub(crate) fn all() -> [&'static Self; 2] {
        [&ENGINE, &HUB]
    }

    pub(crate) fn needs_source(&self) -> Error {
        Error::Invalid(format!(
            "a {} takes its charts from {} in {}; \
             give --source with a checkout or git directory of it",
            self.kind,
            self.toggle_folder(),
            self.repository
        ))
    }

    /// The operator's resource on the cluster. An empty name stands for all of them.
    pub(super) fn resource(&self, namespace: &str, name: &str) -> ObjectRef {
        let namespace = match self.product {
            Product::Engine => "",
            Product::Hub => namespace,
        };
        ObjectRef::new(&self.api_version, &self.kind, namespace, name)
    }

    pub(crate) fn knows_a_release_before(&self, release: Version) -> bool {
        self.site.first_release < release
    }

    /// What is the engine's by this release of the hub.
    pub(super) fn moved(&self, release: Option<Version>) -> Vec<LegacyResource> {
        let moves = self.moved_to_engine.iter();
        let made = moves.filter(|it| it.since.is_reached_by(release));
        made.flat_map(|it| it.objects.clone()).collect()
    }

    /// The names that a document may switch on and off.
    pub(super) fn component_names(&self) -> Vec<&str> {
        let charted = self.components.iter().flat_map(Entry::names);
        let mut names = Vec::from_iter(charted);
        names.extend(self.without_charts.iter().map(String::as_str));
        if self.product == Product::Hub {
            names.extend(ENGINE.component_names());
        }
        names
    }

    pub(super) fn toggle_folder(&self) -> String {
        format!("{}/{}", self.charts, self.toggles)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct SharedCrds {
    pub(super) component: String,
    pub(super) except: Vec<String>,
    pub(super) all_until: Option<Version>,
    #[serde(default)]
    pub(super) are_labelled: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Entry {
    pub(super) name: String,
    folder: Option<String>,
    crd_folder: Option<String>,
    pub(super) preview: Option<String>,
    pub(super) enabled: bool,
    pub(super) until: Option<Version>,
    pub(super) namespace: Option<String>,
    pub(super) needs: Option<String>,
    pub(super) own_crds: bool,
    pub(super) needs_open_shift: bool,
    pub(super) follows_infrastructure_namespace: bool,
    pub(super) legacy_resources: Vec<LegacyResource>,
}

impl Entry {
    pub(super) fn folder(&self) -> &str {
        self.folder.as_deref().unwrap_or(&self.name)
    }

    pub(super) fn crd_folder(&self) -> &str {
        self.crd_folder.as_deref().unwrap_or(self.folder())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        [self.name.as_str()]
            .into_iter()
            .chain(self.preview.as_deref())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Annotations {
    pub(super) pause: Vec<String>,
    pub(super) image_repository: Vec<String>,
    pub(super) image_overrides: Vec<String>,
    pub(super) template_overrides: Vec<String>,
    pub(super) adoption_policy: Vec<String>,
    pub(super) externally_managed: Vec<String>,
    pub(super) edge_manager: Vec<String>,
    pub(super) deployment_mode: Vec<String>,
    pub(super) storage_class: Vec<String>,
    pub(super) backup_subscription: Vec<String>,
    pub(super) overlay: Vec<String>,
    pub(super) release: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Job {
    pub(super) name: String,
    pub(super) component: String,
    #[serde(default)]
    pub(super) switches: Vec<String>,
    pub(super) folder: Option<String>,
    pub(super) since: Option<Version>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Move {
    since: Version,
    objects: Vec<LegacyResource>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct UndoneJob {
    pub(super) what: String,
    pub(super) component: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Guards {
    pub(super) exclusive: Exclusive,
    pub(super) retired: BTreeMap<String, Version>,
    pub(super) longest_local_cluster_name: usize,
    pub(super) managed_cluster: GuardedKind,
    pub(super) local_cluster_label: String,
    pub(super) in_use: Vec<GuardedKind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Exclusive {
    pub(super) since: Version,
    pub(super) these: Vec<String>,
    pub(super) those: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct GuardedKind {
    api_version: String,
    kind: String,
    pub(super) component: Option<String>,
}

impl GuardedKind {
    pub(super) fn named(&self, name: &str) -> ObjectRef {
        ObjectRef::new(&self.api_version, &self.kind, "", name)
    }

    pub(super) fn all(&self) -> ObjectRef {
        self.named("")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Operator {
    pub(super) deployment: String,
    pub(super) image_prefixes: Vec<String>,
    pub(super) template_prefix: String,
    pub(super) proxy_variables: Vec<String>,
    pub(super) package: Option<OperatorPackage>,
    pub(super) ca_bundle: Option<CaBundle>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OperatorPackage {
    pub(super) variable: String,
    pub(super) product: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct CaBundle {
    pub(super) config_map: String,
    pub(super) key: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LiveValue {
    /// A section of the values, and a key in it.
    pub(super) value: (String, String),
    pub(super) object: ObjectRef,
    pub(super) field: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LiveFlag {
    pub(super) value: (String, String),
    pub(super) all: Vec<LiveCondition>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LiveCondition {
    pub(super) object: ObjectRef,
    pub(super) field: String,
    pub(super) is: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct SiteFacts {
    pub(super) branch_prefix: String,
    pub(super) first_release: Version,
    #[serde(default)]
    pub(super) never_released: Vec<Version>,
    pub(super) version_variable: String,
    pub(super) manager: String,
    #[serde(default)]
    pub(super) unowned: Vec<String>,
}
