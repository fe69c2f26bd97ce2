import type { Deadline } from "../../base/deadline.ts";
import { waiting } from "../../base/finding.ts";
import { attempt, attemptAsync } from "../../base/result.ts";
import type { Model } from "../../framework/index.ts";
import { withEvidence } from "../../health/read.ts";
import { isApiFault } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/types.ts";
import { NAMESPACE } from "../names.ts";
import { type ApplyOptions, apply } from "./apply.ts";
import { assessCluster } from "./assess.ts";
import { type Gate, type Role, writerFor } from "./gate.ts";
import type { Hook } from "./hook.ts";
import { observe } from "./observe.ts";
import { diffCluster, planCluster } from "./plan.ts";
import type { ClusterResult } from "./result.ts";
import { statusOf } from "./status.ts";

// Each step takes the result so far and adds its part. A step whose input is missing passes the result on as it is.

/** The reading must end by `readBy`. The client that it returns works until `deadline`. */
export async function observeStep(
  { connect, inventory }: Hook,
  readBy: Deadline,
  deadline: Deadline,
): Promise<ClusterResult> {
  const client = await connect(readBy);
  if (!client) return {};
  const { value: observation, finding: fault } = await attemptAsync(() => observe(client, inventory));
  return { client: client.until(deadline), observation, fault };
}

export function planStep({ inputs, inventory, store }: Hook, { spec }: Gate, cluster: ClusterResult): ClusterResult {
  const { observation } = cluster;
  if (!observation || !spec || !inputs.kubeControl) return cluster;
  const { value: plan, finding: fault } = attempt(() =>
    planCluster({ spec, inputs, inventory, observation, state: store.state }),
  );
  return { ...cluster, plan, fault };
}

export async function diffStep(cluster: ClusterResult): Promise<ClusterResult> {
  const { client, observation, plan } = cluster;
  if (!client || !observation || !plan) return cluster;
  const { value: changes, finding: fault } = await attemptAsync(() => diffCluster(client, plan, observation));
  return { ...cluster, changes, fault };
}

export async function applyStep(
  { model, inventory, store }: Hook,
  permission: Pick<Gate, "mayWrite">,
  cluster: ClusterResult,
  only?: ApplyOptions["only"],
): Promise<ClusterResult> {
  const { client, observation, plan, changes } = cluster;
  const writer = client && writerFor(permission, client);
  if (!writer || !observation || !plan || !changes) return cluster;
  const onRollout = (workloads: readonly KubeObject[]): void => announceRollout(model, workloads);
  const applied = await store.keep(
    apply(writer, { observation, plan, changes }, inventory, store.state, { only, onRollout }),
  );
  return { client, plan, observation: applied.observation, changes: applied.changes, fault: applied.fault };
}

/** Bad input skips the plan, but the cluster is still judged. After a failed request it is not, as our reading may be stale. */
export async function assessStep(
  { inputs, inventory, store }: Hook,
  { isLeader }: Role,
  cluster: ClusterResult,
): Promise<ClusterResult> {
  const { client, observation, plan, changes, fault } = cluster;
  if (!client || !observation || (fault && isApiFault(fault))) return cluster;
  const snapshot = await withEvidence(client, NAMESPACE, { ...observation.snapshot, now: client.now });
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
  return { ...cluster, assessment };
}

/** The status must leave `active` before a template is written, since the hook may be killed right after. */
function announceRollout(model: Model, workloads: readonly KubeObject[]): void {
  const findings = workloads.map(({ metadata }) =>
    waiting("RollingOut", `${metadata.name} is rolling out: applying its template`),
  );
  if (findings.length > 0) model.setStatus(statusOf(findings));
}
