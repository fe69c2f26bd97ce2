# The node plugin's image is on every node. It has no shell in older releases, so its disk tools write and read.
apiVersion: v1
kind: Pod
metadata:
  name: ${name}
  namespace: kube-system
spec:
  serviceAccountName: ${serviceAccount}
  automountServiceAccountToken: false
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  imagePullSecrets: ${imagePullSecrets}
  affinity: ${affinity}
  tolerations: ${tolerations}
  initContainers:
    - name: write
      image: ${image}
      command: [/sbin/mke2fs, -q, -F, -L, "${label}", /data/probe, "1024"]
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: &data
        - { name: data, mountPath: /data }
    - name: read
      image: ${image}
      command: [/sbin/blkid, -c, /dev/null, -t, "LABEL=${label}", /data/probe]
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: *data
  containers:
    # It keeps the volume mounted while that is expanded.
    - name: hold
      image: ${image}
      command: [/bin/findmnt, --poll]
      volumeMounts: *data
  volumes:
    - { name: data, persistentVolumeClaim: { claimName: "${name}" } }
