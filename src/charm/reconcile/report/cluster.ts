import { type Finding, waiting } from "../../../base/finding.ts";
import type { Notice } from "../../../base/notice.ts";
import { counted, nameSome } from "../../../base/text.ts";
import { PARTIAL } from "../../../dependents/notices.ts";
import type { Assessment } from "../../../health/assess.ts";
import { isLive } from "../../../health/nodes.ts";
import { meetsAll } from "../../../health/placement.ts";
import { isFinished } from "../../../health/pod.ts";
import type { Snapshot } from "../../../health/snapshot.ts";
import { type ChangeSet, desiredIn, having } from "../../../kube/diff.ts";
import { kindNamed } from "../../../kube/kinds.ts";
import { findObject, isTerminating, namesOf, tagOf } from "../../../kube/objects.ts";
import { APPLICATION_LABEL } from "../../../kube/owner.ts";
import type { Verdict } from "../../../watcher/protocol.ts";
import { verdictOf } from "../../../watcher/verdict.ts";
import type { WorkloadDefinition } from "../../components/component.ts";
import { type Footprint, isPodOf, OWNED_KINDS, WORKLOADS } from "../../components/footprint.ts";
import { findWorkload, mainContainer } from "../../components/workloads.ts";
import { NAMESPACE } from "../../names.ts";
import type { RenderInput } from "../../render/render.ts";
import { releaseOf } from "../../render/render.ts";
import { readRecord } from "../../revisions/record.ts";
import type { State } from "../../state/state.ts";
import { attributed, healthOf } from "../decide/health.ts";
import type { Plan } from "../decide/plan.ts";
import type { Observation } from "../gather/cluster.ts";
import { rewriteFindings, rewriteNotices } from "./rewrites.ts";
import { lastApply, syncFindings } from "./sync-findings.ts";

export interface AssessInput {
  readonly observation: Observation;
  /** The observation's snapshot, with events and logs. */
  readonly snapshot: Snapshot;
  /** These two are unset while every component keeps everything. */
  readonly plan?: Plan;
  readonly changes?: ChangeSet;
  readonly footprint: Footprint;
  readonly state: State;
  readonly isLeader: boolean;
  readonly isPaused: boolean;
}

export interface ClusterAssessment {
  readonly findings: readonly Finding[];
  readonly notices: readonly Notice[];
  /** Such as `cloud controller 1/1, CSI nodes 3/3`, then any remarks. */
  readonly summary: readonly string[];
  /** The releases that the workloads name. */
  readonly version: string;
  readonly pods: Assessment["workloads"];
  readonly verdict: Verdict;
  /** Whether pods of a disabled component still run. The watcher's verdict does not count them. */
  readonly hasOrphanedPods: boolean;
}

export function assessCluster(input: AssessInput): ClusterAssessment {
  const { observation, snapshot, plan, changes, footprint, state } = input;
  const { objects } = observation;
  const { workloads, assessOptions } = footprint;
  const othersTerminating = having(changes ?? [], "terminating").flatMap(({ live }) =>
    live && !findObject(objects, live) ? live : [],
  );
  const others = [...(snapshot.others ?? []), ...othersTerminating];
  const health = healthOf({ ...snapshot, others }, footprint, state);
  const orphaned = orphanedPods(workloads, snapshot);
  const findings = [...objectFindings(input), ...rewriteFindings(changes ?? [], snapshot), ...orphaned];
  return {
    findings: [...findings.map(attributed), ...health.findings],
    notices: [
      ...observation.failing,
      ...rewriteNotices(changes ?? [], snapshot),
      ...uncheckedNotices(observation, plan, state),
      ...secondDefault(observation),
    ],
    summary: [
      ...summaryOf(workloads, health),
      ...unselected(snapshot, footprint),
      ...(plan?.input ? releaseNotes(plan.input) : []),
    ],
    version: versionOf(input),
    pods: health.workloads,
    verdict: verdictOf(
      { ...observation, snapshot },
      { assessOptions, desired: changes && desiredIn(changes) },
      observation.warnings.isPartial ? [PARTIAL] : observation.failing,
      health,
    ),
    hasOrphanedPods: orphaned.length > 0,
  };
}

/** The tags of the main images. For one that is pinned by its digest alone, it is the release that was rendered. */
function versionOf({ observation: { objects }, footprint, state }: AssessInput): string {
  const tags = footprint.components.flatMap((component) =>
    component.workloads.flatMap((workload) => {
      const container = mainContainer(objects, workload);
      return (container && (tagOf(container) ?? readRecord(objects, component, state)?.current.origin.release)) ?? [];
    }),
  );
  return [...new Set(tags)].join(",");
}

