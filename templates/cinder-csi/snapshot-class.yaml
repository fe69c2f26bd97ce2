# Rendered once for each class, and left out where the cluster does not serve this API.
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: ${name}
  annotations: ${annotations}
driver: cinder.csi.openstack.org
deletionPolicy: ${deletionPolicy}
parameters:
  # Cinder otherwise refuses to snapshot a volume that is attached.
  force-create: "true"
  type: ${type}
