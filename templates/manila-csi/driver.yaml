apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: nfs.manila.csi.openstack.org
spec:
  attachRequired: false
  podInfoOnMount: false
  # Pods share the files, so one pod's fsGroup must not take them from the others.
  fsGroupPolicy: None