/** A kubeconfig with the first release's role lacks the rights for some checks. */
function uncheckedNotices(
  { unavailable, dependentsFault }: Observation,
  plan: Plan | undefined,
  { outcomes }: State,
): Notice[] {
  const mayNotList = (kinds: readonly string[]): string | false =>
    kinds.length > 0 &&
    `RBAC does not let us list ${kinds
      .map((kind) => kindNamed(kind).plural)
      .sort()
      .join(", ")}`;
  const unread = Object.keys(unavailable).filter(
    (kind) => unavailable[kind] === "forbidden" && !OWNED_KINDS.includes(kind),
  );
  const leftOut = [
    mayNotList(plan?.forbiddenKinds ?? []),
    outcomes.mayNotPostEvents && "RBAC does not let us create events",
  ];
  return [
    ...[mayNotList(unread), dependentsFault?.message].flatMap((cause): Notice[] =>
      cause ? [{ reason: "NotChecked", message: `not checked: ${cause}` }] : [],
    ),
    ...leftOut.flatMap((cause): Notice[] => (cause ? [{ reason: "LeftOut", message: `left out: ${cause}` }] : [])),
  ];
}

function secondDefault({ defaultClasses }: Observation): Notice[] {
  const message = `${nameSome(defaultClasses)} are ${defaultClasses.length > 2 ? "all" : "both"} the default class`;
  const cure = "keep one, since a claim gets the newest";
  return defaultClasses.length > 1
    ? [{ reason: "SecondDefaultClass", message, cure, next: "kubectl get storageclass" }]
    : [];
}

function unselected({ nodes }: Snapshot, { assessOptions: { providerNodes = [] } }: Footprint): string[] {
  const count = nodes.filter((node) => !meetsAll(node, providerNodes)).length;
  return count > 0 ? [`${counted(count, "node")} outside node-selector`] : [];
}

function objectFindings(input: AssessInput): Finding[] {
  const { observation, snapshot, plan, changes, footprint, state, isLeader, isPaused } = input;
  const application = footprint.owner.labels[APPLICATION_LABEL] ?? "";
  const context = { application, isLeader, isPaused, now: snapshot.now };
  const ofCompared = changes ? syncFindings(changes, { ...context, apply: lastApply(changes, state) }) : [];
  // Of a component that is not compared, a workload that has gone must still be named.
  const uncompared = footprint.components.filter((it) => !changes || plan?.untouched.includes(it));
  const gone = (state.identity?.["cluster-name"] ? uncompared : [])
    .flatMap(({ workloads }) => workloads)
    .filter((workload) => !findWorkload(observation.objects, workload));
  return [
    ...ofCompared,
    ...gone.map(({ kind, name }) => waiting("Drifted", `${kind.toLowerCase()}/${name} is missing`)),
  ];
}

/** Until Kubernetes gets round to the pods of a deleted workload, they are not even terminating. */
function orphanedPods(enabled: readonly WorkloadDefinition[], { workloads, pods, nodes }: Snapshot): Finding[] {
  const deleted = WORKLOADS.filter((it) => !enabled.includes(it) && !namesOf(workloads).includes(it.name));
  const live = new Set(deleted.length > 0 ? namesOf(nodes.filter(isLive)) : []);
  return deleted.flatMap((workload) => {
    const running = pods.filter(
      (pod) => isPodOf(workload, pod) && live.has(pod.spec.nodeName ?? "") && !isTerminating(pod) && !isFinished(pod),
    );
    const message = `${workload.name} is turned off: ${counted(running.length, "pod")} still running`;
    const next = `kubectl -n ${NAMESPACE} get pods -l ${workload.podLabel}=${workload.name}`;
    return running.length > 0 ? waiting("OldPods", message, { pods: namesOf(running), next }) : [];
  });
}

function summaryOf(
  definitions: readonly WorkloadDefinition[],
  { workloads, deadNodes, joiningNodes }: Assessment,
): string[] {
  const counts = definitions.map(({ title, name }) => {
    const { settled = 0, wanted = 0 } = workloads.find((workload) => workload.name === name) ?? {};
    return `${title} ${settled}/${wanted}`;
  });
  return [
    counts.join(", ") || "no component is enabled",
    ...(deadNodes.length > 0 ? [`${counted(deadNodes.length, "node")} not Ready`] : []),
    ...(joiningNodes ? [`${counted(joiningNodes.length, "node")} joining`] : []),
  ];
}

function releaseNotes(input: RenderInput): string[] {
  const minor = Number(input.identity.release);
  const notes = [...input.spec.components].flatMap(([component, configured]) => {
    const release = releaseOf(input, component);
    if (release.minor === minor) return [];
    return configured.release
      ? `${component.releaseOption} ${release.tag} on Kubernetes 1.${minor}`
      : `${release.tag} is the nearest release to Kubernetes 1.${minor}`;
  });
  return [...new Set(notes)];
}
