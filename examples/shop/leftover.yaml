# What an installer from before the records left on the cluster. It has only the owner label.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: storefront-metrics
  namespace: shop
  labels: {backplaneconfig.name: shop}
