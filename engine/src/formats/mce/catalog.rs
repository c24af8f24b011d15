//! The types that `catalog.yaml` is read into. That file is compiled in, holds all that is known
//! about the operator, and explains each field.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use secateur_crds::{LegacyResource, Values};
use secateur_renderer::yaml;
use serde::Deserialize;

use super::version::Version;
use crate::ObjectRef;

pub(super) static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let documents = yaml::documents("catalog.yaml", include_bytes!("catalog.yaml"));
    let document = documents.expect("the catalog is YAML").swap_remove(0);
    serde_json::from_value(document).expect("the catalog has this shape")
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Catalog {
    pub(super) default_namespace: String,
    pub(super) version_file: String,
    pub(super) charts: String,
    pub(super) crds: String,
    pub(super) kubernetes_suffix: String,
    pub(super) always: String,
    pub(super) known_always: Vec<String>,
    pub(super) toggles: String,
    pub(super) shared_crds: SharedCrds,
    pub(super) components: Vec<Entry>,
    pub(super) without_charts: Vec<String>,
    pub(super) jobs: Vec<Job>,
    pub(super) jobs_left_undone: Vec<UndoneJob>,
    pub(super) awaited_namespaces: Vec<String>,
    pub(super) create_once_kinds: Vec<String>,
    pub(super) guards: Guards,
    pub(super) forced_namespace_kinds: Vec<String>,
    pub(super) crd_guard: String,
    pub(super) annotations: Annotations,
    pub(super) probe_annotations: BTreeMap<String, String>,
    pub(super) hub_label: String,
    pub(super) hub_namespace_label: String,
    pub(super) operator: Operator,
    pub(super) open_shift_marker: ObjectRef,
    pub(super) api_server: ObjectRef,
    pub(super) open_shift_values: Vec<LiveValue>,
    pub(super) site: SiteFacts,
    pub(super) placeholder_registry: String,
    pub(super) values: Values,
}

impl Catalog {
    pub(super) fn toggle_folder(&self) -> String {
        format!("{}/{}", self.charts, self.toggles)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SharedCrds {
    pub(super) component: String,
    pub(super) except: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Entry {
    pub(super) name: String,
    folder: Option<String>,
    crd_folder: Option<String>,
    pub(super) preview: Option<String>,
    pub(super) enabled: bool,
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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Annotations {
    pub(super) pause: Vec<String>,
    pub(super) image_repository: Vec<String>,
    pub(super) image_overrides: Vec<String>,
    pub(super) template_overrides: Vec<String>,
    pub(super) adoption_policy: Vec<String>,
    pub(super) externally_managed: Vec<String>,
    pub(super) edge_manager: Vec<String>,
    pub(super) deployment_mode: Vec<String>,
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
    pub(super) package: OperatorPackage,
    pub(super) ca_bundle: CaBundle,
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
    pub(super) value: String,
    pub(super) object: ObjectRef,
    pub(super) field: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct SiteFacts {
    pub(super) branch_prefix: String,
    pub(super) first_release: Version,
    pub(super) version_variable: String,
    pub(super) manager: String,
    pub(super) unowned: Vec<String>,
}
