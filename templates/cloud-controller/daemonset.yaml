apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: openstack-cloud-controller-manager
  namespace: kube-system
  labels:
    k8s-app: openstack-cloud-controller-manager
spec:
  selector:
    matchLabels:
      k8s-app: openstack-cloud-controller-manager
  # Before the next pod goes, its Lease must have expired (15 s), been taken (2 s), and its new holder have settled.
  minReadySeconds: 30
  revisionHistoryLimit: 2
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        k8s-app: openstack-cloud-controller-manager
        juju.io/application: ${application}
    spec:
      serviceAccountName: cloud-controller-manager
      priorityClassName: system-cluster-critical
      # It starts before the pod network and cluster DNS do. On the host's network, ClusterFirst means the node's DNS.
      hostNetwork: true
      dnsPolicy: ClusterFirst
      securityContext:
        runAsUser: 1001
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: ${nodeRequirements}
      tolerations:
        - { key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists, effect: NoSchedule }
        # A network plugin may keep a node from being Ready until the node has its addresses.
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule }
        # Only the cloud controller lifts this one, once a server is back.
        - { key: node.cloudprovider.kubernetes.io/shutdown, operator: Exists, effect: NoSchedule }
        # Cilium, and Istio after it, lift theirs once the pod network is up, which needs the node's addresses.
        - { key: node.cilium.io/agent-not-ready, operator: Exists }
        - { key: cni.istio.io/not-ready, operator: Exists }
        # Cluster API and Karpenter lift theirs once they have found the node by its provider id.
        - { key: node.cluster.x-k8s.io/uninitialized, operator: Exists }
        - { key: karpenter.sh/unregistered, operator: Exists }
        - ${tolerations}
      containers:
        - name: openstack-cloud-controller-manager
          image: ${registry}/provider-os/openstack-cloud-controller-manager:${release}
          args:
            - /bin/openstack-cloud-controller-manager
            - --cluster-name=$(CLUSTER_NAME)
            - --cloud-config=$(CLOUD_CONFIG)
            - --cloud-provider=openstack
            - --use-service-account-credentials=false
            - --bind-address=127.0.0.1
            - ${noWebhookFlag}
          env:
            - { name: CLOUD_CONFIG, value: /etc/config/cloud.conf }
            - { name: CLUSTER_NAME, value: "${clusterName}" }
            # The host's roots are added to the image's. On some hosts they are only links that lead nowhere in here.
            - { name: SSL_CERT_DIR, value: "/etc/ssl/certs:/host/etc/ssl/certs" }
          securityContext:
            runAsNonRoot: true
            runAsGroup: 1001
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          resources:
            requests:
              cpu: 200m
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - { name: cloud-config-volume, mountPath: /etc/config, readOnly: true }
            - { name: ca-certs, mountPath: /host/etc/ssl/certs, readOnly: true }
      volumes:
        - { name: cloud-config-volume, secret: { secretName: "${configSecret}" } }
        - { name: ca-certs, hostPath: { path: /etc/ssl/certs, type: DirectoryOrCreate } }
