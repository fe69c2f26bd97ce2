import { isFinished, readySince } from "../health/pod.ts";
import { rolloutOf } from "../health/rollout.ts";
import type { Snapshot } from "../health/snapshot.ts";
import { conditionOf, isTerminating } from "../kube/objects.ts";
import type { Pod, Workload } from "../kube/types.ts";

/**
 * The pods that hold up a StatefulSet's rollout for good. Its controller replaces no pod until all are ready, so one
 * that fails on a former template stays even when the newest template would cure it.
 */
export function stuckPods(snapshot: Snapshot): Pod[] {
  return snapshot.workloads.filter(rollsInOrder).flatMap((workload) => {
    const { old, observed } = rolloutOf(workload, snapshot);
    return observed ? old.filter((pod) => !isTerminating(pod) && !isFinished(pod) && cannotRun(pod)) : [];
  });
}

/** With a partition or OnDelete, the old pods are meant to stay. */
function rollsInOrder(workload: Workload): boolean {
  const { type, rollingUpdate } = workload.spec.updateStrategy ?? {};
  return (
    workload.kind === "StatefulSet" && !isTerminating(workload) && type !== "OnDelete" && !rollingUpdate?.partition
  );
}

/** A pod that runs and is merely not ready may be recovering its data, and is left alone. */
function cannotRun(pod: Pod): boolean {
  const containers = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  const fails = containers.some(
    ({ state }) => /BackOff|Err|Invalid/.test(state?.waiting?.reason ?? "") || state?.terminated?.exitCode,
  );
  return readySince(pod) === undefined && (fails || conditionOf(pod, "PodScheduled")?.status === "False");
}
