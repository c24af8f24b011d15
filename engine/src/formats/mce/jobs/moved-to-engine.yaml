{{- /* An object that a release skips is never applied, and never pruned either. */}}
{{- range .Values.operator.moved }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ quote .name }}
  annotations:
    secateur.dev/skip: it moved to the multicluster engine
{{- end }}
