import { isDeepStrictEqual } from "node:util";
import { allInOrder } from "../base/concurrency.ts";
import type { KubeClient } from "./client.ts";
import { isRefusal, isTimeout } from "./errors.ts";
import { kindNamed } from "./kinds.ts";
import {
  agreeOnOurFields,
  contentOf,
  hasOurConfiguration,
  hasOurFields,
  isLastApplied,
  isUntouched,
  maxUnavailableOf,
  maxUnavailablePatch,
} from "./match.ts";
import { findObject, isTerminating } from "./objects.ts";
import { hasOurManager, isOurs, type Owner } from "./owner.ts";
import type { KubeObject } from "./types.ts";

const DRY_RUN_MS = 3000;

/** `max-unavailable`: as rendered but for a DaemonSet's maxUnavailable. `extra`: ours, and no longer rendered. */
export type SyncStatus = "correct" | "max-unavailable" | "changed" | "missing" | "terminating" | "foreign" | "extra";

export interface ChangeSetEntry {
  readonly sync: SyncStatus;
  /** The object as rendered or, if it is extra, as it is in the cluster. */
  readonly object: KubeObject;
  readonly live?: KubeObject;
  /** Set on a DaemonSet whose maxUnavailable a policy does not let us change without a roll. */
  readonly isPinned?: boolean;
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
    const first = syncStatusOf(object, live, owner);
    const sync =
      first === "needs-dry-run"
        ? syncStatusAfterDryRun(object, live ?? object, await tryDryRun(client, (it) => it.dryRun("apply", object)))
        : first;
    if (sync !== "max-unavailable" || !live) return { object, live, sync };
    const patched = await tryDryRun(client, (it) => it.dryRunPatch(object, maxUnavailablePatch(object)));
    return isOnlyMaxUnavailable(object, live, patched)
      ? { object, live, sync }
      : { object, live, sync: "correct", isPinned: true };
  };
  return [...(await allInOrder(desired.map(compare))), ...extraEntries(desired, listed, owner)];
}

/**
 * A policy may rewrite what we apply, such as images, and may later stop. Neither is drift, or an idle hook would roll
 * pods. Only where someone else has set a field of ours does a dry run tell whether applying would change it.
 */
export function syncStatusOf(
  wanted: KubeObject,
  live: KubeObject | undefined,
  owner: Owner,
): SyncStatus | "needs-dry-run" {
  if (!live) return "missing";
  if (isTerminating(live)) return "terminating";
  if (!isOurs(live, owner)) return "foreign";
  if (!isLastApplied(wanted, live, owner.manager)) return "changed";
  const isIntact =
    hasOurFields(wanted, live) || (isUntouched(wanted, live, owner.manager) && hasOurConfiguration(wanted, live));
  return isIntact ? unchangedStatus(wanted, live) : "needs-dry-run";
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
  const pace = maxUnavailableOf(wanted);
  return pace === undefined || pace === maxUnavailableOf(live) ? "correct" : "max-unavailable";
}

export function extraEntries(desired: readonly KubeObject[], listed: readonly KubeObject[], owner: Owner): ChangeSet {
  return listed
    .filter(
      (live) =>
        !findObject(desired, live) && isOurs(live, owner) && hasOurManager(live, owner.manager) && !isTerminating(live),
    )
    .filter(({ kind }) => !kindNamed(kind).neverPrune)
    .map((live) => ({ sync: "extra", object: live, live }));
}

function isOnlyMaxUnavailable(wanted: KubeObject, live: KubeObject, patched: KubeObject | undefined): boolean {
  if (!patched || maxUnavailableOf(patched) !== maxUnavailableOf(wanted)) return false;
  return isDeepStrictEqual(contentOf(patched).spec, contentOf(live).spec);
}

/** Undefined if the server refuses, or a webhook stalls. The real write then meets the same, and reports it. */
async function tryDryRun(
  client: KubeClient,
  dryRun: (client: KubeClient) => Promise<KubeObject>,
): Promise<KubeObject | undefined> {
  try {
    return await dryRun(client.until(client.deadline.within(DRY_RUN_MS)));
  } catch (error) {
    if (isRefusal(error) || isTimeout(error)) return undefined;
    throw error;
  }
}
