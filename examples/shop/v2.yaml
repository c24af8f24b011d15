# Since v1.yaml, the storefront has a new image and no banner, and `reports` is gone.
apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: shop}
spec:
  targetNamespace: shop
  components:
  - name: orders
    chart: ../../charts/samples/orders
  - name: storefront
    chart: ../../charts/samples/storefront-2
    dependsOn: [orders]
    # No record lists this one: see leftover.yaml.
    legacyResources:
    - {apiVersion: v1, kind: ServiceAccount, name: storefront-metrics}
