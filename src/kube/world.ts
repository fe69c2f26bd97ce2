import { settleAll } from "../base/settle.ts";
import type { LogRequest } from "../health/logs.ts";
import type { Snapshot } from "../health/snapshot.ts";
import type { KubeClient, Query } from "./client.ts";
import { isWorkload, type KubeObject, objectPath } from "./objects.ts";
import { isObservedOnly, reduce } from "./reduce.ts";

/** Each query for events scans them all on the server, so many suspects share one. */
const MOST_EVENT_QUERIES = 4;
const MOST_LOGS = 24;
const LOGS_MS = 3000;

/** What one reading of the cluster found. */
export interface World {
  /** Those that carry our labels, whole. */
  readonly objects: readonly KubeObject[];
  readonly snapshot: Snapshot;
}

export async function readAll(client: KubeClient, queries: readonly Query[]): Promise<KubeObject[]> {
  const lists = await settleAll(queries.map((query) => client.list(query, reduce)));
  return lists.flatMap(({ items }) => items);
}

export function worldOf(found: readonly KubeObject[], now: number): World {
  // Two queries may select the same pod.
  const unique = [...new Map(found.map((object) => [object.metadata.uid, object])).values()];
  const objects = unique.filter((object) => !isObservedOnly(object));
  const byKind = Map.groupBy(unique, (object) => (isWorkload(object) ? "Workload" : object.kind));
  const all = <T>(kind: string): T[] => (byKind.get(kind) ?? []) as T[];
  return {
    objects,
    snapshot: {
      now,
      workloads: all("Workload"),
      pods: all("Pod"),
      nodes: all("Node"),
      replicaSets: all("ReplicaSet"),
      revisions: all("ControllerRevision"),
      events: all("Event"),
      others: objects.filter((object) => !isWorkload(object)),
    },
  };
}

export function warningsQuery(namespace: string, uid?: string): Query {
  return { kind: "Event", namespace, fieldSelector: `type=Warning${uid ? `,involvedObject.uid=${uid}` : ""}` };
}

export async function readEvents(
  client: KubeClient,
  namespace: string,
  uids: readonly string[],
): Promise<Snapshot["events"]> {
  const suspects = new Set<unknown>(uids);
  const queries =
    uids.length > MOST_EVENT_QUERIES ? [warningsQuery(namespace)] : uids.map((uid) => warningsQuery(namespace, uid));
  const ofSuspect = (event: KubeObject): KubeObject | undefined =>
    suspects.has((event.involvedObject as { uid?: string }).uid) ? reduce(event) : undefined;
  const lists = await Promise.all(queries.map((query) => client.list(query, ofSuspect)));
  return worldOf(
    lists.flatMap(({ items }) => items),
    client.now,
  ).snapshot.events;
}

/** A log that cannot be read in time is left out. */
export async function readLogs(client: KubeClient, requests: readonly LogRequest[]): Promise<Snapshot["logs"]> {
  const deadline = client.deadline.within(LOGS_MS);
  const logs: Record<string, string> = {};
  const read = async ({ key, pod, container, previous }: LogRequest): Promise<void> => {
    // A fatal line can be followed by a long stack dump.
    const parameters = { container, previous: `${previous}`, tailLines: "500", limitBytes: "500000" };
    const log = await client.text(`${objectPath({ ...pod, kind: "Pod" })}/log`, parameters, deadline);
    // The kubelet answers 200 with this text when the runtime has already dropped the log.
    if (log && !log.startsWith("unable to retrieve container logs")) logs[key] = log;
  };
  await Promise.all(requests.slice(0, MOST_LOGS).map(read));
  return logs;
}
