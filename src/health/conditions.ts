import { afterGrace, type Finding, type Severity } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { timeOf } from "../base/time.ts";
import { servedName } from "../kube/kinds.ts";
import { conditionOf, isTerminating, shortName } from "../kube/objects.ts";
import type { Condition, Resource } from "../kube/types.ts";
import { about } from "./evidence.ts";

/** An object of any kind, with the parts of a status that most kinds share. */
interface Reporting extends Resource {
  readonly apiVersion?: string;
  readonly status?: {
    readonly phase?: string;
    readonly observedGeneration?: number;
    readonly conditions?: readonly Condition[];
  };
}

/** What an object that is no workload says against itself. One that reports nothing counts as ready. */
export function conditionFinding(object: Reporting, now: number): Finding | undefined {
  const { status, metadata, apiVersion } = object;
  const is = (version: string, kind: string): boolean => apiVersion === version && servedName(object.kind) === kind;
  if (isTerminating(object) || (is("v1", "Pod") && status?.phase === "Succeeded")) return undefined;
  const finding = (severity: Severity, what: string, condition?: Condition): Finding => {
    const cause = sanitize(condition?.message || condition?.reason || "");
    return {
      ...about(object),
      severity,
      reason: "NotReady",
      message: `${shortName(object)} ${what}${cause && `: ${cause}`}`,
    };
  };
  const generation = metadata.generation ?? 0;
  if ((status?.observedGeneration ?? generation) < generation)
    return finding("waiting", "is waiting for its controller");
  // A custom kind may keep its conditions in any shape.
  const of = (type: string): Condition | undefined =>
    Array.isArray(status?.conditions) ? conditionOf(object, type) : undefined;
  const failed = [of("Failed"), of("Stalled")].find((condition) => condition?.status === "True");
  if (failed) return finding("blocked", "has failed", failed);
  if (is("batch/v1", "Job"))
    return of("Complete")?.status === "True" ? undefined : finding("waiting", "has not completed");
  const ready = of("Ready");
  if (ready ? ready.status === "True" : !is("v1", "Pod")) return undefined;
  const condition = ready ?? of("PodScheduled");
  return finding(afterGrace(timeOf(condition?.lastTransitionTime), now), "is not ready", condition);
}
