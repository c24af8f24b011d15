image:
  # Where your nodes can pull it from. docs/installing.md says how to build and push it.
  repository: secateur
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Of each shard. One leads and the rest stand by.
replicas: 2
# One more Deployment for each name, which takes the Engines labelled secateur.dev/shard=NAME.
shards: []
# How many releases a leader works on at once.
concurrency: 8

# Refuse Engines that have no serviceAccountName.
requireServiceAccount: true
rbac:
  # A ClusterRole, such as cluster-admin, with whose rights Engines that have no
  # serviceAccountName are installed.
  defaultClusterRole: ""

# "[::]" on a cluster with IPv6.
listenAddress: 0.0.0.0

log:
  # json or text
  format: json
  level: info

webhook:
  # A Secret in this namespace whose key `token` signs git pushes. Naming one opens the port.
  secretName: ""

monitoring:
  # These two need the Prometheus Operator. The alerts rely on the ServiceMonitor's job label.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Labels by which your Prometheus selects the ServiceMonitor and the alerts.
  labels: {}

resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {cpu: "2", memory: 1Gi}
# Of the volume for fetched sources.
cacheSize: 5Gi

# Set runAsUser and runAsGroup to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
podAnnotations: {}
# Such as HTTPS_PROXY.
env: []
nodeSelector: {}
tolerations: []
priorityClassName: ""
