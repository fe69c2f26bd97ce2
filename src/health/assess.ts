import { type Finding, waiting, worstFirst } from "../base/finding.ts";
import { creationFailure } from "./creation.ts";
import { type LogRequest, logLookup, logsWorthReading } from "./logs.ts";
import { isLive, uninitialisedNodes } from "./nodes.ts";
import { byName, earliest, eventLines, indexEvents, isTerminating, kubectl, namesOf, shortName } from "./objects.ts";
import { isSettled, podFault, readySince } from "./pod.ts";
import type { PodContext } from "./pod-fault.ts";
import { isOverdue, type Remain, remainsFinding } from "./remains.ts";
import { type Rollout, rolloutOf } from "./rollout.ts";
import type { Knowledge, Pod, Snapshot } from "./snapshot.ts";
import { about, nowhereToRun, progress } from "./workload.ts";

export interface Assessment {
  /** Worst first. None means that every workload is proven healthy. */
  readonly findings: readonly Finding[];
  /** Settled and wanted pods on live nodes. */
  readonly workloads: readonly { readonly name: string; readonly settled: number; readonly wanted: number }[];
  /** Nodes that are not Ready. They and their pods are left out of the proof. */
  readonly deadNodes: readonly string[];
}

/** Judges a snapshot. The order of its objects does not matter. */
export function assess(given: Snapshot, knowledge: Knowledge = {}): Assessment {
  const snapshot = { ...given, nodes: byName(given.nodes) };
  const { now, nodes, others = [] } = snapshot;
  const eventsOf = indexEvents(snapshot.events ?? []);
  const rollouts = rolloutsOf(snapshot);
  const findings = rollouts.flatMap((rollout) => {
    const { workload, current } = rollout;
    // Until then the newest template has no pods, and the faults of the old ones may be just what it cures.
    if (!rollout.observed) {
      return [
        waiting("NotObserved", `${workload.metadata.name} is rolling out: waiting for its controller`, about(workload)),
      ];
    }
    if (rollout.wanted === 0) return [nowhereToRun(rollout, nodes, now)];
    const placement = workload.spec.template.spec;
    const context = { ...knowledge, now, nodes, others, placement, eventsOf, logOf: logLookup(current, snapshot) };
    const faults = [...podFindings(rollout, context), creationFailure(rollout, eventsOf, now) ?? []].flat();
    return faults.length > 0 ? faults : (progress(rollout, now) ?? []);
  });
  findings.push(...remainsFinding(remainsOf(snapshot, rollouts), nodes, now));
  const { provider } = knowledge;
  if (provider) {
    const controller = rollouts.find(({ workload }) => workload.metadata.name === provider.workload);
    const since = earliest(controller?.current.filter((pod) => isSettled(pod, now)).map(readySince) ?? []);
    findings.push(...uninitialisedNodes(nodes, provider.prefix, since, now));
  }
  return {
    findings: worstFirst(findings),
    workloads: rollouts.map(({ workload, counted, wanted }) => ({
      name: workload.metadata.name,
      settled: counted.filter((pod) => isSettled(pod, now)).length,
      wanted,
    })),
    deadNodes: namesOf(nodes.filter((node) => !isLive(node))),
  };
}

/** What could explain the faults in a snapshot: the UIDs whose events to read, and some logs. Both are empty when all is well. */
export function evidenceWanted(snapshot: Snapshot): { readonly uids: string[]; readonly logs: LogRequest[] } {
  const rollouts = rolloutsOf(snapshot);
  const suspects = rollouts.flatMap(({ workload, replicaSet, current, counted, wanted }) => [
    ...(counted.length < wanted ? [replicaSet ?? workload] : []),
    ...current.filter((pod) => readySince(pod) === undefined),
  ]);
  return {
    uids: suspects.flatMap(({ metadata }) => metadata.uid ?? []),
    logs: rollouts.flatMap(({ current }) => logsWorthReading(current, snapshot.now)),
  };
}

function rolloutsOf(snapshot: Snapshot): Rollout[] {
  return byName(snapshot.workloads.filter((workload) => !isTerminating(workload))).map((it) => rolloutOf(it, snapshot));
}

/** Terminating objects, pods whose workload is gone, and old pods that have stopped leaving. */
function remainsOf({ workloads, others = [], pods, now }: Snapshot, rollouts: readonly Rollout[]): Remain[] {
  const owned = new Set(rollouts.flatMap(({ all }) => all));
  const stuck = rollouts.flatMap(({ old }) => old.filter((pod) => isOverdue(pod, now)));
  const asRemain = ({ metadata, spec }: Pod): Remain => ({ kind: "Pod", metadata, nodeName: spec.nodeName });
  return [...workloads, ...others, ...[...pods.filter((pod) => !owned.has(pod)), ...stuck].map(asRemain)].filter(
    isTerminating,
  );
}

/** One finding for all pods that fail in the same way. */
function podFindings({ workload, current, wanted }: Rollout, context: PodContext): Finding[] {
  const faulty = current.flatMap((pod) => {
    const fault = isSettled(pod, context.now) ? undefined : podFault(pod, context);
    return fault ? [{ pod, fault }] : [];
  });
  // Addresses, ports and ids differ from pod to pod where the cause does not.
  const groups = Map.groupBy(faulty, ({ fault }) => `${fault.what} ${fault.cause.replace(/[\da-f]*\d[\da-f]*/g, "0")}`);
  return [...groups.values()].flatMap((group) => {
    const worst = group.find(({ fault }) => fault.severity === "blocked") ?? group[0];
    if (!worst) return [];
    const { pod, fault } = worst;
    const nodes = group.flatMap((member) => member.pod.spec.nodeName ?? []);
    const share = `${group.length}/${Math.max(wanted, group.length)} ${workload.kind === "DaemonSet" ? "nodes" : "pods"}`;
    const where = group.length > 1 ? share : nodes[0];
    const { name } = pod.metadata;
    return {
      severity: fault.severity,
      reason: fault.reason,
      message: `${workload.metadata.name}: ${fault.what}${where ? ` on ${where}` : ""}: ${fault.cause}`,
      cure: fault.cure,
      object: shortName(workload),
      nodes,
      pods: namesOf(group.map((member) => member.pod)),
      events: eventLines(context.eventsOf(pod)),
      log: fault.log,
      next: kubectl(pod, fault.logArguments ? `logs ${name} ${fault.logArguments}` : `describe pod/${name}`),
    };
  });
}
