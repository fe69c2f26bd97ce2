import { allInOrder } from "../base/concurrency.ts";
import { attemptAsync } from "../base/result.ts";
import type { LogRequest } from "../health/logs.ts";
import type { Snapshot } from "../health/snapshot.ts";
import type { KubeClient, Query, Unavailability } from "../kube/client.ts";
import { whyUnavailable } from "../kube/client.ts";
import { isWorkload, objectPath } from "../kube/objects.ts";
import { isOurs, type Owner } from "../kube/owner.ts";
import type {
  ControllerRevision,
  CsiNode,
  Event,
  KubeObject,
  Lease,
  Node,
  Pod,
  ReplicaSet,
  Workload,
} from "../kube/types.ts";
import { evidenceWanted } from "./assess.ts";
import { isReduced, reduce } from "./reduce.ts";

/** Each query for events scans them all on the server, so many suspects share one. */
const MOST_EVENT_QUERIES = 4;
const MOST_EVENTS = 6000;
const MOST_LOGS = 24;
const LOGS_MS = 3000;

export type Namespaces = string | readonly string[];

/** What one reading of the cluster found. */
export interface Observed {
  /** The objects that carry our labels, whole. */
  readonly objects: readonly KubeObject[];
  readonly snapshot: Snapshot;
  /** The optional kinds that could not be listed. */
  readonly unlisted?: readonly string[];
}

export interface Listing {
  readonly found: readonly KubeObject[];
  /** The optional kinds that could not be listed. */
  readonly unavailable: Readonly<Record<string, Unavailability>>;
}

export async function readAll(client: KubeClient, queries: readonly Query[]): Promise<Listing> {
  const unavailable: Record<string, Unavailability> = {};
  const list = async (query: Query): Promise<KubeObject[]> => {
    try {
      return (await client.list(query, reduce)).items;
    } catch (error) {
      const why = whyUnavailable(query, error);
      if (!why) throw error;
      unavailable[query.kind] = why;
      return [];
    }
  };
  return { found: (await allInOrder(queries.map(list))).flat(), unavailable };
}

/** Drops the whole objects that only look like ours. Pods, nodes and the like stay. */
export function onlyOurs(found: readonly KubeObject[], owner: Owner): KubeObject[] {
  return found.filter((object) => isReduced(object) || isOurs(object, owner));
}

/** The kinds that a reading lacks: those that were unavailable, and the nodes if it did not ask for them. */
export function unreadKinds(queries: readonly Query[], unavailable: readonly string[]): string[] {
  return queries.some(({ kind }) => kind === "Node") ? [...unavailable] : [...unavailable, "Node"];
}

/** `unavailable` names the kinds that could not be listed. */
export function observedOf(found: readonly KubeObject[], now: number, unavailable: readonly string[] = []): Observed {
  // Two queries may select the same pod.
  const unique = new Map(found.map((object) => [object.metadata.uid, object]));
  const byKind = Map.groupBy(unique.values(), (object) => (isReduced(object) ? object.kind : "whole"));
  const all = <T>(kind: string): T[] => (byKind.get(kind) ?? []) as T[];
  const snapshot = {
    now,
    pods: all<Pod>("Pod"),
    nodes: all<Node>("Node"),
    lacksNodes: unavailable.includes("Node") || undefined,
    replicaSets: all<ReplicaSet>("ReplicaSet"),
    revisions: all<ControllerRevision>("ControllerRevision"),
    events: all<Event>("Event"),
    leases: unavailable.includes("Lease") ? undefined : all<Lease>("Lease"),
    csiNodes: unavailable.includes("CSINode") ? undefined : all<CsiNode>("CSINode"),
  };
  return { ...withObjects(snapshot, all("whole")), unlisted: unavailable };
}

/** The same pods and nodes, with a newer reading of the whole objects. */
export function withObjects(snapshot: Omit<Snapshot, "workloads">, objects: readonly KubeObject[]): Observed {
  const workloads = objects.filter(isWorkload) as unknown as Workload[];
  return { objects, snapshot: { ...snapshot, workloads, others: objects.filter((object) => !isWorkload(object)) } };
}

/** Adds the events and logs that could explain the snapshot's faults. They only add detail, so it does without any that cannot be read. */
export async function withEvidence(client: KubeClient, namespace: Namespaces, snapshot: Snapshot): Promise<Snapshot> {
  const wanted = evidenceWanted(snapshot);
  const [events, logs] = await Promise.all([
    attemptAsync(() => readEvents(client, namespace, wanted.uids)),
    readLogs(client, wanted.logs),
  ]);
  return { ...snapshot, events: events.value, logs };
}

export function warningsQuery(namespace: string, uid?: string): Query {
  return {
    kind: "Event",
    namespace,
    fieldSelector: `type=Warning${uid ? `,involvedObject.uid=${uid}` : ""}`,
    most: uid ? undefined : MOST_EVENTS,
  };
}

async function readEvents(
  client: KubeClient,
  namespaces: Namespaces,
  uids: readonly string[],
): Promise<Snapshot["events"]> {
  const suspects = new Set<unknown>(uids);
  const queries = [namespaces]
    .flat()
    .flatMap((namespace) =>
      uids.length > MOST_EVENT_QUERIES ? [warningsQuery(namespace)] : uids.map((uid) => warningsQuery(namespace, uid)),
    );
  const ofSuspect = (event: KubeObject): KubeObject | undefined =>
    suspects.has((event.involvedObject as { uid?: string }).uid) ? reduce(event) : undefined;
  const lists = await Promise.all(queries.map((query) => client.list(query, ofSuspect)));
  return observedOf(
    lists.flatMap(({ items }) => items),
    client.now,
  ).snapshot.events;
}

/** A log that cannot be read in time is left out. */
async function readLogs(client: KubeClient, requests: readonly LogRequest[]): Promise<Snapshot["logs"]> {
  const deadline = client.deadline.within(LOGS_MS);
  const logs: Record<string, string> = {};
  const read = async ({ key, pod, container, previous }: LogRequest): Promise<void> => {
    // A fatal line can be followed by a long stack dump.
    const parameters = { container, previous: `${previous}`, tailLines: "500", limitBytes: "500000" };
    const log = await client.connection.text(`${objectPath({ ...pod, kind: "Pod" })}/log`, parameters, deadline);
    // The kubelet answers 200 with this text when the runtime has already dropped the log.
    if (log && !log.startsWith("unable to retrieve container logs")) logs[key] = log;
  };
  await Promise.all(requests.slice(0, MOST_LOGS).map(read));
  return logs;
}
