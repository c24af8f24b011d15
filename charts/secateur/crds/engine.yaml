# Generated from the Rust types by `REFRESH=1 cargo test -p secateur-crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: engines.secateur.dev
spec:
  group: secateur.dev
  names:
    kind: Engine
    plural: engines
    singular: engine
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.revision
      name: Revision
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.pruneDigest
      name: Prune digest
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A platform of charts, upgraded as one. What a new release drops is deleted.
        properties:
          spec:
            description: What to install, from where, and what may be deleted.
            properties:
              adopt:
                description: 'Takes over existing objects that no other engine owns. Default: `false`.'
                nullable: true
                type: boolean
              components:
                description: The parts of the platform, one chart each.
                items:
                  description: One chart of the platform, with a record of its own.
                  properties:
                    allow:
                      description: Makes it an error to render any other object.
                      nullable: true
                      properties:
                        clusterScoped:
                          description: 'Its cluster-scoped objects, in the same form. Default: any.'
                          items:
                            type: string
                          nullable: true
                          type: array
                        namespaced:
                          description: 'Its namespaced objects, as `GROUP/KIND/NAME`, such as `apps/*/*` or `!/Secret/*`. Default: any.'
                          items:
                            type: string
                          nullable: true
                          type: array
                        namespaces:
                          description: 'The namespaces of its objects. Default: any.'
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    chart:
                      description: A path to a chart, a `.tgz`, a Kustomize folder or a folder of plain manifests; `oci://host/path:tag`; or `{name, repository, version, secretRef, verify}`. Required unless there are `crds`, or the included Engine gives it.
                      x-kubernetes-preserve-unknown-fields: true
                    commonMetadata:
                      description: Labels and annotations for each of its objects.
                      nullable: true
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: They win over an object's own.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: They win over an object's own.
                          type: object
                      type: object
                    copy:
                      description: Puts together the folder in which its paths start, from the files of one or more sources. A later rule overwrites an earlier one's files.
                      items:
                        description: Copies files into the folder that a component sees, as a rule of Flux's ArtifactGenerator does.
                        properties:
                          exclude:
                            description: Globs for the files to leave out. One with no `/` matches a name at any depth.
                            items:
                              type: string
                            type: array
                          from:
                            description: A file, a folder, or a glob such as `apps/base/**`, whose files keep the part of their path that it matches.
                            type: string
                          merge:
                            description: 'Merges a file into the one that is there, as values are merged. Default: `false`.'
                            nullable: true
                            type: boolean
                          source:
                            description: 'Where `from` is, written as a component''s `source`. Default: the Engine''s.'
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          to:
                            description: A folder. For a single file it is the new name, unless it ends in `/`.
                            type: string
                        required:
                        - from
                        - to
                        type: object
                      type: array
                    crds:
                      description: Paths of folders or files of CustomResourceDefinitions that are kept outside the chart.
                      items:
                        type: string
                      type: array
                    createNamespace:
                      description: 'Creates its `namespace` if that is absent. It is never changed or deleted. Default: `false`.'
                      nullable: true
                      type: boolean
                    decryption:
                      description: 'The keys for its encrypted files. Default: the Engine''s.'
                      nullable: true
                      properties:
                        namespace:
                          description: 'The namespace of that Secret. Default: `targetNamespace`.'
                          maxLength: 63
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        secretRef:
                          description: A Secret. Each of its keys whose name ends in `.agekey` holds age keys.
                          properties:
                            name:
                              description: The name of the Secret.
                              type: string
                          required:
                          - name
                          type: object
                      required:
                      - secretRef
                      type: object
                    dependsOn:
                      description: Components that must be ready, at this revision, before this one is applied.
                      items:
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      type: array
                    enabled:
                      description: 'A disabled component is pruned like a removed one. Default: `true`.'
                      nullable: true
                      type: boolean
                    externallyManaged:
                      description: 'Leaves the component to someone else: nothing of it is applied or pruned, and its record stays as it is. Default: `false`.'
                      nullable: true
                      type: boolean
                    files:
                      description: Which files to take, of a folder with no kustomization. Without `kustomize`, it makes any folder one of plain manifests.
                      nullable: true
                      properties:
                        exclude:
                          description: Globs for the files to leave out.
                          items:
                            type: string
                          type: array
                        include:
                          description: 'Globs for paths from the folder, of which a file must match one. `*` stays within a name, and `**` does not. Default: every file.'
                          items:
                            type: string
                          type: array
                        recurse:
                          description: 'Whether subfolders are read. Default: `true`.'
                          nullable: true
                          type: boolean
                      type: object
                    healthChecks:
                      description: Readiness rules for custom kinds.
                      items:
                        description: When objects of one kind are ready, and when they have failed.
                        properties:
                          apiVersion:
                            description: Flux's way to give `group`, such as `cert-manager.io/v1`. The version is ignored.
                            nullable: true
                            type: string
                          current:
                            description: A CEL expression that must be true for an object to be ready, as in Flux.
                            nullable: true
                            type: string
                          failed:
                            description: An object has failed, and the wait ends at once, when any of these holds. In a file, one CEL expression may stand for the list.
                            items:
                              description: A `condition` with its `status`, a `path` with `equals` or `equalsPath`, or an `expression`.
                              oneOf:
                              - required:
                                - condition
                              - required:
                                - equals
                                - path
                              - required:
                                - equalsPath
                                - path
                              - required:
                                - expression
                              properties:
                                condition:
                                  description: The type of an entry in `status.conditions`.
                                  nullable: true
                                  type: string
                                equals:
                                  description: The value that `path` must have.
                                  x-kubernetes-preserve-unknown-fields: true
                                equalsPath:
                                  description: A JSON pointer to the value that `path` must have.
                                  nullable: true
                                  pattern: ^(/([^/~]|~[01])*)+$
                                  type: string
                                expression:
                                  description: A CEL expression, in which each of the object's top-level fields is a variable.
                                  nullable: true
                                  type: string
                                path:
                                  description: A JSON pointer into the object, such as `/status/phase`.
                                  nullable: true
                                  pattern: ^(/([^/~]|~[01])*)+$
                                  type: string
                                status:
                                  description: 'The status of that condition. Default: `"True"`.'
                                  nullable: true
                                  pattern: ^(True|False|Unknown)$
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: give condition and status, or path with equals or equalsPath
                                rule: 'has(self.condition) ? !has(self.path) && !has(self.equalsPath) : !has(self.status)'
                            type: array
                          group:
                            description: 'Their API group. Default: any.'
                            nullable: true
                            type: string
                          inProgress:
                            description: A CEL expression. While it is true, an object has neither failed nor become ready.
                            nullable: true
                            type: string
                          kind:
                            description: The kind of the objects. Without it, every kind of their group.
                            type: string
                          name:
                            description: 'Their name. Default: any.'
                            nullable: true
                            type: string
                          ready:
                            description: An object is ready when all of these hold.
                            items:
                              description: A `condition` with its `status`, a `path` with `equals` or `equalsPath`, or an `expression`.
                              oneOf:
                              - required:
                                - condition
                              - required:
                                - equals
                                - path
                              - required:
                                - equalsPath
                                - path
                              - required:
                                - expression
                              properties:
                                condition:
                                  description: The type of an entry in `status.conditions`.
                                  nullable: true
                                  type: string
                                equals:
                                  description: The value that `path` must have.
                                  x-kubernetes-preserve-unknown-fields: true
                                equalsPath:
                                  description: A JSON pointer to the value that `path` must have.
                                  nullable: true
                                  pattern: ^(/([^/~]|~[01])*)+$
                                  type: string
                                expression:
                                  description: A CEL expression, in which each of the object's top-level fields is a variable.
                                  nullable: true
                                  type: string
                                path:
                                  description: A JSON pointer into the object, such as `/status/phase`.
                                  nullable: true
                                  pattern: ^(/([^/~]|~[01])*)+$
                                  type: string
                                status:
                                  description: 'The status of that condition. Default: `"True"`.'
                                  nullable: true
                                  pattern: ^(True|False|Unknown)$
                                  type: string
                              type: object
                              x-kubernetes-validations:
                              - message: give condition and status, or path with equals or equalsPath
                                rule: 'has(self.condition) ? !has(self.path) && !has(self.equalsPath) : !has(self.status)'
                            type: array
                        type: object
                      type: array
                    helm:
                      description: Values as Helm's flags give them, and files of values from other places.
                      nullable: true
                      properties:
                        ignoreMissingFiles:
                          description: 'Passes over an entry of `valuesFiles` that does not exist. Default: `false`.'
                          nullable: true
                          type: boolean
                        set:
                          description: Single values, as `helm --set` takes them. They win over all others, and a later one wins.
                          items:
                            description: One value, from `value` or from `file`.
                            properties:
                              file:
                                description: The file whose text is the value, written like an entry of `valuesFiles`.
                                nullable: true
                                type: string
                              name:
                                description: Its path, such as `ingress.hosts[0].name`.
                                type: string
                              string:
                                description: 'Keeps `value` as text, as `--set-string` does. Default: `false`.'
                                nullable: true
                                type: boolean
                              value:
                                description: '`3`, `true` and `null` are not text, and `{a,b}` is a list.'
                                nullable: true
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                        skipSchemaValidation:
                          description: 'Does not check the values against the chart''s schema. Default: `false`.'
                          nullable: true
                          type: boolean
                        sources:
                          description: Further repositories with files of values.
                          items:
                            description: A repository that paths can start with, as `$NAME/`.
                            properties:
                              name:
                                description: Its name, without the `$`.
                                type: string
                              source:
                                description: 'Default: the Engine''s.'
                                nullable: true
                                properties:
                                  git:
                                    description: A git repository.
                                    properties:
                                      branch:
                                        description: A branch to follow.
                                        nullable: true
                                        type: string
                                      commit:
                                        description: A commit id.
                                        nullable: true
                                        pattern: ^[0-9a-fA-F]{7,64}$
                                        type: string
                                      path:
                                        description: 'The folder of the repository that paths start from. Default: its root.'
                                        nullable: true
                                        type: string
                                      secretRef:
                                        description: Credentials for the repository.
                                        nullable: true
                                        properties:
                                          name:
                                            description: The name of the Secret.
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      semver:
                                        description: A version range, such as `^2.1`. The highest tag in it is taken.
                                        nullable: true
                                        type: string
                                      tag:
                                        description: A tag.
                                        nullable: true
                                        type: string
                                      url:
                                        description: An `https`, `http`, `ssh`, `git` or `file` URL, or `user@host:path`.
                                        minLength: 1
                                        type: string
                                      verify:
                                        description: Takes only a commit, or a tag, with an SSH signature by one of the Secret's `allowed_signers`.
                                        nullable: true
                                        properties:
                                          secretRef:
                                            description: The Secret with the public keys.
                                            properties:
                                              name:
                                                description: The name of the Secret.
                                                type: string
                                            required:
                                            - name
                                            type: object
                                        required:
                                        - secretRef
                                        type: object
                                    required:
                                    - url
                                    type: object
                                  oci:
                                    description: An artifact in an OCI registry, as `flux push artifact` and `oras push` make them.
                                    nullable: true
                                    properties:
                                      digest:
                                        description: The digest of its manifest, as `sha256:HEX`.
                                        nullable: true
                                        pattern: ^sha256:[0-9a-f]{64}$
                                        type: string
                                      insecure:
                                        description: 'Whether the registry speaks plain HTTP. Default: only one on loopback may.'
                                        nullable: true
                                        type: boolean
                                      layerSelector:
                                        description: 'Takes one layer of the artifact. Default: each layer that has a file name, or else the first.'
                                        nullable: true
                                        properties:
                                          mediaType:
                                            description: The first layer of this media type is taken.
                                            minLength: 1
                                            type: string
                                        required:
                                        - mediaType
                                        type: object
                                      path:
                                        description: 'The folder of the artifact that paths start from. Default: its root.'
                                        nullable: true
                                        type: string
                                      secretRef:
                                        description: Credentials for the registry.
                                        nullable: true
                                        properties:
                                          name:
                                            description: The name of the Secret.
                                            type: string
                                        required:
                                        - name
                                        type: object
                                      semver:
                                        description: A version range, such as `^2.1`. The highest tag in it is taken.
                                        nullable: true
                                        type: string
                                      tag:
                                        description: A tag to follow.
                                        nullable: true
                                        type: string
                                      url:
                                        description: '`oci://host/path`, with no tag or digest.'
                                        pattern: ^oci://
                                        type: string
                                      verify:
                                        description: Takes only an artifact with a cosign signature by one of the Secret's `*.pub` keys.
                                        nullable: true
                                        properties:
                                          secretRef:
                                            description: The Secret with the public keys.
                                            properties:
                                              name:
                                                description: The name of the Secret.
                                                type: string
                                            required:
                                            - name
                                            type: object
                                        required:
                                        - secretRef
                                        type: object
                                    required:
                                    - url
                                    type: object
                                type: object
                            required:
                            - name
                            type: object
                          type: array
                      type: object
                    ignoreFields:
                      description: Fields that are left to whoever else sets them.
                      items:
                        description: Fields of some objects.
                        properties:
                          group:
                            description: 'Their API group; `""` is the core group. Default: any.'
                            nullable: true
                            type: string
                          kind:
                            description: The kind of the objects, or `*` for any.
                            type: string
                          name:
                            description: 'Their name. Default: any.'
                            nullable: true
                            type: string
                          namespace:
                            description: 'Their namespace. Default: any.'
                            nullable: true
                            type: string
                          paths:
                            description: JSON pointers, such as `/spec/replicas`.
                            items:
                              pattern: ^(/([^/~]|~[01])*)+$
                              type: string
                            minItems: 1
                            type: array
                        required:
                        - kind
                        - paths
                        type: object
                      type: array
                    kustomize:
                      description: Fields of a kustomization, such as `namespace`, `images`, `components` and `patches`. They are laid over the folder's own, or over one that lists the folder's files. For a chart they change what it renders.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    legacyResources:
                      description: Objects of releases that predate the records. Each is pruned if it carries the owner label and no component renders it.
                      items:
                        description: An object that an untracked release may have left.
                        properties:
                          apiVersion:
                            description: Its API group and version, such as `apps/v1`.
                            type: string
                          kind:
                            description: Its kind.
                            type: string
                          name:
                            description: Its name.
                            type: string
                          namespace:
                            description: 'Its namespace, if the kind has them. Default: the component''s.'
                            nullable: true
                            type: string
                        required:
                        - apiVersion
                        - kind
                        - name
                        type: object
                      type: array
                    lifecycle:
                      description: 'Whose annotations order its objects: `Helm`''s hooks, or `Argo` CD''s hooks and sync waves. Default: `Helm`.'
                      enum:
                      - Helm
                      - Argo
                      - null
                      nullable: true
                      type: string
                    name:
                      description: The name of the component and of its record.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    namespace:
                      description: 'The namespace of the release. Default: `targetNamespace`.'
                      maxLength: 63
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    namespaceMetadata:
                      description: With `createNamespace`, labels and annotations that are kept up on that Namespace. An existing one then has to be adopted.
                      nullable: true
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: They win over an object's own.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: They win over an object's own.
                          type: object
                      type: object
                    omit:
                      description: Rendered objects to leave out.
                      items:
                        description: Selects the objects that match every field given.
                        properties:
                          annotationSelector:
                            description: The same, for annotations.
                            nullable: true
                            type: string
                          group:
                            description: A regular expression for the whole API group.
                            nullable: true
                            type: string
                          kind:
                            description: A regular expression for the whole kind.
                            nullable: true
                            type: string
                          labelSelector:
                            description: A label selector, as `kubectl --selector` takes it.
                            nullable: true
                            type: string
                          name:
                            description: A regular expression for the whole name.
                            nullable: true
                            type: string
                          namespace:
                            description: A regular expression for the whole namespace.
                            nullable: true
                            type: string
                          version:
                            description: A regular expression for the whole API version, without its group.
                            nullable: true
                            type: string
                        type: object
                      type: array
                    onRemoval:
                      description: 'What becomes of its objects when the component is removed: `Delete`, `Hold` for approval, or `Keep`. The last two run none of its delete hooks. Default: `Delete`.'
                      enum:
                      - Delete
                      - Hold
                      - Keep
                      - null
                      nullable: true
                      type: string
                    patches:
                      description: Changes to the rendered objects, applied in order.
                      items:
                        description: A change to rendered objects.
                        properties:
                          optional:
                            description: 'Whether it may match no object. Default: `false`.'
                            nullable: true
                            type: boolean
                          patch:
                            description: 'YAML text: a list of JSON 6902 operations, or a strategic merge patch.'
                            type: string
                          target:
                            description: The objects to change. A strategic merge patch without it changes the object that it names.
                            nullable: true
                            properties:
                              annotationSelector:
                                description: The same, for annotations.
                                nullable: true
                                type: string
                              group:
                                description: A regular expression for the whole API group.
                                nullable: true
                                type: string
                              kind:
                                description: A regular expression for the whole kind.
                                nullable: true
                                type: string
                              labelSelector:
                                description: A label selector, as `kubectl --selector` takes it.
                                nullable: true
                                type: string
                              name:
                                description: A regular expression for the whole name.
                                nullable: true
                                type: string
                              namespace:
                                description: A regular expression for the whole namespace.
                                nullable: true
                                type: string
                              version:
                                description: A regular expression for the whole API version, without its group.
                                nullable: true
                                type: string
                            type: object
                        required:
                        - patch
                        type: object
                      type: array
                    path:
                      description: Another name for `chart`, which reads better for a folder. Give only one of them.
                      type: string
                    previousNames:
                      description: Names that this component had before. It takes over their records and objects.
                      items:
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      type: array
                    prune:
                      description: 'With `false`, an object that it drops stays on the cluster and leaves the record, as all do when the component is removed. Default: `true`.'
                      nullable: true
                      type: boolean
                    releaseName:
                      description: '`Release.Name` in templates. Default: the component''s name.'
                      maxLength: 53
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    scale:
                      description: Makes the component's record a target for an autoscaler.
                      nullable: true
                      properties:
                        valuesPath:
                          description: The dotted path of the value that sets the replicas, such as `web.replicas`.
                          pattern: ^[^.]+(\.[^.]+)*$
                          type: string
                        workload:
                          description: The rendered workload whose pods the autoscaler measures.
                          properties:
                            kind:
                              description: Its kind, such as `Deployment`.
                              type: string
                            name:
                              description: Its name.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                      required:
                      - valuesPath
                      - workload
                      type: object
                    skipCrds:
                      description: 'Leaves out the `crds` folders of its chart. Default: `false`.'
                      nullable: true
                      type: boolean
                    source:
                      description: 'Its own repository or artifact, in which its `chart`, `valuesFiles` and `crds` are found. Default: the Engine''s.'
                      nullable: true
                      properties:
                        git:
                          description: A git repository.
                          properties:
                            branch:
                              description: A branch to follow.
                              nullable: true
                              type: string
                            commit:
                              description: A commit id.
                              nullable: true
                              pattern: ^[0-9a-fA-F]{7,64}$
                              type: string
                            path:
                              description: 'The folder of the repository that paths start from. Default: its root.'
                              nullable: true
                              type: string
                            secretRef:
                              description: Credentials for the repository.
                              nullable: true
                              properties:
                                name:
                                  description: The name of the Secret.
                                  type: string
                              required:
                              - name
                              type: object
                            semver:
                              description: A version range, such as `^2.1`. The highest tag in it is taken.
                              nullable: true
                              type: string
                            tag:
                              description: A tag.
                              nullable: true
                              type: string
                            url:
                              description: An `https`, `http`, `ssh`, `git` or `file` URL, or `user@host:path`.
                              minLength: 1
                              type: string
                            verify:
                              description: Takes only a commit, or a tag, with an SSH signature by one of the Secret's `allowed_signers`.
                              nullable: true
                              properties:
                                secretRef:
                                  description: The Secret with the public keys.
                                  properties:
                                    name:
                                      description: The name of the Secret.
                                      type: string
                                  required:
                                  - name
                                  type: object
                              required:
                              - secretRef
                              type: object
                          required:
                          - url
                          type: object
                        oci:
                          description: An artifact in an OCI registry, as `flux push artifact` and `oras push` make them.
                          nullable: true
                          properties:
                            digest:
                              description: The digest of its manifest, as `sha256:HEX`.
                              nullable: true
                              pattern: ^sha256:[0-9a-f]{64}$
                              type: string
                            insecure:
                              description: 'Whether the registry speaks plain HTTP. Default: only one on loopback may.'
                              nullable: true
                              type: boolean
                            layerSelector:
                              description: 'Takes one layer of the artifact. Default: each layer that has a file name, or else the first.'
                              nullable: true
                              properties:
                                mediaType:
                                  description: The first layer of this media type is taken.
                                  minLength: 1
                                  type: string
                              required:
                              - mediaType
                              type: object
                            path:
                              description: 'The folder of the artifact that paths start from. Default: its root.'
                              nullable: true
                              type: string
                            secretRef:
                              description: Credentials for the registry.
                              nullable: true
                              properties:
                                name:
                                  description: The name of the Secret.
                                  type: string
                              required:
                              - name
                              type: object
                            semver:
                              description: A version range, such as `^2.1`. The highest tag in it is taken.
                              nullable: true
                              type: string
                            tag:
                              description: A tag to follow.
                              nullable: true
                              type: string
                            url:
                              description: '`oci://host/path`, with no tag or digest.'
                              pattern: ^oci://
                              type: string
                            verify:
                              description: Takes only an artifact with a cosign signature by one of the Secret's `*.pub` keys.
                              nullable: true
                              properties:
                                secretRef:
                                  description: The Secret with the public keys.
                                  properties:
                                    name:
                                      description: The name of the Secret.
                                      type: string
                                  required:
                                  - name
                                  type: object
                              required:
                              - secretRef
                              type: object
                          required:
                          - url
                          type: object
                      type: object
                    substitute:
                      additionalProperties:
                        type: string
                      description: Variables for `${NAME}` in its manifests, unless it is a chart. They win over all others.
                      type: object
                    substituteFrom:
                      description: ConfigMaps and Secrets with variables. They win over all of the engine's, and a later one wins.
                      items:
                        description: A ConfigMap or Secret, each of whose keys is a variable.
                        properties:
                          kind:
                            description: '`ConfigMap` or `Secret`.'
                            enum:
                            - ConfigMap
                            - Secret
                            type: string
                          name:
                            description: Its name.
                            type: string
                          namespace:
                            description: 'Its namespace. With this, an object that a component''s folder renders is read from there, and any other from the cluster. Default: `targetNamespace` on the cluster.'
                            maxLength: 63
                            nullable: true
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          optional:
                            description: 'Whether it may be absent. Default: `false`.'
                            nullable: true
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                    substituteValues:
                      description: 'Replaces `${NAME}` in its inline `values` too. Default: `false`.'
                      nullable: true
                      type: boolean
                    suspend:
                      description: 'Pauses the component: nothing of it is written or pruned until this is taken away. Default: `false`.'
                      nullable: true
                      type: boolean
                    syncOptions:
                      description: 'With `lifecycle: Argo`, sync options such as `Prune=confirm` for each object that does not set them itself.'
                      items:
                        type: string
                      type: array
                    test:
                      description: 'Runs the chart''s test hooks at the end of each install and upgrade, which fails if one of them does. Default: `false`.'
                      nullable: true
                      type: boolean
                    values:
                      description: Values that win over all others.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    valuesFiles:
                      description: Paths of values files. They win over all of the engine's values, and a later one wins.
                      items:
                        type: string
                      type: array
                    valuesFrom:
                      description: Values from ConfigMaps and Secrets. They win over `valuesFiles`.
                      items:
                        description: Values from one key of a ConfigMap or Secret.
                        properties:
                          asSet:
                            description: 'Reads `targetPath` and the text as `helm --set` does, and lets the result win over inline `values`, as Flux does. Default: `false`.'
                            nullable: true
                            type: boolean
                          kind:
                            description: '`ConfigMap` or `Secret`.'
                            enum:
                            - ConfigMap
                            - Secret
                            type: string
                          name:
                            description: Its name.
                            type: string
                          namespace:
                            description: 'Its namespace. With this, an object that a component''s folder renders is read from there, and any other from the cluster. Default: `targetNamespace` on the cluster.'
                            maxLength: 63
                            nullable: true
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          optional:
                            description: 'Whether the object or the key may be absent. Default: `false`.'
                            nullable: true
                            type: boolean
                          targetPath:
                            description: A dotted path, such as `auth.password`, at which the key's text is set as one string. Without it the text is read as a values file.
                            nullable: true
                            type: string
                          valuesKey:
                            description: 'The key to read. Default: `values.yaml`.'
                            nullable: true
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      type: array
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              decryption:
                description: The keys for manifests and values files that are encrypted with SOPS. The command line also uses the user's own.
                nullable: true
                properties:
                  namespace:
                    description: 'The namespace of that Secret. Default: `targetNamespace`.'
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  secretRef:
                    description: A Secret. Each of its keys whose name ends in `.agekey` holds age keys.
                    properties:
                      name:
                        description: The name of the Secret.
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              dependsOn:
                description: Other Engines that the controller waits for before it starts a release of this one.
                items:
                  description: Another Engine on the controller's cluster.
                  properties:
                    name:
                      description: The name of the other Engine.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    readyFor:
                      description: 'How long the other Engine must have been ready without a break, such as `30m`. Default: `0s`.'
                      minLength: 2
                      nullable: true
                      pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$
                      type: string
                    sameRevision:
                      description: 'Takes only a commit at which the other Engine was ready. Without it, the other Engine has to be ready now, at any revision. Default: `false`.'
                      nullable: true
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
              history:
                description: How many releases are stored as snapshots.
                nullable: true
                properties:
                  limit:
                    description: 'The number of releases to keep. The last one that was ready stays too. Default: `10`.'
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                type: object
              include:
                description: The path of an Engine, MultiClusterEngine or MultiClusterHub in the source; `flux:PATH` or `argo:PATH` for what those tools deploy from it; or `cluster:mce/NAME` or `cluster:mch/NAMESPACE/NAME` for an operator's live resource. This spec overlays it.
                nullable: true
                type: string
              interval:
                description: 'How often the controller polls the source, such as `30s` or `1h30m`. Default: `5m`.'
                minLength: 2
                nullable: true
                pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$
                type: string
              kubeConfig:
                description: A remote cluster for the controller to install on.
                nullable: true
                properties:
                  secretRef:
                    description: The Secret that holds the kubeconfig, in `targetNamespace` of the controller's cluster.
                    properties:
                      key:
                        description: 'The key of the kubeconfig. Default: `value`, else `value.yaml`.'
                        nullable: true
                        type: string
                      name:
                        description: The name of the Secret.
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              mode:
                description: '`Apply` installs the release. `Sweep` only deletes what earlier releases left behind, on approval, beside whatever does install it. Default: `Apply`.'
                enum:
                - Apply
                - Sweep
                - null
                nullable: true
                type: string
              notify:
                description: Whom the controller tells of releases, failures, holds and repairs.
                items:
                  description: A service that is told what happens to an Engine.
                  properties:
                    events:
                      description: 'Which of `Applied`, `Ready`, `Failed`, `RolledBack`, `Held`, `Pruned` and `DriftRepaired` to send. Default: all.'
                      items:
                        enum:
                        - Applied
                        - Ready
                        - Failed
                        - RolledBack
                        - Held
                        - Pruned
                        - DriftRepaired
                        type: string
                      type: array
                    secretRef:
                      description: A Secret in `targetNamespace` with the key `address`, and perhaps `token` and `ca.crt`.
                      properties:
                        name:
                          description: The name of the Secret.
                          type: string
                      required:
                      - name
                      type: object
                    type:
                      description: '`Webhook`, `Slack` or `Teams` for a message; `GitHub` or `GitLab` for a commit status.'
                      enum:
                      - Webhook
                      - Slack
                      - Teams
                      - GitHub
                      - GitLab
                      type: string
                  required:
                  - secretRef
                  - type
                  type: object
                maxItems: 10
                type: array
              omit:
                description: Objects to leave out of every component that is not a chart.
                items:
                  description: Selects the objects that match every field given.
                  properties:
                    annotationSelector:
                      description: The same, for annotations.
                      nullable: true
                      type: string
                    group:
                      description: A regular expression for the whole API group.
                      nullable: true
                      type: string
                    kind:
                      description: A regular expression for the whole kind.
                      nullable: true
                      type: string
                    labelSelector:
                      description: A label selector, as `kubectl --selector` takes it.
                      nullable: true
                      type: string
                    name:
                      description: A regular expression for the whole name.
                      nullable: true
                      type: string
                    namespace:
                      description: A regular expression for the whole namespace.
                      nullable: true
                      type: string
                    version:
                      description: A regular expression for the whole API version, without its group.
                      nullable: true
                      type: string
                  type: object
                type: array
              onFailure:
                description: What the controller does about a release that has failed.
                nullable: true
                properties:
                  action:
                    description: '`Stop` leaves the release as far as it came. `Rollback` goes back to the last one that did not fail. Default: `Stop`.'
                    enum:
                    - Stop
                    - Rollback
                    - null
                    nullable: true
                    type: string
                  retries:
                    description: How often the release is tried again before the action is taken.
                    format: int32
                    maximum: 1000000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
              ownerLabel:
                description: 'The label whose value names this engine on each of its objects. Immutable. Default: `backplaneconfig.name`.'
                maxLength: 317
                nullable: true
                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              prune:
                description: What may be deleted without approval.
                nullable: true
                properties:
                  allowKinds:
                    description: Which of `Namespace`, `CustomResourceDefinition`, `PersistentVolume`, `PersistentVolumeClaim`, `HiveConfig` and `ClusterManager` are deleted like any other kind instead of being held.
                    items:
                      type: string
                    nullable: true
                    type: array
                  limit:
                    description: 'Holds every orphan for approval when there are more than this. Default: no limit.'
                    format: int32
                    maximum: 1000000.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  mode:
                    description: '`Automatic` deletes orphans, `Approve` holds them until their digest is approved, and `Never` only keeps them in the record. Default: `Automatic`.'
                    enum:
                    - Automatic
                    - Approve
                    - Never
                    - null
                    nullable: true
                    type: string
                type: object
              serviceAccountName:
                description: A ServiceAccount in `targetNamespace`, impersonated for every read and write of components.
                maxLength: 253
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              source:
                description: Where paths point. Without it they are relative to the Engine's own file.
                nullable: true
                properties:
                  git:
                    description: A git repository.
                    properties:
                      branch:
                        description: A branch to follow.
                        nullable: true
                        type: string
                      commit:
                        description: A commit id.
                        nullable: true
                        pattern: ^[0-9a-fA-F]{7,64}$
                        type: string
                      path:
                        description: 'The folder of the repository that paths start from. Default: its root.'
                        nullable: true
                        type: string
                      secretRef:
                        description: Credentials for the repository.
                        nullable: true
                        properties:
                          name:
                            description: The name of the Secret.
                            type: string
                        required:
                        - name
                        type: object
                      semver:
                        description: A version range, such as `^2.1`. The highest tag in it is taken.
                        nullable: true
                        type: string
                      tag:
                        description: A tag.
                        nullable: true
                        type: string
                      url:
                        description: An `https`, `http`, `ssh`, `git` or `file` URL, or `user@host:path`.
                        minLength: 1
                        type: string
                      verify:
                        description: Takes only a commit, or a tag, with an SSH signature by one of the Secret's `allowed_signers`.
                        nullable: true
                        properties:
                          secretRef:
                            description: The Secret with the public keys.
                            properties:
                              name:
                                description: The name of the Secret.
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: give at most one of branch, tag, commit and semver
                      rule: '[has(self.branch), has(self.tag), has(self.commit), has(self.semver)].filter(x, x).size() <= 1'
                  oci:
                    description: An artifact in an OCI registry, as `flux push artifact` and `oras push` make them.
                    nullable: true
                    properties:
                      digest:
                        description: The digest of its manifest, as `sha256:HEX`.
                        nullable: true
                        pattern: ^sha256:[0-9a-f]{64}$
                        type: string
                      insecure:
                        description: 'Whether the registry speaks plain HTTP. Default: only one on loopback may.'
                        nullable: true
                        type: boolean
                      layerSelector:
                        description: 'Takes one layer of the artifact. Default: each layer that has a file name, or else the first.'
                        nullable: true
                        properties:
                          mediaType:
                            description: The first layer of this media type is taken.
                            minLength: 1
                            type: string
                        required:
                        - mediaType
                        type: object
                      path:
                        description: 'The folder of the artifact that paths start from. Default: its root.'
                        nullable: true
                        type: string
                      secretRef:
                        description: Credentials for the registry.
                        nullable: true
                        properties:
                          name:
                            description: The name of the Secret.
                            type: string
                        required:
                        - name
                        type: object
                      semver:
                        description: A version range, such as `^2.1`. The highest tag in it is taken.
                        nullable: true
                        type: string
                      tag:
                        description: A tag to follow.
                        nullable: true
                        type: string
                      url:
                        description: '`oci://host/path`, with no tag or digest.'
                        pattern: ^oci://
                        type: string
                      verify:
                        description: Takes only an artifact with a cosign signature by one of the Secret's `*.pub` keys.
                        nullable: true
                        properties:
                          secretRef:
                            description: The Secret with the public keys.
                            properties:
                              name:
                                description: The name of the Secret.
                                type: string
                            required:
                            - name
                            type: object
                        required:
                        - secretRef
                        type: object
                    required:
                    - url
                    type: object
                    x-kubernetes-validations:
                    - message: give at most one of tag, digest and semver
                      rule: '[has(self.tag), has(self.digest), has(self.semver)].filter(x, x).size() <= 1'
                type: object
                x-kubernetes-validations:
                - message: give one of git and oci
                  rule: has(self.git) != has(self.oci)
              substitute:
                additionalProperties:
                  type: string
                description: Variables for `${NAME}` in every component that is not a chart. They win over `substituteFrom`.
                type: object
              substituteFrom:
                description: ConfigMaps and Secrets with variables for every component that is not a chart. A later one wins.
                items:
                  description: A ConfigMap or Secret, each of whose keys is a variable.
                  properties:
                    kind:
                      description: '`ConfigMap` or `Secret`.'
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: 'Its namespace. With this, an object that a component''s folder renders is read from there, and any other from the cluster. Default: `targetNamespace` on the cluster.'
                      maxLength: 63
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    optional:
                      description: 'Whether it may be absent. Default: `false`.'
                      nullable: true
                      type: boolean
                  required:
                  - kind
                  - name
                  type: object
                type: array
              suspend:
                description: 'Stops the controller from acting on this Engine. Default: `false`.'
                nullable: true
                type: boolean
              targetNamespace:
                description: The default namespace of the components, and the home of their records. Created if absent. Immutable.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              timeout:
                description: 'Under the controller, a release that is not ready after this long has failed. Default: no limit.'
                minLength: 2
                nullable: true
                pattern: ^([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$
                type: string
              unsetVariables:
                description: 'What a variable with no value and no default is: an `Error`, or `Empty` with a note, as under Flux. Default: `Error`.'
                enum:
                - Error
                - Empty
                - null
                nullable: true
                type: string
              values:
                description: Values for every component. They win over `valuesFrom`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              valuesFiles:
                description: Paths of values files for every component. A later one wins.
                items:
                  type: string
                type: array
              valuesFrom:
                description: Values from ConfigMaps and Secrets for every component. They win over `valuesFiles`.
                items:
                  description: Values from one key of a ConfigMap or Secret.
                  properties:
                    asSet:
                      description: 'Reads `targetPath` and the text as `helm --set` does, and lets the result win over inline `values`, as Flux does. Default: `false`.'
                      nullable: true
                      type: boolean
                    kind:
                      description: '`ConfigMap` or `Secret`.'
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: 'Its namespace. With this, an object that a component''s folder renders is read from there, and any other from the cluster. Default: `targetNamespace` on the cluster.'
                      maxLength: 63
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    optional:
                      description: 'Whether the object or the key may be absent. Default: `false`.'
                      nullable: true
                      type: boolean
                    targetPath:
                      description: A dotted path, such as `auth.password`, at which the key's text is set as one string. Without it the text is read as a values file.
                      nullable: true
                      type: string
                    valuesKey:
                      description: 'The key to read. Default: `values.yaml`.'
                      nullable: true
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
            required:
            - targetNamespace
            type: object
            x-kubernetes-validations:
            - message: targetNamespace is immutable, because the records live there
              rule: self.targetNamespace == oldSelf.targetNamespace
            - message: ownerLabel is immutable, because the installed objects carry it
              rule: '(has(self.ownerLabel) ? self.ownerLabel : ''backplaneconfig.name'') == (has(oldSelf.ownerLabel) ? oldSelf.ownerLabel : ''backplaneconfig.name'')'
          status:
            description: What the controller last saw.
            nullable: true
            properties:
              components:
                description: The state of each component.
                items:
                  properties:
                    message:
                      description: Why it failed.
                      nullable: true
                      type: string
                    name:
                      description: The name of the component.
                      type: string
                    state:
                      description: '`Pending`, `Progressing`, `Ready`, `Failed` or `Removing`.'
                      enum:
                      - Pending
                      - Progressing
                      - Ready
                      - Failed
                      - Removing
                      type: string
                    waitingFor:
                      description: The components and objects that it waits for, each with the reason.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  - state
                  type: object
                type: array
              conditions:
                description: '`Ready`, `Reconciling` and `Stalled`.'
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastHandledReconcile:
                description: The value of the `secateur.dev/reconcile` annotation that this status answers.
                nullable: true
                type: string
              notifications:
                description: The state of each receiver in `notify`.
                items:
                  description: What one receiver has been told, and what it is still to be told.
                  properties:
                    announced:
                      description: The events that still hold, and so are not sent again.
                      items:
                        type: string
                      type: array
                    error:
                      description: Why the last attempt failed.
                      nullable: true
                      type: string
                    pending:
                      description: The notifications that it has not accepted yet, oldest first.
                      items:
                        properties:
                          digest:
                            description: 'Of `Held`: the digest that approves the deletion.'
                            nullable: true
                            type: string
                          event:
                            description: What happened.
                            enum:
                            - Applied
                            - Ready
                            - Failed
                            - RolledBack
                            - Held
                            - Pruned
                            - DriftRepaired
                            type: string
                          id:
                            description: The same at every attempt to send it.
                            type: string
                          message:
                            description: The text for people.
                            type: string
                          revision:
                            description: The revision that it is about, if that is known.
                            nullable: true
                            type: string
                          time:
                            description: When it happened.
                            format: date-time
                            type: string
                        required:
                        - event
                        - id
                        - message
                        - time
                        type: object
                      type: array
                    receiver:
                      description: Its type and the name of its Secret.
                      type: string
                  required:
                  - receiver
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
              pendingPrune:
                description: Objects that are held, or still to be pruned.
                items:
                  properties:
                    action:
                      description: '`prune` or `hold`.'
                      type: string
                    apiVersion:
                      description: The object's API group and version.
                      type: string
                    component:
                      description: The component whose record lists the object.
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
                    reason:
                      description: Why.
                      type: string
                  required:
                  - action
                  - apiVersion
                  - component
                  - kind
                  - name
                  - reason
                  type: object
                type: array
              pruneDigest:
                description: The value of the `secateur.dev/approve` annotation that approves `pendingPrune`.
                nullable: true
                type: string
              revision:
                description: The revision of the source that this status describes.
                nullable: true
                type: string
              revisions:
                description: The revisions that the Engine has run, newest first, for those that depend on it.
                items:
                  description: One revision that an Engine has run, and how long it was ready.
                  properties:
                    generation:
                      description: The last generation of the spec that was applied at this revision.
                      format: int64
                      nullable: true
                      type: integer
                    readySince:
                      description: Since when it was ready without a break. Absent if it was not ready when last seen.
                      format: date-time
                      nullable: true
                      type: string
                    readyUntil:
                      description: When the Engine moved on, or the controller stopped looking.
                      format: date-time
                      nullable: true
                      type: string
                    reference:
                      description: A digest of the repository and of the branch, tag or range that was followed there.
                      type: string
                    revision:
                      description: The revision of the source.
                      type: string
                    startedAt:
                      description: When the Engine took it.
                      format: date-time
                      type: string
                  required:
                  - reference
                  - revision
                  - startedAt
                  type: object
                type: array
            type: object
        required:
        - spec
        title: Engine
        type: object
        x-kubernetes-validations:
        - message: the name is a label value, so it has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
