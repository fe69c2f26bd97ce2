import { allInOrder } from "../../base/concurrency.ts";
import { Deadline } from "../../base/deadline.ts";
import { withCloudFacts } from "../cloud-check/record.ts";
import type { Component } from "../components/component.ts";
import type { LoginPolicy } from "../login/policy.ts";
import { verify } from "../login/verify.ts";
import { newIdentity } from "../state/state.ts";
import { type CloudCheck, checkStep } from "./check-step.ts";
import { balancersStep, observeDeadline, runningLoginStep, serveStep } from "./cloud-steps.ts";
import { applyStep, assessStep, diffStep, observeStep, planStep, takeBackStep } from "./cluster-steps.ts";
import { decideGate, type Gate, roleOf } from "./gate.ts";
import type { Hook } from "./hook.ts";
import { publish } from "./publish.ts";
import { monitoringStep } from "./record-step.ts";
import { greetRelations } from "./relations.ts";
import { type ClusterResult, type ReconcileResult, resultOf } from "./result.ts";
import { type Confirmation, confirmStep, reviewStep } from "./revision-steps.ts";

/** Of a hook's 20 s, this much is for the network. The rest is for start-up and the hook tools. */
export const RECONCILE_MS = 16_000;

export interface ReconcileOptions {
  /** Without it, the reconcile only looks. */
  readonly write: boolean;
  /** Without it, the reconcile logs in only for a load balancer that it must change. */
  readonly login?: LoginPolicy;
  /** Whether the result becomes the unit's record, and what the watcher compares the cluster with. */
  readonly publish?: boolean;
  /** A follower in an action cannot see the leader's outcomes change. With this it goes by the cluster instead. */
  readonly trustsCluster?: boolean;
  /** The components whose failed change is tried again. */
  readonly retries?: readonly Component[];
  /** Confirms the login of a change as a write would, though nothing is written. */
  readonly rehearses?: boolean;
}

/** The one way through, for every hook and action: observe, verify, review, check, plan, diff, apply, assess and publish. */
export async function reconcile(hook: Hook, options: ReconcileOptions): Promise<ReconcileResult> {
  const { model, inputs, store } = hook;
  const deadline = new Deadline(RECONCILE_MS);
  const role = roleOf(model, inputs.controls);
  const policy = role.isLeader ? options.login : undefined;
  if (role.isLeader && !store.state.identity) store.update({ identity: newIdentity() });
  if (options.write) greetRelations(model, role.isLeader);

  const [observed, verified] = await allInOrder([
    observeStep(hook, observeDeadline(hook, options.write && role.mayWrite, deadline), deadline),
    store.keep(verify(inputs, store.state, policy, deadline)),
  ]);
  const mayWrite = options.write && role.mayWrite;
  const reviewed = await reviewStep(hook, { ...options, mayWrite }, observed, verified.login, deadline);
  const checked = await checkStep(hook, verified, reviewed, policy, deadline);
  const { gate, confirmed, planned } = await gateAndPlan(hook, options, checked, reviewed, deadline);
  const compared = await diffStep(planned);
  const [applied, login] = await allInOrder([
    applyStep(hook, gate.mayWriteCluster, compared),
    balancersStep(hook, gate, confirmed.login, deadline),
  ]);
  await takeBackStep(hook, mayWrite, applied);
  const served = serveStep(hook, gate, role, login, applied);
  const runningLogin = await runningLoginStep(hook, login, applied, policy, deadline);
  const cluster = await assessStep(hook, role, applied);
  const unmonitored = await monitoringStep(hook, options.write);

  const result = resultOf(hook, {
    gate,
    login,
    runningLogin,
    cluster,
    served,
    checked,
    unmonitored,
    hold: confirmed.hold?.finding,
  });
  if (options.publish) await publish(hook, result);
  return result;
}

/** Only a plan shows whether healthy pods would go, and so whether a fresh login is needed. If that fails, it plans again. */
async function gateAndPlan(
  hook: Hook,
  options: ReconcileOptions,
  verified: CloudCheck,
  cluster: ClusterResult,
  deadline: Deadline,
): Promise<{ readonly gate: Gate; readonly confirmed: Confirmation; readonly planned: ClusterResult }> {
  const role = roleOf(hook.model, hook.inputs.controls);
  const spec = hook.inputs.spec && withCloudFacts(hook.inputs.spec, hook.store.state.outcomes.cloud);
  const planFor = (confirmed: Confirmation): { gate: Gate; confirmed: Confirmation; planned: ClusterResult } => {
    const { login, objection } = confirmed;
    const gate = decideGate({ ...hook.inputs, ...options, spec, login, objection, role, clusterFault: cluster.fault });
    return {
      gate,
      confirmed,
      planned: planStep(
        hook,
        gate.holdsAll ? spec : gate.spec,
        gate,
        { ...confirmed, refused: verified.refused },
        cluster,
      ),
    };
  };
  const first = planFor(verified);
  if (!first.gate.mayWrite && !(options.rehearses && role.isLeader)) return first;
  const confirmed = await confirmStep(hook, verified, first.planned, deadline);
  return confirmed === verified ? first : planFor(confirmed);
}
