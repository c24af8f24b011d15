apiVersion: v1
kind: Secret
metadata:
  name: first-login
  annotations: {helm.sh/hook: pre-install}
stringData:
  password: {{ randAlphaNum 16 }}
---
apiVersion: v1
kind: Secret
metadata:
  name: drawn
stringData:
  password: {{ randAlphaNum 16 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hidden
data:
  address: "https://{{ .Values.token }}@db"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sized
data:
  {{ .Values.key }}: large
