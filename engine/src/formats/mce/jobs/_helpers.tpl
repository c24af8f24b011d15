{{/* The charts get tolerations with Go's field names and every field set. This gives the API's form. */}}
{{- define "tolerations" -}}
{{- $all := list -}}
{{- range .Values.hubconfig.tolerations -}}
  {{- $one := dict -}}
  {{- range $field, $value := . -}}
    {{- if and (not (kindIs "invalid" $value)) (ne (toString $value) "") -}}
      {{- $_ := set $one (untitle $field) $value -}}
    {{- end -}}
  {{- end -}}
  {{- $all = append $all $one -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* OpenSSL's name of a cipher as IANA's, which spells out what OpenSSL implies: RSA, CBC and SHA256. */}}
{{- define "ianaCipher" -}}
{{- if hasPrefix "TLS_" . -}}
  {{- . -}}
{{- else -}}
  {{- $exchange := regexFind "^(EC)?DHE-[A-Z]+-" . -}}
  {{- $rest := trimPrefix $exchange . | replace "DES-CBC3" "3DES-EDE-CBC" | replace "POLY1305" "POLY1305-SHA256" -}}
  {{- $rest = regexReplaceAll "^AES([0-9]+)-SHA" $rest "AES${1}-CBC-SHA" | replace "AES" "AES-" -}}
  {{- print "TLS-" ($exchange | default "RSA-") "WITH-" $rest | replace "-" "_" -}}
{{- end -}}
{{- end -}}
