import { afterGrace, type Finding } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import { admissionRefusal } from "./admission.ts";
import {
  conditionOf,
  earliest,
  eventLines,
  type indexEvents,
  kubectl,
  lastSeen,
  latest,
  shortName,
  timeOf,
} from "./objects.ts";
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
  const condition = conditionOf(creator, "ReplicaFailure") ?? conditionOf(workload, "ReplicaFailure");
  const failure = condition?.status === "True" && condition.reason !== "FailedDelete" ? condition : undefined;
  // A pod or a template that came after an event shows that the event is past.
  const lastSuccess = latest(current.map(({ metadata }) => timeOf(metadata.creationTimestamp)));
  const validFrom = latest([lastSuccess, timeOf(rollout.templateSince)]) ?? 0;
  const events = eventsOf(creator).filter((event) => event.reason === "FailedCreate" && lastSeen(event) >= validFrom);
  // The condition keeps its first message when the cause changes.
  const message = events[0]?.message ?? failure?.message;
  if (message === undefined) return undefined;
  const firstEvent = earliest(events.map((event) => timeOf(event.firstTimestamp) ?? lastSeen(event)));
  const since = timeOf(failure?.lastTransitionTime) ?? latest([firstEvent, lastSuccess]);
  const refusal = admissionRefusal(message);
  const object = shortName(creator);
  return {
    severity: refusal?.lasting ? "blocked" : afterGrace(since, now),
    reason: "CannotCreatePods",
    message: `${object} cannot create pods: ${refusal?.cause ?? cite(message.replace(/^.*?(is forbidden|Error creating): /, ""))}`,
    object,
    events: events.length > 0 ? eventLines(events) : [cite(message, 500)],
    next: kubectl(creator, `describe ${object}`),
  };
}
