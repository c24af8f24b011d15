apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: stored-2}
spec:
  targetNamespace: stored-2
  components:
  - name: web
    chart: web
    values: {key: size}
    valuesFrom: [{kind: Secret, name: inputs}]
