# Takes a commit once staging has been ready on it for half an hour, and asks before it deletes.
apiVersion: secateur.dev/v1alpha1
kind: Engine
metadata: {name: shop-production}
spec:
  targetNamespace: shop-production
  source:
    git: {url: "https://git.example.com/shop.git", branch: main}
  include: platform.yaml
  valuesFiles: [values/production.yaml]
  dependsOn:
  - {name: shop-staging, sameRevision: true, readyFor: 30m}
  prune: {mode: Approve}
