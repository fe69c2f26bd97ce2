import { afterGrace, compareText, type Finding } from "../base/finding.ts";
import { nameSome } from "../base/text.ts";
import { latest, timeOf } from "../base/time.ts";
import { byName, isTerminating, kubectl, shortName } from "../kube/objects.ts";
import type { Pod, Resource, Workload } from "../kube/types.ts";
import { backSince, isLive, type NodesByName } from "./nodes.ts";
import type { Rollout } from "./rollout.ts";
import type { Snapshot } from "./snapshot.ts";

/** Any terminating object. */
interface Terminating extends Resource {
  /** When it should have gone. */
  readonly dueAt?: number;
  /** A pod's node, if that is not Ready. */
  readonly deadNode?: string;
}

/** The garbage collector's own mark: it only says that the object waits for its pods. */
const FOREGROUND = "foregroundDeletion";

/** Terminating objects, pods whose workload is gone, and old pods that have stopped leaving. */
function terminatingIn(snapshot: Snapshot, rollouts: readonly Rollout[], nodes: NodesByName): Terminating[] {
  const { workloads, others = [], pods, now } = snapshot;
  const owned = new Set(rollouts.flatMap(({ all }) => all));
  const objects = [...workloads, ...others]
    .filter(isTerminating)
    .map(({ kind, metadata }) => ({ kind, metadata, dueAt: timeOf(metadata.deletionTimestamp) }));
  const orphans = pods
    .filter((pod) => isTerminating(pod) && !owned.has(pod))
    .map((pod) => terminatingPod(pod, nodes))
    .filter((pod) => !pod.deadNode || workloads.some((workload) => isOfPredecessor(pod, workload)));
  const stuck = rollouts
    .flatMap(({ old }) => old.filter(isTerminating).map((pod) => terminatingPod(pod, nodes)))
    .filter((pod) => isOverdue(pod, now));
  return [...objects, ...orphans, ...stuck];
}

function terminatingPod(pod: Pod, nodes: NodesByName): Terminating {
  const node = nodes.get(pod.spec.nodeName ?? "");
  return {
    kind: "Pod",
    metadata: pod.metadata,
    dueAt: latest([timeOf(pod.metadata.deletionTimestamp), backSince(pod, nodes)]),
    deadNode: node && !isLive(node) ? node.metadata.name : undefined,
  };
}

/** A pod also loses its owner when an old ReplicaSet is pruned. On a dead node such a pod is left out, like any other. */
function isOfPredecessor({ metadata }: Terminating, workload: Workload): boolean {
  const isNewer = (timeOf(metadata.creationTimestamp) ?? 0) >= (timeOf(workload.metadata.creationTimestamp) ?? 1);
  return metadata.name.startsWith(`${workload.metadata.name}-`) && (isTerminating(workload) || !isNewer);
}

function isOverdue({ dueAt }: Terminating, now: number): boolean {
  return afterGrace(dueAt, now) === "blocked";
}

function holder({ metadata, deadNode }: Terminating): string | undefined {
  const finalizer = metadata.finalizers?.find((name) => name !== FOREGROUND);
  return finalizer ? `finalizer ${finalizer}` : deadNode && `node ${deadNode}, which is not Ready`;
}

export function terminatingFinding(snapshot: Snapshot, rollouts: readonly Rollout[], nodes: NodesByName): Finding[] {
  const { now } = snapshot;
  const sorted = byName(terminatingIn(snapshot, rollouts, nodes).sort((a, b) => compareText(a.kind, b.kind)));
  const overdue = sorted.filter((stuck) => isOverdue(stuck, now));
  const first = overdue.find(holder) ?? overdue[0] ?? sorted[0];
  if (!first) return [];
  const object = shortName(first);
  const isHeld = overdue.length > 0;
  return [
    {
      severity: isHeld ? "blocked" : "waiting",
      reason: "Remains",
      message: isHeld
        ? `${object} is stuck terminating${holder(first) ? `, held by ${holder(first)}` : ""}`
        : `still terminating: ${nameSome(sorted.map(shortName), 2)}`,
      object,
      next: isHeld ? releaseCommand(first) : kubectl(first, `get ${object}`),
    },
  ];
}

function releaseCommand(stuck: Terminating): string {
  const object = shortName(stuck);
  return stuck.metadata.finalizers?.length
    ? kubectl(stuck, `patch ${object} --type=merge -p '{"metadata":{"finalizers":null}}'`)
    : kubectl(stuck, `delete ${object} --force --grace-period=0`);
}
