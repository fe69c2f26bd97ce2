import { allInOrder } from "../../../base/concurrency.ts";
import { attemptAsync } from "../../../base/result.ts";
import type { Model } from "../../../framework/index.ts";
import type { Cloud } from "../../../openstack/balancer/api.ts";
import { convergeBalancer } from "../../../openstack/balancer/converge.ts";
import { findBalancer, nameInCloud } from "../../../openstack/balancer/octavia.ts";
import { respond } from "../../../relations/loadbalancer.ts";
import { deleteUnrequested } from "./delete.ts";
import {
  type Answered,
  afterDelete,
  afterEnsure,
  type Ensure,
  type ReleaseAction,
  type RequestStatus,
  type RequestStep,
  wasNeverPossible,
} from "./plan.ts";
import { type BalancerState, type BalancerStates, markOf, type RequestedBalancer, relationOf } from "./requests.ts";

export interface BalancerPlan {
  readonly requests: readonly { readonly requested: RequestedBalancer; readonly step: RequestStep }[];
  readonly releases: readonly Release[];
}

interface Release {
  readonly name: string;
  readonly balancer: BalancerState;
  readonly status: RequestStatus;
  readonly action: ReleaseAction;
}

/** Gives the cloud's services, or throws the finding that kept us from logging in. */
type GetCloud = (balancer: string) => Cloud;

export function needsCloud({ requests, releases }: BalancerPlan): boolean {
  return (
    requests.some(({ step }) => step.action === "ensure") ||
    releases.some(({ action }) => action === "delete" || action === "look")
  );
}

/** Carries out the plan and answers the consumers. Returns the new states. Leader only. */
export async function applyBalancers(model: Model, plan: BalancerPlan, cloud: GetCloud): Promise<BalancerStates> {
  const released = plan.releases.map(async (it) => [it.name, await release(model, it, cloud)] as const);
  const served = plan.requests.map(async ({ requested, step }) => {
    const { name, balancer, answer } =
      step.action === "ensure" ? await ensure(model, requested, step, cloud) : { ...step, name: requested.name };
    if (answer && requested.received)
      respond(requested.relation, requested.received, answer === "withdraw" ? undefined : answer);
    return [name, balancer] as const;
  });
  const balancers = await allInOrder([...released, ...served]);
  return Object.fromEntries(balancers.flatMap(([name, balancer]) => (balancer ? [[name, balancer]] : [])));
}

async function ensure(
  model: Model,
  requested: RequestedBalancer,
  step: Ensure,
  cloud: GetCloud,
): Promise<Answered & { readonly name: string }> {
  const owner = { mark: markOf(model.environment), consumer: requested.consumer };
  const published = step.balancer.address;
  let { name } = requested;
  const converged = await attemptAsync(async () => {
    if (!published) name = (await nameInCloud(cloud(name), [name, ...requested.otherNames], owner)) ?? name;
    return convergeBalancer(cloud(name), { ...step.layout, ...owner, name }, published);
  });
  return { name, ...afterEnsure(step, converged, Date.now()) };
}

async function release(
  model: Model,
  { name, balancer, status, action }: Release,
  cloud: GetCloud,
): Promise<BalancerState | undefined> {
  if (action === "none") return balancer;
  const relation = status === "withdrawn" && relationOf(model, balancer);
  if (relation) respond(relation, { name: balancer.request, hash: null }, undefined);
  if (action === "delete") {
    const { finding } = await attemptAsync(() => deleteUnrequested(model, cloud(name), name, balancer.consumer));
    return afterDelete(balancer, finding);
  }
  if (action === "look") {
    const { value, finding } = await attemptAsync(() => findBalancer(cloud(name), name));
    if (finding ? wasNeverPossible(balancer, finding) : !value) return undefined;
  }
  model.log("WARNING", `load balancer ${name} stays though nothing asks for it; the scrub-resources action deletes it`);
  return { relation: balancer.relation, consumer: balancer.consumer, request: balancer.request, fate: "kept" };
}
