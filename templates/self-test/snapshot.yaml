apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: ${name}
driver: ${driver}
deletionPolicy: Delete
parameters: ${parameters}
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshot
metadata:
  name: ${name}
  namespace: kube-system
spec:
  volumeSnapshotClassName: ${name}
  source: { persistentVolumeClaimName: "${name}" }
