apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: stored-keys}
spec:
  targetNamespace: stored-keys
  components:
  - {name: web, chart: web}
