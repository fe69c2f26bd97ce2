import { afterGrace, type Finding } from "../base/finding.ts";
import { nameSome } from "../base/text.ts";
import { isLive } from "./nodes.ts";
import { byName, kubectl, shortName, timeOf } from "./objects.ts";
import type { Node, Resource } from "./snapshot.ts";

/** Any terminating object. A pod brings its node. */
export interface Remain extends Resource {
  readonly nodeName?: string;
}

/** The garbage collector's own mark: it only says that the object waits for its pods. */
const FOREGROUND = "foregroundDeletion";

export function isOverdue({ metadata }: Pick<Resource, "metadata">, now: number): boolean {
  return afterGrace(timeOf(metadata.deletionTimestamp), now) === "blocked";
}

export function remainsFinding(remains: readonly Remain[], nodes: readonly Node[], now: number): Finding[] {
  const sorted = byName(remains.toSorted((a, b) => a.kind.length - b.kind.length));
  const live = new Set(nodes.filter(isLive).map(({ metadata }) => metadata.name));
  const holder = ({ metadata, nodeName }: Remain): string | undefined => {
    const finalizer = metadata.finalizers?.find((name) => name !== FOREGROUND);
    if (finalizer) return `finalizer ${finalizer}`;
    return nodeName && !live.has(nodeName) ? `node ${nodeName}, which is not Ready` : undefined;
  };
  const overdue = sorted.filter((remain) => isOverdue(remain, now));
  const first = overdue.find(holder) ?? overdue[0] ?? sorted[0];
  if (!first) return [];
  const object = shortName(first);
  const isHeld = overdue.length > 0;
  return [
    {
      severity: isHeld ? "blocked" : "waiting",
      reason: "Remains",
      message: isHeld
        ? `${object} is stuck terminating${holder(first) ? `, held by ${holder(first)}` : ""}`
        : `still terminating: ${nameSome(sorted.map(shortName), 2)}`,
      object,
      next: isHeld ? releaseCommand(first) : kubectl(first, `get ${object}`),
    },
  ];
}

function releaseCommand(remain: Remain): string {
  const object = shortName(remain);
  return remain.metadata.finalizers?.length
    ? kubectl(remain, `patch ${object} --type=merge -p '{"metadata":{"finalizers":null}}'`)
    : kubectl(remain, `delete ${object} --force --grace-period=0`);
}
