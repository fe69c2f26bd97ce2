import { afterGrace, blocked, type Finding, waiting } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { counted, nameSome } from "../base/text.ts";
import { earliest, latest, timeOf } from "../base/time.ts";
import { conditionOf, isTerminating, kubectl, namesOf, shortName } from "../kube/objects.ts";
import type { Node, Pod, Workload } from "../kube/types.ts";
import { about } from "./evidence.ts";
import { isStartupTaint, isStateTaint, type NodesByName } from "./nodes.ts";
import { asDaemon, selectorText, selects, untoleratedTaints } from "./placement.ts";
import { isSettled, readySince } from "./pod.ts";
import { LONGEST_START_MS, notReadySince } from "./pod-fault.ts";
import type { Rollout } from "./rollout.ts";
import type { Snapshot } from "./snapshot.ts";

/** A workload that wants no pod is not healthy: every one needs at least one on a live node. */
export function nowhereToRun({ workload, deadNodes, all }: Rollout, { nodes, lacksNodes, now }: Snapshot): Finding {
  if (workload.spec.replicas === 0) {
    return blocked("ScaledToZero", `${workload.metadata.name} is scaled to 0 replicas`, about(workload));
  }
  if (lacksNodes) return blocked("NoNodes", `${workload.metadata.name} has no pod: no node fits it`, about(workload));
  // A node can be not Ready for want of the very pod that its taint keeps away, so the taint is the cause.
  const placement = asDaemon(workload.spec.template.spec);
  const isShutOut = (node: Node): boolean => !untoleratedTaints(placement, node).every(isStateTaint);
  const isDown = deadNodes.length > 0 && (all.length > 0 || !deadNodes.every(isShutOut));
  return isDown ? noLiveNode(workload, deadNodes, now) : noFittingNode(workload, nodes, now);
}

function noLiveNode(workload: Workload, deadNodes: readonly Node[], now: number): Finding {
  const states = deadNodes.map((node) => conditionOf(node, "Ready"));
  // A node that says it is not ready may be starting, and a Deployment's pod will move. A silent node takes its daemon with it.
  const lost = workload.kind === "DaemonSet" && states.every((ready) => ready?.status === "Unknown");
  const since = latest(states.map((ready) => timeOf(ready?.lastTransitionTime)));
  const names = namesOf(deadNodes);
  return {
    severity: lost ? "blocked" : afterGrace(since, now),
    reason: "NoLiveNode",
    message: `${workload.metadata.name} has no live pod: ${nameSome(names)} ${names.length === 1 ? "is" : "are"} not Ready`,
    object: shortName(workload),
    nodes: names,
    next: `kubectl describe node ${names[0]}`,
  };
}

function noFittingNode(workload: Workload, nodes: readonly Node[], now: number): Finding {
  const { name, creationTimestamp } = workload.metadata;
  const evidence = { object: shortName(workload), next: "kubectl get nodes --show-labels" };
  if (nodes.length === 0) {
    const severity = afterGrace(timeOf(creationTimestamp), now);
    return { ...evidence, severity, reason: "NoNodes", message: `${name} has no pod: the cluster has no nodes` };
  }
  const placement = asDaemon(workload.spec.template.spec);
  const taints = nodes.filter((node) => selects(placement, node)).map((node) => untoleratedTaints(placement, node));
  if (taints.some((some) => some.every(isStartupTaint))) {
    return waiting("AwaitingNodes", `${name} has no pod: nodes are not yet initialised or ready`, evidence);
  }
  const taint = taints.flat().find((it) => !isStateTaint(it)) ?? taints.flat().find((it) => !isStartupTaint(it));
  const cause = taint
    ? `every matching node has a taint such as ${taint.key}`
    : `no node matches ${selectorText(placement, nodes)}`;
  return blocked("NoNodes", `${name} has no pod: ${cause}`, {
    ...evidence,
    cause: taint ? "Untolerated" : "NoMatchingNode",
  });
}

