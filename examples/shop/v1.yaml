apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: shop}
spec:
  targetNamespace: shop
  components:
  - name: orders
    chart: ../../charts/samples/orders
  - name: storefront
    chart: ../../charts/samples/storefront-1
    dependsOn: [orders]
  - name: reports
    chart: ../../charts/samples/reports
