import type { Pod } from "../kube/types.ts";
import { type Crash, crashesOf } from "./crash.ts";
import { type TerminationCause, terminationCause } from "./log-line.ts";
import type { PodContext } from "./pod-fault.ts";
import type { AssessOptions, Snapshot } from "./snapshot.ts";

const PODS_PER_KIND_OF_CRASH = 3;

export interface LogRequest {
  /** Where the log belongs in `Snapshot.logs`. */
  readonly key: string;
  readonly pod: Pod;
  readonly container: string;
  /** The run that ended is no longer the container's current one. */
  readonly previous: boolean;
}

type PodCrash = Crash & { readonly pod: Pod };

function keyOf(pod: Pod, container: string): string {
  return `${pod.metadata.uid}/${container}`;
}

/** Crashes of one container with one exit code, which most likely share their cause. */
function alikeCrashes(pods: readonly Pod[], now: number): PodCrash[][] {
  const crashes = pods.flatMap((pod) => crashesOf(pod, now).map((crash) => ({ pod, ...crash })));
  return [...Map.groupBy(crashes, ({ container, end }) => `${container.name} ${end.exitCode}`).values()];
}

/** The logs to read. They are a sample, so that a thousand failing pods cost no more than three. */
export function logsWorthReading(pods: readonly Pod[], now: number): LogRequest[] {
  return alikeCrashes(pods, now)
    .flatMap((group) => group.slice(0, PODS_PER_KIND_OF_CRASH))
    .map(({ pod, container: { name, state } }) => ({
      key: keyOf(pod, name),
      pod,
      container: name,
      previous: !state?.terminated,
    }));
}

/** A container that left neither a log nor a termination message borrows from a sibling that died in the same way. */
export function terminationCauseLookup(
  pods: readonly Pod[],
  { logs = {}, now }: Snapshot,
  explain: AssessOptions["explain"],
): PodContext["terminationCauseOf"] {
  const ownCause = ({ pod, container, end }: PodCrash): TerminationCause | undefined => {
    const logged = terminationCause(logs[keyOf(pod, container.name)] ?? "", explain);
    const left = terminationCause(end.message ?? "", explain);
    return left?.explanation && !logged?.explanation ? left : (logged ?? left);
  };
  const found = new Map<string, TerminationCause | undefined>();
  for (const group of alikeCrashes(pods, now)) {
    const causes = group.map(ownCause);
    const sample = causes.find(Boolean);
    for (const [index, { pod, container }] of group.entries()) {
      found.set(keyOf(pod, container.name), causes[index] ?? sample);
    }
  }
  return (pod, container) => found.get(keyOf(pod, container));
}
