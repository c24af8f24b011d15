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
