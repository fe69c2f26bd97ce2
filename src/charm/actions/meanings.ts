import type { Severity } from "../../base/finding.ts";
import type { NoticeReason, Reason } from "../../base/reasons.ts";

// What each code means for users, and what to do. `diagnose` prints it, and docs/reference/reasons.md is made from it.

/** `either`: blocked at once if the cause cannot pass, and else after two minutes of waiting. */
export const MEANINGS: Readonly<
  Record<Reason, readonly [status: Severity | "either", meaning: string, advice: string]>
> = {
  NewerFormat: [
    "blocked",
    "A newer revision of the charm has written its state. The pods run on, but nothing is changed or repaired.",
    "Refresh to that revision or a later one.",
  ],
  DamagedState: [
    "blocked",
    "The charm cannot read its own Juju secret. The pods run on, but nothing is changed or repaired.",
    "Restore the content of the secret `openstack-integrator-state`, or remove it.",
  ],
  ProvisioningDown: [
    "blocked",
    "Keystone refuses the credential that the pods use, so no volume or load balancer can be made or changed.",
    "Give the charm a credential that works.",
  ],
  NoPeerRelation: [
    "blocked",
    "A refresh on Juju 4 left the application without its peer relation. Users are not affected.",
    "Keep one unit, or deploy the charm anew.",
  ],
  InvalidOption: [
    "blocked",
    "An option cannot be used, so the change is not applied. Pods that run keep their settings.",
    "Correct the option that the message names.",
  ],
  InvalidRelationData: [
    "blocked",
    "A related charm has sent malformed data. Pods that run keep their settings.",
    "Check that charm, or relate it again.",
  ],
  SecretNotGranted: [
    "blocked",
    "The charm may not read a Juju secret that an option names.",
    "Run the `juju grant-secret` command in the message.",
  ],
  MissingCredentials: [
    "blocked",
    "The OpenStack credential is missing or incomplete. Pods that run keep theirs.",
    "Set `credentials-secret`, or the options that the message names.",
  ],
  LoginRefused: [
    "blocked",
    "Keystone refuses the new credential, so the pods do not get it.",
    "Correct it, and run `refresh-credentials`.",
  ],
  CatalogIncomplete: [
    "blocked",
    "Keystone's catalog lacks a region or a service that the pods need.",
    "Set the option that the message names.",
  ],
  CloudCertificate: [
    "blocked",
    "A service's certificate is not trusted, so the pods most likely cannot use it either.",
    "Set `endpoint-tls-ca`, or correct the URL or the certificate.",
  ],
  CloudForbids: [
    "blocked",
    "A service turns the credential away, though Keystone accepts it.",
    "Give it the role that is named, and no access rules.",
  ],
  WrongProject: [
    "blocked",
    "The nodes are not servers of this project and region, so the pods do not get the credential.",
    "Use a credential of the nodes' project.",
  ],
  NotInCloud: [
    "blocked",
    "An option names something that the cloud lacks. What depends on it cannot be made.",
    "Use a value that the message lists.",
  ],
  ZoneMismatch: [
    "blocked",
    "No node could use the new volumes, because of their zone.",
    "Set the option that the message names.",
  ],
  ConsentNeeded: [
    "blocked",
    "A change could harm users, so it is held. The pods keep their settings.",
    "Undo it, or read `plan` and run `confirm-change`.",
  ],
  CloudUnreachable: [
    "waiting",
    "A service of OpenStack does not answer. What exists keeps working, and what is new waits.",
    "Tell the cloud's operator, or check the route and the proxy.",
  ],
  ClientsUnserved: [
    "blocked",
    "The `clients` relation cannot carry this credential, so related charms keep what they have.",
    "Use a password, or remove the relation.",
  ],
  BalancerFailed: [
    "blocked",
    "OpenStack cannot build or change the API server's load balancer.",
    "Mend the cause in the cloud, such as a full quota.",
  ],
  BalancerChangeRefused: [
    "blocked",
    "A change would cost the API server its address, so its load balancer stays as it is.",
    "Follow the message.",
  ],
  BalancerUnsupported: [
    "blocked",
    "A related charm asks for a load balancer that this one cannot build.",
    "Change that request.",
  ],
  BalancerPending: ["waiting", "Octavia is still at work on the API server's load balancer.", "Wait."],
  NoClusterAccess: [
    "blocked",
    "The charm has no cluster to manage.",
    "Relate `kube-control`, or set `kubeconfig-secret`.",
  ],
  MissingClusterCA: [
    "blocked",
    "The charm has a token for the cluster, but not its CA.",
    "Relate `certificates`, or set `kubeconfig-secret`.",
  ],
  AwaitingRelation: ["waiting", "A related charm has not yet sent its data.", "Check that charm's status."],
  ApiUnauthorized: [
    "blocked",
    "The API server refuses the charm's login, so the charm cannot see the pods.",
    "Renew the token or the certificate.",
  ],
  ApiCertificate: [
    "blocked",
    "The API server's certificate is not trusted, so the charm cannot see the pods.",
    "Correct the CA or the server's address.",
  ],
  ApiRefused: [
    "either",
    "The API server has refused a request, so the charm cannot see all that it needs.",
    "Grant the right that the message names.",
  ],
  ApiUnreachable: [
    "waiting",
    "The API server does not answer, so the charm cannot see the pods.",
    "Check the control plane, and the route to it.",
  ],
  ForeignObject: ["blocked", "Someone else runs these controllers, and the charm leaves them alone.", "Run `adopt`."],
  Remains: [
    "either",
    "Objects or pods of an earlier deployment are still being deleted.",
    "If that lasts, remove the finalizer or the dead node that is named.",
  ],
  WriteRefused: [
    "either",
    "The cluster refuses one of the charm's objects, so a change or a repair is not complete.",
    "Lift the refusal that the message names.",
  ],
  Rewritten: [
    "blocked",
    "A policy changes the configuration that the pods read.",
    "Exempt the object from that policy.",
  ],
  RolledBack: [
    "blocked",
    "A change made the pods fail, so the charm puts them back on their former settings.",
    "Correct or undo the change, or run `rollout` to try it again.",
  ],
  AwaitingLeader: ["waiting", "The leader has not yet acted on the current options.", "Check the leader's status."],
  Drifted: [
    "either",
    "An object is not as the options say. The charm repairs it, unless it is paused.",
    "Wait, or set `paused=false` once the options say what you want.",
  ],
  ScaledToZero: ["blocked", "A controller has no replicas, and so serves nobody.", "Remove what scales it down."],
  NoNodes: [
    "either",
    "No node fits a workload, so it serves nobody.",
    "Label a node, or correct the selector or the tolerations.",
  ],
  CannotCreatePods: [
    "either",
    "A quota, a policy or a webhook refuses a workload's pods.",
    "Mend the one that is named.",
  ],
  ImagePull: [
    "either",
    "A node cannot pull an image, so that pod serves nobody.",
    "Check `image-registry`, `image-pull-secrets` and the registry.",
  ],
  ContainerConfig: [
    "either",
    "A container lacks a Secret or a key, and cannot start.",
    "Supply what is named. The charm restores its own Secrets.",
  ],
  MountFailed: [
    "either",
    "A pod of the charm cannot mount one of its volumes, and cannot start.",
    "For a host path, set `kubelet-dir`.",
  ],
  OutOfMemory: [
    "either",
    "A container runs out of memory, and serves only between its crashes.",
    "Raise its limit, or free memory on the node.",
  ],
  CrashLoop: [
    "either",
    "A container keeps exiting, so volumes or load balancers that need it wait.",
    "Read its log in `diagnose`.",
  ],
  ContainerError: ["either", "A node cannot run a container.", "Check that node's container runtime."],
  NoLiveNode: [
    "either",
    "Every node that runs a workload is down, so it serves nobody.",
    "Bring one back, or label another.",
  ],
  PodEdited: ["blocked", "Someone has given a running pod another image.", "Delete the pod."],
  PodFailed: ["either", "A node evicts or rejects a workload's pods.", "Relieve the node that is named."],
  PodNetwork: ["either", "A pod gets no network, and cannot start.", "Check the network plugin."],
  Unschedulable: [
    "either",
    "The scheduler finds no node for a pod.",
    "Free resources, or correct taints or `controller-node-selector`.",
  ],
  DriverNotRegistered: [
    "either",
    "A kubelet does not know the CSI driver, so no volume can be mounted on its node.",
    "Set `kubelet-dir` to the kubelet's root folder.",
  ],
  RolloutPaused: [
    "blocked",
    "Something holds a rollout back, so some pods run older settings.",
    "Resume it, or delete the dead nodes.",
  ],
  ProgressDeadline: [
    "blocked",
    "A rollout has timed out, and no pod says why.",
    "Describe the Deployment with `kubectl`.",
  ],
  PodStuck: [
    "blocked",
    "A pod has not become ready in 10 minutes, for no known cause.",
    "Describe the pod, and check its kubelet.",
  ],
  RollingOut: ["waiting", "Pods are being replaced. New volumes and load balancers may wait briefly.", "Wait."],
  NotObserved: [
    "waiting",
    "Kubernetes has not yet acted on a workload.",
    "If that lasts, check kube-controller-manager.",
  ],
  Starting: ["waiting", "Pods are starting.", "Wait."],
  NodesUninitialised: [
    "either",
    "The cloud controller has not initialised some nodes, so they lack their addresses or take no pods.",
    "Run `adopt`, give each node its server's name, or leave it out with `node-selector`.",
  ],
  AwaitingNodes: ["waiting", "A pod waits until its node is initialised or Ready.", "Wait."],
  NoLeader: [
    "either",
    "No pod of a controller holds its Lease, so it serves nobody.",
    "Read its log, or stop the other holder.",
  ],
  Settling: ["waiting", "The pods are ready, but have not yet stayed so for long enough.", "Wait."],
  OldPods: ["waiting", "Pods with older settings are still ending.", "Wait."],
  NotReady: [
    "either",
    "A Job or a custom object reports that it has failed or is not ready. Only other charms on `Workloads` have these.",
    "Run `kubectl describe` on the object.",
  ],
  SelfTestFailed: [
    "blocked",
    "A step of `self-test` has failed. The status never has this code.",
    "Mend the cause that it names.",
  ],
};

