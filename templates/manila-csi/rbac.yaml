apiVersion: v1
kind: ServiceAccount
metadata:
  name: csi-manila-controller-sa
  namespace: kube-system
---
# It has no rights, since the kubelet hands the login to the plugin. It is where an operator puts pull secrets.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: csi-manila-node-sa
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: csi-manila-controller-role
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: ["${loginSecret}"]
    verbs: [get]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list, watch, create, delete, patch, "${olderUpdate}"]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [persistentvolumeclaims/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [get, list, watch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [get, list, watch, patch, "${olderUpdate}"]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents/status]
    verbs: [update, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["${leases}"]
    verbs: [get, update]
  # RBAC cannot limit `create` by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: csi-manila-controller-binding
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: csi-manila-controller-role }
subjects:
  - { kind: ServiceAccount, name: csi-manila-controller-sa, namespace: kube-system }
