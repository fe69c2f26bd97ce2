# Only for several replicas. One may always go, and so may any that is not ready.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: csi-manila-controllerplugin
  namespace: kube-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app: csi-manila-controllerplugin
