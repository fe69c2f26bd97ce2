name: openstack-integrator
display-name: OpenStack Integrator
summary: Connects a Kubernetes cluster to OpenStack, and says truthfully whether that works.
description: |
  Runs the OpenStack cloud controller manager and Cinder CSI in a Kubernetes cluster, rolls their pods when
  their configuration changes, and reports the pods' real state with its cause. It also passes OpenStack
  credentials to other charms and builds the API server's load balancer in Octavia.
tags: [openstack, kubernetes, integration]
assumes:
  - juju >= 3.6.11
provides:
  clients:
    interface: openstack-integration
    optional: true
  cos-agent:
    interface: cos_agent
    optional: true
  credentials:
    interface: keystone-credentials
    optional: true
  external-cloud-provider:
    interface: external_cloud_provider
    optional: true
    limit: 1
  lb-consumers:
    interface: loadbalancer
    optional: true
  loadbalancer:
    interface: public-address
    optional: true
requires:
  kube-control:
    interface: kube-control
    optional: true
    limit: 1
  certificates:
    interface: tls-certificates
    optional: true
peers:
  peers:
    interface: openstack_integrator_peers
resources:
  openstackclients:
    type: file
    filename: openstackclients.snap
    description: Unused. It is declared so that commands and bundles that name it keep working.
