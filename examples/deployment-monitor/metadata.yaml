name: deployment-monitor
summary: Shows the health of a namespace's Deployments as a Juju status.
description: An example of a charm in TypeScript. It only reads the cluster.
