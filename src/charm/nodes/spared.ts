import type { Notice } from "../../base/notice.ts";
import { nameSome } from "../../base/text.ts";
import { isLive } from "../../health/nodes.ts";
import { namesOf } from "../../kube/objects.ts";
import type { Node } from "../../kube/types.ts";
import type { Access } from "../render/revision.ts";
import { isSameProject } from "../revisions/moves.ts";

const MOST_NAMES = 50;

export interface Sparing {
  readonly nodes: readonly Node[];
  /** The nodes that Nova lacks. Unset unless it was asked with the wanted login. */
  readonly absent: readonly string[] | undefined;
  readonly running: Access | undefined;
  /** The wanted login, if it reaches the cluster without a check. */
  readonly unchecked: Access | undefined;
  isDeletable(node: Node): boolean;
}

/**
 * The nodes that run, and that the cloud controller would delete at their first outage. A node stays among them, Ready or
 * not, until it is gone or Nova knows it. Undefined if there are none.
 */
export function nodesToSpare({ nodes, absent, running, unchecked, isDeletable }: Sparing): string[] | undefined {
  const isInDoubt = running !== undefined && unchecked !== undefined && !isSameProject(running, unchecked);
  const spared = nodes.filter((node) => {
    const { name } = node.metadata;
    // A list of full length may have been cut short.
    const mayBeAbsent = !absent || absent.length >= MOST_NAMES || absent.includes(name);
    if (running?.sparedNodes?.includes(name)) return mayBeAbsent;
    return isDeletable(node) && (isInDoubt || (isLive(node) && absent?.includes(name)));
  });
  return spared.length > 0 ? namesOf(spared).sort().slice(0, MOST_NAMES) : undefined;
}

export function sparingNotice({ sparedNodes: nodes }: Access, verifiesCredentials: boolean): Notice[] {
  if (!nodes) return [];
  const [why, cure] = verifiesCredentials
    ? [`Nova lacks ${nameSome(nodes, 1)}`, "delete that node, or give it a provider id of another kind"]
    : ["the new project is not checked", "set verify-credentials=true until Nova has confirmed the nodes"];
  return [{ reason: "NodeDeletionOff", message: `deletes no dead node, as ${why}`, cure, nodes }];
}
