apiVersion: v1
kind: Service
metadata:
  name: ${name}
  namespace: kube-system
  annotations:
    service.beta.kubernetes.io/openstack-internal-load-balancer: ${isInternal}
spec:
  type: LoadBalancer
  ports:
    - { name: test, port: 80 }
