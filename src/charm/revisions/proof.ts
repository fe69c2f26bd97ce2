import type { Finding } from "../../base/finding.ts";
import { GRACE_MS, isProgress } from "../../base/finding.ts";
import type { Reason } from "../../base/reasons.ts";
import { isSettled } from "../../health/pod.ts";
import type { Rollout } from "../../health/rollout.ts";
import { rolloutOf } from "../../health/rollout.ts";
import type { Snapshot } from "../../health/snapshot.ts";
import { syncStatusOf } from "../../kube/diff.ts";
import { hasOurConfiguration } from "../../kube/match.ts";
import { findObject, isWorkload, mountedSecrets, namesOf, podSpecOf } from "../../kube/objects.ts";
import type { KubeObject, Pod } from "../../kube/types.ts";
import type { Component } from "../components/component.ts";
import { type Naming, objectsOf } from "../render/objects.ts";
import type { Revision } from "../render/revision.ts";
import { DOUBT_MS, faultOf, isProven, isRolledBack } from "./moves.ts";
import type { Failure, Fault, RevisionRecord } from "./record.ts";

/** Faults that another template would not cure. */
const NOT_THE_TEMPLATE: readonly Reason[] = ["NoLiveNode", "PodEdited", "RolloutPaused", "ScaledToZero"];

/** A proven template has been admitted, scheduled and pulled, so only what its programs do later can be its fault. */
const LATE_FAULTS: readonly Reason[] = ["CrashLoop", "OutOfMemory"];

const MOST_FAULTS = 20;

export interface Health {
  readonly snapshot: Snapshot;
  /** What the health rules make of it, worst first. */
  readonly findings: readonly Finding[];
}

/** What a component's pods say of its record. */
export type Proof =
  | { readonly kind: "proven" }
  | {
      readonly kind: "failed";
      /** The revision to return to. Unset if the pods only show that an earlier blame was wrong. */
      readonly sound?: Revision;
      readonly finding: Finding;
      /** Whether these are the pods of a rollback, and fail just as the change did. */
      readonly isAlike: boolean;
    };

/** Whether the pods could move the record on at all. */
export function isOpen(record: RevisionRecord, now: number): boolean {
  return !isProven(record) || record.former !== undefined || freshFailure(record, now) !== undefined;
}

/** Undefined while the pods neither prove the current revision nor show that it has failed. */
export function proofOf(
  record: RevisionRecord,
  component: Component,
  naming: Naming,
  health: Health,
): Proof | undefined {
  const { current, baseline = [] } = record;
  const { now } = health.snapshot;
  if (!isOpen(record, now)) return undefined;
  const workloads = appliedWorkloads(current, component, naming, health);
  const isOld = (finding: Finding, { kind }: KubeObject): boolean => baseline.some((it) => covers(it, finding, kind));
  const isSound = ({ workload, findings, rollout }: Applied): boolean =>
    findings.length === 0 || (findings.every((it) => isOld(it, workload)) && areOthersSettled(rollout, findings, now));
  if (!isProven(record) && workloads.length === component.workloads.length && workloads.every(isSound))
    return { kind: "proven" };

  const failing = workloads.filter(hasNoWorkingPod);
  const failure = freshFailure(record, now);
  const alike = failure && failing.flatMap(({ findings }) => findings).find((it) => repeats(it, failure, now));
  const sound = isProven(record) ? (alike ? undefined : record.former?.revision) : record.proven;
  const soundObjects = sound ? objectsOf(sound, component, naming) : [];
  const blamed = failing
    .filter(({ workload }) => !hasSameTemplate(workload, findObject(soundObjects, workload)))
    .flatMap(({ workload, findings }) => findings.filter((it) => isFinal(it) && !isOld(it, workload)))
    .filter(({ reason }) => !isProven(record) || LATE_FAULTS.includes(reason))
    .find((it) => sound && blamesTemplate(it, current, sound));
  if (blamed) return { kind: "failed", sound, finding: blamed, isAlike: alike !== undefined };
  return alike && { kind: "failed", finding: alike, isAlike: true };
}

