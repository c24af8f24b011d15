# The spec is the user's to fill in.
apiVersion: hive.openshift.io/v1
kind: HiveConfig
metadata:
  name: hive
  annotations: {secateur.dev/create-once: "true"}
spec: {}
