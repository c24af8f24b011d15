//! Says what is known about Kubernetes kinds without asking a cluster.
//!
//! The release and applier crates look here for the order in which kinds are applied, and for the
//! kinds that are dangerous to delete. The constants are `(group, kind)` pairs, to be matched
//! against [`GroupKind::pair`].

use crate::{GroupKind, ObjectId};

pub const NAMESPACE: (&str, &str) = ("", "Namespace");
pub const SECRET: (&str, &str) = ("", "Secret");
/// The `type` of the Secrets that hold snapshots.
pub const SNAPSHOT_TYPE: &str = "secateur.dev/snapshot.v1";
pub const JOB: (&str, &str) = ("batch", "Job");
pub const POD: (&str, &str) = ("", "Pod");
pub const CLAIM: (&str, &str) = ("", "PersistentVolumeClaim");
pub const STATEFUL_SET: (&str, &str) = ("apps", "StatefulSet");
pub const ENGINE: (&str, &str) = ("secateur.dev", "Engine");
pub const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const API_SERVICE: (&str, &str) = ("apiregistration.k8s.io", "APIService");
/// The kind of a component's [`Record`](crate::Record).
pub const RECORD: (&str, &str) = ("multicluster.openshift.io", "InternalEngineComponent");
/// The name of the CRD that defines [`RECORD`].
pub const RECORD_CRD: &str = "internalenginecomponents.multicluster.openshift.io";
const ENGINE_CRD: &str = "engines.secateur.dev";

/// A group of kinds that are applied together. Stages are applied in this order, and pruned in the
/// reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// Namespaces and CRDs, without which other objects cannot be created.
    Definitions,
    /// Every built-in kind that has no other stage, such as ConfigMaps, Services and roles.
    Configuration,
    /// Role bindings. They follow the roles, because the server checks a binding against its role.
    Bindings,
    /// The kinds that run pods, and autoscalers and Ingresses.
    Workloads,
    /// Admission configuration and APIServices. They follow the workloads that serve them, since
    /// they can make requests fail while those are missing.
    Webhooks,
    /// These come last, so they are pruned while the controller that finalizes them still runs.
    CustomResources,
}

impl Stage {
    pub const ALL: [Self; 6] = [
        Self::Definitions,
        Self::Configuration,
        Self::Bindings,
        Self::Workloads,
        Self::Webhooks,
        Self::CustomResources,
    ];

    /// The stage that objects of this kind belong to.
    pub fn of(kind: &GroupKind) -> Self {
        match kind.pair() {
            NAMESPACE | CRD => Self::Definitions,
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => Self::Bindings,
            ("apps" | "batch" | "autoscaling", _)
            | ("", "Pod" | "ReplicationController")
            | ("networking.k8s.io", "Ingress") => Self::Workloads,
            ("admissionregistration.k8s.io", _) | API_SERVICE => Self::Webhooks,
            _ if is_built_in(kind) => Self::Configuration,
            _ => Self::CustomResources,
        }
    }
}

/// Makes a [`GroupKind`] from a `(group, kind)` pair, such as one of the constants above.
pub fn kind(pair: (&str, &str)) -> GroupKind {
    GroupKind::of(&format!("{}/v1", pair.0), pair.1)
}

/// Whether the kind's group is one of Kubernetes' own. The suffix `.k8s.io` does not settle that,
/// since CRDs such as the Gateway API's use it too. A CRD's group always has a dot.
pub fn is_built_in(kind: &GroupKind) -> bool {
    const GROUPS: [&str; 16] = [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "authentication",
        "authorization",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "resource",
        "scheduling",
        "storage",
    ];
    match kind.group.strip_suffix(".k8s.io") {
        Some(group) => GROUPS.contains(&group),
        None => !kind.group.contains('.'),
    }
}

/// Whether deleting an object of this kind can destroy data or a whole install. Such a prune waits
/// for approval.
pub fn holds_data(kind: &GroupKind) -> bool {
    matches!(
        kind.pair(),
        NAMESPACE | CRD | CLAIM | ENGINE | ("", "PersistentVolume")
    ) || stands_for_an_install(kind)
}

/// Whether an object of this kind has an operator install a whole system, and remove it again when
/// the object is deleted. That operator comes with the same component, and has to outlive it.
pub fn stands_for_an_install(kind: &GroupKind) -> bool {
    matches!(
        kind.pair(),
        ("hive.openshift.io", "HiveConfig")
            | ("operator.open-cluster-management.io", "ClusterManager")
    )
}

/// Whether deleting an object of this kind deletes others: a Namespace's contents, or all the
/// resources that a CRD defines.
pub fn is_container(kind: &GroupKind) -> bool {
    matches!(kind.pair(), NAMESPACE | CRD)
}

/// Whether an object of this kind may own PersistentVolumeClaims, which would be deleted with it.
/// Kubernetes makes a StatefulSet the owner of its claims if asked to, and operators do the same
/// with their custom resources.
pub fn may_own_claims(kind: &GroupKind) -> bool {
    kind.pair() == STATEFUL_SET || !(is_built_in(kind) || matches!(kind.pair(), ENGINE | RECORD))
}

/// Whether it is a Job or a Pod, which runs once and cannot be started again in place.
pub fn runs_to_an_end(kind: &GroupKind) -> bool {
    matches!(kind.pair(), JOB | POD)
}

/// Whether it is one of the Namespaces that the API server refuses to delete.
pub fn is_immortal(id: &ObjectId) -> bool {
    id.kind.pair() == NAMESPACE && ["default", "kube-public", "kube-system"].contains(&&*id.name)
}

/// Whether it is the CRD of Engines or of records. Deleting either would affect every engine.
pub fn is_our_crd(id: &ObjectId) -> bool {
    id.kind.pair() == CRD && [RECORD_CRD, ENGINE_CRD].contains(&id.name.as_str())
}

/// Whether a built-in kind or an Engine is namespaced, for use when there is no cluster to ask.
/// `None` for any other kind.
pub fn is_namespaced(kind: &GroupKind) -> Option<bool> {
    let group = kind.group.strip_suffix(".k8s.io").unwrap_or(&kind.group);
    let cluster_scoped = matches!(
        (group, kind.kind.as_str()),
        ("", "Namespace" | "Node" | "PersistentVolume")
            | ("rbac.authorization", "ClusterRole" | "ClusterRoleBinding")
            | ("networking", "IngressClass" | "IPAddress" | "ServiceCIDR")
            | (
                "certificates",
                "CertificateSigningRequest" | "ClusterTrustBundle"
            )
            | (
                "resource",
                "DeviceClass" | "ResourceSlice" | "DeviceTaintRule"
            )
            | ("policy", "PodSecurityPolicy")
            | (
                "admissionregistration" | "apiextensions" | "apiregistration",
                _
            )
            | ("flowcontrol.apiserver" | "node" | "scheduling", _)
    ) || (group == "storage" && kind.kind != "CSIStorageCapacity");
    if kind.pair() == ENGINE {
        return Some(false);
    }
    is_built_in(kind).then_some(!cluster_scoped)
}
