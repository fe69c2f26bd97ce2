import { afterGrace, blocked, type Finding, waiting } from "../base/finding.ts";
import { cite } from "../base/redact.ts";
import { counted, nameSome } from "../base/text.ts";
import { conditionOf, earliest, isTerminating, kubectl, latest, namesOf, shortName, timeOf } from "./objects.ts";
import { asDaemon, barriers, selectorText, selects } from "./placement.ts";
import { isSettled, readySince } from "./pod.ts";
import type { Rollout } from "./rollout.ts";
import type { Node, Workload } from "./snapshot.ts";

export function about(workload: Workload): Pick<Finding, "object" | "next"> {
  return { object: shortName(workload), next: kubectl(workload, `describe ${shortName(workload)}`) };
}

/** A workload that wants no pod is not healthy: every one needs at least one on a live node. */
export function nowhereToRun({ workload, deadNodes }: Rollout, nodes: readonly Node[], now: number): Finding {
  const { name, creationTimestamp } = workload.metadata;
  if (workload.spec.replicas === 0) return blocked("ScaledToZero", `${name} is scaled to 0 replicas`, about(workload));
  if (deadNodes.length > 0) {
    const states = deadNodes.map((node) => conditionOf(node, "Ready"));
    // A node that says it is not ready may be starting, and a Deployment's pod will move. A silent node takes its daemon with it.
    const lost = workload.kind === "DaemonSet" && states.every((ready) => ready?.status === "Unknown");
    const since = latest(states.map((ready) => timeOf(ready?.lastTransitionTime)));
    const names = namesOf(deadNodes);
    return {
      severity: lost ? "blocked" : afterGrace(since, now),
      reason: "NoLiveNode",
      message: `${name} has no live pod: ${nameSome(names)} ${names.length === 1 ? "is" : "are"} not Ready`,
      object: shortName(workload),
      nodes: names,
      next: `kubectl describe node ${names[0]}`,
    };
  }
  const placement = asDaemon(workload.spec.template.spec);
  const [taint] = nodes.filter((node) => selects(placement, node)).flatMap((node) => barriers(placement, node));
  const cause = taint
    ? `every matching node has a taint such as ${taint.key}`
    : `no node matches ${selectorText(placement)}`;
  return {
    severity: nodes.length > 0 ? "blocked" : afterGrace(timeOf(creationTimestamp), now),
    reason: "NoNodes",
    message: `${name} has no pod: ${nodes.length > 0 ? cause : "the cluster has no nodes"}`,
    object: shortName(workload),
    next: "kubectl get nodes --show-labels",
  };
}

/** How far a rollout has come, when no pod has a fault. Undefined once it is complete. */
export function progress(rollout: Rollout, now: number): Finding | undefined {
  const { workload, wanted, old, current } = rollout;
  const { name } = workload.metadata;
  const updated = Math.min(rollout.counted.length, rollout.updated, wanted);
  const ready = rollout.counted.filter((pod) => readySince(pod) !== undefined).length;
  const settled = rollout.counted.filter((pod) => isSettled(pod, now)).length;
  const outdated = old.filter((pod) => !isTerminating(pod)).length;
  const evidence = about(workload);
  if (updated < wanted || ready < wanted) {
    const halt = halted(rollout, updated) ?? failedPod(rollout, now);
    if (halt) return halt;
    const isRollout = old.length > 0 || (updated < wanted && ready >= wanted);
    return isRollout
      ? waiting("RollingOut", `${name} is rolling out: ${updated}/${wanted} pods updated`, evidence)
      : waiting("Starting", `${name} is starting: ${ready}/${wanted} pods ready`, evidence);
  }
  if (settled < wanted || rollout.available < wanted || current.some((pod) => !isSettled(pod, now))) {
    const count = Math.min(settled, rollout.available, wanted - 1);
    return waiting("Settling", `${name} is settling: ${count}/${wanted} pods have stayed ready`, evidence);
  }
  if (old.length === 0) return undefined;
  const message = `${name} is rolling out: ${counted(old.length, "old pod")} ${outdated > 0 ? "still running" : "terminating"}`;
  return waiting("OldPods", message, { ...evidence, pods: namesOf(old) });
}

/** The controller will go no further by itself. */
function halted({ workload, replicaSet, wanted, old }: Rollout, updated: number): Finding | undefined {
  const { spec, metadata } = workload;
  const partition = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  const outdated = old.some((pod) => !isTerminating(pod));
  const brake =
    (spec.paused && updated < wanted && "it is paused") ||
    (spec.updateStrategy?.type === "OnDelete" && outdated && "its update strategy is OnDelete") ||
    (partition > 0 && outdated && updated >= wanted - partition && `its partition is ${partition}`);
  if (brake) return blocked("RolloutPaused", `${metadata.name} does not roll out: ${brake}`, about(workload));
  const { reason, message = "" } = conditionOf(workload, "Progressing") ?? {};
  if (reason === "ReplicaSetCreateError") {
    return blocked(
      "CannotCreatePods",
      `${shortName(workload)} cannot create its ReplicaSet: ${cite(message)}`,
      about(workload),
    );
  }
  // The condition outlives its rollout, but it names the ReplicaSet that timed out.
  const isStale = /^ReplicaSet "/.test(message) && !message.includes(`"${replicaSet?.metadata.name}"`);
  if (reason !== "ProgressDeadlineExceeded" || isStale) return undefined;
  return blocked("ProgressDeadline", `${metadata.name} made no progress within its deadline`, about(workload));
}

function failedPod({ workload, failed, counted: running, wanted }: Rollout, now: number): Finding | undefined {
  const created = ({ metadata }: Rollout["failed"][number]): number | undefined => timeOf(metadata.creationTimestamp);
  const newest = failed.toSorted((a, b) => (created(b) ?? 0) - (created(a) ?? 0))[0];
  if (!newest || running.length >= wanted) return undefined;
  const { reason = "Failed", message = "" } = newest.status ?? {};
  // One evicted pod is replaced at once. Only a series of them is a fault.
  const since = failed.length >= 3 ? earliest(failed.map(created)) : undefined;
  return {
    severity: afterGrace(since, now),
    reason: "PodFailed",
    message: `${workload.metadata.name}: ${reason} on ${newest.spec.nodeName}: ${cite(message)}`,
    object: shortName(workload),
    pods: namesOf(failed),
    next: kubectl(newest, `describe pod/${newest.metadata.name}`),
  };
}
