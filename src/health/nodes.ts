import { afterGrace, blocked, type Finding } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { nameSome } from "../base/text.ts";
import { earliest, latest, timeOf } from "../base/time.ts";
import { conditionOf, namesOf } from "../kube/objects.ts";
import type { Node, Pod, Taint } from "../kube/types.ts";

export const UNINITIALISED = "node.cloudprovider.kubernetes.io/uninitialized";

export type NodesByName = ReadonlyMap<string, Node>;

/** A taint that goes by itself as a new node comes up. */
export function isStartupTaint({ key }: Taint): boolean {
  return key === UNINITIALISED || key === "node.kubernetes.io/not-ready";
}

/** A taint that Kubernetes itself sets for a node's state, and not a person or an add-on. */
export function isStateTaint({ key }: Taint): boolean {
  return /^node(\.cloudprovider)?\.kubernetes\.io\//.test(key);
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
  const stateOf = (node: Node): "foreign" | "tainted" | "skipped" => {
    const id = node.spec?.providerID;
    if (id && !id.startsWith(prefix)) return "foreign";
    return isUninitialised(node) ? "tainted" : "skipped";
  };
  const { foreign = [], tainted = [], skipped = [] } = Object.groupBy(unserved, stateOf);
  return [
    ...foreignNodes(foreign, prefix),
    ...taintedNodes(tainted, controllerReadySince, now),
    ...skippedNodes(skipped, prefix, controllerReadySince !== undefined),
  ];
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

function taintedNodes(nodes: readonly Node[], controllerReadySince: number | undefined, now: number): Finding[] {
  if (nodes.length === 0) return [];
  const taintedAt = ({ metadata, spec }: Node): number | undefined =>
    timeOf(spec?.taints?.find(({ key }) => key === UNINITIALISED)?.timeAdded ?? metadata.creationTimestamp);
  const since = controllerReadySince && latest([controllerReadySince, earliest(nodes.map(taintedAt))]);
  const cure = "see the cloud controller's log";
  return [{ ...notInitialised(nodes, "still tainted uninitialized"), severity: afterGrace(since, now), cure }];
}

/** A kubelet taints only a Node that it creates, and a cloud controller skips every node without the taint. */
function skippedNodes(nodes: readonly Node[], prefix: string, isControllerReady: boolean): Finding[] {
  if (nodes.length === 0) return [];
  return [
    {
      ...notInitialised(nodes, `no ${prefix} providerID`),
      severity: isControllerReady ? "blocked" : "waiting",
      cause: "NoProviderId",
      cure: "give them the uninitialized taint",
      next: taintCommand(namesOf(nodes).slice(0, 1)),
    },
  ];
}

function notInitialised(nodes: readonly Node[], why: string): Omit<Finding, "severity"> {
  const names = namesOf(nodes);
  return {
    reason: "NodesUninitialised",
    message: `nodes not initialised: ${nameSome(names)}: ${why}`,
    object: `node/${names[0]}`,
    nodes: names,
    next: `kubectl describe node ${names[0]}`,
  };
}

/** The command that makes a cloud controller initialise these nodes. */
export function taintCommand(names: readonly string[]): string {
  return `kubectl taint nodes ${names.join(" ")} ${UNINITIALISED}=true:NoSchedule`;
}
