import { allInOrder } from "../../base/concurrency.ts";
import { Deadline } from "../../base/deadline.ts";
import type { LoginPolicy } from "../login/policy.ts";
import { verify } from "../login/verify.ts";
import { newIdentity } from "../state/state.ts";
import { balancersStep, observeDeadline, runningLoginStep, serveStep } from "./cloud-steps.ts";
import { applyStep, assessStep, diffStep, observeStep, planStep } from "./cluster-steps.ts";
import { decideGate, roleOf } from "./gate.ts";
import type { Hook } from "./hook.ts";
import { publish } from "./publish.ts";
import { greetRelations } from "./relations.ts";
import { type ReconcileResult, resultOf } from "./result.ts";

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
}

/** The one way through, for every hook and action: observe, verify, plan, diff, apply, assess and publish. */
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
  const gate = decideGate({
    ...inputs,
    ...options,
    login: verified.login,
    objection: verified.objection,
    role,
    clusterFault: observed.fault,
  });
  const compared = await diffStep(planStep(hook, gate, observed));
  const [applied, login] = await allInOrder([
    applyStep(hook, gate, compared),
    balancersStep(hook, gate, verified.login, deadline),
  ]);
  const served = serveStep(hook, gate, role, login, applied);
  const runningLogin = await runningLoginStep(hook, login, applied, policy, deadline);
  const cluster = await assessStep(hook, role, applied);

  const result = resultOf(hook, { gate, login, runningLogin, cluster, served });
  if (options.publish) await publish(hook, result);
  return result;
}
