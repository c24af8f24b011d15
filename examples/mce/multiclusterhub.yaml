apiVersion: operator.open-cluster-management.io/v1
kind: MultiClusterHub
metadata: {name: multiclusterhub, namespace: open-cluster-management}
spec:
  overrides:
    components:
    - {name: cluster-backup, enabled: true}
    - {name: fine-grained-rbac, enabled: true}
