apiVersion: v1
kind: ServiceAccount
metadata:
  name: cloud-controller-manager
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:cloud-controller-manager
rules:
  # It initialises nodes, taints those that are shut down, and deletes those that Nova lacks.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, update, patch, delete]
  - apiGroups: [""]
    resources: [nodes/status, services/status]
    verbs: [patch]
  # It notes each load balancer's id and address on its Service.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, patch]
  # Its health and metrics port reads the client CAs from here, and it exits if it cannot.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["${lease}"]
    verbs: [get, update]
  # RBAC cannot limit `create` by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:cloud-controller-manager
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:cloud-controller-manager" }
subjects:
  - { kind: ServiceAccount, name: cloud-controller-manager, namespace: kube-system }
