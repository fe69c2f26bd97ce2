import { afterGrace, type Finding } from "../base/finding.ts";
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
  const isTainted = ({ spec }: Node): boolean => spec?.taints?.some(({ key }) => key === UNINITIALISED) ?? false;
  const pending = nodes.filter(
    (node) => isLive(node) && (isTainted(node) || !node.spec?.providerID?.startsWith(prefix)),
  );
  if (pending.length === 0) return [];
  const names = namesOf(pending);
  const oldest = earliest(pending.map((node) => timeOf(node.metadata.creationTimestamp)));
  const since = controllerReadySince === undefined ? undefined : latest([controllerReadySince, oldest]);
  const tainted = pending.some(isTainted);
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
