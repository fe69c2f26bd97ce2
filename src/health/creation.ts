import { afterGrace, type Finding, type Severity } from "../base/finding.ts";
import type { Cause } from "../base/reasons.ts";
import { sanitize } from "../base/redact.ts";
import { earliest, latest, timeOf } from "../base/time.ts";
import { admissionRefusal } from "../kube/admission.ts";
import { conditionOf, shortName } from "../kube/objects.ts";
import type { Pod, Workload } from "../kube/types.ts";
import type { indexEvents } from "./evidence.ts";
import { about, eventLines, lastSeen } from "./evidence.ts";
import type { Rollout } from "./rollout.ts";

/** Why pods that should exist do not. A ReplicaSet has a condition for it; other controllers leave only events. */
export function creationFailure(
  rollout: Rollout,
  eventsOf: ReturnType<typeof indexEvents>,
  now: number,
): Finding | undefined {
  const { workload, replicaSet, current, counted, wanted } = rollout;
  if (counted.length >= wanted) return undefined;
  const creator = replicaSet ? { ...replicaSet, kind: "ReplicaSet" } : workload;
  // A Deployment copies this condition from any of its ReplicaSets, old ones too.
  const condition = conditionOf(creator, "ReplicaFailure");
  const failure = condition?.status === "True" && condition.reason !== "FailedDelete" ? condition : undefined;
  // A pod or a template that came after an event shows that the event is past.
  const validFrom = latest([lastCreated(current), timeOf(rollout.templateSince)]) ?? 0;
  const events = eventsOf(creator).filter((event) => event.reason === "FailedCreate" && lastSeen(event) >= validFrom);
  // The condition keeps its first message when the cause changes.
  const message = events[0]?.message ?? failure?.message;
  if (message === undefined) return undefined;
  const firstEvent = earliest(events.map((event) => timeOf(event.firstTimestamp) ?? lastSeen(event)));
  // One event can span two outages. A pod made in between tells them apart.
  const since = timeOf(failure?.lastTransitionTime) ?? latest([firstEvent, lastCreated(rollout.all)]);
  const { severity, cause, code } = refusalOf(message, since, now);
  return {
    severity,
    reason: "CannotCreatePods",
    message: `${shortName(creator)} cannot create pods: ${cause}`,
    cause: code,
    ...about(creator),
    events: events.length > 0 ? eventLines(events) : [sanitize(message, 500)],
  };
}

/** A Deployment that cannot create its ReplicaSet never observes its generation either, so only this tells. */
export function replicaSetFailure(workload: Workload, now: number): Finding | undefined {
  const { reason, message = "", lastTransitionTime } = conditionOf(workload, "Progressing") ?? {};
  if (reason !== "ReplicaSetCreateError") return undefined;
  const { severity, cause, code } = refusalOf(message, timeOf(lastTransitionTime), now);
  return {
    ...about(workload),
    severity,
    reason: "CannotCreatePods",
    message: `${shortName(workload)} cannot create its ReplicaSet: ${cause}`,
    cause: code,
    events: [sanitize(message, 500)],
  };
}

function lastCreated(pods: readonly Pod[]): number | undefined {
  return latest(pods.map(({ metadata }) => timeOf(metadata.creationTimestamp)));
}

function refusalOf(
  message: string,
  since: number | undefined,
  now: number,
): { severity: Severity; cause: string; code?: Cause } {
  const refusal = admissionRefusal(message);
  return {
    code: refusal?.code,
    severity: refusal?.lasting ? "blocked" : afterGrace(since, now),
    cause:
      refusal?.cause ?? sanitize(message.replace(/^.*(is forbidden|Error creating|new replica set "[^"]*"): /, "")),
  };
}
