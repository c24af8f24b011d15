# Generated from controller/src/role.rs. Do not edit.
cluster:
# Watch Engines, and the metadata of whichever kinds they install or read.
- apiGroups: ["*"]
  resources: ["*"]
  verbs: ["list", "watch"]
# Add and remove the finalizer, and remove a used approval.
- apiGroups: ["secateur.dev"]
  resources: ["engines"]
  verbs: ["patch"]
# Report.
- apiGroups: ["secateur.dev"]
  resources: ["engines/status"]
  verbs: ["update"]
# Report.
- apiGroups: ["events.k8s.io"]
  resources: ["events"]
  verbs: ["create"]
# Act as each Engine's serviceAccountName.
- apiGroups: [""]
  resources: ["serviceaccounts"]
  verbs: ["impersonate"]
# Read the kubeconfig, credentials and values of an Engine that names no account.
- apiGroups: [""]
  resources: ["configmaps", "secrets"]
  verbs: ["get"]
namespace:
# Elect a leader, and pass a push on to it.
- apiGroups: ["coordination.k8s.io"]
  resources: ["leases"]
  verbs: ["get", "create", "update", "patch"]
engine:
# Keep the records.
- apiGroups: ["multicluster.openshift.io"]
  resources: ["internalenginecomponents"]
  verbs: ["get", "list", "watch", "create", "patch", "delete"]
# Publish the replicas and the selector for /scale.
- apiGroups: ["multicluster.openshift.io"]
  resources: ["internalenginecomponents/status"]
  verbs: ["patch"]
# Lock the engine.
- apiGroups: ["coordination.k8s.io"]
  resources: ["leases"]
  verbs: ["get", "create", "patch", "delete"]
# Keep the seed and the delete hooks, and read credentials and values.
- apiGroups: [""]
  resources: ["secrets"]
  verbs: ["get", "list", "create", "patch", "delete"]
operators:
# Read the engine, and see that it is the only one.
- apiGroups: ["multicluster.openshift.io"]
  resources: ["multiclusterengines"]
  verbs: ["get", "list"]
# Read the hub.
- apiGroups: ["operator.open-cluster-management.io"]
  resources: ["multiclusterhubs"]
  verbs: ["get", "list"]
# Tell OpenShift, and which of the components' Namespaces exist.
- apiGroups: [""]
  resources: ["namespaces"]
  verbs: ["get"]
# Read the settings of OpenShift that the charts get.
- apiGroups: ["config.openshift.io"]
  resources: ["apiservers", "authentications", "clusterversions", "consoles", "infrastructures", "ingresses"]
  verbs: ["get"]
# Tell whether the cluster has short-lived cloud credentials.
- apiGroups: ["operator.openshift.io"]
  resources: ["cloudcredentials"]
  verbs: ["get"]
# Find the local cluster.
- apiGroups: ["cluster.open-cluster-management.io"]
  resources: ["managedclusters"]
  verbs: ["get", "list"]
