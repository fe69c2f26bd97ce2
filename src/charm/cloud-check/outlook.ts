import { attemptAsync } from "../../base/result.ts";
import { HOUR_MS, MINUTE_MS } from "../../base/time.ts";
import type { Asker } from "../../openstack/needs.ts";
import { quotaNotices } from "../../openstack/quotas.ts";
import type { Component } from "../components/component.ts";
import type { Revision } from "../render/revision.ts";
import { setupOf } from "../render/revision.ts";
import type { CloudCheck } from "./check.ts";

type Outlook = NonNullable<CloudCheck["outlook"]>;

/** Hourly, and with every check while it has something to say, so that a cure shows as soon as it can. */
export function isOutlookDue(last: Outlook | undefined, project: string | undefined, now: number): boolean {
  return (
    !last || last.project !== project || now >= last.dueAt || last.notices.length + quotaNotices(last.quotas).length > 0
  );
}

/** What cannot be read is left out. An outage and a refusal have findings of their own. */
export async function readOutlook(
  ask: Asker,
  revisions: ReadonlyMap<Component, Revision>,
  last: Outlook | undefined,
): Promise<Outlook> {
  const parts = [...revisions].map(async ([component, revision]) => {
    const [quotas, notices] = await Promise.all([
      attemptAsync(async () => component.quotas?.(ask, setupOf(revision))),
      attemptAsync(async () => component.outlook?.(ask, setupOf(revision))),
    ]);
    return {
      quotas: quotas.value ?? [],
      notices: (notices.value ?? []).map((it) => ({ ...it, component: component.name })),
    };
  });
  const all = await Promise.all(parts);
  return {
    // It falls due a little before the hourly login, and so shares that.
    dueAt: last && last.dueAt > Date.now() ? last.dueAt : Date.now() + HOUR_MS - 5 * MINUTE_MS,
    project: ask.account.projectId,
    quotas: all.flatMap(({ quotas }) => quotas),
    notices: all.flatMap(({ notices }) => notices),
  };
}
