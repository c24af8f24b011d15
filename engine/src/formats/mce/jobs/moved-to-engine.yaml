{{- /*
The engine installs these under the names that the hub gave them. It puts no label on a CRD, and none
on an object that it finds in its way, so the hub's labels alone may remain on one that is in use.
*/}}
{{- $name := "open-cluster-management:cluster-permission:cluster-permission" }}
{{- range $object := list
  (list "rbac.authorization.k8s.io/v1" "ClusterRole" $name)
  (list "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" $name)
  (list "apiextensions.k8s.io/v1" "CustomResourceDefinition" "clusterpermissions.rbac.open-cluster-management.io")
}}
---
apiVersion: {{ index $object 0 }}
kind: {{ index $object 1 }}
metadata:
  name: {{ index $object 2 }}
  annotations:
    secateur.dev/skip: it moved to the multicluster engine in 2.17
{{- end }}
