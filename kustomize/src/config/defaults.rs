//! The fields that Kustomize knows without being told.
//!
//! These follow Kustomize and not Kubernetes: where it misses a kind or a field, so must we.

use std::sync::{Arc, LazyLock};

use super::{Config, Reference};
use crate::field_spec::{FieldSpec, Types};

/// Types as for [`Types::parse`], and paths. Each type has each path, and a `+` creates it.
type Table<'a> = &'a [(&'a str, &'a str)];

const TEMPLATE_LABELS: Table = &[
    ("*", "+metadata/labels"),
    (
        "/v1/ReplicationController Deployment ReplicaSet DaemonSet apps/StatefulSet batch/Job",
        "+spec/template/metadata/labels",
    ),
    (
        "apps/StatefulSet",
        "+spec/volumeClaimTemplates[]/metadata/labels",
    ),
    (
        "batch/CronJob",
        "+spec/jobTemplate/metadata/labels +spec/jobTemplate/spec/template/metadata/labels",
    ),
];
const SELECTORS: Table = &[
    ("/v1/Service /v1/ReplicationController", "+spec/selector"),
    (
        "Deployment ReplicaSet DaemonSet apps/StatefulSet",
        "+spec/selector/matchLabels",
    ),
    (
        "batch/Job policy/PodDisruptionBudget",
        "spec/selector/matchLabels",
    ),
    (
        "batch/CronJob",
        "spec/jobTemplate/spec/selector/matchLabels",
    ),
    (
        "networking.k8s.io/NetworkPolicy",
        "spec/podSelector/matchLabels spec/ingress/from/podSelector/matchLabels \
         spec/egress/to/podSelector/matchLabels",
    ),
];
const ANNOTATIONS: Table = &[
    ("*", "+metadata/annotations"),
    (
        "/v1/ReplicationController Deployment ReplicaSet DaemonSet StatefulSet batch/Job",
        "+spec/template/metadata/annotations",
    ),
    (
        "batch/CronJob",
        "+spec/jobTemplate/metadata/annotations +spec/jobTemplate/spec/template/metadata/annotations",
    ),
];
const NAMESPACE: Table = &[
    ("Namespace", "+metadata/name"),
    (
        "apiregistration.k8s.io/APIService",
        "+spec/service/namespace",
    ),
    (
        "apiextensions.k8s.io/CustomResourceDefinition",
        "spec/conversion/webhook/clientConfig/service/namespace",
    ),
];
const VARS: Table = &[
    ("*", "metadata/labels metadata/annotations"),
    (
        "CronJob",
        "spec/jobTemplate/spec/template/volumes/nfs/server",
    ),
    ("Deployment", "spec/template/metadata/annotations"),
    (
        "Ingress",
        "spec/rules/host spec/tls/hosts spec/tls/secretName",
    ),
    ("Service", "spec/ports/port spec/ports/targetPort"),
    ("StatefulSet", "spec/volumeClaimTemplates/spec/nfs/server"),
    ("PersistentVolume", "spec/nfs/server"),
];

const RBAC: &str = "rbac.authorization.k8s.io";
/// The kinds whose pods' ConfigMaps and Secrets are followed.
const READERS: &str = "/v1/Pod PodTemplate Deployment ReplicaSet DaemonSet StatefulSet Job CronJob";
/// The kinds whose pods' accounts, claims and priorities are followed.
const RUNNERS: &str = "Pod StatefulSet Deployment ReplicationController CronJob Job DaemonSet";

pub(super) static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let mut labels = [specs(TEMPLATE_LABELS), specs(SELECTORS)].concat();
    let mut terms = "topologySpreadConstraints/labelSelector/matchLabels".to_owned();
    for affinity in ["podAffinity", "podAntiAffinity"] {
        for term in [
            "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
            "requiredDuringSchedulingIgnoredDuringExecution",
        ] {
            terms += &format!(" affinity/{affinity}/{term}/labelSelector/matchLabels");
        }
    }
    labels.extend(in_pods("apps/Deployment apps/StatefulSet", &terms));
    let vars = [
        specs(VARS),
        in_pods(
            "CronJob DaemonSet Deployment Job Pod ReplicaSet StatefulSet",
            &in_containers("args command env/value volumeMounts/mountPath"),
        ),
        in_pods(
            "DaemonSet Deployment Job Pod ReplicaSet",
            "volumes/nfs/server",
        ),
    ];
    let images = "+spec/containers[]/image +spec/initContainers[]/image +spec/volumes[]/image/reference \
        +spec/template/spec/containers[]/image +spec/template/spec/initContainers[]/image \
        +spec/template/spec/volumes[]/image/reference";
    let lists = [
        specs(&[("*", "metadata/name")]),
        specs(&[("*", "metadata/name")]),
        specs(NAMESPACE),
        labels,
        Vec::new(),
        specs(TEMPLATE_LABELS),
        specs(ANNOTATIONS),
        vars.concat(),
        specs(&[("*", images)]),
        specs(&[(
            "Deployment ReplicationController ReplicaSet StatefulSet",
            "+spec/replicas",
        )]),
    ];
    let lists = lists.map(|mut list| {
        list.sort_by_cached_key(|spec| spec.types.sort_key());
        Arc::new(list)
    });
    Config {
        lists,
        references: Vec::new(),
    }
});

