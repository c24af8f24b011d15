# What secateur knows about stolostron/backplane-operator, from backplane-2.8 on. A component whose
# folder a release lacks is not part of that release.

product: Engine
title: the multicluster engine
repository: stolostron/backplane-operator
apiVersion: multicluster.openshift.io/v1
kind: MultiClusterEngine
# The live resource is `cluster:` and this.
spelling: mce/NAME
# The other operator's repository has the same layout, but not this folder.
ownFolder: pkg/templates/charts/always

defaultNamespace: multicluster-engine
versionFile: COMPONENT_VERSION
charts: pkg/templates/charts
crds: pkg/templates/crds
# Off OpenShift, a folder with this suffix replaces its twin.
kubernetesSuffix: -k8s
# Every chart in this folder is a component that cannot be disabled.
always: always
# Its charts, for commands that have no source to look in.
knownAlways: [rbac-aggregates]
toggles: toggle

# The operator installs most CRDs whether or not their component is on, so they form a component of
# their own. `internal` holds the old record CRD, which would erase every inventory. Before the
# release `allUntil`, those of a disabled component with `ownCrds` are among them too.
sharedCrds: {component: crds, except: [internal], allUntil: "2.10"}

# `folder` defaults to the name. `ownCrds` ties the CRD folder of that name to the component.
# `needs` brings kinds that the chart uses: the hub registers those of add-ons only as it starts.
components:
- {name: assisted-service, enabled: true, followsInfrastructureNamespace: true}
- {name: cluster-api, preview: cluster-api-preview, ownCrds: true}
- {name: cluster-api-provider-aws, preview: cluster-api-provider-aws-preview, ownCrds: true}
- {name: cluster-api-provider-azure-preview, folder: cluster-api-provider-azure, ownCrds: true}
- {name: cluster-api-provider-metal3, preview: cluster-api-provider-metal3-preview, ownCrds: true}
- name: cluster-api-provider-openshift-assisted
  preview: cluster-api-provider-openshift-assisted-preview
  ownCrds: true
- {name: cluster-lifecycle, enabled: true}
- {name: cluster-manager, enabled: true}
- {name: cluster-permission, enabled: true}
- {name: cluster-proxy-addon, enabled: true, needs: cluster-manager}
- name: console-mce
  enabled: true
  needsOpenShift: true
  legacyResources:
  - {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, name: console-mce-monitor}
- {name: discovery, folder: discovery-operator, enabled: true}
- {name: fleet-navigation, enabled: true, needsOpenShift: true, needs: cluster-manager}
- {name: hive, folder: hive-operator, enabled: true}
- {name: hypershift, preview: hypershift-preview, enabled: true, needs: cluster-manager}
- {name: image-based-install-operator, preview: image-based-install-operator-preview}
- {name: maestro-preview, folder: maestro, namespace: maestro}
- name: managedserviceaccount
  folder: managed-serviceaccount
  preview: managedserviceaccount-preview
  enabled: true
  needs: cluster-manager
- {name: server-foundation, crdFolder: foundation, enabled: true}

# Switches that have no chart. Both are on by default, and only `jobs` act on them.
withoutCharts: [hypershift-local-hosting, local-cluster]

# What the operator's code makes outside charts. Each job adds objects to a component, while all of
# `switches` are on too. Its template is the file of its name in jobs/; `folder` instead names plain
# manifests in the source.
jobs:
- {name: cluster-manager, component: cluster-manager}
- {name: hive-config, component: hive}
- {name: hypershift-addon, component: hypershift, switches: [hypershift-local-hosting, local-cluster]}
- {name: local-cluster, component: server-foundation, switches: [local-cluster]}
- {name: maestro-namespace, component: maestro-preview}
- {name: tls-profile, component: cluster-manager, since: "2.17"}
# Several components mount it, so it goes with the one chart that cannot be disabled.
- {name: trusted-ca-bundle, component: rbac-aggregates}
- {name: work-manager, component: server-foundation, folder: pkg/templates/clustermanagementaddons}

