import { digest } from "../base/digest.ts";
import type { Finding } from "../base/finding.ts";
import type { Notice } from "../base/notice.ts";
import { type Assessment, assess } from "../health/assess.ts";
import type { Observed } from "../health/read.ts";
import { contentOf, hasOurFields } from "../kube/match.ts";
import { findObject, idOf } from "../kube/objects.ts";
import type { KubeObject, Node } from "../kube/types.ts";
import type { Verdict, WatchTarget } from "./protocol.ts";

const ROLE_LABEL = "node-role.kubernetes.io/";

/** The verdict on a cluster that cannot be read. It holds only the reason code, since one outage is worded in many ways. */
export function unreadable(fault: Finding | undefined): Verdict {
  return { state: "unreadable", fingerprint: fault?.reason ?? "" };
}

/**
 * The hook and the watcher both compute the verdict, and a difference means that the status is out of date.
 * It leaves logs out, since only the hook reads them. So the hook's `known` assessment serves only if it found no fault.
 */
export function verdictOf(
  { objects, snapshot, unlisted = [] }: Observed,
  { assessOptions, desired }: Pick<WatchTarget, "assessOptions" | "desired">,
  notices: readonly Notice[] = [],
  known?: Assessment,
): Verdict {
  const isFaultless = known?.findings.length === 0 && !known.joiningNodes;
  const { findings, workloads, deadNodes, joiningNodes } = isFaultless
    ? known
    : assess({ ...snapshot, logs: undefined }, assessOptions);
  const facts = [
    findings.map(({ severity, message }) => [severity, message]),
    workloads.map(({ name, wanted }) => [name, wanted]),
    deadNodes,
    joiningNodes?.length,
    [...new Set(snapshot.nodes.map(versionByRole))].sort(),
    desired && drift(desired, objects),
    [...new Set(unlisted)].sort(),
    notices.map(({ message }) => message),
  ];
  return { state: findings[0]?.severity ?? "healthy", fingerprint: digest(facts), isProvisional: joiningNodes && true };
}

/** The release follows the control plane, whose upgrade ends while workers still run the old version. */
function versionByRole({ metadata, status }: Node): string {
  const roles = Object.keys(metadata.labels ?? {}).filter((label) => label.startsWith(ROLE_LABEL));
  return `${roles.sort()} ${status?.nodeInfo?.kubeletVersion}`;
}

/** The objects that differ, with their content. So a webhook's lasting rewrite wakes nobody, and a later edit of it does. */
function drift(desired: readonly KubeObject[], objects: readonly KubeObject[]): unknown[] {
  const differing = desired.flatMap((wanted) => {
    const live = findObject(objects, wanted);
    if (live && hasOurFields(wanted, live)) return [];
    // A list and a watch put an object's first keys in different orders.
    return [[idOf(wanted), live && Object.entries(contentOf(live)).sort()]];
  });
  const extra = objects.filter((live) => !findObject(desired, live));
  return [differing, extra.map(idOf).sort()];
}
