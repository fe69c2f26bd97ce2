# Rendered once for each workload. Its name holds a keyed digest of its data.
apiVersion: v1
kind: Secret
metadata:
  name: ${name}
  namespace: kube-system
type: Opaque
immutable: true
data:
  cloud.conf: ${cloudConf}
  endpoint-ca.cert: ${ca}
  http-proxy: ${httpProxy}
  https-proxy: ${httpsProxy}
