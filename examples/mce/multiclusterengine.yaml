apiVersion: multicluster.openshift.io/v1
kind: MultiClusterEngine
metadata: {name: multiclusterengine}
spec:
  targetNamespace: multicluster-engine
  overrides:
    components:
    - {name: cluster-api, enabled: true}
    - {name: cluster-api-provider-aws, enabled: true}
    - {name: cluster-api-provider-metal3, enabled: true}
