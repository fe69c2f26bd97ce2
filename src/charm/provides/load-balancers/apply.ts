import { allInOrder } from "../../../base/concurrency.ts";
import { attemptAsync } from "../../../base/result.ts";
import type { Model } from "../../../framework/index.ts";
import type { Cloud } from "../../../openstack/balancer/api.ts";
import { convergeBalancer, deleteBalancer } from "../../../openstack/balancer/converge.ts";
import { findBalancer, nameInCloud } from "../../../openstack/balancer/octavia.ts";
import { respond } from "../../../relations/loadbalancer.ts";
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
import { type BalancerRecord, type BalancerRecords, markOf, type RequestedBalancer, relationOf } from "./requests.ts";

export interface BalancerPlan {
  readonly requests: readonly { readonly requested: RequestedBalancer; readonly step: RequestStep }[];
  readonly releases: readonly Release[];
}

interface Release {
  readonly name: string;
  readonly record: BalancerRecord;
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

/** Carries out the plan and answers the consumers. Returns the new records. Leader only. */
export async function applyBalancers(model: Model, plan: BalancerPlan, cloud: GetCloud): Promise<BalancerRecords> {
  const released = plan.releases.map(async (it) => [it.name, await release(model, it, cloud)] as const);
  const served = plan.requests.map(async ({ requested, step }) => {
    const { name, record, answer } =
      step.action === "ensure" ? await ensure(model, requested, step, cloud) : { ...step, name: requested.name };
    if (answer && requested.received)
      respond(requested.relation, requested.received, answer === "withdraw" ? undefined : answer);
    return [name, record] as const;
  });
  const records = await allInOrder([...released, ...served]);
  return Object.fromEntries(records.flatMap(([name, record]) => (record ? [[name, record]] : [])));
}

async function ensure(
  model: Model,
  requested: RequestedBalancer,
  step: Ensure,
  cloud: GetCloud,
): Promise<Answered & { readonly name: string }> {
  const owner = { mark: markOf(model.environment), consumer: requested.consumer };
  const published = step.record.address;
  let { name } = requested;
  const converged = await attemptAsync(async () => {
    if (!published) name = (await nameInCloud(cloud(name), [name, ...requested.otherNames], owner)) ?? name;
    return convergeBalancer(cloud(name), { ...step.layout, ...owner, name }, published);
  });
  return { name, ...afterEnsure(step, converged, Date.now()) };
}

async function release(
  model: Model,
  { name, record, status, action }: Release,
  cloud: GetCloud,
): Promise<BalancerRecord | undefined> {
  if (action === "none") return record;
  const relation = status === "withdrawn" && relationOf(model, record);
  if (relation) respond(relation, { name: record.request, hash: null }, undefined);
  if (action === "delete") {
    const identity = { name, mark: markOf(model.environment) };
    const { finding } = await attemptAsync(() => deleteBalancer(cloud(name), identity, record.consumer));
    if (!finding) model.log("INFO", `deleted load balancer ${name}`);
    return afterDelete(record, finding);
  }
  if (action === "look") {
    const { value, finding } = await attemptAsync(() => findBalancer(cloud(name), name));
    if (finding ? wasNeverPossible(record, finding) : !value) return undefined;
  }
  model.log("WARNING", `load balancer ${name} stays though nothing asks for it; the scrub-resources action deletes it`);
  return { relation: record.relation, consumer: record.consumer, request: record.request, fate: "kept" };
}