/** The faults that the proven revision has now. A workload that is not on it keeps those that were known. */
export function baselineOf(
  record: RevisionRecord,
  component: Component,
  naming: Naming,
  health: Health,
): Fault[] | undefined {
  const workloads = appliedWorkloads(record.current, component, naming, health);
  const names = namesOf(workloads.map(({ workload }) => workload));
  const faults = [
    ...(record.baseline ?? []).filter(({ workload = "" }) => !names.includes(workload)),
    ...workloads.flatMap(({ findings }) => findings.filter((it) => !isProgress(it))).map(faultOf),
  ];
  return faults.length > 0 ? faults.slice(0, MOST_FAULTS) : undefined;
}

export function hasSameTemplate(a: KubeObject, b: KubeObject | undefined): boolean {
  return JSON.stringify(podSpecOf(a)) === JSON.stringify(podSpecOf(b));
}

interface Applied {
  readonly workload: KubeObject;
  readonly rollout: Rollout;
  readonly findings: readonly Finding[];
}

function appliedWorkloads(revision: Revision, component: Component, naming: Naming, health: Health): Applied[] {
  const objects = objectsOf(revision, component, naming);
  return objects.filter(isWorkload).flatMap((workload) => {
    const live = findObject(health.snapshot.workloads, workload);
    if (!live || !isApplied(workload, objects, naming)) return [];
    const findings = health.findings.filter((it) => it.workload === workload.metadata.name);
    return { workload, findings, rollout: rolloutOf(live, health.snapshot) };
  });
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
function hasNoWorkingPod({ rollout, findings }: Applied): boolean {
  return otherPods(rollout, findings).length === 0;
}

/** Whether the rollout is complete but for the pods of these findings. */
function areOthersSettled(rollout: Rollout, findings: readonly Finding[], now: number): boolean {
  const others = otherPods(rollout, findings);
  const isComplete = rollout.old.length === 0 && rollout.counted.length >= rollout.wanted;
  return isComplete && others.length > 0 && others.every((pod) => isSettled(pod, now));
}

function otherPods({ current }: Rollout, findings: readonly Finding[]): Pod[] {
  const faulty = new Set(findings.flatMap(({ pods = [] }) => pods));
  return current.filter(({ metadata }) => !faulty.has(metadata.name));
}

/** Kubernetes takes a pod whose driver is not registered for ready, and would roll on through the grace period. */
function isFinal({ severity, reason }: Finding): boolean {
  return severity === "blocked" || reason === "DriverNotRegistered";
}

/** A quoted line can change with any setting, so only a cause that we know by name tells a new fault from an old one. */
function covers(old: Fault, finding: Finding, kind: string): boolean {
  const { workload, reason, nodes = [], quoted, isUnexplained } = finding;
  const isOnSameNodes = kind !== "DaemonSet" || !old.nodes || nodes.every((node) => old.nodes?.includes(node));
  const mayBeSame = Boolean(quoted || isUnexplained) || hasSameCause(old, finding);
  return old.workload === workload && old.reason === reason && isOnSameNodes && mayBeSame;
}

/** A fault that names no pod may rest on an event that the failed change has left behind. */
function repeats(finding: Finding, { finding: first, at }: Failure, now: number): boolean {
  const isOfThesePods = finding.pods !== undefined || now - at >= GRACE_MS;
  const isSame = finding.workload === first.workload && finding.reason === first.reason && hasSameCause(first, finding);
  return isOfThesePods && isSame && isFinal(finding);
}

/** Addresses, ports, tags and ids differ from pod to pod where the cause does not. */
function hasSameCause(a: Fault, b: Fault): boolean {
  const gist = ({ detail = "" }: Fault): string => detail.replace(/[a-f]*\d[\da-f]*/g, "0");
  return gist(a) === gist(b);
}

function freshFailure(record: RevisionRecord, now: number): Failure | undefined {
  return isRolledBack(record) && now - (record.failure?.at ?? 0) < DOUBT_MS ? record.failure : undefined;
}

/** A cloud that pods cannot reach is an outage, unless the change gave them another way to it. */
function blamesTemplate({ reason, cause }: Finding, current: Revision, proven: Revision): boolean {
  if (NOT_THE_TEMPLATE.includes(reason) || cause === "Outage") return false;
  const route = ({ proxy, access: { login } }: Revision): string =>
    JSON.stringify([proxy, login["auth-url"], login.interface]);
  return cause !== "NoRoute" || route(current) !== route(proven);
}
