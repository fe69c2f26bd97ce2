import { byName, isOwnedBy, isTerminating, namesOf } from "../kube/objects.ts";
import type { Node, Pod, ReplicaSet, Workload } from "../kube/types.ts";
import { isLive } from "./nodes.ts";
import { asDaemon, nodeNameOf, selects, untoleratedTaints } from "./placement.ts";
import { isFinished } from "./pod.ts";
import type { Snapshot } from "./snapshot.ts";

const DEPLOYMENT_REVISION = "deployment.kubernetes.io/revision";
const REVISION_HASH = "controller-revision-hash";

/** A workload of any kind, in the same terms. Pods on nodes that are not Ready appear only under `all` and `stranded`. */
export interface Rollout {
  readonly workload: Workload;
  readonly all: readonly Pod[];
  /** Pods on the newest template that are neither terminating nor finished. */
  readonly current: readonly Pod[];
  /** Pods on an older template, or terminating. */
  readonly old: readonly Pod[];
  /** Pods on the newest template that were evicted or refused by their node. A pod that is being deleted passes through the same phase. */
  readonly failed: readonly Pod[];
  /** Pods that hold a place on a node that is not Ready. */
  readonly stranded: readonly Pod[];
  /** How many pods should run on live nodes. */
  readonly wanted: number;
  /** Those of `current` that make up that number. */
  readonly counted: readonly Pod[];
  /** The nodes that should run a pod, or hold one, but are not Ready. */
  readonly deadNodes: readonly Node[];
  /** The controller has seen this spec and these nodes. */
  readonly observed: boolean;
  /** The controller's own counts. They guard against lists that were read a moment apart. */
  readonly updated: number;
  readonly ready: number;
  readonly available: number;
  /** A Deployment's newest ReplicaSet. */
  readonly replicaSet?: ReplicaSet;
  readonly templateSince?: string;
}

export function rolloutOf(workload: Workload, snapshot: Snapshot): Rollout {
  const { metadata, status = {} } = workload;
  const { owners, isCurrent, known, ...revision } = historyOf(workload, snapshot);
  const all = byName(snapshot.pods.filter((pod) => owners.some((owner) => isOwnedBy(pod, owner))));
  const live = snapshot.lacksNodes ? all.map(nodeNameOf) : namesOf(snapshot.nodes.filter(isLive));
  const liveNames = new Set([undefined, ...live]);
  const isWanted = (pod: Pod): boolean => isCurrent(pod) && !isTerminating(pod) && !isFinished(pod);
  const reachable = all.filter((pod) => liveNames.has(nodeNameOf(pod)));
  // Nothing replaces a pod on a dead node until it is evicted or, in a StatefulSet, gone.
  const stranded = all.filter(
    (pod) => !liveNames.has(nodeNameOf(pod)) && (workload.kind === "StatefulSet" || isWanted(pod)),
  );
  const pods = { all, current: reachable.filter(isWanted), stranded };
  const { seesNodes, ...counts } = (workload.kind === "DaemonSet" ? daemonCounts : replicaCounts)(
    workload,
    pods,
    snapshot,
  );
  return {
    ...revision,
    ...pods,
    ...counts,
    workload,
    old: reachable.filter((pod) => !isWanted(pod) && !isFinished(pod)),
    failed: reachable.filter((pod) => isFinished(pod) && isCurrent(pod) && !isTerminating(pod)),
    observed: known && seesNodes && (status.observedGeneration ?? 0) >= (metadata.generation ?? 1),
  };
}

type Pods = Pick<Rollout, "all" | "current" | "stranded">;
type Counts = Pick<Rollout, "wanted" | "counted" | "deadNodes" | "updated" | "ready" | "available"> & {
  /** False while the controller still counts on a node that is gone. */
  readonly seesNodes: boolean;
};

function replicaCounts({ spec, status }: Workload, { current, stranded }: Pods, { nodes }: Snapshot): Counts {
  const holding = new Set(stranded.map(nodeNameOf));
  const deadNodes = nodes.filter(({ metadata }) => holding.has(metadata.name));
  const wanted = Math.max(0, (spec.replicas ?? 1) - stranded.length);
  return {
    wanted,
    counted: current.slice(0, wanted),
    deadNodes,
    seesNodes: deadNodes.length === holding.size,
    updated: status?.updatedReplicas ?? 0,
    ready: status?.readyReplicas ?? 0,
    available: status?.availableReplicas ?? 0,
  };
}

function daemonCounts({ spec, status }: Workload, { all, current }: Pods, { nodes, lacksNodes }: Snapshot): Counts {
  const { desiredNumberScheduled: desired = 0, updatedNumberScheduled: updated = 0 } = status ?? {};
  const reported = { updated, ready: status?.numberReady ?? 0, available: status?.numberAvailable ?? 0 };
  if (lacksNodes)
    return { ...reported, wanted: desired, counted: current.slice(0, desired), deadNodes: [], seesNodes: true };
  const placement = asDaemon(spec.template.spec);
  const fitting = nodes.filter(
    (node) => isLive(node) && selects(placement, node) && untoleratedTaints(placement, node).length === 0,
  );
  const unserved = new Set(namesOf(fitting));
  const holding = new Set(all.map(nodeNameOf));
  const deadNodes = nodes.filter(
    (node) => !isLive(node) && (selects(placement, node) || holding.has(node.metadata.name)),
  );
  // A node with a new NoSchedule taint keeps its pod, and the controller does not count again.
  const tainted = nodes
    .filter(({ metadata }) => holding.has(metadata.name) && !unserved.has(metadata.name))
    .filter(isLive);
  return {
    wanted: fitting.length,
    counted: current.filter((pod) => unserved.delete(nodeNameOf(pod) ?? "")),
    deadNodes,
    seesNodes: desired <= fitting.length + deadNodes.length + tainted.length,
    ...reported,
  };
}

interface History extends Pick<Rollout, "replicaSet" | "templateSince"> {
  readonly owners: readonly (Workload | ReplicaSet)[];
  readonly isCurrent: (pod: Pod) => boolean;
  /** False while the snapshot lacks the revision that the workload names. */
  readonly known: boolean;
}

function historyOf(workload: Workload, { replicaSets = [], revisions = [] }: Snapshot): History {
  if (workload.kind === "Deployment") {
    const revision = ({ metadata }: ReplicaSet): number => Number(metadata.annotations?.[DEPLOYMENT_REVISION] ?? 0);
    const owners = byName(replicaSets.filter((set) => isOwnedBy(set, workload)));
    const replicaSet = owners.toSorted((a, b) => revision(b) - revision(a))[0];
    return {
      owners,
      replicaSet,
      isCurrent: (pod) => replicaSet !== undefined && isOwnedBy(pod, replicaSet),
      known: (replicaSet ? revision(replicaSet) : 0) >= revision(workload),
    };
  }
  const [newest] = byName(revisions.filter((it) => isOwnedBy(it, workload))).sort((a, b) => b.revision - a.revision);
  const hash = workload.status?.updateRevision ?? newest?.metadata.labels?.[REVISION_HASH];
  return {
    owners: [workload],
    templateSince: newest?.metadata.creationTimestamp,
    isCurrent: ({ metadata }) => hash === undefined || metadata.labels?.[REVISION_HASH] === hash,
    known: true,
  };
}
