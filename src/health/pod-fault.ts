import { afterGrace, type Severity } from "../base/finding.ts";
import type { Cause, Reason } from "../base/reasons.ts";
import { latest, timeOf } from "../base/time.ts";
import { conditionOf } from "../kube/objects.ts";
import type { Event, Placement, Pod, Resource } from "../kube/types.ts";
import type { TerminationCause } from "./log-line.ts";
import { backSince, type NodesByName } from "./nodes.ts";
import type { AssessOptions } from "./snapshot.ts";

/** What is wrong with one pod. It reads "<workload>: <what> on <node>: <cause>". */
export interface PodFault {
  readonly severity: Severity;
  readonly reason: Reason;
  /** The container at fault, which is then named before `what`. */
  readonly container?: string;
  readonly what: string;
  readonly cause: string;
  readonly code?: Cause;
  readonly cure?: string;
  /** The cause is the container's own line, in quotes. */
  readonly isQuoted?: boolean;
  readonly isUnexplained?: boolean;
  readonly log?: readonly string[];
  /** Arguments for `kubectl logs`, where the log tells more. */
  readonly logArguments?: string;
}

/** All that a pod is judged against. */
export interface PodContext extends AssessOptions {
  readonly now: number;
  readonly nodes: NodesByName;
  readonly others: readonly Resource[];
  readonly placement: Placement;
  readonly eventsOf: (object: Pick<Resource, "metadata">) => readonly Event[];
  readonly terminationCauseOf: (pod: Pod, container: string) => TerminationCause | undefined;
}

/** With no fault on record a slow image pull is the likely cause, so a pod gets as long as a Deployment gives it. */
export const LONGEST_START_MS = 600_000;

/** Time spent waiting for a node, or on one that was down, is not held against the pod. */
export function notReadySince(pod: Pod, nodes: NodesByName): number | undefined {
  const condition = conditionOf(pod, "Ready") ?? conditionOf(pod, "PodScheduled");
  return latest([timeOf(condition?.lastTransitionTime ?? pod.metadata.creationTimestamp), backSince(pod, nodes)]);
}

/** For a fault of this pod that may pass by itself. */
export function podGrace(pod: Pod, { nodes, now }: PodContext): Severity {
  return afterGrace(notReadySince(pod, nodes), now);
}

export function isStuck(pod: Pod, { nodes, now }: PodContext): boolean {
  return now - (notReadySince(pod, nodes) ?? now) >= LONGEST_START_MS;
}

/** Once a pod has a node, the scheduler's complaints are past. */
export function podEvents(pod: Pod, { eventsOf }: PodContext): Event[] {
  return eventsOf(pod).filter(({ reason }) => reason !== "FailedScheduling" || !pod.spec.nodeName);
}
