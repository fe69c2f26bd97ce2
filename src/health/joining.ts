import { type Finding, GRACE_MS } from "../base/finding.ts";
import { latest, timeOf } from "../base/time.ts";
import type { Node } from "../kube/types.ts";
import { isLive } from "./nodes.ts";
import { fitsDaemon, nodeNameOf } from "./placement.ts";
import { isSettled } from "./pod.ts";
import type { Rollout } from "./rollout.ts";

/**
 * The nodes that joined within the grace, after the workloads were made, and are still being initialised or starting
 * their pods. A cluster that keeps growing always has one. A node with an old pod, a replica or a blocked fault is not
 * among them, and neither is any if a workload would be left without a pod.
 */
export function joiningNodes(
  nodes: readonly Node[],
  rollouts: readonly Rollout[],
  findings: readonly Finding[],
  now: number,
): Set<string> {
  const made = latest(rollouts.map(({ workload }) => timeOf(workload.metadata.creationTimestamp))) ?? now;
  const young = nodes.filter(
    (node) => isLive(node) && (timeOf(node.metadata.creationTimestamp) ?? 0) > Math.max(made, now - GRACE_MS),
  );
  if (young.length === 0) return new Set();
  const daemons = rollouts.filter(({ workload }) => workload.kind === "DaemonSet");
  const judged = new Set([
    ...findings.flatMap(({ severity, nodes: named = [] }) => (severity === "blocked" ? named : [])),
    ...rollouts.flatMap((rollout) => (daemons.includes(rollout) ? rollout.old : rollout.all).map(nodeNameOf)),
  ]);
  const uninitialised = new Set(
    findings.flatMap(({ reason, nodes: named = [] }) =>
      reason === "NodesUninitialised" || reason === "DriverNotRegistered" ? named : [],
    ),
  );
  const lacksPod = daemons.map(({ workload, current }) => {
    const served = new Set(current.filter((pod) => isSettled(pod, now)).map(nodeNameOf));
    return (node: Node) => !served.has(node.metadata.name) && fitsDaemon(workload.spec.template.spec, node);
  });
  const joining = new Set(
    young
      .filter((node) => uninitialised.has(node.metadata.name) || lacksPod.some((lacks) => lacks(node)))
      .map(({ metadata }) => metadata.name)
      .filter((name) => !judged.has(name)),
  );
  const keepsPod = ({ counted }: Rollout): boolean => counted.some((pod) => !joining.has(nodeNameOf(pod) ?? ""));
  return rollouts.every(keepsPod) ? joining : new Set();
}
