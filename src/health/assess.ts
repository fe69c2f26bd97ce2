import { type Finding, waiting, worstFirst } from "../base/finding.ts";
import { earliest } from "../base/time.ts";
import { byName, conditionOf, isTerminating, namesOf } from "../kube/objects.ts";
import type { Pod } from "../kube/types.ts";
import { inServerTime } from "./clock.ts";
import { conditionFinding } from "./conditions.ts";
import { crashesOf } from "./crash.ts";
import { creationFailure, replicaSetFailure } from "./creation.ts";
import { about, indexEvents } from "./evidence.ts";
import { joiningNodes } from "./joining.ts";
import { type LogRequest, logsWorthReading, terminationCauseLookup } from "./logs.ts";
import { isLive, uninitialisedNodes } from "./nodes.ts";
import { asDaemon, meetsAll } from "./placement.ts";
import { isSettled, readySince } from "./pod.ts";
import type { PodContext } from "./pod-fault.ts";
import { podFindings } from "./pod-findings.ts";
import { type Rollout, rolloutOf } from "./rollout.ts";
import { leaderFinding, registrationFinding } from "./service.ts";
import type { AssessOptions, Snapshot } from "./snapshot.ts";
import { terminatingFinding } from "./terminating.ts";
import { nowhereToRun, progress } from "./workload.ts";

export interface Assessment {
  /** Worst first. None means that every workload is proven healthy. */
  readonly findings: readonly Finding[];
  /** Settled and wanted pods on live nodes. */
  readonly workloads: readonly { readonly name: string; readonly settled: number; readonly wanted: number }[];
  /** Nodes that are not Ready. They and their pods are left out of the proof. */
  readonly deadNodes: readonly string[];
  /** With `sparesJoiningNodes`, the new nodes that are left out too. */
  readonly joiningNodes?: readonly string[];
}

/** Judges a snapshot. The order of its objects does not matter. */
export function assess(given: Snapshot, options: AssessOptions = {}): Assessment {
  const snapshot = inServerTime(given);
  const { rollouts, ...whole } = assessAllNodes(snapshot, options);
  if (!options.sparesJoiningNodes || whole.findings.length === 0) return whole;
  const joining = joiningNodes(snapshot.nodes, rollouts, whole.findings, snapshot.now);
  if (joining.size === 0) return whole;
  // Without its Ready condition a node is left out of the proof, with its pods.
  const nodes = snapshot.nodes.map((node) => (joining.has(node.metadata.name) ? { ...node, status: {} } : node));
  const { findings, workloads } = assessAllNodes({ ...snapshot, nodes }, options);
  return { findings, workloads, deadNodes: whole.deadNodes, joiningNodes: [...joining].sort() };
}

function assessAllNodes(given: Snapshot, options: AssessOptions): Assessment & { readonly rollouts: Rollout[] } {
  const snapshot = { ...given, nodes: byName(given.nodes) };
  const { now, nodes, others = [] } = snapshot;
  const nodesByName = new Map(nodes.map((node) => [node.metadata.name, node]));
  const shared = { ...options, now, others, nodes: nodesByName, eventsOf: indexEvents(snapshot.events ?? []) };
  const rollouts = rolloutsOf(snapshot);
  const findings = [
    ...rollouts.flatMap((rollout) =>
      workloadFindings(rollout, snapshot, shared).map((it) => ({ ...it, workload: rollout.workload.metadata.name })),
    ),
    ...terminatingFinding(snapshot, rollouts, nodesByName),
    ...(options.judgesOthers ? others.flatMap((object) => conditionFinding(object, now) ?? []) : []),
  ];
  const { provider } = options;
  if (provider) {
    const controller = rollouts.find(({ workload }) => workload.metadata.name === provider.workload);
    const since = earliest(controller?.current.filter((pod) => isSettled(pod, now)).map(readySince) ?? []);
    const served = nodes.filter((node) => meetsAll(node, options.providerNodes ?? []));
    findings.push(...uninitialisedNodes(served, provider.prefix, since, now));
  }
  return {
    rollouts,
    findings: worstFirst(findings),
    workloads: rollouts.map(({ workload, counted, wanted }) => ({
      name: workload.metadata.name,
      settled: counted.filter((pod) => isSettled(pod, now)).length,
      wanted,
    })),
    deadNodes: namesOf(nodes.filter((node) => !isLive(node))),
  };
}

