apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  kept: value
  {{- if .Values.old }}
  old: value
  {{- end }}
