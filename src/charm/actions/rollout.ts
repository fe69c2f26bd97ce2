import { Deadline } from "../../base/deadline.ts";
import { waiting } from "../../base/finding.ts";
import { oneOf } from "../../base/option-values.ts";
import { attemptAsync } from "../../base/result.ts";
import type { Action, Results } from "../../framework/index.ts";
import { ActionFailure } from "../../framework/index.ts";
import { readySince } from "../../health/pod.ts";
import { isOurs } from "../../kube/owner.ts";
import { restartPods } from "../../kube/restart.ts";
import { statusOf } from "../../workloads/status.ts";
import { failure } from "../../workloads/wait.ts";
import type { WorkloadDefinition } from "../components/component.ts";
import { isPodOf, WORKLOADS } from "../components/footprint.ts";
import { findWorkload } from "../components/workloads.ts";
import { isRolloutParams } from "../generated/actions.ts";
import { credentialsIn, mountedConfig } from "../login/running.ts";
import type { Task } from "../reconcile/decide/facts.ts";
import type { Observation } from "../reconcile/gather/cluster.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { RECONCILE_MS } from "../reconcile/reconcile.ts";
import { obstacles, reconcileAndShow, reconcileUntil, requireAssessed, requireMayWrite, requireWriter } from "./run.ts";

const LOOK: Task = { intent: "look" };

export async function rollout(hook: Hook, action: Action): Promise<Results> {
  const { wait, timeout, component } = action.params(isRolloutParams);
  const workloads = chosen(hook, component);
  requireMayWrite(hook);
  await restart(hook, action, workloads);
  const restarted = workloads.map(({ shortName }) => shortName).join(",");
  if (!wait) return { restarted, message: (await reconcileAndShow(hook, LOOK)).status.message };
  const conclude = (result: Reconciled, timedOut: boolean): Results | undefined => {
    const [worst] = obstacles(result, workloads);
    if (!worst) return { restarted, message: result.status.message };
    if (worst.severity === "blocked") throw failure(worst, { restarted });
    if (timedOut) throw failure(worst, { restarted }, `not rolled out after ${timeout} s: `);
    return undefined;
  };
  return reconcileUntil(hook, action, new Deadline(timeout * 1000), conclude);
}

function chosen({ footprint }: Hook, given: string): WorkloadDefinition[] {
  const choice = oneOf("component", given, [...WORKLOADS.map(({ shortName }) => shortName), "all"]);
  const workloads = footprint.workloads.filter(({ shortName }) => choice === "all" || shortName === choice);
  if (workloads.length > 0) return workloads;
  throw new ActionFailure(choice === "all" ? "no component is enabled" : `${choice} is not enabled`);
}

async function restart(hook: Hook, action: Action, chosen: readonly WorkloadDefinition[]): Promise<void> {
  // The new pods must read the current configuration, and no hook can apply it while this action runs.
  const retries = hook.footprint.components.filter(({ workloads }) => workloads.some((it) => chosen.includes(it)));
  const result = requireAssessed(await reconcileAndShow(hook, { intent: "write", login: "when-due", retries }));
  const { findings, observation } = result;
  await requireLiveLogins(hook, chosen, observation);
  const workloads = chosen.map((definition) => {
    const workload = findWorkload(observation.objects, definition);
    if (workload && isOurs(workload, hook.footprint.owner)) return workload;
    throw failure(findings[0], {}, `${definition.name} is not there to restart: `);
  });

  const writer = requireWriter(hook, result);
  hook.model.setStatus(
    statusOf(chosen.map(({ name }) => waiting("RollingOut", `${name} is rolling out: restarting its pods`))),
  );
  for (const workload of workloads) {
    const { name } = workload.metadata;
    const { finding } = await attemptAsync(() => restartPods(writer, workload));
    if (finding) {
      // The status announces a restart that has not happened.
      await reconcileAndShow(hook, LOOK);
      throw failure(finding, {}, `cannot restart ${name}: `);
    }
    action.log(`restarting ${name}`);
  }
}

/** No pod is restarted onto a login that Keystone refuses, and no healthy one onto a login that it has not just accepted. */
async function requireLiveLogins(
  hook: Hook,
  chosen: readonly WorkloadDefinition[],
  { objects, snapshot }: Observation,
): Promise<void> {
  for (const workload of hook.inputs.controls.verifiesCredentials ? chosen : []) {
    const credentials = credentialsIn(mountedConfig(objects, workload));
    if (!credentials) continue;
    const session = await hook.logins.confirm(credentials, new Deadline(RECONCILE_MS));
    const isHealthy = snapshot.pods.some((pod) => isPodOf(workload, pod) && readySince(pod) !== undefined);
    if (!session.finding || (session.finding.reason !== "LoginRefused" && !isHealthy)) continue;
    const { findings } = await reconcileAndShow(hook, LOOK);
    const cause = findings.find(({ reason }) => reason === "ProvisioningDown") ?? session.finding;
    throw failure(cause, {}, "restarted pods could not log in: ");
  }
}