function workloadFindings(
  rollout: Rollout,
  snapshot: Snapshot,
  shared: Omit<PodContext, "placement" | "terminationCauseOf"> & AssessOptions,
): Finding[] {
  const { workload } = rollout;
  const { now, eventsOf, explain } = shared;
  const refused = replicaSetFailure(workload, now);
  if (refused) return [refused];
  // Until the controller has seen the newest template, that has no pods, and the faults of the old ones may be just what it cures.
  if (!rollout.observed) {
    const message = `${workload.metadata.name} is rolling out: waiting for its controller`;
    return [waiting("NotObserved", message, about(workload))];
  }
  const pods = judgedPods(rollout);
  const { spec } = workload.spec.template;
  const placement = workload.kind === "DaemonSet" ? asDaemon(spec) : spec;
  const terminationCauseOf = terminationCauseLookup(pods, snapshot, explain);
  const faults = podFindings(rollout, pods, { ...shared, placement, terminationCauseOf });
  if (rollout.wanted === 0) return [...faults, nowhereToRun(rollout, snapshot)];
  const all = [faults, creationFailure(rollout, eventsOf, now) ?? []].flat();
  const driver = [shared.driver ?? []].flat().find((it) => it.workload === workload.metadata.name);
  const unregistered = driver && snapshot.csiNodes && registrationFinding(rollout, driver, snapshot.csiNodes, now);
  return [all.length > 0 ? all : (untilServing(rollout, snapshot, shared) ?? []), unregistered || []].flat();
}

/** minReadySeconds leaves time for a controller's takeover, and to see a driver register. The last pod need not wait that out. */
function untilServing(
  rollout: Rollout,
  { leases, now }: Snapshot,
  { nodes, elections = [], driver = [] }: Pick<PodContext, "nodes"> & AssessOptions,
): Finding | undefined {
  const own = elections.filter(({ workload }) => workload === rollout.workload.metadata.name);
  const unpaced = { ...rollout, available: rollout.ready };
  if (own.length > 0 && leases) return progress(unpaced, nodes, now) ?? leaderFinding(rollout, own, leases, now);
  const isDriver = [driver].flat().some(({ workload }) => workload === rollout.workload.metadata.name);
  return progress(isDriver ? unpaced : rollout, nodes, now);
}

/** The pods whose faults count. Where no node is Ready, a pod on such a node may be the reason: a network plugin can be waiting for the cloud controller. */
function judgedPods({ current, stranded, wanted, deadNodes }: Rollout): readonly Pod[] {
  if (wanted > 0) return current;
  const reporting = namesOf(deadNodes.filter((node) => conditionOf(node, "Ready")?.status === "False"));
  return stranded.filter(({ spec }) => reporting.includes(spec.nodeName ?? ""));
}

/** What could explain the faults in a snapshot: the UIDs whose events to read, and some logs. Both are empty when all is well. */
export function evidenceWanted(given: Snapshot): { readonly uids: string[]; readonly logs: LogRequest[] } {
  const snapshot = inServerTime(given);
  const rollouts = rolloutsOf(snapshot);
  const suspects = rollouts.flatMap((rollout) => [
    ...(rollout.counted.length < rollout.wanted ? [rollout.replicaSet ?? rollout.workload] : []),
    ...judgedPods(rollout).filter((pod) => readySince(pod) === undefined || crashesOf(pod, snapshot.now).length > 0),
  ]);
  return {
    uids: suspects.flatMap(({ metadata }) => metadata.uid ?? []),
    logs: rollouts.flatMap((rollout) => logsWorthReading(judgedPods(rollout), snapshot.now)),
  };
}

function rolloutsOf(snapshot: Snapshot): Rollout[] {
  return byName(snapshot.workloads.filter((workload) => !isTerminating(workload))).map((it) => rolloutOf(it, snapshot));
}
