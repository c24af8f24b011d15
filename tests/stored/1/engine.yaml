apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: stored-1}
spec:
  targetNamespace: stored-1
  components:
  - {name: web, chart: web, values: {size: 2}}
