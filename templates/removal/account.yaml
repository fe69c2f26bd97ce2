# The role owns these, so one last request removes the access that makes it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ${name}
  namespace: kube-system
  ownerReferences:
    - { apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "${name}", uid: "${roleUid}" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ${name}
  ownerReferences:
    - { apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "${name}", uid: "${roleUid}" }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${name}" }
subjects:
  - { kind: ServiceAccount, name: "${name}", namespace: kube-system }
