import { compareText, type Evidence } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import type { Condition, Event, Metadata, Resource } from "./snapshot.ts";

interface Named {
  readonly metadata: Metadata;
}

export function timeOf(timestamp: string | null | undefined): number | undefined {
  return timestamp ? Date.parse(timestamp) : undefined;
}

export function latest(times: readonly (number | undefined)[]): number | undefined {
  return times.reduce((a, b) => (a === undefined || (b !== undefined && b > a) ? b : a), undefined);
}

export function earliest(times: readonly (number | undefined)[]): number | undefined {
  return times.reduce((a, b) => (a === undefined || (b !== undefined && b < a) ? b : a), undefined);
}

export function conditionOf(
  { status }: { readonly status?: { readonly conditions?: readonly Condition[] } },
  type: string,
): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

export function isOwnedBy({ metadata }: Named, owner: Named): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function isTerminating({ metadata }: Named): boolean {
  return metadata.deletionTimestamp !== undefined;
}

export function byName<T extends Named>(objects: readonly T[]): T[] {
  return objects.toSorted((a, b) => compareText(a.metadata.name, b.metadata.name));
}

export function namesOf(objects: readonly Named[]): string[] {
  return objects.map(({ metadata }) => metadata.name);
}

/** As kubectl names it. */
export function shortName({ kind, metadata }: Resource): string {
  return `${kind.toLowerCase()}/${metadata.name}`;
}

export function kubectl({ metadata }: Named, words: string): string {
  return `kubectl ${metadata.namespace ? `-n ${metadata.namespace} ` : ""}${words}`;
}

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
  return events.slice(0, 5).map(({ reason, message }) => cite(`${reason}: ${message}`, 500));
}
