{{- /* OpenShift's named profiles. Each older one extends the ciphers of the next. */}}
{{- $modern := list "TLS_AES_128_GCM_SHA256" "TLS_AES_256_GCM_SHA384" "TLS_CHACHA20_POLY1305_SHA256" }}
{{- $intermediate := concat $modern (list
  "ECDHE-ECDSA-AES128-GCM-SHA256" "ECDHE-RSA-AES128-GCM-SHA256" "ECDHE-ECDSA-AES256-GCM-SHA384"
  "ECDHE-RSA-AES256-GCM-SHA384" "ECDHE-ECDSA-CHACHA20-POLY1305" "ECDHE-RSA-CHACHA20-POLY1305"
  "DHE-RSA-AES128-GCM-SHA256" "DHE-RSA-AES256-GCM-SHA384") }}
{{- $old := concat $intermediate (list
  "DHE-RSA-CHACHA20-POLY1305" "ECDHE-ECDSA-AES128-SHA256" "ECDHE-RSA-AES128-SHA256" "ECDHE-ECDSA-AES128-SHA"
  "ECDHE-RSA-AES128-SHA" "ECDHE-ECDSA-AES256-SHA384" "ECDHE-RSA-AES256-SHA384" "ECDHE-ECDSA-AES256-SHA"
  "ECDHE-RSA-AES256-SHA" "DHE-RSA-AES128-SHA256" "DHE-RSA-AES256-SHA256" "AES128-GCM-SHA256"
  "AES256-GCM-SHA384" "AES128-SHA256" "AES256-SHA256" "AES128-SHA" "AES256-SHA" "DES-CBC3-SHA") }}
{{- $chosen := (.Values.operator.apiServer).tlsSecurityProfile | default dict }}
{{- $profiles := dict
  "Modern" (dict "minTLSVersion" "VersionTLS13" "ciphers" $modern)
  "Intermediate" (dict "minTLSVersion" "VersionTLS12" "ciphers" $intermediate)
  "Old" (dict "minTLSVersion" "VersionTLS10" "ciphers" $old)
  "Custom" $chosen.custom }}
{{- $profile := get $profiles (toString $chosen.type) | default $profiles.Intermediate }}
{{- $ciphers := list }}
{{- range $profile.ciphers }}
  {{- $ciphers = append $ciphers (include "ianaCipher" .) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: ocm-tls-profile
  {{- if and .Values.global.deployOnOCP (kindIs "invalid" .Values.operator.apiServer) }}
  annotations: {secateur.dev/skip: OpenShift's APIServer named cluster does not exist}
  {{- end }}
data:
  minTLSVersion: {{ $profile.minTLSVersion | default "" | toJson }}
  cipherSuites: {{ join "," $ciphers | toJson }}
