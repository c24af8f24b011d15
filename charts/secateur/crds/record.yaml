# Generated from the Rust types by `REFRESH=1 cargo test -p secateur-crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    multiclusterengine.openshift.io/ignore: 'true'
  name: internalenginecomponents.multicluster.openshift.io
spec:
  group: multicluster.openshift.io
  names:
    kind: InternalEngineComponent
    plural: internalenginecomponents
    shortNames:
    - iec
    singular: internalenginecomponent
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: 'The record of one component of an engine: the objects that it may prune.'
        properties:
          spec:
            description: What a component has on the cluster.
            properties:
              managedResources:
                description: The component's objects, sorted. Absent on a record that has never tracked any.
                items:
                  description: One object of a component.
                  properties:
                    apiVersion:
                      description: Its API group and version.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if the kind has them.
                      nullable: true
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                nullable: true
                type: array
              replicas:
                description: The replicas of a component with `scale`.
                format: int32
                minimum: 0.0
                nullable: true
                type: integer
            type: object
          status:
            description: What an autoscaler reads through `/scale`.
            nullable: true
            properties:
              replicas:
                description: The replicas that the workload has.
                format: int32
                nullable: true
                type: integer
              selector:
                description: The label selector of the workload's pods.
                nullable: true
                type: string
            type: object
        title: InternalEngineComponent
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
