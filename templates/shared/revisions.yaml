# Rendered once for each component. No pod mounts it: see "Stored state" in docs/explanation/architecture.md.
apiVersion: v1
kind: Secret
metadata:
  name: ${name}
  namespace: kube-system
type: Opaque
data:
  revisions.json.gz: ${revisions}
  signature: ${signature}
