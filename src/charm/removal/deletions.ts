import { allInOrder } from "../../base/concurrency.ts";
import type { Deadline } from "../../base/deadline.ts";
import { attemptAsync } from "../../base/result.ts";
import { cut, nameSome } from "../../base/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { isTerminating } from "../../kube/objects.ts";
import type { KubeObject, VolumeSpec } from "../../kube/types.ts";
import type { Dependents } from "../components/component.ts";
import type { Hook } from "../reconcile/hook.ts";

const PATIENCE_MS = 120_000;
const POLL_MS = 1000;

/**
 * Gives the controllers time for the volumes and load balancers that users have just deleted, which would otherwise stay in
 * the cloud for good. It names those that are left.
 */
export async function awaitDeletions(
  { model, footprint, inputs }: Hook,
  clients: readonly KubeClient[],
  deadline: Deadline,
): Promise<void> {
  const patience = deadline.within(PATIENCE_MS);
  const served = footprint.components.flatMap((it) => it.dependents?.(inputs.spec?.settings ?? []) ?? []);
  let left: string[] = [];
  do {
    left = await firstAnswer(clients, served);
    if (left.length === 0) return;
    model.setStatus({
      name: "maintenance",
      message: cut(`removing: waiting for the deletion of ${nameSome(left, 2)}`, 160),
    });
  } while (await patience.pause(POLL_MS));
  model.log("WARNING", `these were still being deleted, and stay in the cloud: ${nameSome(left, 100)}`);
}

/** A cluster that cannot be read is the removal's own concern. */
async function firstAnswer(clients: readonly KubeClient[], served: readonly Dependents[]): Promise<string[]> {
  for (const client of clients) {
    const { value } = await attemptAsync(() => underWay(client, served));
    if (value) return value;
  }
  return [];
}

async function underWay(client: KubeClient, served: readonly Dependents[]): Promise<string[]> {
  // A claim that is being deleted releases its volume only once its last pod has ended.
  const claims = await client
    .list({ kind: "PersistentVolumeClaim" }, (it) => (isTerminating(it) ? it.metadata.uid : undefined))
    .catch(ignoring(403));
  const isBeingDeleted = (object: KubeObject): boolean => {
    if (object.kind !== "PersistentVolume") return isTerminating(object);
    const { persistentVolumeReclaimPolicy: policy, claimRef } = object.spec as VolumeSpec;
    const isReleased = (object.status as { phase?: string } | undefined)?.phase === "Released";
    return policy === "Delete" && (isReleased || Boolean(claimRef?.uid && claims?.items.includes(claimRef.uid)));
  };
  const lists = served.map(({ query, nameOf }) =>
    client.list(query, (it) => (isBeingDeleted(it) ? nameOf(it) : undefined)),
  );
  return (await allInOrder(lists)).flatMap(({ items }) => items);
}
