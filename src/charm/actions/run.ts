import { setTimeout as sleep } from "node:timers/promises";
import { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { blocked, waiting } from "../../base/finding.ts";
import { type Action, ActionFailure, type Results } from "../../framework/index.ts";
import type { KubeClient } from "../../kube/client.ts";
import { having } from "../../kube/diff.ts";
import { isApiFault } from "../../kube/errors.ts";
import type { KubeWriter } from "../../kube/writer.ts";
import type { WorkloadDefinition } from "../components/component.ts";
import { findWorkload } from "../components/inventory.ts";
import { applyStep } from "../reconcile/cluster-steps.ts";
import { type Role, roleOf, writerFor } from "../reconcile/gate.ts";
import type { Hook } from "../reconcile/hook.ts";
import { publish } from "../reconcile/publish.ts";
import { RECONCILE_MS, type ReconcileOptions, reconcile } from "../reconcile/reconcile.ts";
import type { ClusterResult, ReconcileResult } from "../reconcile/result.ts";

const POLL_MS = 1000;

/** Fails an action that needs the leader's login or its view of the relations, on any other unit. */
export function requireLeader({ model, inputs }: Hook): void {
  if (!roleOf(model, inputs.controls).isLeader)
    throw new ActionFailure(`only the leader logs in; run this on ${model.environment.application}/leader`);
}

/** Fails the action unless this unit may write. */
export function requireMayWrite({ model, inputs }: Hook): Role {
  const role = roleOf(model, inputs.controls);
  if (!role.isLeader)
    throw new ActionFailure(`only the leader writes; run this on ${model.environment.application}/leader`);
  if (!role.mayWrite) throw new ActionFailure("the charm is paused and writes nothing; set paused=false first");
  return role;
}

/** A writer with a deadline of its own, if this unit may still write. */
export function requireWriter(hook: Hook, client: KubeClient): KubeWriter {
  hook.model.refresh();
  const writer = writerFor(requireMayWrite(hook), client.until(new Deadline(RECONCILE_MS)), hook.journal) as KubeWriter;
  return writer.because(`the ${hook.model.environment.event.name} action`);
}

export function failure(finding: Finding | undefined, results: Results = {}, prefix = ""): ActionFailure {
  const message = finding
    ? `${finding.message}${finding.cure ? `; ${finding.cure}` : ""}`
    : "the cluster cannot be read";
  return new ActionFailure(prefix + message, { reason: finding?.reason, ...results });
}

type Compared = Required<Pick<ClusterResult, "client" | "observation" | "plan" | "changes" | "assessment">>;

/** The cluster, compared with a verified spec and judged. Fails the action with whatever prevented that. */
export function requireCompared({ cluster, findings }: ReconcileResult): Compared {
  const { client, observation, plan, changes, assessment } = cluster;
  if (client && observation && plan && !plan.isHeld && changes && assessment)
    return { client, observation, plan, changes, assessment };
  throw failure(findings.find(({ isFromAssessment }) => !isFromAssessment));
}

/** Reconciles, and brings the status and the watcher up to date. */
export async function reconcileAndShow(hook: Hook, options: ReconcileOptions): Promise<ReconcileResult> {
  hook.model.refresh();
  const result = await reconcile(hook, options);
  await show(hook, result);
  return result;
}

async function show(hook: Hook, result: ReconcileResult): Promise<void> {
  if (hook.model.isLeaving) return;
  hook.model.setStatus(result.status);
  await publish(hook, result);
}

/** Reconciles until `judge` gives results or throws. Each new status goes to Juju and to the action's log. */
export async function reconcileUntil(
  hook: Hook,
  action: Action,
  deadline: Deadline,
  options: () => ReconcileOptions,
  judge: (result: ReconcileResult, timedOut: boolean) => Results | undefined,
): Promise<Results> {
  let last = "";
  for (;;) {
    const began = Date.now();
    hook.model.refresh();
    const looked = await reconcile(hook, options());
    // No hook can record a proof or roll a change back while this action runs.
    const result = looked.cluster.isReviewDue ? await reconcile(hook, { ...options(), write: true }) : looked;
    const line = `${result.status.name}: ${result.status.message}`;
    if (line !== last) {
      await show(hook, result);
      action.log(line);
    }
    last = line;
    const results = judge(result, deadline.passed);
    if (results) return results;
    // The hooks that remove this unit cannot run until this action has ended.
    if (hook.model.isLeaving) throw new ActionFailure("this unit is being removed", { retry: false });
    await followDeadNodes(hook, result.cluster);
    // A large cluster takes a while to read, and is left alone for as long.
    await sleep(Math.min(Math.max(POLL_MS, Date.now() - began), deadline.remainingMs));
  }
}

/** A node that dies during a rollout uses up maxUnavailable, and no hook can raise that while an action runs. */
async function followDeadNodes(hook: Hook, cluster: ClusterResult): Promise<void> {
  if (having(cluster.changes ?? [], "max-unavailable").length === 0) return;
  // If this write fails, the next reconcile meets the same fault and reports it.
  await applyStep(
    hook,
    roleOf(hook.model, hook.inputs.controls).mayWrite,
    cluster,
    ({ sync }) => sync === "max-unavailable",
  );
}

/** What keeps these workloads from being proven. A fault elsewhere is not this action's concern. */
export function obstacles({ findings, cluster }: ReconcileResult, workloads: readonly WorkloadDefinition[]): Finding[] {
  const { observation, assessment } = cluster;
  if (!observation || !assessment)
    return [findings.find(isApiFault) ?? waiting("ApiUnreachable", "the cluster cannot be read")];
  const gone = workloads.filter((workload) => !findWorkload(observation.objects, workload));
  return [
    ...gone.map(({ name }) => blocked("Drifted", `${name} has been deleted`)),
    ...findings.filter(
      ({ reason, workload }) => reason !== "Drifted" && workloads.some(({ name }) => name === workload),
    ),
  ];
}