export const NOTICE_MEANINGS: Readonly<Record<NoticeReason, readonly [meaning: string, advice: string]>> = {
  CredentialExpiring: ["The credential expires within 14 days.", "Rotate it."],
  CertificateExpiring: ["The cloud's CA or the kubeconfig's certificate expires within 30 days.", "Set a newer one."],
  ClaimFailing: ["Claims get no volume.", "Its `fault` says who must act."],
  AttachmentFailing: ["Volumes cannot be attached to their pods' nodes.", "Its `fault` says who must act."],
  MountFailing: ["Volumes cannot be mounted.", "Its `fault` says who must act."],
  ResizeFailing: ["Volumes do not grow.", "Its `fault` says who must act."],
  ServiceFailing: ["Load balancers are not built, changed or deleted.", "Its `fault` says who must act."],
  SnapshotFailing: ["Snapshots are not taken or deleted.", "Its `fault` says who must act."],
  DeletionFailing: ["Released volumes are not deleted.", "Its `fault` says who must act."],
  FailuresPartial: [
    "The cluster has too many warning events, so more may fail than is counted.",
    "Find what posts them.",
  ],
  PodsUnplaced: ["Pods cannot run, because no node can use their volumes.", "Add a node in the volume's zone."],
  NoDefaultClass: ["Claims name no class, and the cluster has no default one.", "Set `storage-class-default=true`."],
  MembersFailing: [
    "A Service's load balancer reaches no node, so its traffic is lost.",
    "Open the node ports, or set `manage-security-groups=true`.",
  ],
  NoMonitor: [
    "A Service with the traffic policy `Local` loses some connections.",
    "Set `create-monitor` in `extra-cloud-conf`.",
  ],
  QuotaLow: ["Nine tenths of a quota are used.", "Have it raised, or delete orphans."],
  ZoneWithoutNode: ["A class names a zone that has no node, so its pods cannot run.", "Add a node there."],
  KeystoneUnreachable: [
    "Keystone accepted the credential before, and gave no answer to the last login.",
    "Check Keystone and the proxy.",
  ],
  ServiceUnseen: [
    "A service has never answered the charm's machine, so its outages go unseen.",
    "Check the route and the proxy.",
  ],
  BalancerUnhealthy: ["The API server's load balancer is in `ERROR`, or gone.", "Have it failed over."],
  BalancerSources: ["The API server's load balancer admits more than a new one would.", "Set `lb-allowed-sources`."],
  ConsentedLoss: [
    "A confirmed change has left objects without their driver, class or controller.",
    "Set it back, or run `confirm-change` to dismiss this.",
  ],
  CloudDiffers: [
    "Nodes are in a zone that the volume service lacks, so their claims fail unless it falls back to its default zone.",
    "If they fail, set `topology=false`.",
  ],
  NodesNotInNova: ["Nova has no server for some nodes.", "Delete them, or leave them out with `node-selector`."],
  NodeDeletionOff: [
    "Dead nodes stay in the cluster, because a node that runs would be deleted too.",
    "Delete the node that is named.",
  ],
  NodesLeftOut: ["Someone's edit keeps a DaemonSet off some nodes.", "Undo it, or use `node-selector`."],
  PolicyRewrite: ["A policy changes a container's release or arguments.", "Exempt the workload from it."],
  CredentialOverridden: ["A secret or a password has no effect, because another source wins.", "Remove one of them."],
  SecondDefaultClass: ["The cluster has several default storage classes.", "Keep one."],
  NoMetrics: ["No metrics are served, so no alert can fire.", "Set `watch=true`, or a free `metrics-port`."],
  LeftOut: ["An optional object is left out, for want of a right.", "Grant that right."],
  NotChecked: [
    "A check could not be made, so a fault may go unseen.",
    "Grant the right, or mend the service, that is named.",
  ],
};
