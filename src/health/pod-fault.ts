import type { Severity } from "../base/finding.ts";
import type { Reason } from "../base/reasons.ts";
import { conditionOf, timeOf } from "./objects.ts";
import type { Event, Knowledge, Node, Placement, Pod, Resource } from "./snapshot.ts";

/** What is wrong with one pod. It reads "<workload>: <what> on <node>: <cause>". */
export interface PodFault {
  readonly severity: Severity;
  readonly reason: Reason;
  readonly what: string;
  readonly cause: string;
  readonly cure?: string;
  readonly log?: readonly string[];
  /** Arguments for `kubectl logs`, where the log tells more. */
  readonly logArguments?: string;
}

/** All that a pod is judged against. */
export interface PodContext extends Knowledge {
  readonly now: number;
  readonly nodes: readonly Node[];
  readonly others: readonly Resource[];
  readonly placement: Placement;
  readonly eventsOf: (pod: Pod) => readonly Event[];
  readonly logOf: (pod: Pod, container: string) => string | undefined;
}

export function notReadySince(pod: Pod): number | undefined {
  return timeOf(conditionOf(pod, "Ready")?.lastTransitionTime ?? pod.metadata.creationTimestamp);
}
