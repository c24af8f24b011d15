//! What sets a MultiClusterHub apart from a MultiClusterEngine and cannot be said in its catalog: the
//! fields of its spec, a few values, and that secateur never takes its operator's place.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::MultiClusterEngine;
use super::live::LiveSettings;
use super::resource::{Availability, NetworkPolicies, Overrides, Spec, Toggle, Toleration};
use super::version::Version;

/// The hub's operator has no way to leave its CRDs alone, installs the engine through OLM, and
/// finalizes its components in code. Nothing that secateur wrote in its place could be relied on.
pub(super) const ONLY_BESIDE: &str = "secateur does not install, remove or take over a \
    MultiClusterHub; leave that to its operator, and delete what it leaves behind with \
    `secateur sweep`";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct HubSpec {
    availability_config: Option<Availability>,
    node_selector: Option<BTreeMap<String, String>>,
    image_pull_secret: Option<String>,
    tolerations: Vec<Toleration>,
    local_cluster_name: Option<String>,
    network_policies: Option<NetworkPolicies>,
    overrides: HubOverrides,
    disable_update_cluster_image_sets: bool,
    // No chart reads the rest. They are named so that any other field is refused as a typo.
    #[serde(rename = "customCAConfigmap")]
    custom_ca_configmap: IgnoredAny,
    disable_hub_self_management: IgnoredAny,
    enable_cluster_backup: IgnoredAny,
    enable_cluster_proxy_addon: IgnoredAny,
    hive: IgnoredAny,
    ingress: IgnoredAny,
    separate_certificate_management: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct HubOverrides {
    image_pull_policy: Option<String>,
    components: Vec<Toggle>,
}

impl HubSpec {
    /// A hub installs into the namespace that it is in.
    pub(super) fn in_namespace(self, namespace: String) -> Spec {
        Spec {
            target_namespace: namespace,
            availability_config: self.availability_config,
            node_selector: self.node_selector,
            image_pull_secret: self.image_pull_secret,
            tolerations: self.tolerations,
            local_cluster_name: self.local_cluster_name,
            network_policies: self.network_policies,
            overrides: Overrides {
                image_pull_policy: self.overrides.image_pull_policy,
                components: self.overrides.components,
                ..Overrides::default()
            },
            pauses_image_sets: self.disable_update_cluster_image_sets,
        }
    }
}

/// The values that only the hub's charts get. A null leaves the catalog's default.
pub(super) fn values(
    hub: &MultiClusterEngine,
    release: Option<Version>,
    live: Option<&LiveSettings>,
) -> Value {
    let known = &hub.catalog.annotations;
    // The source does not know its patch release.
    let installed = live.and_then(|live| live.version.clone());
    let installed = installed.filter(|it| Version::parse(it) == release);
    // Like the operator, this takes the defaults where the annotation is not JSON.
    let backup = hub.annotation(&known.backup_subscription);
    let backup: Value = (backup.and_then(|it| serde_json::from_str(it).ok())).unwrap_or_default();
    let of_backup = |field: &str| backup[field].as_str().filter(|it| !it.is_empty());
    json!({
        "global": {
            "imageRepository": hub.annotation(&known.image_repository),
            "storageClassName": hub.annotation(&known.storage_class),
            "name": of_backup("name"),
            "channel": of_backup("channel"),
            "installPlanApproval": of_backup("installPlanApproval"),
            "source": of_backup("source"),
            "sourceNamespace": of_backup("sourceNamespace"),
            "startingCSV": of_backup("startingCSV"),
        },
        "hubconfig": {
            "hubVersion": installed.or(release.map(|it| format!("{it}.0"))),
            "subscriptionPause": hub.spec.pauses_image_sets.to_string(),
        },
    })
}
