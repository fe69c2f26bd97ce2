import { compareText } from "../base/finding.ts";
import type { Mapping } from "../base/json.ts";
import { isMapping } from "../base/json.ts";
import type { Notice } from "../base/notice.ts";

/** How much of one resource the project uses. */
export interface Quota {
  readonly service: string;
  readonly resource: string;
  readonly used: number;
  /** -1 is no limit. */
  readonly limit: number;
}

const NEARLY_FULL = 0.9;
const MOST_RESOURCES = 30;
/** A volume type's name is part of its resource's, and goes into a metric's label. */
const PLAIN_NAME = /^[\w.-]{1,60}$/;

/** From an answer in the form that the storage services and Neutron share. Resources that are not `named` count only if they have a limit. */
export function quotasIn(service: string, answer: Mapping, named: readonly string[], further?: RegExp): Quota[] {
  const all = Object.entries(answer).flatMap(([resource, figures]): Quota[] => {
    const { limit, in_use: inUse, used = inUse, reserved = 0 } = isMapping(figures) ? figures : ({} as Mapping);
    const isWanted =
      named.includes(resource) || (further?.test(resource) && Number(limit) >= 0 && PLAIN_NAME.test(resource));
    const isWhole = typeof limit === "number" && typeof used === "number" && typeof reserved === "number";
    return isWanted && isWhole ? [{ service, resource, used: used + reserved, limit }] : [];
  });
  return all.sort((a, b) => compareText(a.resource, b.resource)).slice(0, MOST_RESOURCES);
}

/** A limit of 0 is how a cloud says that it does not offer something. */
export function quotaNotices(quotas: readonly Quota[]): Notice[] {
  return quotas
    .filter(({ used, limit }) => limit > 0 && used >= NEARLY_FULL * limit)
    .map(({ service, resource, used, limit }) => ({
      reason: "QuotaLow",
      message: `${service}'s quota of ${resource} is at ${used}/${limit}`,
      cure: "have it raised, or delete the orphans that the inventory action lists",
    }));
}
