{{- define "secateur.selector" -}}
app.kubernetes.io/name: secateur
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "secateur.labels" -}}
{{ include "secateur.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "secateur.subjects" -}}
subjects:
- kind: ServiceAccount
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
{{- end }}
