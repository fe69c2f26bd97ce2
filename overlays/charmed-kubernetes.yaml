# juju deploy charmed-kubernetes --overlay overlays/charmed-kubernetes.yaml --trust
description: Connects Charmed Kubernetes to the OpenStack cloud that its model runs on.
applications:
  # Octavia takes its place.
  kubeapi-load-balancer: null
  kubernetes-control-plane:
    options:
      # The CSI node plugin mounts volumes on the host.
      allow-privileged: "true"
  openstack-integrator:
    charm: ../openstack-integrator_amd64.charm
    num_units: 1
    trust: true
    options:
      storage-class-default: true
      # Set it to ovn, with lb-method: SOURCE_IP_PORT, on a cloud without amphorae.
      lb-provider: ""
      # Set it if some nodes are not OpenStack servers. docs/how-to/tuning.md has more such options.
      node-selector: ""
relations:
  - [openstack-integrator:kube-control, kubernetes-control-plane:kube-control]
  - [openstack-integrator:certificates, easyrsa:client]
  - [openstack-integrator:external-cloud-provider, kubernetes-control-plane:external-cloud-provider]
  - [openstack-integrator:lb-consumers, kubernetes-control-plane:loadbalancer-external]
