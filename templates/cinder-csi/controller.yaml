apiVersion: apps/v1
kind: Deployment
metadata:
  name: csi-cinder-controllerplugin
  namespace: kube-system
spec:
  replicas: ${replicas}
  selector:
    matchLabels:
      app: csi-cinder-controllerplugin
  minReadySeconds: ${readySeconds}
  revisionHistoryLimit: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels:
        app: csi-cinder-controllerplugin
        juju.io/application: ${application}
    spec:
      serviceAccountName: csi-cinder-controller-sa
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
            matchLabels: { app: csi-cinder-controllerplugin }
          matchLabelKeys: [pod-template-hash]
      tolerations:
        # A replica leaves a dead node after one minute, not five.
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60 }
        - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60 }
        - ${tolerations}
      containers:
        - name: csi-attacher
          image: ${registry}/sig-storage/csi-attacher:${attacher}
          args:
            - --csi-address=$(ADDRESS)
            - --timeout=3m
            - --leader-election=true
            - --default-fstype=ext4
          env: &socket-address
            - { name: ADDRESS, value: /var/lib/csi/sockets/pluginproxy/csi.sock }
          # All six are one user, since only its owner may use the plugin's socket.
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
          volumeMounts: &socket-mount
            - { name: socket-dir, mountPath: /var/lib/csi/sockets/pluginproxy/ }
        - name: csi-provisioner
          image: ${registry}/sig-storage/csi-provisioner:${provisioner}
          args:
            - --csi-address=$(ADDRESS)
            - --timeout=3m
            - --leader-election=true
            - --default-fstype=ext4
            - --feature-gates=Topology=${topology}
            - --extra-create-metadata
          env: *socket-address
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *socket-mount
        - name: csi-snapshotter
          image: ${registry}/sig-storage/csi-snapshotter:${snapshotter}
          args:
            - --csi-address=$(ADDRESS)
            - --timeout=3m
            - --leader-election=true
            - --extra-create-metadata
          env: *socket-address
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *socket-mount
        - name: csi-resizer
          image: ${registry}/sig-storage/csi-resizer:${resizer}
          args:
            - --csi-address=$(ADDRESS)
            - --timeout=3m
            - --leader-election=true
            - --handle-volume-inuse-error=false
          env: *socket-address
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *socket-mount
        - name: liveness-probe
          image: ${registry}/sig-storage/livenessprobe:${liveness}
          args:
            - --csi-address=$(ADDRESS)
          env: *socket-address
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts: *socket-mount
        - name: cinder-csi-plugin
          image: ${registry}/provider-os/cinder-csi-plugin:${release}
          args:
            - /bin/cinder-csi-plugin
            - --endpoint=$(CSI_ENDPOINT)
            - --cloud-config=$(CLOUD_CONFIG)
            - --cluster=$(CLUSTER_NAME)
            - ${pvcAnnotationsFlag}
          env:
            - { name: CSI_ENDPOINT, value: "unix://csi/csi.sock" }
            - { name: CLOUD_CONFIG, value: /etc/config/cloud.conf }
            - { name: CLUSTER_NAME, value: "${clusterName}" }
          ports:
            - { name: healthz, containerPort: 9808, protocol: TCP }
          livenessProbe:
            httpGet: { path: /healthz, port: healthz }
            initialDelaySeconds: 10
            periodSeconds: 60
            timeoutSeconds: 10
            failureThreshold: 5
          securityContext: *restricted
          resources: *requests
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: socket-dir, mountPath: /csi }
            - { name: secret-cinderplugin, mountPath: /etc/config, readOnly: true }
      volumes:
        - { name: socket-dir, emptyDir: {} }
        - { name: secret-cinderplugin, secret: { secretName: "${configSecret}" } }
