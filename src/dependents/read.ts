import type { Finding } from "../base/finding.ts";
import { attemptAsync, findingsOf } from "../base/result.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Dependents } from "./notices.ts";
import { subjectOf, subjectQueries } from "./subjects.ts";
import { type Served, WARNINGS, warningOf } from "./warnings.ts";

export interface ReadDependents extends Dependents {
  /** Why some of them could not be read. */
  readonly fault?: Finding;
}

/** One request while nothing fails. Users' objects must not block the charm, so a request that fails is only noted. */
export async function readDependents(client: KubeClient, served: Served): Promise<ReadDependents> {
  if (served.length === 0) return { warnings: [], subjects: [] };
  const events = await attemptAsync(() => client.list(WARNINGS, (event) => warningOf(event, served)));
  const warnings = events.value?.items ?? [];
  const lists = await Promise.all(
    subjectQueries(warnings).map((query) => attemptAsync(() => client.list(query, subjectOf))),
  );
  return {
    warnings,
    subjects: lists.flatMap(({ value }) => value?.items ?? []),
    fault: findingsOf(events, ...lists)[0],
  };
}
