apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata:
  name: stored-4
spec:
  targetNamespace: stored-4
  components:
  - name: web
    chart: web
    valuesFrom: [{kind: Secret, name: values}]
