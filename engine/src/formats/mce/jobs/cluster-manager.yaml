{{- $version := .Values.operator.version }}
{{- $from217 := or (not $version) (semverCompare ">=2.17" $version) }}
{{- $from50 := or (not $version) (semverCompare ">=5.0" $version) }}
{{- $maestro := has "maestro-preview" .Values.operator.enabled }}
apiVersion: operator.open-cluster-management.io/v1
kind: ClusterManager
metadata:
  name: cluster-manager
spec:
  addOnManagerImagePullSpec: {{ .Values.global.imageOverrides.addon_manager | toJson }}
  placementImagePullSpec: {{ .Values.global.imageOverrides.placement | toJson }}
  registrationImagePullSpec: {{ .Values.global.imageOverrides.registration | toJson }}
  workImagePullSpec: {{ .Values.global.imageOverrides.work | toJson }}
  deployOption: {mode: Default}
  nodePlacement:
    tolerations: {{ include "tolerations" . }}
    {{- with .Values.hubconfig.nodeSelector }}
    nodeSelector: {{ toJson . }}
    {{- end }}
  {{- if $from217 }}
  placementConfiguration:
    featureGates: [{feature: PlacementDebugServer, mode: Enable}]
  {{- end }}
  {{- if or $from50 $maestro }}
  registrationConfiguration:
    {{- if $from50 }}
    featureGates:
    - {feature: NetworkPolicies, mode: {{ ternary "Enable" "Disable" .Values.global.networkPolicies.enabled }}}
    {{- end }}
    {{- if $maestro }}
    registrationDrivers: [{authType: csr}, {authType: grpc}]
    {{- end }}
  {{- end }}
  {{- if $maestro }}
  serverConfiguration:
    imagePullSpec: {{ .Values.global.imageOverrides.cloudevents_conductor | toJson }}
    endpointsExposure:
    - protocol: grpc
      grpc:
        type: hostname
        hostname:
          host: {{ print "grpc-server-open-cluster-management-hub." .Values.hubconfig.clusterIngressDomain | toJson }}
  {{- end }}
