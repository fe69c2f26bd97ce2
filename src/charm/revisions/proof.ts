import type { Finding } from "../../base/finding.ts";
import type { Reason } from "../../base/reasons.ts";
import { rolloutOf } from "../../health/rollout.ts";
import type { Snapshot } from "../../health/snapshot.ts";
import { syncStatusOf } from "../../kube/diff.ts";
import { hasOurConfiguration } from "../../kube/match.ts";
import { findObject, isWorkload, mountedSecrets, podSpecOf } from "../../kube/objects.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Component } from "../components/component.ts";
import { type Naming, objectsOf } from "../render/objects.ts";
import type { Revision } from "../render/revision.ts";
import type { RevisionRecord } from "./record.ts";

/** Faults that another template would not cure. */
const NOT_THE_TEMPLATE: readonly Reason[] = ["NoLiveNode", "PodEdited", "RolloutPaused", "ScaledToZero"];

export interface Health {
  readonly snapshot: Snapshot;
  /** What the health rules make of it, worst first. */
  readonly findings: readonly Finding[];
}

/** `proven` once the current revision runs on every pod, or the finding that shows it has failed. Undefined until either. */
export function proofOf(
  { current, proven }: RevisionRecord,
  component: Component,
  naming: Naming,
  health: Health,
): "proven" | Finding | undefined {
  const objects = objectsOf(current, component, naming);
  const workloads = objects.filter(isWorkload);
  const applied = workloads.filter((workload) => isApplied(workload, objects, naming));
  const findingsOf = ({ metadata }: KubeObject): Finding[] =>
    health.findings.filter((it) => it.workload === metadata.name);
  if (applied.length === workloads.length && workloads.flatMap(findingsOf).length === 0) return "proven";
  if (!proven) return undefined;
  const provenObjects = objectsOf(proven, component, naming);
  return applied
    .filter((workload) => !hasSameTemplate(workload, findObject(provenObjects, workload)))
    .filter((workload) => hasNoWorkingPod(workload, findingsOf(workload), health.snapshot))
    .flatMap(findingsOf)
    .find((finding) => finding.severity === "blocked" && blamesTemplate(finding, current, proven));
}

export function hasSameTemplate(a: KubeObject, b: KubeObject | undefined): boolean {
  return JSON.stringify(podSpecOf(a)) === JSON.stringify(podSpecOf(b));
}

/** Whether the workload and its Secret are in the cluster as rendered. */
function isApplied(workload: KubeObject, objects: readonly KubeObject[], { live, owner }: Naming): boolean {
  const secrets = objects.filter(
    ({ kind, metadata }) => kind === "Secret" && mountedSecrets(workload).includes(metadata.name),
  );
  return [workload, ...secrets].every((wanted) => {
    const found = findObject(live, wanted);
    const sync = syncStatusOf(wanted, found, owner);
    return found && (sync === "correct" || sync === "max-unavailable") && hasOurConfiguration(wanted, found);
  });
}

/** A pod that shows no fault may yet work. */
function hasNoWorkingPod(workload: KubeObject, findings: readonly Finding[], snapshot: Snapshot): boolean {
  const live = findObject(snapshot.workloads, workload);
  const faulty = new Set(findings.flatMap(({ pods = [] }) => pods));
  return live !== undefined && rolloutOf(live, snapshot).current.every(({ metadata }) => faulty.has(metadata.name));
}

/** A cloud that pods cannot reach is an outage, unless the change gave them another way to it. */
function blamesTemplate({ reason, cause }: Finding, current: Revision, proven: Revision): boolean {
  if (NOT_THE_TEMPLATE.includes(reason) || cause === "Outage") return false;
  const route = ({ proxy, access: { login } }: Revision): string =>
    JSON.stringify([proxy, login["auth-url"], login.interface]);
  return cause !== "NoRoute" || route(current) !== route(proven);
}
