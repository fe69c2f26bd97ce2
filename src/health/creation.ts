import { afterGrace, type Finding, type Severity } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import { admissionRefusal } from "./admission.ts";
import {
  about,
  conditionOf,
  earliest,
  eventLines,
  type indexEvents,
  lastSeen,
  latest,
  shortName,
  timeOf,
} from "./objects.ts";
import type { Rollout } from "./rollout.ts";
import type { Pod, Workload } from "./snapshot.ts";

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
  const { severity, cause } = refusalOf(message, since, now);
  return {
    severity,
    reason: "CannotCreatePods",
    message: `${shortName(creator)} cannot create pods: ${cause}`,
    ...about(creator),
    events: events.length > 0 ? eventLines(events) : [cite(message, 500)],
  };
}

/** A Deployment that cannot create its ReplicaSet never observes its generation either, so only this tells. */
export function replicaSetFailure(workload: Workload, now: number): Finding | undefined {
  const { reason, message = "", lastTransitionTime } = conditionOf(workload, "Progressing") ?? {};
  if (reason !== "ReplicaSetCreateError") return undefined;
  const { severity, cause } = refusalOf(message, timeOf(lastTransitionTime), now);
  return {
    ...about(workload),
    severity,
    reason: "CannotCreatePods",
    message: `${shortName(workload)} cannot create its ReplicaSet: ${cause}`,
    events: [cite(message, 500)],
  };
}

function lastCreated(pods: readonly Pod[]): number | undefined {
  return latest(pods.map(({ metadata }) => timeOf(metadata.creationTimestamp)));
}

function refusalOf(message: string, since: number | undefined, now: number): { severity: Severity; cause: string } {
  const refusal = admissionRefusal(message);
  return {
    severity: refusal?.lasting ? "blocked" : afterGrace(since, now),
    cause: refusal?.cause ?? cite(message.replace(/^.*(is forbidden|Error creating|new replica set "[^"]*"): /, "")),
  };
}
