apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "secateur.labels" . | nindent 4 }}
spec:
  selector: {{- include "secateur.selector" . | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
  {{- if .Values.webhook.secretName }}
  - {name: webhook, port: 8081, targetPort: webhook}
  {{- end }}
