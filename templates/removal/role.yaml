# The charm's own access ends before its stop hook. This role may do no more than clean up.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ${name}
rules:
  - apiGroups: [""]
    resources: [pods, services, persistentvolumes, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ${leases}
    verbs: [get, delete]
  - ${rulesByName}
