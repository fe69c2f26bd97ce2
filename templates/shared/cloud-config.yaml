apiVersion: v1
kind: Secret
metadata:
  name: cloud-config
  namespace: kube-system
  annotations:
    # Whoever can read this can read the password too. The copy outlives a killed hook and a redeployment.
    openstack-integrator.juju.io/digest-key: ${digestKey}
type: Opaque
data:
  cloud.conf: ${cloudConf}
  endpoint-ca.cert: ${ca}
