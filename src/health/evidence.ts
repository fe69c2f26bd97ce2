import type { Evidence } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { timeOf } from "../base/time.ts";
import { byName, kubectl, type Named, shortName } from "../kube/objects.ts";
import type { Event, Resource } from "../kube/types.ts";

export function about(resource: Resource): Evidence {
  return { object: shortName(resource), next: kubectl(resource, `describe ${shortName(resource)}`) };
}

export function lastSeen(event: Event): number {
  return timeOf(event.lastTimestamp ?? event.metadata.creationTimestamp) ?? 0;
}

/** Looks up an object's events, newest first. By UID: a namesake's events say nothing of it. */
export function indexEvents(events: readonly Event[]): (object: Named) => readonly Event[] {
  const newestFirst = byName(events)
    .sort((a, b) => lastSeen(a) - lastSeen(b))
    .reverse();
  const byObject = Map.groupBy(newestFirst, ({ involvedObject }) => involvedObject.uid ?? "");
  return ({ metadata }) => (metadata.uid && byObject.get(metadata.uid)) || [];
}

export function eventLines(events: readonly Event[]): string[] {
  return events.slice(0, 5).map(({ reason, message }) => sanitize(`${reason}: ${message}`, 500));
}
