# The node plugin's image is on every node.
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
      command: ${write}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: &data
        - { name: data, mountPath: /data }
    - name: read
      image: ${image}
      command: ${read}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts: *data
  containers:
    # It keeps the volume mounted while that is expanded.
    - name: hold
      image: ${image}
      command: ${hold}
      volumeMounts: *data
  volumes:
    - { name: data, persistentVolumeClaim: { claimName: "${name}" } }
