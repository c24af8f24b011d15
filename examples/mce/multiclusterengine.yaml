apiVersion: multicluster.openshift.io/v1
kind: MultiClusterEngine
metadata: {name: multiclusterengine}
spec:
  targetNamespace: multicluster-engine
  overrides:
    components:
    # Cluster API cannot be enabled beside HyperShift, which is on by default.
    - {name: hypershift, enabled: false}
    - {name: hypershift-local-hosting, enabled: false}
    - {name: cluster-api, enabled: true}
    - {name: cluster-api-provider-aws, enabled: true}
    - {name: cluster-api-provider-metal3, enabled: true}
