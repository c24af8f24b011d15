# Detaching a cluster takes several steps, so this is marked never to be changed or deleted.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: {{ .Values.hubconfig.localClusterName | toJson }}
  labels:
    cloud: auto-detect
    local-cluster: "true"
    velero.io/exclude-from-backup: "true"
    vendor: auto-detect
  annotations:
    installer.multicluster.openshift.io/is-editable: "true"
    {{- with .Values.hubconfig.nodeSelector }}
    open-cluster-management/nodeSelector: {{ toJson . | toJson }}
    {{- end }}
    {{- if .Values.operator.hasOwnTolerations }}
    open-cluster-management/tolerations: {{ include "tolerations" . | toJson }}
    {{- end }}
spec:
  hubAcceptsClient: true
