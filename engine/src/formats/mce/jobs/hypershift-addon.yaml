apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: hypershift-addon
  namespace: {{ .Values.hubconfig.localClusterName | toJson }}
spec:
  installNamespace: open-cluster-management-agent-addon
