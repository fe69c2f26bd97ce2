apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: ${name}
  namespace: kube-system
  annotations:
    volume.kubernetes.io/selected-node: ${node}
spec:
  storageClassName: ${storageClass}
  accessModes: ["${accessMode}"]
  resources:
    requests: { storage: 1Gi }
