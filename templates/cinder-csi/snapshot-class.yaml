# Left out where the cluster does not serve this API.
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: csi-cinder-snapshots
driver: cinder.csi.openstack.org
deletionPolicy: Delete
# Cinder otherwise refuses to snapshot a volume that is attached.
parameters: { force-create: "true" }
