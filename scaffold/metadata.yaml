name: my-charm
summary: Runs a web server in Kubernetes.
description: Runs a web server in Kubernetes, and shows its true health as the status.
assumes:
  - juju >= 3.6
