apiVersion: v1
kind: ConfigMap
metadata:
  name: drawn
data:
  release: "{{ .Release.Revision }} {{ .Release.IsInstall }} {{ now | unixEpoch }} {{ .Values.size }}"
  strings: "{{ randAlphaNum 12 }} {{ randAlpha 12 }} {{ randNumeric 12 }} {{ randAscii 12 | b64enc }}"
  others: "{{ uuidv4 }} {{ randBytes 12 }} {{ randInt 0 1000000 }} {{ shuffle "abcdefgh" }}"
  encrypted: {{ encryptAES "key" "text" | quote }}
  password: {{ bcrypt "text" | quote }}
  keys: "{{ genPrivateKey "ecdsa" | sha256sum }} {{ genPrivateKey "ed25519" | sha256sum }}"
  {{- $authority := genCA "authority" 365 }}
  authority: "{{ $authority.Cert | sha256sum }} {{ $authority.Key | sha256sum }}"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: expired
spec:
  ttlSecondsAfterFinished: 1
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: "app:1"}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: farewell
  annotations: {helm.sh/hook: pre-delete}
