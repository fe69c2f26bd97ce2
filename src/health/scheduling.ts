import { afterGrace } from "../base/finding.ts";
import { sanitize } from "../base/redact.ts";
import { timeOf } from "../base/time.ts";
import { conditionOf } from "../kube/objects.ts";
import type { Pod } from "../kube/types.ts";
import { isStartupTaint, isStateTaint } from "./nodes.ts";
import { nodeNameOf, selectorText, selects, untoleratedTaints } from "./placement.ts";
import type { PodContext, PodFault } from "./pod-fault.ts";

/** Newer schedulers do not say which taint they mean. */
const STARTUP_TAINT = /untolerated taint(\(s\)| \{[^}]*\/(uninitialized|not-ready):)/;
const TAINT_OR_SELECTOR = /untolerated taint|node affinity\/selector|were unschedulable|NodeAffinity/;

export function schedulingFault(pod: Pod, { nodes, placement, now }: PodContext): PodFault | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status !== "False") return undefined;
  const what = "cannot be scheduled";
  const complaint = (scheduled.message ?? scheduled.reason ?? "").replace(/\.? (no new claims|preemption:).*/s, "");
  const target = nodes.get(nodeNameOf(pod) ?? "");
  const candidates = target ? [target] : [...nodes.values()].filter((node) => selects(placement, node));
  const taints = candidates.map((node) => untoleratedTaints(placement, node));
  // With a node open to the pod, a complaint of nothing but taints is from before that node opened.
  const awaitsNodes = taints.some((some) => some.length === 0)
    ? STARTUP_TAINT.test(complaint) && complaint.split(", ").every((part) => TAINT_OR_SELECTOR.test(part))
    : taints.some((some) => some.every(isStartupTaint));
  if (awaitsNodes) {
    return { severity: "waiting", reason: "AwaitingNodes", what, cause: "nodes are not yet initialised or ready" };
  }
  const fault = {
    severity: afterGrace(timeOf(scheduled.lastTransitionTime), now),
    reason: "Unschedulable",
    what,
  } as const;
  const isUntolerated = taints.length > 0 && taints.every((some) => !some.every(isStateTaint));
  if (candidates.length > 0 || nodes.size === 0)
    return { ...fault, cause: sanitize(complaint), code: isUntolerated ? "Untolerated" : undefined };
  return { ...fault, cause: `no node matches ${selectorText(placement, [...nodes.values()])}`, code: "NoMatchingNode" };
}
