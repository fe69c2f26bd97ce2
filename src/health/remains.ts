import { afterGrace, compareText, type Finding } from "../base/finding.ts";
import { nameSome } from "../base/text.ts";
import { backSince, isLive, type NodesByName } from "./nodes.ts";
import { byName, isTerminating, kubectl, latest, shortName, timeOf } from "./objects.ts";
import type { Rollout } from "./rollout.ts";
import type { Pod, Resource, Snapshot, Workload } from "./snapshot.ts";

/** Any terminating object. */
interface Remain extends Resource {
  /** When it should have gone. */
  readonly dueAt?: number;
  /** A pod's node, if that is not Ready. */
  readonly deadNode?: string;
}

/** The garbage collector's own mark: it only says that the object waits for its pods. */
const FOREGROUND = "foregroundDeletion";

/** Terminating objects, pods whose workload is gone, and old pods that have stopped leaving. */
function remainsOf(snapshot: Snapshot, rollouts: readonly Rollout[], nodes: NodesByName): Remain[] {
  const { workloads, others = [], pods, now } = snapshot;
  const owned = new Set(rollouts.flatMap(({ all }) => all));
  const objects = [...workloads, ...others]
    .filter(isTerminating)
    .map(({ kind, metadata }) => ({ kind, metadata, dueAt: timeOf(metadata.deletionTimestamp) }));
  const orphans = pods
    .filter((pod) => isTerminating(pod) && !owned.has(pod))
    .map((pod) => podRemain(pod, nodes))
    .filter((pod) => !pod.deadNode || workloads.some((workload) => isOfPredecessor(pod, workload)));
  const stuck = rollouts
    .flatMap(({ old }) => old.filter(isTerminating).map((pod) => podRemain(pod, nodes)))
    .filter((pod) => isOverdue(pod, now));
  return [...objects, ...orphans, ...stuck];
}

function podRemain(pod: Pod, nodes: NodesByName): Remain {
  const node = nodes.get(pod.spec.nodeName ?? "");
  return {
    kind: "Pod",
    metadata: pod.metadata,
    dueAt: latest([timeOf(pod.metadata.deletionTimestamp), backSince(pod, nodes)]),
    deadNode: node && !isLive(node) ? node.metadata.name : undefined,
  };
}

/** A pod also loses its owner when an old ReplicaSet is pruned. On a dead node such a pod is left out, like any other. */
function isOfPredecessor({ metadata }: Remain, workload: Workload): boolean {
  const isNewer = (timeOf(metadata.creationTimestamp) ?? 0) >= (timeOf(workload.metadata.creationTimestamp) ?? 1);
  return metadata.name.startsWith(`${workload.metadata.name}-`) && (isTerminating(workload) || !isNewer);
}

function isOverdue({ dueAt }: Remain, now: number): boolean {
  return afterGrace(dueAt, now) === "blocked";
}

function holder({ metadata, deadNode }: Remain): string | undefined {
  const finalizer = metadata.finalizers?.find((name) => name !== FOREGROUND);
  return finalizer ? `finalizer ${finalizer}` : deadNode && `node ${deadNode}, which is not Ready`;
}

export function remainsFinding(snapshot: Snapshot, rollouts: readonly Rollout[], nodes: NodesByName): Finding[] {
  const { now } = snapshot;
  const sorted = byName(remainsOf(snapshot, rollouts, nodes).sort((a, b) => compareText(a.kind, b.kind)));
  const overdue = sorted.filter((remain) => isOverdue(remain, now));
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

function releaseCommand(remain: Remain): string {
  const object = shortName(remain);
  return remain.metadata.finalizers?.length
    ? kubectl(remain, `patch ${object} --type=merge -p '{"metadata":{"finalizers":null}}'`)
    : kubectl(remain, `delete ${object} --force --grace-period=0`);
}
