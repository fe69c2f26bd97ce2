import type { Deadline } from "../../base/deadline.ts";
import { type Finding, waiting } from "../../base/finding.ts";
import { attempt, attemptAsync } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import { withEvidence } from "../../health/read.ts";
import type { ChangeSetEntry } from "../../kube/diff.ts";
import { desiredIn } from "../../kube/diff.ts";
import { isApiFault } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/types.ts";
import type { Component } from "../components/component.ts";
import { servedBy } from "../components/dependents.ts";
import { COMPONENTS } from "../components/list.ts";
import { NAMESPACE } from "../names.ts";
import { failedHandOvers, takeBack } from "../nodes/hand-over.ts";
import { tokenGenerations } from "../render/removal-account.ts";
import { isRolledBack } from "../revisions/decide.ts";
import type { Spec } from "../spec/read.ts";
import { doAllHold } from "../state/token-holders.ts";
import { type ApplyOptions, apply } from "./apply.ts";
import { assessCluster } from "./assess.ts";
import type { CloudCheck } from "./check-step.ts";
import { type Gate, type Role, writerFor } from "./gate.ts";
import type { Hook } from "./hook.ts";
import { observe } from "./observe.ts";
import { changingWorkloads, diffCluster, planCluster } from "./plan.ts";
import type { ClusterResult } from "./result.ts";
import { type Confirmation, loginOfRevision, nextRecords } from "./revision-steps.ts";
import { statusOf } from "./status.ts";

// Each step takes the result so far and adds its part. A step whose input is missing passes the result on as it is.

/** The reading must end by `readBy`. The client that it returns works until `deadline`. */
export async function observeStep(
  { connect, inventory, inputs }: Hook,
  readBy: Deadline,
  deadline: Deadline,
): Promise<ClusterResult> {
  const client = await connect(readBy);
  if (!client) return {};
  const { value: observation, finding: fault } = await attemptAsync(() =>
    observe(client, inventory, servedBy(inventory.components, inputs.spec?.settings), inputs.spec),
  );
  return { client: client.until(deadline), observation, fault };
}

/** Components that are held stay on their current revision. Where that is not safe to apply, there is no plan. */
export function planStep(
  hook: Hook,
  spec: Spec | undefined,
  gate: Gate,
  { login, hold, refused }: Confirmation & CloudCheck,
  cluster: ClusterResult,
): ClusterResult {
  const { inputs, inventory, store } = hook;
  const { observation, records } = cluster;
  if (!observation || !spec || !inputs.kubeControl) return cluster;
  const held = gate.holdsAll ? COMPONENTS : (hold?.components ?? []);
  const projectId = login?.outcome?.account?.projectId;
  const { value: plan, finding: fault } = attempt(() =>
    planCluster({
      spec,
      inputs,
      inventory,
      observation,
      records,
      held,
      refused,
      projectId,
      leads: gate.mayWriteCluster ? { stayingUnits: hook.model.stayingUnits } : undefined,
      state: store.state,
    }),
  );
  const isSafe = (component: Component): boolean => {
    const record = records?.get(component);
    if (!record || !plan) return !spec.components.has(component);
    if (loginOfRevision(hook, record.current, login).outcome?.state === "refused") return false;
    return isRolledBack(record) || changingWorkloads(plan, component, observation.objects).length === 0;
  };
  return { ...cluster, plan: held.every(isSafe) ? plan : undefined, fault };
}

export async function diffStep(cluster: ClusterResult): Promise<ClusterResult> {
  const { client, observation, plan } = cluster;
  if (!client || !observation || !plan) return cluster;
  const { value: changes, finding: fault } = await attemptAsync(() => diffCluster(client, plan, observation));
  return { ...cluster, changes, fault };
}

export async function applyStep(
  { model, inventory, store, journal }: Hook,
  mayWrite: boolean,
  cluster: ClusterResult,
  only?: ApplyOptions["only"],
): Promise<ClusterResult> {
  const { client, observation, plan, changes } = cluster;
  const writer = client && writerFor({ mayWrite }, client, journal);
  if (!writer || !observation || !plan || !changes) return cluster;
  const onRollout = (workloads: readonly KubeObject[]): void => announceRollout(model, workloads, plan.findings);
  const isStillHeld = ({ sync, object }: ChangeSetEntry): boolean =>
    sync === "extra" &&
    tokenGenerations([object], inventory.owner).length > 0 &&
    !doAllHold(model, store.state, tokenGenerations(desiredIn(changes), inventory.owner)[0]);
  const applied = await store.keep(
    apply(writer, { observation, plan, changes }, inventory, store.state, {
      only: (entry) => (only?.(entry) ?? true) && !isStillHeld(entry),
      onRollout,
    }),
  );
  const evidence = applied.observation === observation ? cluster.evidence : undefined;
  return {
    client,
    plan,
    evidence,
    records: cluster.records,
    observation: applied.observation,
    changes: applied.changes,
    fault: applied.fault,
  };
}

/** Lifts our taint from the nodes that the cloud controller has not initialised. A write that fails is tried again. */
export async function takeBackStep({ journal }: Hook, mayWrite: boolean, cluster: ClusterResult): Promise<void> {
  const writer = cluster.client && writerFor({ mayWrite }, cluster.client, journal);
  if (!writer) return;
  for (const node of failedHandOvers(cluster.observation?.snapshot.nodes ?? [], writer.client.now))
    await attemptAsync(() => takeBack(writer, node));
}

/** Bad input skips the plan, but the cluster is still judged. After a failed request it is not, as our reading may be stale. */
export async function assessStep(
  hook: Hook,
  { isLeader, mayWrite }: Role,
  cluster: ClusterResult,
): Promise<ClusterResult> {
  const { inputs, inventory, store } = hook;
  const { client, observation, plan, changes, evidence, fault } = cluster;
  if (!client || !observation || (fault && isApiFault(fault))) return cluster;
  const snapshot = evidence ?? (await withEvidence(client, NAMESPACE, { ...observation.snapshot, now: client.now }));
  const { isPaused } = inputs.controls;
  const assessment = assessCluster({
    observation,
    snapshot,
    plan,
    changes,
    inventory,
    state: store.state,
    isLeader,
    isPaused,
  });
  // The review has seen this very evidence. Newer evidence may give it more to do.
  const health = { snapshot, findings: assessment.findings };
  const isReviewDue = mayWrite && !evidence && plan && nextRecords(hook, plan.records, observation, health).size > 0;
  return { ...cluster, assessment, isReviewDue };
}

/** The status must leave `active` before a template is written, since the hook may be killed right after. */
function announceRollout(model: Model, workloads: readonly KubeObject[], rollbacks: readonly Finding[]): void {
  const findings = workloads.map(({ metadata }) =>
    waiting("RollingOut", `${metadata.name} is rolling out: applying its template`),
  );
  if (findings.length > 0) model.setStatus(statusOf([...rollbacks, ...findings]));
}