pub(super) fn references() -> Vec<Reference> {
    let scaled = || specs(&[("HorizontalPodAutoscaler", "spec/scaleTargetRef/name")]);
    let bindings = format!("{RBAC}/RoleBinding {RBAC}/ClusterRoleBinding");
    let service = specs(&[
        ("apps/StatefulSet", "spec/serviceName"),
        (
            "Ingress",
            "spec/rules/http/paths/backend/serviceName spec/backend/serviceName \
             spec/rules/http/paths/backend/service/name spec/defaultBackend/service/name",
        ),
        ("apiregistration.k8s.io/APIService", "spec/service/name"),
        (
            "admissionregistration.k8s.io/ValidatingWebhookConfiguration \
             admissionregistration.k8s.io/MutatingWebhookConfiguration",
            "webhooks/clientConfig/service",
        ),
    ]);
    let account = [
        specs(&[(&bindings, "subjects")]),
        in_pods(RUNNERS, "serviceAccountName"),
    ];
    let volume = specs(&[
        ("PersistentVolumeClaim", "spec/volumeName"),
        ("ClusterRole", "rules/resourceNames"),
    ]);
    let storage = specs(&[
        (
            "PersistentVolume PersistentVolumeClaim",
            "spec/storageClassName",
        ),
        (
            "StatefulSet",
            "spec/volumeClaimTemplates/spec/storageClassName",
        ),
    ]);
    let policy = specs(&[(
        "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding",
        "spec/policyName",
    )]);
    let all = [
        ("Deployment", scaled()),
        ("ReplicationController", scaled()),
        ("ReplicaSet", scaled()),
        ("StatefulSet", scaled()),
        ("/v1/ConfigMap", to_config_maps()),
        ("/v1/Secret", to_secrets()),
        ("/v1/Service", service),
        (
            &format!("{RBAC}/Role"),
            specs(&[(&format!("{RBAC}/RoleBinding"), "roleRef/name")]),
        ),
        (
            &format!("{RBAC}/ClusterRole"),
            specs(&[(&bindings, "roleRef/name")]),
        ),
        ("/v1/ServiceAccount", account.concat()),
        (
            "/v1/PersistentVolumeClaim",
            in_pods(RUNNERS, "volumes/persistentVolumeClaim/claimName"),
        ),
        ("/v1/PersistentVolume", volume),
        ("storage.k8s.io/v1/StorageClass", storage),
        (
            "scheduling.k8s.io/v1/PriorityClass",
            in_pods(RUNNERS, "priorityClassName"),
        ),
        (
            "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
            policy,
        ),
    ];
    Vec::from(all.map(|(to, from)| Reference {
        to: Types::parse(to),
        from,
    }))
}

fn to_config_maps() -> Vec<FieldSpec> {
    let paths = in_containers("env/valueFrom/configMapKeyRef/name envFrom/configMapRef/name")
        + " volumes/configMap/name volumes/projected/sources/configMap/name";
    let others = specs(&[
        ("Node", "spec/configSource/configMap"),
        ("Role ClusterRole", "rules/resourceNames"),
        (
            "Ingress",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap",
        ),
    ]);
    in_pods(READERS, &paths).into_iter().chain(others).collect()
}

fn to_secrets() -> Vec<FieldSpec> {
    let paths = in_containers("env/valueFrom/secretKeyRef/name envFrom/secretRef/name")
        + " volumes/secret/secretName volumes/projected/sources/secret/name imagePullSecrets/name";
    let others = specs(&[
        ("Ingress", "spec/tls/secretName"),
        (
            "Ingress",
            r"metadata/annotations/ingress.kubernetes.io\/auth-secret",
        ),
        (
            "Ingress",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret",
        ),
        (
            "Ingress",
            r"metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret",
        ),
        ("ServiceAccount", "imagePullSecrets/name"),
        (
            "StorageClass",
            "parameters/secretName parameters/adminSecretName parameters/userSecretName parameters/secretRef",
        ),
        ("Role ClusterRole", "rules/resourceNames"),
        (
            "serving.knative.dev/v1/Service",
            "spec/template/spec/containers/env/valueFrom/secretKeyRef/name",
        ),
        ("PersistentVolume", "spec/azureFile/secretName"),
    ]);
    in_pods(READERS, &paths).into_iter().chain(others).collect()
}

fn specs(table: Table) -> Vec<FieldSpec> {
    let mut specs = Vec::new();
    for (types, paths) in table {
        for path in paths.split_whitespace() {
            let any = FieldSpec::new(
                Types::default(),
                path.trim_start_matches('+'),
                path.starts_with('+'),
            );
            let types = types.split_whitespace().map(Types::parse);
            specs.extend(types.map(|types| FieldSpec {
                types,
                ..any.clone()
            }));
        }
    }
    specs
}

fn in_containers(paths: &str) -> String {
    let both = |path| format!("containers/{path} initContainers/{path} ");
    paths.split_whitespace().map(both).collect()
}

/// `paths` start at a pod's spec, wherever each of the types has that.
fn in_pods(types: &str, paths: &str) -> Vec<FieldSpec> {
    let mut specs = Vec::new();
    for types in types.split_whitespace().map(Types::parse) {
        let pod = match types.kind.as_str() {
            "Pod" => "spec",
            "PodTemplate" => "template/spec",
            "CronJob" => "spec/jobTemplate/spec/template/spec",
            _ => "spec/template/spec",
        };
        let spec = |path| FieldSpec::new(types.clone(), &format!("{pod}/{path}"), false);
        specs.extend(paths.split_whitespace().map(spec));
    }
    specs
}
