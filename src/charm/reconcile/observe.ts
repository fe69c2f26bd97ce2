import { allInOrder } from "../../base/concurrency.ts";
import { type Listing, type Observed, observedOf, readAll, withObjects } from "../../health/read.ts";
import type { KubeClient } from "../../kube/client.ts";
import { idOf, reference } from "../../kube/objects.ts";
import type { Node } from "../../kube/types.ts";
import type { Credentials } from "../../openstack/credentials.ts";
import { type Inventory, NODES } from "../components/inventory.ts";
import { minorOf, RELEASES } from "../components/releases.ts";
import { runningCredentials } from "../login/running.ts";
import { CONTROL_PLANE_LABEL, FORMAT_ANNOTATION, NAMESPACE } from "../names.ts";
import { requireKnownFormat } from "../state/format.ts";

/** One reading of the cluster. */
export interface Observation extends Observed, Pick<Listing, "unavailable"> {
  readonly clusterId: string;
  /** The minor version of Kubernetes. */
  readonly minor: number;
  /** The credentials that the cluster runs on. */
  readonly credentials: Credentials | undefined;
}

export async function observe(client: KubeClient, inventory: Inventory): Promise<Observation> {
  const { objectQueries, podQueries, revisionQueries } = inventory;
  const [{ found, unavailable }, namespace] = await allInOrder([
    readAll(client, [NODES, ...podQueries, ...objectQueries, ...revisionQueries]),
    client.get(reference("Namespace", NAMESPACE)),
  ]);
  const observed = observedOf(found, client.now);
  for (const object of observed.objects)
    requireKnownFormat(idOf(object), object.metadata.annotations?.[FORMAT_ANNOTATION]);
  return {
    ...observed,
    unavailable,
    // Kubernetes gives a cluster no id, but the uid of its own namespace lasts as long as the cluster does.
    clusterId: namespace?.metadata.uid ?? "unknown",
    minor: await readMinor(client, observed.snapshot.nodes),
    // Reading the credentials also masks them in logs, which matters because old pods may quote a replaced password.
    credentials: runningCredentials(observed.objects),
  };
}

export async function withFreshObjects(
  client: KubeClient,
  inventory: Inventory,
  before: Observation,
): Promise<Observation> {
  const { found } = await readAll(client, inventory.objectQueries);
  return { ...before, ...withObjects(before.snapshot, found), credentials: runningCredentials(found) };
}

export async function withFreshPods(
  client: KubeClient,
  inventory: Inventory,
  before: Observation,
): Promise<Observation> {
  const { found } = await readAll(client, [...inventory.podQueries, ...inventory.revisionQueries]);
  const { pods, replicaSets, revisions, now } = observedOf(found, client.now).snapshot;
  return { ...before, snapshot: { ...before.snapshot, pods, replicaSets, revisions, now } };
}

async function readMinor(client: KubeClient, nodes: readonly Node[]): Promise<number> {
  const controlPlane = nodes.filter(({ metadata }) => CONTROL_PLANE_LABEL in (metadata.labels ?? {}));
  const minors = controlPlane.flatMap(({ status }) => minorOf(status?.nodeInfo?.kubeletVersion) ?? []);
  if (minors.length > 0) return Math.min(...minors);
  return minorOf((await client.request<{ gitVersion?: string }>("/version")).gitVersion) ?? RELEASES.at(-1)?.minor ?? 0;
}
