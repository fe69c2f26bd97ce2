import type { Finding } from "../base/finding.ts";
import { attemptAsync, findingsOf } from "../base/result.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Dependents } from "./notices.ts";
import { subjectOf, subjectQueries } from "./subjects.ts";
import type { Warning } from "./warnings.ts";
import { type Served, WARNINGS, warningOf } from "./warnings.ts";

export interface ReadDependents extends Dependents {
  /** The remembered warnings whose events are gone. */
  readonly expired: readonly Warning[];
  /** Why some of them could not be read. */
  readonly fault?: Finding;
}

/**
 * One request while nothing fails. Users' objects must not block the charm, so a request that fails is only noted.
 * `remembered` are the warnings that still stood at the last reading.
 */
export async function readDependents(
  client: KubeClient,
  served: Served,
  remembered: readonly Warning[] = [],
): Promise<ReadDependents> {
  if (served.length === 0) return { warnings: [], subjects: [], expired: [] };
  const events = await attemptAsync(() => client.list(WARNINGS, (event) => warningOf(event, served)));
  const posted = events.value?.items ?? [];
  const uids = new Set(posted.map(({ metadata }) => metadata.uid));
  const expired = remembered.filter(({ metadata }) => !uids.has(metadata.uid));
  const warnings = [...expired, ...posted];
  const lists = await Promise.all(
    subjectQueries(warnings).map((query) => attemptAsync(() => client.list(query, subjectOf))),
  );
  const [fault] = findingsOf(events, ...lists);
  return {
    warnings,
    expired,
    isPartial: events.value?.isPartial,
    subjects: lists.flatMap(({ value }) => value?.items ?? []),
    // The server has just answered our other requests.
    fault:
      fault?.cause === "Timeout" ? { ...fault, message: "users' events and objects take too long to read" } : fault,
  };
}
