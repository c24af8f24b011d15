# What secateur knows about stolostron/multiclusterhub-operator, from release-2.14 on. catalog.yaml
# explains the fields that it shares with this file.

product: Hub
title: the hub
repository: stolostron/multiclusterhub-operator
apiVersion: operator.open-cluster-management.io/v1
kind: MultiClusterHub
spelling: mch/NAMESPACE/NAME
ownFolder: pkg/templates/multiclusterhub

defaultNamespace: open-cluster-management
versionFile: COMPONENT_VERSION
charts: pkg/templates/charts
crds: pkg/templates/crds
toggles: toggle

# This operator installs every CRD whatever is enabled, and labels them as it does its other objects.
sharedCrds: {component: base, except: [], areLabelled: true}

# From the release `until` on, the operator keeps a chart only in order to delete its objects.
components:
- {name: app-lifecycle, folder: multicloud-operators-subscription, enabled: true}
- {name: cluster-backup}
- {name: cluster-lifecycle, enabled: true}
- {name: cluster-permission, enabled: true, until: "2.17"}
- {name: cnv-mtv-integrations, preview: cnv-mtv-integrations-preview, folder: mtv-integrations}
- name: console
  enabled: true
  # Dropped from one branch after another, so in time no branch may show it.
  legacyResources:
  - {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, name: console-monitor}
# Patch releases of 2.14 and 2.15 turn it off, and the first releases of both install it.
- {name: edge-manager-preview, folder: flight-control}
- {name: fine-grained-rbac, preview: fine-grained-rbac-preview}
- {name: grc, enabled: true}
- {name: insights, enabled: true}
- {name: multicluster-observability, folder: multicluster-observability-operator, enabled: true}
- {name: search, folder: search-v2-operator, enabled: true}
- {name: siteconfig, folder: siteconfig-operator}
- {name: submariner-addon, enabled: true}
- {name: volsync, folder: volsync-controller, enabled: true}

# Names that select no chart. So do those of the engine's components, which the hub passes on.
withoutCharts:
- cluster-lifecycle-mce
- edge-manager
- management-ingress
- multicluster-engine
- multiclusterhub-operator
- multiclusterhub-repo

jobs:
# The operator gives these no label, so a sweep could never tell them to be the hub's.
- {name: base, component: base, folder: pkg/templates/multiclusterhub/base}
- {name: moved-to-engine, component: base}

# The engine installs these under the names that the hub gave them. It puts no label on a CRD, and
# none on an object that it finds in its way, so the hub's labels alone may remain on one in use.
movedToEngine:
- since: "2.17"
  objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    name: clusterpermissions.rbac.open-cluster-management.io
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    name: open-cluster-management:cluster-permission:cluster-permission
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    name: open-cluster-management:cluster-permission:cluster-permission

jobsLeftUndone:
- {what: the MultiClusterEngine and its operator}
- {what: "the status of the MultiClusterHub, and the operator's own metrics and trust bundle"}
- {what: the local cluster's KlusterletAddonConfig}
- {what: the entry in the plugins of OpenShift's Console, component: console}
- {what: the Search object, component: search}
- {what: the Namespace open-cluster-management-backup, component: cluster-backup}

createOnceKinds: [NetworkPolicy]

annotations:
  imageRepository: [installer.open-cluster-management.io/image-repository, mch-imageRepository]
  imageOverrides: [installer.open-cluster-management.io/image-overrides-configmap, mch-imageOverridesCM]
  templateOverrides: [installer.open-cluster-management.io/template-override-configmap]
  adoptionPolicy: [installer.open-cluster-management.io/resource-adoption-policy]
  storageClass: [installer.open-cluster-management.io/default-storage-class]
  backupSubscription: [installer.open-cluster-management.io/oadp-subscription-spec]
  overlay: [secateur.dev/overlay]
  release: [installer.open-cluster-management.io/release-version]
probeAnnotations:
  timeoutSeconds: installer.open-cluster-management.io/probe-timeout-seconds
  failureThreshold: installer.open-cluster-management.io/probe-failure-threshold
  successThreshold: installer.open-cluster-management.io/probe-success-threshold

operator:
  deployment: multiclusterhub-operator
  imagePrefixes: [RELATED_IMAGE_, OPERAND_IMAGE_]
  templatePrefix: TEMPLATE_OVERRIDE_
  proxyVariables: [HTTP_PROXY, HTTPS_PROXY, NO_PROXY]

openShiftValues:
- value: [hubconfig, ocpVersion]
  object: {apiVersion: config.openshift.io/v1, kind: ClusterVersion, name: version}
  field: /status/history/0/version
- value: [hubconfig, ocpIngress]
  object: {apiVersion: config.openshift.io/v1, kind: Ingress, name: cluster}
  field: /spec/domain
- value: [global, baseDomain]
  object: {apiVersion: config.openshift.io/v1, kind: Ingress, name: cluster}
  field: /spec/domain
- value: [global, apiUrl]
  object: {apiVersion: config.openshift.io/v1, kind: Infrastructure, name: cluster}
  field: /status/apiServerURL

# A value that is true if each field has the text `is`, or else any text. This one stands for AWS's
# short-lived credentials, with which cluster-backup renders ConfigMaps in place of a Subscription.
openShiftFlags:
- value: [hubconfig, clusterSTSEnabled]
  all:
  - object: {apiVersion: config.openshift.io/v1, kind: Infrastructure, name: cluster}
    field: /spec/platformSpec/type
    is: AWS
  - object: {apiVersion: config.openshift.io/v1, kind: Authentication, name: cluster}
    field: /spec/serviceAccountIssuer
  - object: {apiVersion: operator.openshift.io/v1, kind: CloudCredential, name: cluster}
    field: /spec/credentialsMode
    is: Manual

site:
  branchPrefix: release-
  firstRelease: "2.14"
  # Branches that were cut and then given up. 2.18 became 5.0.
  neverReleased: ["2.18"]
  versionVariable: OPERATOR_VERSION
  manager: multiclusterhub-operator

values:
  org: open-cluster-management
  global:
    imageOverrides: {}
    templateOverrides: {}
    pullPolicy: IfNotPresent
    pullSecret: ""
    imageRepository: ""
    storageClassName: ""
    deployOnOCP: true
    apiUrl: https://api.placeholder.invalid:6443
    baseDomain: apps.placeholder.invalid
    target: acm
    networkPolicies: {enabled: true}
    olmVersion: v0
    # The Subscription of the backup operator, OADP.
    oadpOlmVersion: v0
    name: redhat-oadp-operator
    channel: stable
    installPlanApproval: Automatic
    source: redhat-operators
    sourceNamespace: openshift-marketplace
    startingCSV: ""
  hubconfig:
    nodeSelector: null
    proxyConfigs: null
    probeConfig: null
    replicaCount: 2
    tolerations:
    - {Key: node-role.kubernetes.io/infra, Operator: Exists, Value: "", Effect: NoSchedule, TolerationSeconds: null}
    ocpVersion: 4.19.0
    ocpIngress: apps.placeholder.invalid
    hubVersion: 0.0.0
    clusterSTSEnabled: false
    subscriptionPause: "false"
