apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  url: db://{{ .Values.word }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: undo
  annotations: {helm.sh/hook: pre-rollback}
