# OpenShift fills in the data.
apiVersion: v1
kind: ConfigMap
metadata:
  name: trusted-ca-bundle
  labels: {config.openshift.io/inject-trusted-cabundle: "true"}
  annotations: {secateur.dev/create-once: "true"}
