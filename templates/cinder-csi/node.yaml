apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: csi-cinder-nodeplugin
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: csi-cinder-nodeplugin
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
        app: csi-cinder-nodeplugin
        juju.io/application: ${application}
    spec:
      serviceAccountName: csi-cinder-node-sa
      automountServiceAccountToken: false
      priorityClassName: system-node-critical
      hostNetwork: true
      affinity: ${nodeAffinity}
      tolerations:
        - operator: Exists
      containers:
        - name: node-driver-registrar
          image: ${registry}/sig-storage/csi-node-driver-registrar:${registrar}
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=${kubeletDir}/plugins/cinder.csi.openstack.org/csi.sock
          env:
            - name: KUBE_NODE_NAME
              valueFrom:
                fieldRef: { apiVersion: v1, fieldPath: spec.nodeName }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: socket-dir, mountPath: /csi }
            - { name: registration-dir, mountPath: /registration }
        - name: liveness-probe
          image: ${registry}/sig-storage/livenessprobe:${liveness}
          args:
            - --csi-address=/csi/csi.sock
            # On the host's network its default is every address of the node.
            - --http-endpoint=127.0.0.1:9808
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: socket-dir, mountPath: /csi }
        - name: cinder-csi-plugin
          image: ${registry}/provider-os/cinder-csi-plugin:${release}
          args:
            - /bin/cinder-csi-plugin
            - --endpoint=$(CSI_ENDPOINT)
            - --cloud-config=$(CLOUD_CONFIG)
            - ${loginFlags}
          env:
            - { name: CSI_ENDPOINT, value: "unix://csi/csi.sock" }
            - { name: CLOUD_CONFIG, value: /etc/config/cloud.conf }
          securityContext:
            privileged: true
            allowPrivilegeEscalation: true
            capabilities:
              add: [SYS_ADMIN]
          ports:
            - { name: healthz, containerPort: 9808, protocol: TCP }
          livenessProbe:
            httpGet: { host: 127.0.0.1, path: /healthz, port: healthz }
            initialDelaySeconds: 10
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 5
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: socket-dir, mountPath: /csi }
            # At the host's own path, because the kubelet names its mount points by it.
            - { name: kubelet-dir, mountPath: "${kubeletDir}", mountPropagation: Bidirectional }
            - { name: pods-probe-dir, mountPath: /dev, mountPropagation: HostToContainer }
            - { name: secret-cinderplugin, mountPath: /etc/config, readOnly: true }
      volumes:
        - name: socket-dir
          hostPath: { path: "${kubeletDir}/plugins/cinder.csi.openstack.org", type: DirectoryOrCreate }
        - { name: registration-dir, hostPath: { path: "${kubeletDir}/plugins_registry/", type: Directory } }
        - { name: kubelet-dir, hostPath: { path: "${kubeletDir}", type: Directory } }
        - { name: pods-probe-dir, hostPath: { path: /dev, type: Directory } }
        - { name: secret-cinderplugin, secret: { secretName: "${configSecret}" } }
