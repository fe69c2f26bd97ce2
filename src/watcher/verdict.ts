import { digest } from "../base/digest.ts";
import { assess } from "../health/assess.ts";
import { contentOf, holdsOurFields } from "../kube/match.ts";
import { findObject, idOf, type KubeObject } from "../kube/objects.ts";
import type { World } from "../kube/world.ts";
import type { Subject, Verdict } from "./brief.ts";

export const UNREADABLE: Verdict = { state: "unreadable", fingerprint: "" };

/** The hook and the watcher both compute this, and a difference means that the status is out of date. Only the hook reads logs, so it uses none. */
export function verdictOf(
  { objects, snapshot }: World,
  { knowledge, desired }: Pick<Subject, "knowledge" | "desired">,
): Verdict {
  const { findings, workloads, deadNodes } = assess({ ...snapshot, logs: undefined }, knowledge);
  const versions = new Set(snapshot.nodes.map(({ status }) => status?.nodeInfo?.kubeletVersion));
  const facts = [
    findings.map(({ severity, message }) => [severity, message]),
    workloads.map(({ name, wanted }) => [name, wanted]),
    deadNodes,
    [...versions].sort(),
    desired && drift(desired, objects),
  ];
  return { state: findings[0]?.severity ?? "healthy", fingerprint: digest(facts) };
}

/** With the content of what differs: a webhook's lasting rewrite wakes nobody, and a later edit of the same object does. */
function drift(desired: readonly KubeObject[], objects: readonly KubeObject[]): unknown[] {
  const differing = desired.flatMap((wanted) => {
    const live = findObject(objects, wanted);
    if (live && holdsOurFields(wanted, live)) return [];
    // A list and a watch put an object's first keys in different orders.
    return [[idOf(wanted), live && Object.entries(contentOf(live)).sort()]];
  });
  return [
    differing,
    objects
      .filter((live) => !findObject(desired, live))
      .map(idOf)
      .sort(),
  ];
}
