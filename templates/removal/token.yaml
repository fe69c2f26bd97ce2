# Rendered once its account exists: Kubernetes deletes a token that has none.
apiVersion: v1
kind: Secret
metadata:
  name: ${tokenName}
  namespace: kube-system
  annotations:
    kubernetes.io/service-account.name: ${name}
  ownerReferences:
    - { apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: "${name}", uid: "${roleUid}" }
type: kubernetes.io/service-account-token
