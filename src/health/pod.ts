import { sanitize } from "../base/redact.ts";
import { latest, timeOf } from "../base/time.ts";
import { conditionOf } from "../kube/objects.ts";
import type { Pod } from "../kube/types.ts";
import { crashesOf, crashFault, SETTLE_MS } from "./crash.ts";
import { isStuck, type PodContext, type PodFault, podEvents } from "./pod-fault.ts";
import { schedulingFault } from "./scheduling.ts";
import { setupFault, waitingFault } from "./start.ts";

/** Undefined unless the pod and all its containers are up. */
export function readySince(pod: Pod): number | undefined {
  const ready = conditionOf(pod, "Ready");
  const containers = pod.status?.containerStatuses ?? [];
  if (ready?.status !== "True" || containers.some(({ state }) => !state?.running)) return undefined;
  // A quick restart can pass without the Ready condition ever turning.
  return latest([
    timeOf(ready.lastTransitionTime),
    ...containers.map(({ state }) => timeOf(state?.running?.startedAt)),
  ]);
}

export function isSettled(pod: Pod, now: number): boolean {
  return now - (readySince(pod) ?? now) >= SETTLE_MS && crashesOf(pod, now).length === 0;
}

export function isFinished({ status }: Pod): boolean {
  return status?.phase === "Failed" || status?.phase === "Succeeded";
}

/** Undefined for a pod that is fine or merely on its way. */
export function podFault(pod: Pod, context: PodContext): PodFault | undefined {
  const fault =
    schedulingFault(pod, context) ?? waitingFault(pod, context) ?? crashFault(pod, context) ?? setupFault(pod, context);
  if (fault || readySince(pod) !== undefined || !isStuck(pod, context)) return fault;
  const cause =
    podEvents(pod, context)[0]?.message ?? conditionOf(pod, "Ready")?.message ?? "the kubelet reports nothing";
  return { severity: "blocked", reason: "PodStuck", what: "not ready for 10 minutes", cause: sanitize(cause) };
}
