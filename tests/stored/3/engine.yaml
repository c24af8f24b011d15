apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata:
  name: stored-3
spec:
  targetNamespace: stored-3
  components:
  - name: web
    chart: web
    values: {old: true}
