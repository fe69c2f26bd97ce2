# Every volume and snapshot names this Secret, and cannot be changed. So its name never changes either.
apiVersion: v1
kind: Secret
metadata:
  name: ${name}
  namespace: kube-system
type: Opaque
data: ${data}
