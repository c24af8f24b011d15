{{- $rules := .Files.Get "files/rules.yaml" | fromYaml -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "secateur.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "secateur.labels" . | nindent 4 }}
rules: {{- toYaml $rules.cluster | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "secateur.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
{{ include "secateur.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "secateur.labels" . | nindent 4 }}
rules: {{- toYaml $rules.namespace | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "secateur.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}}
{{ include "secateur.subjects" . }}
{{- with .Values.rbac.defaultClusterRole }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  # A binding's role cannot change, so another role gets another binding.
  name: {{ printf "%s-%s" $.Release.Name . | quote }}
  labels: {{- include "secateur.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote . }}}
{{ include "secateur.subjects" $ }}
{{- end }}
---
# What an Engine's ServiceAccount needs in its targetNamespace, besides rights to what it installs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-engine
  labels: {{- include "secateur.labels" . | nindent 4 }}
rules: {{- toYaml $rules.engine | nindent 0 }}
---
# What an Engine's ServiceAccount needs across the cluster to include a MultiClusterEngine or MultiClusterHub.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-operators
  labels: {{- include "secateur.labels" . | nindent 4 }}
rules: {{- toYaml $rules.operators | nindent 0 }}
