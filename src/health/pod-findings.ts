import type { Finding } from "../base/finding.ts";
import { kubectl, namesOf, shortName } from "../kube/objects.ts";
import type { Pod, Workload } from "../kube/types.ts";
import { editFault } from "./edited-pod.ts";
import { eventLines } from "./evidence.ts";
import { nodeNameOf } from "./placement.ts";
import { isSettled, podFault } from "./pod.ts";
import { type PodContext, type PodFault, podEvents } from "./pod-fault.ts";
import type { Rollout } from "./rollout.ts";

/** A longer name goes without its domain, which would push the cause out of the status. */
const LONG_NODE_NAME = 30;

/** One finding for all pods that fail in the same way. */
export function podFindings({ workload, wanted }: Rollout, pods: readonly Pod[], context: PodContext): Finding[] {
  const faulty = pods.flatMap((pod) => {
    const fault = editFault(pod, workload) ?? (isSettled(pod, context.now) ? undefined : podFault(pod, context));
    return fault ? [{ pod, fault }] : [];
  });
  // Addresses, ports and ids differ from pod to pod where the cause does not.
  const groups = Map.groupBy(
    faulty,
    ({ fault }) => subject(workload, fault) + fault.cause.replace(/[a-f]*\d[\da-f]*/g, "0"),
  );
  return [...groups.values()].flatMap((group) => {
    const worst = group.find(({ fault }) => fault.severity === "blocked") ?? group[0];
    if (!worst) return [];
    const { pod, fault } = worst;
    const nodes = group.flatMap((member) => nodeNameOf(member.pod) ?? []);
    const share = `${group.length}/${Math.max(wanted, pods.length)} ${workload.kind === "DaemonSet" ? "nodes" : "pods"}`;
    const where = group.length > 1 ? share : shortened(nodes[0] ?? "");
    const { name } = pod.metadata;
    return {
      severity: fault.severity,
      reason: fault.reason,
      message: `${subject(workload, fault)}${where && ` on ${where}`}: ${fault.cause}`,
      cause: fault.code,
      detail: fault.cause,
      cure: fault.cure,
      quoted: fault.isQuoted ? fault.cause : undefined,
      isUnexplained: fault.isUnexplained,
      object: shortName(workload),
      nodes,
      pods: namesOf(group.map((member) => member.pod)),
      events: eventLines(podEvents(pod, context)),
      log: fault.log,
      next: kubectl(pod, fault.logArguments ? `logs ${name} ${fault.logArguments}` : `describe pod/${name}`),
    };
  });
}

/** A container that is named like its workload is named once. */
function subject({ metadata: { name } }: Workload, { container, what }: PodFault): string {
  if (container === name) return `${name} ${what}`;
  return container ? `${name}: ${container} ${what}` : `${name}: ${what}`;
}

function shortened(node: string): string {
  return node.length > LONG_NODE_NAME ? node.replace(/\..*/, "") : node;
}
