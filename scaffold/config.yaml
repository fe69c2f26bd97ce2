options:
  kubeconfig:
    type: string
    description: Access to the cluster. A unit that runs in a pod needs none, and uses its own cluster.
  namespace:
    type: string
    description: Where the objects go. By default the namespace of the kubeconfig's context, or of the unit's pod.
  image:
    type: string
    default: docker.io/library/nginx:1.29
    description: The image of the web server.
  replicas:
    type: int
    default: 2
    description: How many pods serve the page.
  greeting:
    type: string
    default: Hello
    description: The page that is served. A change rolls the pods.
