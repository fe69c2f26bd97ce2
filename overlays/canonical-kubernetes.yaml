# For a bundle with an application k8s. Juju's fan network takes the port of Cilium's tunnel, so turn it off first:
#   juju model-config container-networking-method=local fan-config=
#   juju deploy ./BUNDLE.yaml --overlay overlays/canonical-kubernetes.yaml --trust
description: Connects Canonical Kubernetes to the OpenStack cloud that its model runs on.
applications:
  k8s:
    options:
      # Cinder provides the default class instead.
      local-storage-enabled: false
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
  - [openstack-integrator:kube-control, k8s:kube-control]
  - [openstack-integrator:external-cloud-provider, k8s:external-cloud-provider]
  - [openstack-integrator:lb-consumers, k8s:external-load-balancer]
