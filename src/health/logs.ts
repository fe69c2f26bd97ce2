import { crashesOf } from "./crash.ts";
import type { PodContext } from "./pod-fault.ts";
import type { Pod, Snapshot } from "./snapshot.ts";

const PODS_PER_KIND_OF_CRASH = 3;

export interface LogRequest {
  /** Where the log belongs in `Snapshot.logs`. */
  readonly key: string;
  readonly pod: Pod;
  readonly container: string;
  /** The run that ended is no longer the container's current one. */
  readonly previous: boolean;
}

/** Crashes of one container with one exit code, which most likely share their cause. */
function alikeCrashes(pods: readonly Pod[], now: number): LogRequest[][] {
  const crashes = pods.flatMap((pod) => crashesOf(pod, now).map((crash) => ({ pod, ...crash })));
  const groups = Map.groupBy(crashes, ({ container, end }) => `${container.name} ${end.exitCode}`);
  return [...groups.values()].map((group) =>
    group.map(({ pod, container: { name, state } }) => ({
      key: `${pod.metadata.uid}/${name}`,
      pod,
      container: name,
      previous: !state?.terminated,
    })),
  );
}

/** A sample, so that a thousand failing pods cost no more than three. */
export function logsWorthReading(pods: readonly Pod[], now: number): LogRequest[] {
  return alikeCrashes(pods, now).flatMap((group) => group.slice(0, PODS_PER_KIND_OF_CRASH));
}

/** A pod whose log was not read borrows that of a sibling that died in the same way. */
export function logLookup(pods: readonly Pod[], { logs = {}, now }: Snapshot): PodContext["logOf"] {
  const found = new Map<string, string | undefined>();
  for (const group of alikeCrashes(pods, now)) {
    const sample = group.map(({ key }) => logs[key]).find(Boolean);
    for (const { key } of group) found.set(key, logs[key] ?? sample);
  }
  return (pod, container) => found.get(`${pod.metadata.uid}/${container}`);
}
