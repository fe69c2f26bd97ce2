apiVersion: apps/v1
kind: Deployment
metadata:
  name: csi-manila-controllerplugin
  namespace: kube-system
spec:
  replicas: ${replicas}
  selector:
    matchLabels:
      app: csi-manila-controllerplugin
  minReadySeconds: ${readySeconds}
  revisionHistoryLimit: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels:
        app: csi-manila-controllerplugin
        juju.io/application: ${application}
    spec:
      serviceAccountName: csi-manila-controller-sa
      priorityClassName: system-cluster-critical
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: ${requiredNodes}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - { key: node-role.kubernetes.io/control-plane, operator: Exists }
      # Replicas share a node only once every node that takes them has one.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: { app: csi-manila-controllerplugin }
          matchLabelKeys: [pod-template-hash]
      tolerations:
        # A replica leaves a dead node after one minute, not five.
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60 }
        - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60 }
        - ${tolerations}
      containers:
        # It mounts nothing here. The Manila plugin passes each sidecar's probe on to it.
        - name: nfs-plugin
          image: ${registry}/sig-storage/nfsplugin:${nfs}
          args:
            - --endpoint=unix:///csi/nfs.sock
            - --nodeid=controller
          # All five are one user, since only its owner may use a plugin's socket.
          securityContext: &restricted
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          resources: &requests
            requests: { cpu: 10m, memory: 32Mi }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: &sockets
            - { name: socket-dir, mountPath: /csi }
        - name: manila-csi-plugin
          image: ${registry}/provider-os/manila-csi-plugin:${release}
          command: [/bin/manila-csi-plugin]
          args:
            - --endpoint=unix:///csi/csi.sock
            - --fwdendpoint=unix:///csi/nfs.sock
            - --drivername=nfs.manila.csi.openstack.org
            - --share-protocol-selector=NFS
            - --provide-node-service=false
            - --cluster-id=$(CLUSTER_NAME)
            - ${pvcAnnotationsFlag}
          env:
            - { name: CLUSTER_NAME, value: "${clusterName}" }
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *sockets
        - name: csi-provisioner
          image: ${registry}/sig-storage/csi-provisioner:${provisioner}
          args:
            - --csi-address=/csi/csi.sock
            - --timeout=3m
            - --leader-election=true
            - --extra-create-metadata
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *sockets
        - name: csi-snapshotter
          image: ${registry}/sig-storage/csi-snapshotter:${snapshotter}
          args:
            - --csi-address=/csi/csi.sock
            - --timeout=3m
            - --leader-election=true
            - --extra-create-metadata
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *sockets
        - name: csi-resizer
          image: ${registry}/sig-storage/csi-resizer:${resizer}
          args:
            - --csi-address=/csi/csi.sock
            - --timeout=3m
            - --leader-election=true
            - --handle-volume-inuse-error=false
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *sockets
      volumes:
        - { name: socket-dir, emptyDir: {} }
