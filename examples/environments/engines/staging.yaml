# Follows the branch.
apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: shop-staging}
spec:
  targetNamespace: shop-staging
  source:
    git: {url: "https://git.example.com/shop.git", branch: main}
  include: platform.yaml
  valuesFiles: [values/staging.yaml]