/** How far a rollout has come, when no pod has a fault. Undefined once it is complete. */
export function progress(rollout: Rollout, nodes: NodesByName, now: number): Finding | undefined {
  const { workload, wanted, old, current } = rollout;
  const { name } = workload.metadata;
  const updated = Math.min(rollout.counted.length, rollout.updated, wanted);
  const unsettled = rollout.counted.filter((pod) => !isSettled(pod, now));
  const settled = rollout.counted.length - unsettled.length;
  const ready = settled + unsettled.filter((pod) => readySince(pod) !== undefined).length;
  const outdated = old.filter((pod) => !isTerminating(pod)).length;
  const evidence = about(workload);
  const brake = brakeOf(workload, wanted - updated, outdated);
  if (brake) return blocked("RolloutPaused", `${name} does not roll out: ${brake}`, evidence);
  if (updated < wanted || ready < wanted) {
    const halt = failedPod(rollout, nodes, now) ?? pastDeadline(rollout, nodes);
    if (halt) return halt;
    const isRollout = old.length > 0 || (updated < wanted && ready >= wanted);
    return isRollout
      ? waiting("RollingOut", `${name} is rolling out: ${updated}/${wanted} pods updated`, evidence)
      : waiting("Starting", `${name} is starting: ${ready}/${wanted} pods ready`, evidence);
  }
  const hasUnsettled = current.length > settled && current.some((pod) => !isSettled(pod, now));
  if (settled < wanted || rollout.available < wanted || hasUnsettled) {
    const count = Math.min(settled, rollout.available, wanted - 1);
    return waiting("Settling", `${name} is settling: ${count}/${wanted} pods have stayed ready`, evidence);
  }
  if (old.length === 0) return undefined;
  const message = `${name} is rolling out: ${counted(old.length, "old pod")} ${outdated > 0 ? "still running" : "terminating"}`;
  return waiting("OldPods", message, { ...evidence, pods: namesOf(old) });
}

/** Why the controller will go no further by itself. */
function brakeOf({ spec }: Workload, toUpdate: number, outdated: number): string | undefined {
  if (spec.paused && toUpdate + outdated > 0) return "it is paused";
  if (outdated === 0) return undefined;
  if (spec.updateStrategy?.type === "OnDelete") return "its update strategy is OnDelete";
  const partition = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  return partition > 0 && toUpdate <= partition ? `its partition is ${partition}` : undefined;
}

function pastDeadline({ workload, replicaSet, current }: Rollout, nodes: NodesByName): Finding | undefined {
  const { reason, message = "", lastTransitionTime } = conditionOf(workload, "Progressing") ?? {};
  if (reason !== "ProgressDeadlineExceeded") return undefined;
  // The condition outlives its rollout, and stays while a pod that has at last found a node is starting.
  const isOfAnother = message.startsWith('ReplicaSet "') && !message.includes(`"${replicaSet?.metadata.name}"`);
  const movedAt = latest([
    timeOf(replicaSet?.metadata.creationTimestamp),
    ...current.map((pod) => notReadySince(pod, nodes)),
  ]);
  if (isOfAnother || (movedAt ?? 0) > (timeOf(lastTransitionTime) ?? Number.POSITIVE_INFINITY)) return undefined;
  return blocked("ProgressDeadline", `${workload.metadata.name} made no progress within its deadline`, about(workload));
}

function failedPod(rollout: Rollout, nodes: NodesByName, now: number): Finding | undefined {
  const { workload } = rollout;
  const failedAt = (pod: Pod): number => notReadySince(pod, nodes) ?? now;
  // A ReplicaSet keeps its failed pods for good, so only a recent series is a fault. Other controllers delete theirs.
  const keeps = workload.kind === "Deployment";
  const failed = rollout.failed.filter((pod) => !keeps || now - failedAt(pod) < LONGEST_START_MS);
  const [newest] = failed.toSorted((a, b) => failedAt(b) - failedAt(a));
  if (!newest || rollout.counted.length >= rollout.wanted) return undefined;
  const { reason = "Failed", message = "no cause is on record" } = newest.status ?? {};
  return {
    severity: afterGrace(keeps && failed.length < 3 ? undefined : earliest(failed.map(failedAt)), now),
    reason: "PodFailed",
    message: `${workload.metadata.name}: ${reason} on ${newest.spec.nodeName}: ${sanitize(message)}`,
    object: shortName(workload),
    pods: namesOf(failed),
    next: kubectl(newest, `describe pod/${newest.metadata.name}`),
  };
}
