# What the webhook of the engine's operator refuses. It sees only the live resource, and never a file.

exclusive:
  since: "2.10"
  these: [hypershift, hypershift-local-hosting]
  those:
  - cluster-api
  - cluster-api-provider-aws
  - cluster-api-provider-azure-preview
  - cluster-api-provider-metal3
  - cluster-api-provider-openshift-assisted
retired: {maestro-preview: "5.0"}
longestLocalClusterName: 34
managedCluster: {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster}
localClusterLabel: local-cluster
# While an object of such a kind exists, the engine cannot be deleted, nor `component` disabled.
inUse:
- {apiVersion: agent-install.openshift.io/v1beta1, kind: AgentServiceConfig}
- {apiVersion: discovery.open-cluster-management.io/v1, kind: DiscoveryConfig, component: discovery}
- {apiVersion: hive.openshift.io/v1, kind: ClusterPool}
