import { afterGrace, blocked, type Finding } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import { earliest, latest, timeOf } from "../base/time.ts";
import { conditionOf, namesOf } from "../kube/objects.ts";
import type { Node, Pod, Taint } from "../kube/types.ts";

const UNINITIALISED = "node.cloudprovider.kubernetes.io/uninitialized";

export type NodesByName = ReadonlyMap<string, Node>;

/** A taint that goes by itself as a new node comes up. */
export function isStartupTaint({ key }: Taint): boolean {
  return key === UNINITIALISED || key === "node.kubernetes.io/not-ready";
}

/** When the pod's node came back, if it has been down in the pod's lifetime. */
export function backSince({ metadata, spec }: Pod, nodes: NodesByName): number | undefined {
  const node = nodes.get(spec.nodeName ?? "");
  const since = node && isLive(node) ? timeOf(conditionOf(node, "Ready")?.lastTransitionTime) : undefined;
  return since !== undefined && since > (timeOf(metadata.creationTimestamp) ?? since) ? since : undefined;
}

export function isLive(node: Node): boolean {
  return conditionOf(node, "Ready")?.status === "True";
}

/** `controllerReadySince` is unset while the cloud controller does not run: the nodes are then an effect, not a fault. */
export function uninitialisedNodes(
  nodes: readonly Node[],
  prefix: string,
  controllerReadySince: number | undefined,
  now: number,
): Finding[] {
  const unserved = nodes.filter(
    (node) => isLive(node) && (isUninitialised(node) || !node.spec?.providerID?.startsWith(prefix)),
  );
  const { foreign = [], pending = [] } = Object.groupBy(unserved, ({ spec }) =>
    spec?.providerID && !spec.providerID.startsWith(prefix) ? "foreign" : "pending",
  );
  return [...foreignNodes(foreign, prefix), ...pendingNodes(pending, prefix, controllerReadySince, now)];
}

export function isUninitialised({ spec }: Node): boolean {
  return spec?.taints?.some(({ key }) => key === UNINITIALISED) ?? false;
}

/** A provider id cannot be changed, so time does not cure this. */
function foreignNodes(nodes: readonly Node[], prefix: string): Finding[] {
  const names = namesOf(nodes);
  const id = sanitize(nodes[0]?.spec?.providerID ?? "", 40);
  const finding = blocked("NodesUninitialised", `${nameSome(names, 1)} has provider id ${id}, not ${prefix}`, {
    cause: "ForeignProviderId",
    cure: "register it again with --cloud-provider=external",
    object: `node/${names[0]}`,
    nodes: names,
    next: `kubectl describe node ${names[0]}`,
  });
  return nodes.length > 0 ? [finding] : [];
}

function pendingNodes(
  pending: readonly Node[],
  prefix: string,
  controllerReadySince: number | undefined,
  now: number,
): Finding[] {
  if (pending.length === 0) return [];
  const names = namesOf(pending);
  const oldest = earliest(pending.map((node) => timeOf(node.metadata.creationTimestamp)));
  const since = controllerReadySince === undefined ? undefined : latest([controllerReadySince, oldest]);
  const tainted = pending.some(isUninitialised);
  return [
    {
      severity: afterGrace(since, now),
      reason: "NodesUninitialised",
      message: `nodes not initialised: ${nameSome(names)}: ${tainted ? "still tainted uninitialized" : `no ${prefix} providerID`}`,
      cause: tainted ? undefined : "NoProviderId",
      cure: tainted ? "see the cloud controller's log" : "start kubelets with --cloud-provider=external",
      object: `node/${names[0]}`,
      nodes: names,
      next: `kubectl describe node ${names[0]}`,
    },
  ];
}
