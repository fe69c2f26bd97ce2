options:
  # Cluster access
  kubeconfig-secret:
    type: secret
    description: >-
      A Juju secret whose key `kubeconfig` holds a kubeconfig. Wins over `kubeconfig` and the kube-control relation.
  kubeconfig:
    type: string
    description: >-
      A kubeconfig with a token or a client certificate, as text or base64. Wins over the kube-control relation.

  # OpenStack credentials
  credentials-secret:
    type: secret
    description: >-
      A Juju secret with the key `credentials`, or with keys named like the single options, such as `password`. Each
      key wins over the option of its name.
  credentials:
    type: string
    default: ""
    description: >-
      A clouds.yaml, openrc, Juju credentials.yaml, cloud.conf or JSON object, as text or base64. Wins over `juju
      trust`; the single options win over it, field by field.
  cloud:
    type: string
    default: ""
    description: >-
      The entry to take from a clouds.yaml or credentials.yaml that has several.
  auth-url:
    type: string
    default: ""
    description: >-
      Keystone's URL, with or without /v3.
  region:
    type: string
    default: ""
    description: >-
      The OpenStack region.
  username:
    type: string
    default: ""
    description: >-
      The user's name.
  password:
    type: string
    default: ""
    description: >-
      The user's password.
  project-name:
    type: string
    default: ""
    description: >-
      The project's name.
  project-id:
    type: string
    default: ""
    description: >-
      The project's id, which makes its name and domain needless.
  user-domain-name:
    type: string
    default: ""
    description: >-
      The name of the user's domain.
  user-domain-id:
    type: string
    default: ""
    description: >-
      The id of the user's domain. Wins over its name.
  project-domain-name:
    type: string
    default: ""
    description: >-
      The name of the project's domain.
  project-domain-id:
    type: string
    default: ""
    description: >-
      The id of the project's domain. Wins over its name.
  domain-name:
    type: string
    default: ""
    description: >-
      The domain of the user and of the project, where they have none of their own.
  domain-id:
    type: string
    default: ""
    description: >-
      Like `domain-name`, by id.
  application-credential-id:
    type: string
    default: ""
    description: >-
      Log in with this application credential instead of a password.
  application-credential-secret:
    type: string
    default: ""
    description: >-
      The application credential's secret.
  endpoint-tls-ca:
    type: string
    default: ""
    description: >-
      The CA, or chain of CAs, of the OpenStack APIs, as PEM or base64 of PEM. It replaces the system's roots.
  tls-insecure:
    type: boolean
    default: false
    description: >-
      Skip TLS checks towards OpenStack, in the charm and in the pods.
  verify-credentials:
    type: boolean
    default: true
    description: >-
      Try changed credentials on Keystone before they reach the cluster or a client, and again every hour. Turn it
      off if only the cluster can reach Keystone.
  web-proxy-enable:
    type: boolean
    default: false
    description: >-
      Reach OpenStack through the model's juju-http-proxy and juju-https-proxy, from the charm and from the pods.

  # Workloads
  enable-cloud-controller:
    type: boolean
    default: true
    description: >-
      Run the cloud controller manager. Turning it off deletes its objects.
  enable-cinder-csi:
    type: boolean
    default: true
    description: >-
      Run Cinder CSI. Turning it off deletes its objects and storage classes, but no volume.
  enable-manila-csi:
    type: boolean
    default: false
    description: >-
      Run Manila CSI, for shared volumes over NFS. Workers that mount one receive the login, so it must not be the
      model's own password. Turning it off deletes its objects and storage classes, but no share.
  manager-release:
    type: string
    description: >-
      The cloud controller's release, such as v1.34.1 or 1.34. Unset, it follows the cluster's version. The
      list-versions action shows the choices.
  storage-release:
    type: string
    description: >-
      Like `manager-release`, for Cinder CSI and Manila CSI.
  image-registry:
    type: string
    description: >-
      The registry of all images, as host[:port][/path]. Unset, it is kube-control's registry-location, or else the
      Kubernetes project's own.
  cluster-name:
    type: string
    default: ""
    description: >-
      The name in the cluster's Octavia load balancers. After a change the cloud controller renames each one whose Service
      has its id annotation, and loses any other. Empty, it is the name that the
      controller already has, else kube-control's cluster-tag, else one derived from the cluster's identity.
  controller-node-selector:
    type: string
    default: ""
    description: >-
      Where the cloud controller and the CSI controller run: labels as key=value or key, separated by commas. Empty,
      the cloud controller needs node-role.kubernetes.io/control-plane and the CSI controller prefers it.
  node-selector:
    type: string
    default: ""
    description: >-
      Which nodes are OpenStack servers, as a Kubernetes label selector such as `cloud=openstack` or `!bare-metal`.
      Other nodes get no pod of ours and are not judged. Empty, it is every node but Windows nodes and virtual
      kubelets, which are always left out.
  tolerations:
    type: string
    default: ""
    description: >-
      Further taints that the controllers tolerate, as `kubectl taint` takes them (key=value:Effect, separated by
      commas), or a YAML list of tolerations. At most 16 KiB.
  csi-controller-replicas:
    type: int
    default: 1
    description: >-
      How many controllers each CSI driver runs, from 1 to 9. More than one are spread over nodes, and get a disruption budget.
  images:
    type: string
    default: ""
    description: >-
      A YAML map from a container's name to a whole image reference, with a tag or a digest. It wins over
      image-registry. At most 16 KiB.
  image-pull-secrets:
    type: string
    default: ""
    description: >-
      The names of up to 20 Secrets in kube-system with which to pull the images, separated by commas.
  extra-args:
    type: string
    default: ""
    description: >-
      A YAML map from a container's name to a list of further arguments, each as --name or --name=value. At most
      16 KiB.
  log-verbosity:
    type: int
    default: 1
    description: >-
      The programs' --v, from 0 to 10.
  patches:
    type: string
    default: ""
    description: >-
      A YAML list of partial objects, each with `kind` and `metadata.name`. Each is merged into the charm's object of
      that name, as `kubectl patch` would. At most 64 KiB.
  kubelet-dir:
    type: string
    default: /var/lib/kubelet
    description: >-
      The kubelet's root directory on the nodes.
  extra-cloud-conf:
    type: string
    default: ""
    description: >-
      Further cloud.conf sections and keys, merged over the charm's. A key that the controllers would ignore is
      refused.

  # Load balancers for Services
  lb-enabled:
    type: boolean
    default: true
    description: >-
      Let the cloud controller serve Services of type LoadBalancer. It needs Octavia.
  subnet-id:
    type: string
    default: ""
    description: >-
      The subnet of the Services' load balancers.
  floating-network-id:
    type: string
    default: ""
    description: >-
      The network of the Services' floating IPs.
  internal-lb:
    type: boolean
    default: false
    description: >-
      Give no Service's load balancer a floating IP, whatever the Service asks for. Turning it on deletes the floating
      IPs that they have, so the charm first asks for confirm-change.
  lb-method:
    type: string
    default: ROUND_ROBIN
    description: >-
      ROUND_ROBIN, LEAST_CONNECTIONS, SOURCE_IP or, for the OVN provider, SOURCE_IP_PORT. The API server's load
      balancer gets it too, or else the nearest method that its provider has.
  lb-provider:
    type: string
    default: ""
    description: >-
      Octavia's provider, such as ovn, for Services and for a new API server balancer. Empty, Services get amphora and
      that balancer gets the cloud's default.
  manage-security-groups:
    type: boolean
    default: false
    description: >-
      Make a security group for each load balancer, the API server's too.

  # The API server's load balancer
  lb-subnet:
    type: string
    default: ""
    description: >-
      The name or id of the subnet of the API server's load balancer. Empty, it is the subnet of the first member.
  lb-floating-network:
    type: string
    default: ""
    description: >-
      The name or id of the network of the API server's floating IP. Empty, it gets none.
  lb-allowed-sources:
    type: string
    default: ""
    description: >-
      Up to 50 CIDRs that may reach the API server's load balancer, separated by commas. Its own and its members' subnets
      always may. Empty, a new balancer admits any address if it has a floating IP, and else only those subnets; an
      existing one keeps its sources.
  lb-port:
    type: int
    default: 443
    description: >-
      The front port of a load balancer on the `loadbalancer` endpoint. A request on `lb-consumers` brings its own
      ports.

  # Storage
  availability-zone:
    type: string
    default: ""
    description: >-
      The Cinder zone of the class csi-cinder-default.
  reclaim-policy:
    type: string
    default: Delete
    description: >-
      Delete or Retain, for the class csi-cinder-default.
  storage-class-default:
    type: boolean
    default: false
    description: >-
      Make csi-cinder-default the cluster's default class.
  storage-classes:
    type: string
    default: ""
    description: >-
      A YAML list of further classes. Each has a `name` and may have `volume-type`, `availability-zone`,
      `allowed-zones`, `fs-type`, `mount-options`, `binding-mode`, `parameters`, `reclaim-policy`, `allow-expansion`
      and `default`. At most 50 classes and 1 MiB.
  share-classes:
    type: string
    default: ""
    description: >-
      A YAML list of Manila's classes. Each has a `name` and may have `share-type`, `share-network`, `clients`,
      `availability-zone`, `mount-options`, `binding-mode`, `parameters`, `reclaim-policy`, `allow-expansion` and
      `default`. Empty, there is one class, csi-manila-default. At most 50 classes and 1 MiB.
  snapshot-classes:
    type: string
    default: ""
    description: >-
      A YAML list of further snapshot classes for Cinder's volumes. Each has a `name` and may have `type` (`snapshot` or
      `backup`), `deletion-policy` and `default`. At most 50 classes and 1 MiB.
  topology:
    type: boolean
    default: true
    description: >-
      Create each volume in the zone of the node that needs it.
  ignore-volume-az:
    type: boolean
    description: >-
      Let a node use a volume of any zone, for clouds whose Nova and Cinder zones differ.
  bs-version:
    type: string
    description: >-
      Only passed on to `clients`. No supported controller reads it.
  trust-device-path:
    type: boolean
    description: >-
      Only passed on to `clients`. No supported controller reads it.

  # Operation
  watch:
    type: boolean
    default: true
    description: >-
      Run a small process that wakes the charm within seconds of a change in the cluster. Without it, the status
      follows at the next hook.
  paused:
    type: boolean
    default: false
    description: >-
      Report, but write nothing to the cluster or the cloud, so that a hot-fix stands.
  metrics-port:
    type: int
    default: 9830
    description: >-
      The port on loopback on which each unit serves its metrics, while cos-agent is related.
  on-failed-rollout:
    type: string
    default: rollback
    description: >-
      What happens when none of a change's new pods works: rollback returns the component to its last proven settings,
      and hold leaves the failed pods for inspection.
  on-remove:
    type: string
    default: delete
    description: >-
      What removing the application does to its objects in the cluster: delete or keep.
      With keep, no load balancer is deleted unasked either.
