apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: csi-manila-nodeplugin
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: csi-manila-nodeplugin
  # A pod is ready even if no kubelet finds its driver. The charm sees that after 10 s, and must act before the next pod goes.
  minReadySeconds: 30
  revisionHistoryLimit: 2
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app: csi-manila-nodeplugin
        juju.io/application: ${application}
    spec:
      serviceAccountName: csi-manila-node-sa
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      # A mount then comes from the node's address, which the share admits, and outlives this pod.
      hostNetwork: true
      affinity: ${nodeAffinity}
      tolerations:
        - operator: Exists
      containers:
        - name: nfs-plugin
          image: ${registry}/sig-storage/nfsplugin:${nfs}
          args:
            - --endpoint=unix:///nfs/nfs.sock
            - --nodeid=$(NODE_NAME)
          env: &node-name
            - name: NODE_NAME
              valueFrom:
                fieldRef: { apiVersion: v1, fieldPath: spec.nodeName }
          securityContext: { privileged: true }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: nfs-socket-dir, mountPath: /nfs }
            # At the host's own path, because the kubelet names its mount points by it.
            - { name: kubelet-dir, mountPath: "${kubeletDir}", mountPropagation: Bidirectional }
        - name: manila-csi-plugin
          image: ${registry}/provider-os/manila-csi-plugin:${release}
          command: [/bin/manila-csi-plugin]
          args:
            - --endpoint=unix:///csi/csi.sock
            - --fwdendpoint=unix:///nfs/nfs.sock
            - --drivername=nfs.manila.csi.openstack.org
            - --share-protocol-selector=NFS
            - --provide-controller-service=false
            - ${nodeIdFlag}
          env: *node-name
          # It mounts the config drive to learn its server's id.
          securityContext: { privileged: true }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: socket-dir, mountPath: /csi }
            - { name: nfs-socket-dir, mountPath: /nfs }
        - name: node-driver-registrar
          image: ${registry}/sig-storage/csi-node-driver-registrar:${registrar}
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=${kubeletDir}/plugins/nfs.manila.csi.openstack.org/csi.sock
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: socket-dir, mountPath: /csi }
            - { name: registration-dir, mountPath: /registration }
      volumes:
        - name: socket-dir
          hostPath: { path: "${kubeletDir}/plugins/nfs.manila.csi.openstack.org", type: DirectoryOrCreate }
        - { name: nfs-socket-dir, emptyDir: {} }
        - { name: registration-dir, hostPath: { path: "${kubeletDir}/plugins_registry/", type: Directory } }
        - { name: kubelet-dir, hostPath: { path: "${kubeletDir}", type: Directory } }
