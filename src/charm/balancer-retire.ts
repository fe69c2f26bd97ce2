import { attempt, type Finding } from "../base/finding.ts";
import { deleteBalancer } from "../openstack/balancer/converge.ts";
import { findBalancer } from "../openstack/balancer/octavia.ts";
import { readRequests, respond } from "../relations/loadbalancer.ts";
import { type BalancerRecord, markOf, relationOf } from "./balancer-demands.ts";
import { titled, titleOf, type Work } from "./balancer-work.ts";

/**
 * For a balancer that is no longer asked for: deletes it if its consumer withdrew it or left, else keeps it.
 * Returns its record, or undefined once nothing is left of it.
 */
export async function retire(
  work: Work,
  name: string,
  record: BalancerRecord,
  keepAll: boolean,
): Promise<BalancerRecord | undefined> {
  if (record.fate === "kept") return record;
  if (record.fate === "deleting" && !keepAll) return work.mayRetry ? remove(work, name, record) : record;
  const relation = relationOf(work.model, record);
  if (relation) {
    const requests = readRequests(relation, record.consumer);
    if (!requests || requests.some((request) => request.name === record.request)) return record;
    respond(relation, { name: record.request, hash: null }, undefined);
  }
  const isUnwanted = relation !== undefined || record.fate === "consumer-leaving";
  return isUnwanted && !keepAll ? remove(work, name, record) : keep(work, name, record);
}

async function remove(work: Work, name: string, record: BalancerRecord): Promise<BalancerRecord | undefined> {
  const { model, cloud } = work;
  const failures: Finding[] = [];
  await attempt(failures, async () =>
    deleteBalancer(await cloud(), { name, mark: markOf(model.environment) }, record.consumer),
  );
  const [failure] = failures;
  if (!failure) model.log("INFO", `deleted load balancer ${name}`);
  if (!failure || wasNeverPossible(record, failure)) return undefined;
  return { ...record, fate: "deleting", finding: titled(`deleting ${titleOf(record.request)}`, failure) };
}

async function keep({ model, cloud }: Work, name: string, record: BalancerRecord): Promise<BalancerRecord | undefined> {
  if (!record.address) {
    const failures: Finding[] = [];
    const found = await attempt(failures, async () => findBalancer(await cloud(), name));
    if (!found && failures.every((failure) => wasNeverPossible(record, failure))) return undefined;
  }
  model.log("WARNING", `load balancer ${name} stays though nothing asks for it; the scrub-resources action deletes it`);
  const { relation, consumer, request } = record;
  return { relation, consumer, request, fate: "kept" };
}

function wasNeverPossible({ address }: BalancerRecord, { reason }: Finding): boolean {
  return !address && reason === "CatalogIncomplete";
}
