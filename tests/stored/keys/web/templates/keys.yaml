apiVersion: v1
kind: ConfigMap
metadata:
  name: drawn
data:
  rsa: {{ genPrivateKey "rsa" | sha256sum | quote }}
  dsa: {{ genPrivateKey "dsa" | sha256sum | quote }}
