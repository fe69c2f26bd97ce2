# Rendered once for each class.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: ${name}
  annotations:
    storageclass.kubernetes.io/is-default-class: ${isDefault}
provisioner: nfs.manila.csi.openstack.org
parameters: ${parameters}
reclaimPolicy: ${reclaimPolicy}
volumeBindingMode: ${bindingMode}
mountOptions: ${mountOptions}
allowVolumeExpansion: ${allowExpansion}
