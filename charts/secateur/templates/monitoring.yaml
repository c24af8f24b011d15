{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "secateur.labels" . | fromYaml | merge (dict) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "secateur.selector" . | nindent 6 }}
  endpoints:
  - port: metrics
    relabelings:
    - {sourceLabels: [__meta_kubernetes_pod_label_secateur_dev_shard], targetLabel: shard, action: replace}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "secateur.labels" . | fromYaml | merge (dict) .Values.monitoring.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
  {{- with .Values.shards }}
  # A shard with no pod has no series, so the rules above cannot miss it while another shard runs.
  - name: secateur-shards
    rules:
    {{- range prepend . "" }}
    - alert: SecateurShardIsMissing
      expr: {{ printf "absent(up{job=\"secateur\", shard=%q})" (toString .) | quote }}
      for: 5m
      labels: {severity: critical, shard: {{ . | default "(default)" | quote }}}
      annotations:
        summary: No pod of this shard is scraped, so its Engines are left alone. See its Deployment.
    {{- end }}
  {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "secateur.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  secateur.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
