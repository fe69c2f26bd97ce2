import type { Deadline } from "../../base/deadline.ts";
import type { Finding } from "../../base/finding.ts";
import { type Login, loginOf, openSession } from "../login/login.ts";
import type { LoginPolicy } from "../login/policy.ts";
import { verifyRunning } from "../login/running.ts";
import { frozenClients, serveClients } from "../provides/clients.ts";
import { needsCloud } from "../provides/load-balancers/apply.ts";
import {
  type BalancerReport,
  convergeBalancers,
  planBalancers,
  reportBalancers,
} from "../provides/load-balancers/serve.ts";
import type { Gate, Role } from "./gate.ts";
import type { Hook } from "./hook.ts";
import type { ClusterResult } from "./result.ts";

const BALANCERS_MS = 8000;

/** A load balancer may be the way to the cluster, so a cluster that does not answer must leave time to build it. */
export function observeDeadline({ model, inputs, store }: Hook, mayWrite: boolean, deadline: Deadline): Deadline {
  const { spec, controls } = inputs;
  if (!mayWrite || !spec) return deadline;
  const plan = planBalancers(model, { spec, controls, state: store.state, login: loginOf(spec, store.state, true) });
  return needsCloud(plan) ? deadline.sparing(BALANCERS_MS) : deadline;
}

/** Converges the load balancers, and logs in only if one of them needs that. Returns the login as it then stands. */
export async function balancersStep(
  { model, inputs, store }: Hook,
  { spec, mayWrite }: Gate,
  login: Login | undefined,
  deadline: Deadline,
): Promise<Login | undefined> {
  if (!spec || !login || !mayWrite) return login;
  const plan = planBalancers(model, { spec, controls: inputs.controls, login, state: store.state });
  const opened = needsCloud(plan) ? await store.keep(openSession(login, store.state, deadline)) : undefined;
  await store.keep(convergeBalancers(model, plan, opened?.session, deadline));
  return opened?.login ?? login;
}

/** Answers the relations that every unit serves. It follows `observe`, which tells the frozen clients. */
export function serveStep(
  { model, inputs, store }: Hook,
  { spec, mayWriteRelations: write, maySendCredentials }: Gate,
  { isLeader }: Role,
  login: Login | undefined,
  { observation }: ClusterResult,
): { readonly findings: readonly Finding[]; readonly balancers?: BalancerReport } {
  const frozen = frozenClients(model, observation?.objects ?? [], store.state);
  const record = { frozenClients: frozen.length > 0 ? frozen : undefined };
  store.update({ outcomes: record, notes: record });
  if (!spec || !login) return { findings: [] };
  const { controls } = inputs;
  const balancers = reportBalancers(model, { spec, controls, login, state: store.state }, { isLeader, write });
  const account = controls.verifiesCredentials ? login.outcome?.account : undefined;
  const unserved = maySendCredentials ? serveClients(model, { spec, account, frozen }, write) : [];
  return { findings: [...unserved, ...balancers.findings], balancers };
}

export async function runningLoginStep(
  { inputs, store }: Hook,
  configured: Login | undefined,
  { observation }: ClusterResult,
  policy: LoginPolicy | undefined,
  deadline: Deadline,
): Promise<Login | undefined> {
  // A cluster that cannot be read may still run on a former login.
  if (!observation && inputs.hasCluster) return undefined;
  const credentials =
    inputs.controls.verifiesCredentials && store.state.identity ? observation?.credentials : undefined;
  const running = (credentials ?? []).map((it) => ({ credentials: it, proxy: inputs.proxy }));
  return (await store.keep(verifyRunning(running, configured, store.state, policy, deadline))).login;
}
