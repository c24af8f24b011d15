apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "storefront.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "storefront.selector" . | nindent 8 }}
    spec:
      containers:
      - name: web
        image: {{ printf "%s:%s" .Values.image .Chart.AppVersion | quote }}
        ports:
        - {name: http, containerPort: 80}
