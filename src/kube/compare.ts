import { settleAll } from "../base/settle.ts";
import { FIELD_MANAGER, type KubeClient } from "./client.ts";
import { isRefusal } from "./errors.ts";
import { agreeOnOurFields, holdsOurFields, paceOf, RENDERED_HASH, sameStamp } from "./match.ts";
import { findObject, type KubeObject } from "./objects.ts";
import { isOurs, type Owner } from "./owner.ts";

/** `pace`: as rendered but for a DaemonSet's maxUnavailable. `extra`: ours, and no longer rendered. */
export type Standing = "correct" | "pace" | "changed" | "missing" | "terminating" | "foreign" | "extra";

export interface Compared {
  readonly standing: Standing;
  /** As rendered; for an extra one, as it lives. */
  readonly object: KubeObject;
  readonly live?: KubeObject;
}

export function having(compared: readonly Compared[], ...standings: Standing[]): Compared[] {
  return compared.filter(({ standing }) => standings.includes(standing));
}

/** Where each object stands. When all are as rendered, it costs no request. */
export async function compare(
  client: KubeClient,
  desired: readonly KubeObject[],
  listed: readonly KubeObject[],
  owner: Owner,
): Promise<Compared[]> {
  const wanted = await settleAll(
    desired.map(async (object): Promise<Compared> => {
      const live = findObject(listed, object) ?? (await client.get(object));
      return { object, live, standing: await standingOf(client, object, live, owner) };
    }),
  );
  const extra = listed.filter(
    (live) => !findObject(desired, live) && isOurs(live, owner) && !isCopy(live) && !live.metadata.deletionTimestamp,
  );
  return [...wanted, ...extra.map((live): Compared => ({ standing: "extra", object: live, live }))];
}

/** Someone saved an object of ours and created it under another name, labels and all. It is theirs. */
export function isCopy({ metadata: { annotations = {}, managedFields = [] } }: KubeObject): boolean {
  return RENDERED_HASH in annotations && !managedFields.some(({ manager }) => manager === FIELD_MANAGER);
}

async function standingOf(
  client: KubeClient,
  wanted: KubeObject,
  live: KubeObject | undefined,
  owner: Owner,
): Promise<Standing> {
  if (!live) return "missing";
  if (live.metadata.deletionTimestamp) return "terminating";
  if (!isOurs(live, owner)) return "foreign";
  if (!sameStamp(wanted, live)) return "changed";
  if (!holdsOurFields(wanted, live) && (await applyWouldChange(client, wanted, live))) return "changed";
  return paceOf(wanted) === paceOf(live) ? "correct" : "pace";
}

/** A webhook may rewrite what we apply, such as images. Only the server knows whether applying again changes anything. */
async function applyWouldChange(client: KubeClient, wanted: KubeObject, live: KubeObject): Promise<boolean> {
  try {
    return !agreeOnOurFields(wanted, await client.apply(wanted, { dryRun: true }), live);
  } catch (error) {
    if (isRefusal(error)) return true;
    throw error;
  }
}
