import type { Finding } from "../../base/finding.ts";
import { blocked, GRACE_MS } from "../../base/finding.ts";
import { nameSome } from "../../base/text.ts";
import { timeOf } from "../../base/time.ts";
import { isLive, isUninitialised, UNINITIALISED } from "../../health/nodes.ts";
import { hasCode } from "../../kube/errors.ts";
import { byName } from "../../kube/objects.ts";
import { FIELD_MANAGER } from "../../kube/owner.ts";
import type { Node, Taint } from "../../kube/types.ts";
import type { KubeWriter } from "../../kube/writer.ts";

// A node that joined before the external provider never had the taint that a cloud controller waits for.
// Handing it over means giving it that taint, which the controller removes again.

/** Tells our taint from a kubelet's. Kubernetes and the cloud controller go by the key alone. */
const OUR_VALUE = "openstack-integrator";
const TRIES = 4;

/** The nodes that the cloud controller skips, Ready ones first. */
export function skippedNodes(nodes: readonly Node[]): Node[] {
  const skipped = byName(nodes.filter((node) => !node.spec?.providerID && !isUninitialised(node)));
  return skipped.toSorted((a, b) => Number(isLive(b)) - Number(isLive(a)));
}

/** When our taint must come off the node, if the controller has not removed it. Undefined without our taint. */
export function handOverEndsAt({ spec }: Node): number | undefined {
  const taint = spec?.taints?.find(isOurTaint);
  return taint && (timeOf(taint.timeAdded) ?? 0) + GRACE_MS;
}

/** The nodes that have kept our taint too long. It keeps users' pods off them. */
export function failedHandOvers(nodes: readonly Node[], now: number): Node[] {
  return nodes.filter((node) => now >= (handOverEndsAt(node) ?? Infinity));
}

export function unknownNodesFinding(names: readonly string[]): Finding {
  return blocked(
    "NodesUninitialised",
    `nodes not initialised: ${nameSome(names, 2)}: Nova has no server of that name`,
    {
      cure: "register it again under its server's name, or set node-selector",
      next: "openstack server list",
    },
  );
}

export function handOver(writer: KubeWriter, node: Node): Promise<void> {
  const timeAdded = new Date(writer.client.now).toISOString().replace(/\.\d+/, "");
  const taint = { key: UNINITIALISED, value: OUR_VALUE, effect: "NoSchedule", timeAdded };
  return changeTaints(writer.because("handed to the cloud controller"), node, (live) =>
    skippedNodes([live]).length > 0 ? [...(live.spec?.taints ?? []), taint] : undefined,
  );
}

export function takeBack(writer: KubeWriter, node: Node): Promise<void> {
  return changeTaints(writer.because("our taint is lifted, as the node was not initialised"), node, ({ spec }) =>
    spec?.taints?.some(isOurTaint) ? spec.taints.filter((taint) => !isOurTaint(taint)) : undefined,
  );
}

function isOurTaint({ key, value }: Taint): boolean {
  return key === UNINITIALISED && value === OUR_VALUE;
}

/** Taints can only be written as a whole list, so the write fails if the node has changed since it was read. */
async function changeTaints(
  writer: KubeWriter,
  node: Node,
  change: (live: Node) => Taint[] | undefined,
  tries = 1,
): Promise<void> {
  // The documented role may list nodes, but not get one.
  const query = { kind: "Node", fieldSelector: `metadata.name=${node.metadata.name}` };
  const [live] = (await writer.client.list(query, (it) => it)).items;
  const taints = live && change(live as Node);
  if (!taints) return;
  try {
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, spec: { taints } };
    await writer.mergePatch(live, patch, `${FIELD_MANAGER}-nodes`);
  } catch (error) {
    if (!hasCode(error, 409) || tries === TRIES) throw error;
    await changeTaints(writer, node, change, tries + 1);
  }
}
