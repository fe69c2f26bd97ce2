import type { Explanation } from "../base/explanation.ts";
import type {
  ControllerRevision,
  CsiNode,
  Event,
  Lease,
  Node,
  Pod,
  ReplicaSet,
  Requirement,
  Resource,
  Workload,
} from "../kube/types.ts";

/** The cluster at one moment. */
export interface Snapshot {
  /** Milliseconds since the epoch, by the API server's clock. */
  readonly now: number;
  readonly workloads: readonly Workload[];
  readonly pods: readonly Pod[];
  readonly nodes: readonly Node[];
  /** Set if the nodes were not read. Each pod's node then counts as live, and a DaemonSet's own count of them is trusted. */
  readonly lacksNodes?: boolean;
  readonly replicaSets?: readonly ReplicaSet[];
  readonly revisions?: readonly ControllerRevision[];
  /** Warning events. They only explain a fault that the objects show. */
  readonly events?: readonly Event[];
  /** These two are unset if they could not be read, and what they prove is then not judged. */
  readonly leases?: readonly Lease[];
  readonly csiNodes?: readonly CsiNode[];
  /** Further objects that the workloads need, such as Secrets. */
  readonly others?: readonly Resource[];
  /** The log of a container's last run, by `<pod uid>/<container>`. */
  readonly logs?: Readonly<Record<string, string>>;
}

/** What the rules cannot know of the programs that the workloads run. */
export interface AssessOptions {
  readonly explain?: (line: string) => Explanation | undefined;
  /** Secrets that their owner restores, so that a pod that misses one need only wait. A name may end in `*`. */
  readonly restoredSecrets?: readonly string[];
  /** A cloud controller among the workloads, which must give every node a provider id with this prefix. */
  readonly provider?: { readonly workload: string; readonly prefix: string };
  /** Which nodes the cloud controller must initialise. By default all. */
  readonly providerNodes?: readonly Requirement[];
  /** Leave a node that has just joined out of the proof until its pods run, unless they are blocked. */
  readonly sparesJoiningNodes?: boolean;
  /** Judge the snapshot's `others` too, by the conditions that they report. */
  readonly judgesOthers?: boolean;
  /** The leader elections that the workloads must win. */
  readonly elections?: readonly Election[];
  /** The CSI drivers that must each be registered wherever its node plugin runs. */
  readonly driver?: Driver | readonly Driver[];
}

export interface Election {
  readonly workload: string;
  readonly container: string;
  readonly lease: string;
}

export interface Driver {
  readonly workload: string;
  readonly name: string;
  /** The setting that says where the kubelet looks for drivers. */
  readonly option: string;
}
