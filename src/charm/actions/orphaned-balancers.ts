import { Deadline } from "../../base/deadline.ts";
import type { Result } from "../../base/result.ts";
import { attemptAsync, unwrap } from "../../base/result.ts";
import type { Action } from "../../framework/index.ts";
import { namesOfLooseAddresses, releaseFloatingIps } from "../../openstack/balancer/address.ts";
import { cloudOf } from "../../openstack/balancer/api.ts";
import { deleteBalancer } from "../../openstack/balancer/converge.ts";
import { markedBalancers } from "../../openstack/balancer/octavia.ts";
import type { Session } from "../../openstack/keystone.ts";
import { failure } from "../../workloads/wait.ts";
import { markOf, readRequestedBalancers } from "../provides/load-balancers/requests.ts";
import { loggingWrites } from "../provides/load-balancers/serve.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import { RECONCILE_MS } from "../reconcile/reconcile.ts";

/** Octavia takes its time to delete, and each try has a deadline of its own. */
const MOST_TRIES = 10;

/**
 * The load balancers that are ours, by state or by mark, and that no relation asks for. Only the leader logs in to look
 * for marks, and it throws if it cannot look.
 */
export async function orphanedBalancers(
  { model, state, role, logins }: Hook,
  { decisions: { verifiedSpec }, login }: Reconciled,
): Promise<string[]> {
  if (!verifiedSpec || !login) return [];
  const balancers = state.outcomes.balancers ?? {};
  const requested = readRequestedBalancers(model, verifiedSpec.options, balancers);
  const deadline = new Deadline(RECONCILE_MS);
  const canLook = role.isLeader && login.outcome?.account?.services.includes("load-balancer");
  const session = canLook && unwrap(await logins.session(login.credentials, deadline));
  const [cloud, mark] = [session && cloudOf(session, deadline), markOf(model.environment)];
  const marked = cloud ? [...(await markedBalancers(cloud, mark)), ...(await namesOfLooseAddresses(cloud, mark))] : [];
  const isWanted = (name: string): boolean =>
    requested.some((wanted) => wanted.name === name) ||
    (name in balancers && balancers[name]?.fate !== "kept" && balancers[name]?.fate !== "deleting");
  return [...new Set([...Object.keys(balancers), ...marked])].filter((name) => !isWanted(name)).sort();
}

export async function scrubBalancers(hook: Hook, result: Reconciled, action: Action): Promise<void> {
  const names = await orphanedBalancers(hook, result);
  if (!result.login || names.length === 0) return;
  const session = await hook.logins.session(result.login.credentials, new Deadline(RECONCILE_MS));
  for (const name of names) {
    await scrub(hook, session, name, MOST_TRIES);
    const { [name]: _deleted, ...balancers } = hook.state.outcomes.balancers ?? {};
    hook.commit({ outcomes: { balancers } });
    action.log(`deleted load balancer ${name}`);
  }
}

async function scrub(hook: Hook, session: Result<Session>, name: string, tries: number): Promise<void> {
  const identity = { name, mark: markOf(hook.model.environment) };
  const { finding } = await attemptAsync(async () => {
    const cloud = cloudOf(unwrap(session), new Deadline(RECONCILE_MS), loggingWrites(hook.model, name));
    await deleteBalancer(cloud, identity);
    await releaseFloatingIps(cloud, identity);
  });
  if (finding?.reason === "BalancerPending" && tries > 1) return scrub(hook, session, name, tries - 1);
  if (finding) throw failure(finding, {}, `load balancer ${name} is not deleted yet: `);
}
