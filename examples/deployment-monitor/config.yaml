options:
  server:
    type: string
    description: The URL of a Kubernetes API that needs no login, such as the one that `kubectl proxy` prints.
  namespace:
    type: string
    default: default
    description: The namespace whose Deployments are judged.
