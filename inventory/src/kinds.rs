//! What is known of kinds without asking a cluster.

use crate::{GroupKind, ObjectId};

pub const NAMESPACE: (&str, &str) = ("", "Namespace");
pub const SECRET: (&str, &str) = ("", "Secret");
pub const JOB: (&str, &str) = ("batch", "Job");
pub const POD: (&str, &str) = ("", "Pod");
pub const CLAIM: (&str, &str) = ("", "PersistentVolumeClaim");
pub const STATEFUL_SET: (&str, &str) = ("apps", "StatefulSet");
pub const ENGINE: (&str, &str) = ("secateur.dev", "Engine");
pub const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub const API_SERVICE: (&str, &str) = ("apiregistration.k8s.io", "APIService");
pub const RECORD: (&str, &str) = ("multicluster.openshift.io", "InternalEngineComponent");
pub const RECORD_CRD: &str = "internalenginecomponents.multicluster.openshift.io";
const ENGINE_CRD: &str = "engines.secateur.dev";

/// Objects are applied in this order and pruned in the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    Definitions,
    Configuration,
    /// After the roles: the server checks a binding against its role.
    Bindings,
    Workloads,
    Webhooks,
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

pub fn kind(pair: (&str, &str)) -> GroupKind {
    GroupKind::of(&format!("{}/v1", pair.0), pair.1)
}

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

/// Deleting one of these destroys data, or a whole install, so it waits for approval.
pub fn holds_data(kind: &GroupKind) -> bool {
    matches!(
        kind.pair(),
        NAMESPACE | CRD | CLAIM | ENGINE | ("", "PersistentVolume")
    )
}

/// Deleting one of these deletes the objects in it.
pub fn is_container(kind: &GroupKind) -> bool {
    matches!(kind.pair(), NAMESPACE | CRD)
}

/// Kubernetes makes a StatefulSet the owner of its claims if asked to, and operators do the same.
pub fn may_own_claims(kind: &GroupKind) -> bool {
    kind.pair() == STATEFUL_SET || !(is_built_in(kind) || matches!(kind.pair(), ENGINE | RECORD))
}

/// A Job or a Pod runs once, and cannot be started again in place.
pub fn runs_to_an_end(kind: &GroupKind) -> bool {
    matches!(kind.pair(), JOB | POD)
}

/// The API server refuses to delete these Namespaces.
pub fn is_immortal(id: &ObjectId) -> bool {
    id.kind.pair() == NAMESPACE && ["default", "kube-public", "kube-system"].contains(&&*id.name)
}

pub fn is_our_crd(id: &ObjectId) -> bool {
    id.kind.pair() == CRD && [RECORD_CRD, ENGINE_CRD].contains(&id.name.as_str())
}

/// The scope of a built-in kind, for a plan with no cluster.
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
