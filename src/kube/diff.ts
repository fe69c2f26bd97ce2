import { allInOrder } from "../base/concurrency.ts";
import type { KubeClient } from "./client.ts";
import { isRefusal } from "./errors.ts";
import { kindNamed } from "./kinds.ts";
import { agreeOnOurFields, hasSameRenderedHash, holdsOurFields, maxUnavailableOf } from "./match.ts";
import { findObject, isTerminating } from "./objects.ts";
import { isCopy, isOurs, type Owner } from "./owner.ts";
import type { KubeObject } from "./types.ts";

/** `max-unavailable`: as rendered but for a DaemonSet's maxUnavailable. `extra`: ours, and no longer rendered. */
export type SyncStatus = "correct" | "max-unavailable" | "changed" | "missing" | "terminating" | "foreign" | "extra";

export interface ChangeSetEntry {
  readonly sync: SyncStatus;
  /** The object as rendered or, if it is extra, as it is in the cluster. */
  readonly object: KubeObject;
  readonly live?: KubeObject;
}

/** How each object of ours compares with the cluster. */
export type ChangeSet = readonly ChangeSetEntry[];

export function having(changes: ChangeSet, ...statuses: SyncStatus[]): ChangeSetEntry[] {
  return changes.filter(({ sync }) => statuses.includes(sync));
}

export function desiredIn(changes: ChangeSet): KubeObject[] {
  return changes.filter(({ sync }) => sync !== "extra").map(({ object }) => object);
}

/** Compares the desired objects with the cluster. When all are as rendered, it makes no request. */
export async function diff(
  client: KubeClient,
  desired: readonly KubeObject[],
  listed: readonly KubeObject[],
  owner: Owner,
): Promise<ChangeSet> {
  const compare = async (object: KubeObject): Promise<ChangeSetEntry> => {
    const live = findObject(listed, object) ?? (await client.get(object));
    const sync = syncStatusOf(object, live, owner);
    if (sync !== "needs-dry-run") return { object, live, sync };
    return { object, live, sync: syncStatusAfterDryRun(object, live ?? object, await dryRunApply(client, object)) };
  };
  return [...(await allInOrder(desired.map(compare))), ...extraEntries(desired, listed, owner)];
}

/** A webhook may rewrite what we apply, such as images. So where a field differs, only a dry run can tell drift. */
export function syncStatusOf(
  wanted: KubeObject,
  live: KubeObject | undefined,
  owner: Owner,
): SyncStatus | "needs-dry-run" {
  if (!live) return "missing";
  if (isTerminating(live)) return "terminating";
  if (!isOurs(live, owner)) return "foreign";
  if (!hasSameRenderedHash(wanted, live)) return "changed";
  return holdsOurFields(wanted, live) ? unchangedStatus(wanted, live) : "needs-dry-run";
}

/** `applied` is what the server would store. It is undefined if the server refused the dry run. */
export function syncStatusAfterDryRun(
  wanted: KubeObject,
  live: KubeObject,
  applied: KubeObject | undefined,
): SyncStatus {
  return applied && agreeOnOurFields(wanted, applied, live) ? unchangedStatus(wanted, live) : "changed";
}

function unchangedStatus(wanted: KubeObject, live: KubeObject): SyncStatus {
  return maxUnavailableOf(wanted) === maxUnavailableOf(live) ? "correct" : "max-unavailable";
}

export function extraEntries(desired: readonly KubeObject[], listed: readonly KubeObject[], owner: Owner): ChangeSet {
  return listed
    .filter((live) => !findObject(desired, live) && isOurs(live, owner) && !isCopy(live) && !isTerminating(live))
    .filter(({ kind }) => !kindNamed(kind).neverPrune)
    .map((live) => ({ sync: "extra", object: live, live }));
}

/** Undefined if the server refuses. The real apply then meets the same refusal, and reports it. */
function dryRunApply(client: KubeClient, object: KubeObject): Promise<KubeObject | undefined> {
  return client
    .dryRun("apply", object)
    .catch((error: unknown) => (isRefusal(error) ? undefined : Promise.reject(error)));
}
