import { Deadline } from "../../base/deadline.ts";
import { unwrap } from "../../base/result.ts";
import type { Action } from "../../framework/index.ts";
import { cloudOf } from "../../openstack/balancer/api.ts";
import { takeOverBalancer } from "../../openstack/balancer/former.ts";
import { failure } from "../../workloads/wait.ts";
import { markOf } from "../provides/load-balancers/requests.ts";
import { loggingWrites } from "../provides/load-balancers/serve.ts";
import type { Hook } from "../reconcile/hook.ts";
import type { Reconciled } from "../reconcile/reconcile.ts";
import type { State } from "../state/state.ts";

const TAKE_OVER_MS = 180_000;

interface FormerBalancer {
  /** Its name in the cloud, and the name under which we would have made a new one. */
  readonly name: string;
  readonly inPlaceOf: string;
}

/** The balancers that the leader has found in the way of its own. */
export function formerBalancers({ outcomes }: State): FormerBalancer[] {
  return Object.entries(outcomes.balancers ?? {}).flatMap(([inPlaceOf, { finding }]) =>
    finding?.cause === "FormerBalancer" && finding.object ? { name: finding.object, inPlaceOf } : [],
  );
}

/** Each keeps its name and its address. The next reconcile serves the request with it. */
export async function adoptBalancers(
  hook: Hook,
  action: Action,
  { login, findings }: Reconciled,
  former: readonly FormerBalancer[],
): Promise<void> {
  const { model, logins } = hook;
  for (const { name, inPlaceOf } of former) {
    const { [inPlaceOf]: state, ...others } = hook.state.outcomes.balancers ?? {};
    if (!login || !state) throw failure(findings[0]);
    const deadline = new Deadline(TAKE_OVER_MS);
    const cloud = cloudOf(
      unwrap(await logins.session(login.credentials, deadline)),
      deadline,
      loggingWrites(model, name),
    );
    const { relation, consumer, request } = state;
    await takeOverBalancer(cloud, { name, mark: markOf(model.environment) }, consumer);
    hook.commit({ outcomes: { balancers: { ...others, [name]: { relation, consumer, request } } } });
    action.log(`took over load balancer ${name}`);
  }
}