# What no manifest can express. A plan names those whose component is enabled.
jobsLeftUndone:
- {what: the status of the MultiClusterEngine}
- {what: the operator's own metrics Service and ServiceMonitor}
- {what: the entry in the plugins of OpenShift's Console, component: console-mce}
- {what: updating and detaching the local ManagedCluster, component: server-foundation}
- {what: "maestro's database Secret, gRPC ConfigMap and Route", component: maestro-preview}

# Running components make these. The charts' objects in one are skipped for as long as it is absent.
awaitedNamespaces: [open-cluster-management-global-set]

# The operator creates these, and then leaves their contents to the component.
createOnceKinds: [NetworkPolicy]

# The operator puts these in the component's namespace, whatever their manifests say.
forcedNamespaceKinds: [ConfigMap, Deployment, NetworkPolicy, Role, RoleBinding, Route, Service, ServiceAccount]

# The operator overwrites each CRD when it starts, paused or not, unless it has this annotation.
crdGuard: multiclusterengine.openshift.io/ignore

# Each with its deprecated spelling, if it has one.
annotations:
  pause: [installer.multicluster.openshift.io/pause, pause]
  imageRepository: [installer.multicluster.openshift.io/image-repository, imageRepository]
  imageOverrides: [installer.multicluster.openshift.io/image-overrides-configmap, imageOverridesCM]
  templateOverrides: [installer.multicluster.openshift.io/template-override-configmap]
  adoptionPolicy: [installer.multicluster.openshift.io/resource-adoption-policy]
  externallyManaged: [installer.openshift.io/externally-managed]
  edgeManager: [installer.open-cluster-management.io/edge-manager-enabled]
  deploymentMode: [deploymentmode]
  overlay: [secateur.dev/overlay]
  release: [installer.multicluster.openshift.io/release-version]
probeAnnotations:
  timeoutSeconds: installer.multicluster.openshift.io/probe-timeout-seconds
  failureThreshold: installer.multicluster.openshift.io/probe-failure-threshold
  successThreshold: installer.multicluster.openshift.io/probe-success-threshold
hubLabel: multiclusterhubs.operator.open-cluster-management.io/managed-by

operator:
  deployment: multicluster-engine-operator
  # A later prefix wins.
  imagePrefixes: [RELATED_IMAGE_, OPERAND_IMAGE_]
  templatePrefix: TEMPLATE_OVERRIDE_
  proxyVariables: [HTTP_PROXY, HTTPS_PROXY, NO_PROXY]
  package: {variable: OPERATOR_PACKAGE, product: multicluster-engine}
  caBundle: {configMap: ca-bundle-configmap, key: ca-bundle.crt}

openShiftMarker: {apiVersion: v1, kind: Namespace, name: openshift-config}
# Its spec has the cluster's TLS profile.
apiServer: {apiVersion: config.openshift.io/v1, kind: APIServer, name: cluster}
# Values that OpenShift's own objects give.
openShiftValues:
- value: [hubconfig, ocpVersion]
  object: {apiVersion: config.openshift.io/v1, kind: ClusterVersion, name: version}
  field: /status/history/0/version
- value: [hubconfig, clusterIngressDomain]
  object: {apiVersion: config.openshift.io/v1, kind: Ingress, name: cluster}
  field: /spec/domain
- value: [hubconfig, consoleURL]
  object: {apiVersion: config.openshift.io/v1, kind: Console, name: cluster}
  field: /status/consoleURL

# For a sweep beside the operator, and a hand-back to it.
site:
  branchPrefix: backplane-
  firstRelease: "2.8"
  versionVariable: OPERATOR_VERSION
  manager: backplane-operator
  # These get no ownerReference to the MultiClusterEngine.
  unowned: [CustomResourceDefinition, ManagedCluster, ManagedClusterAddOn, Namespace/maestro, NetworkPolicy]

# The values before the document and the cluster have their say.
values:
  org: open-cluster-management
  enableServiceProxy: true
  enableKubeApiProxy: false
  enableImpersonation: true
  global:
    imageOverrides: {}
    templateOverrides: {}
    upgrading: false
    eusUpgrading: false
    pullPolicy: IfNotPresent
    pullSecret: ""
    configSecret: ""
    deployOnOCP: true
    servingCertCABundle: ""
    networkPolicies: {enabled: true}
  hubconfig:
    nodeSelector: null
    proxyConfigs: null
    probeConfig: null
    replicaCount: 2
    tolerations:
    - {Key: node-role.kubernetes.io/infra, Operator: Exists, Value: "", Effect: NoSchedule, TolerationSeconds: null}
    - {Key: dedicated, Operator: Exists, Value: "", Effect: NoSchedule, TolerationSeconds: null}
    ocpVersion: 4.19.0
    clusterIngressDomain: apps.placeholder.invalid
    consoleURL: https://console.apps.placeholder.invalid
    mCHNamespace: ""
    hubType: mce
    enableFlightCtl: false
    localClusterName: local-cluster
