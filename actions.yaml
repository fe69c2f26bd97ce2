# An action that waits is parallel, so that it does not hold the machine lock against other units.
wait-ready:
  description: >-
    Succeeds once the current configuration runs on every pod. Otherwise it fails with the reason, and with
    retry=true if the charm must run a hook first.
  parallel: true
  additionalProperties: false
  params:
    timeout:
      type: integer
      default: 600
      minimum: 0
      maximum: 86400
      description: How many seconds to wait. Give `juju run` a longer --wait.
rollout:
  description: Restarts pods by a rolling update, and tries a change that was rolled back again. Leader only.
  parallel: true
  additionalProperties: false
  params:
    component:
      type: string
      default: all
      description: cloud-controller, csi-controller, csi-node, manila-controller, manila-node or all.
    wait:
      type: boolean
      default: true
      description: Wait until the new pods have settled.
    timeout:
      type: integer
      default: 600
      minimum: 0
      maximum: 86400
      description: How many seconds to wait. Give `juju run` a longer --wait.
diagnose:
  description: >-
    Says what is wrong, what that means for users and what to do, with events and log lines. It writes nothing to the cluster.
  parallel: true
  additionalProperties: false
  params:
    all:
      type: boolean
      default: false
      description: Give the results `credentials` and `left-after-removal` even during a fault that they do not bear on.
plan:
  description: >-
    Shows what the given options, or a change that `paused` holds back, would do to objects, pods, load balancers and
    clients, what it would take from users, and what would refuse it. It changes nothing. Leader only.
  parallel: true
  additionalProperties: false
  params:
    config:
      type: [string, object]
      # Juju 3.6 panics on a map whose schema has no properties.
      properties: {}
      additionalProperties: true
      description: >-
        A YAML map of options, such as '{lb-method: SOURCE_IP}'. Give `juju run` the flag --string-args with it. null
        stands for an option's default, and an option that holds YAML can be nested.
confirm-change:
  description: >-
    Lets a change go ahead that the charm holds because it would take something from users, and lists what it affects.
    Leader only.
  additionalProperties: false
inventory:
  description: >-
    Lists the cluster's volumes, snapshots, backups, load balancers, floating IPs and security groups in OpenStack, the
    orphans among them, and the quotas. It changes nothing. Leader only.
  parallel: true
  additionalProperties: false
adopt:
  description: >-
    Takes over another owner's objects that have our names, and hands the nodes that joined before the external cloud
    provider to the cloud controller. Leader only.
  parallel: true
  additionalProperties: false
  params:
    dry-run:
      type: boolean
      default: false
      description: Only show what would change.
    timeout:
      type: integer
      default: 600
      minimum: 0
      maximum: 86400
      description: How many seconds to wait for the cloud controller and the nodes. Give `juju run` a longer --wait.
refresh-credentials:
  description: Reads the credentials again, tries them on Keystone at once, and passes them on.
  additionalProperties: false
list-versions:
  description: Lists the releases that manager-release and storage-release accept.
  additionalProperties: false
list-resources:
  description: >-
    Lists objects under CONTROLLER-correct (present; contents are not compared), -missing, -extra and -conflicting
    (another owner's), and under load-balancers-extra the load balancers that nothing asks for.
  additionalProperties: false
  params:
    controller:
      type: string
      default: ""
      description: Only these, separated by spaces, of openstack-cloud-controller-manager, cinder-csi-driver, manila-csi-driver and load-balancers.
    resources:
      type: string
      default: ""
      description: Only these kinds, separated by spaces.
sync-resources:
  description: Creates the missing objects, then lists. Leader only.
  additionalProperties: false
  params:
    controller:
      type: string
      default: ""
      description: Only these, separated by spaces, of openstack-cloud-controller-manager, cinder-csi-driver, manila-csi-driver and load-balancers.
    resources:
      type: string
      default: ""
      description: Only these kinds, separated by spaces.
scrub-resources:
  description: Deletes the extra objects and the load balancers that nothing asks for, then lists. Leader only.
  additionalProperties: false
  params:
    controller:
      type: string
      default: ""
      description: Only these, separated by spaces, of openstack-cloud-controller-manager, cinder-csi-driver, manila-csi-driver and load-balancers.
    resources:
      type: string
      default: ""
      description: Only these kinds, separated by spaces.

self-test:
  description: >-
    Makes a volume, mounts it, writes and reads, expands and snapshots it, and gets an address for a Service. Then it
    deletes all that it made. Leader only.
  parallel: true
  additionalProperties: false
  params:
    checks:
      type: string
      default: ""
      description: >-
        Some of volume, mount, expand, snapshot, load-balancer and floating-ip, separated by commas. Empty, it runs all
        that apply but floating-ip.
    storage-class:
      type: string
      default: ""
      description: The class to test, Cinder's or Manila's. Empty, it is csi-cinder-default.
    timeout:
      type: integer
      default: 600
      minimum: 1
      maximum: 86400
      description: How many seconds the checks may take. Clearing up may take 3 minutes more, so give `juju run` a longer --wait.

list-images:
  description: Lists every image that the pods pull, and for a mirror where to copy each from.
  parallel: true
  additionalProperties: false
  params:
    release:
      type: string
      default: ""
      description: A release such as v1.35, or `next` for the one after the running release. Empty, it is the running one.
    registry:
      type: string
      default: ""
      description: A mirror that is not yet in use, as host[:port][/path]. Empty, it is the one that the pods pull from.

history:
  description: >-
    Lists the last 300 changes of options, writes, rollouts, rollbacks, repairs and findings, with their times and
    durations.
  parallel: true
  additionalProperties: false
  params:
    since:
      type: string
      default: ""
      description: How far back to go, such as 2h or 1d12h, or a time in UTC such as 2030-01-31T09:00. Empty, it shows all.
