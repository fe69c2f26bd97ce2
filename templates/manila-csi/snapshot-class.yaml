# Left out where the cluster does not serve this API.
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata:
  name: ${snapshotClass}
driver: nfs.manila.csi.openstack.org
deletionPolicy: Delete
parameters: ${snapshotParameters}
