# What both environments install. They include this file, so a new component is promoted like any
# other commit.
apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: platform}
spec:
  timeout: 10m
  onFailure: {action: Rollback, retries: 1}
  components:
  - name: shop
    chart: shop
