import type { Finding } from "../../base/finding.ts";
import { blocked } from "../../base/finding.ts";
import { sanitize } from "../../base/redact.ts";
import { attemptAsync } from "../../base/result.ts";
import type { CloudObject } from "../service.ts";
import { CloudError } from "../service.ts";
import type { Cloud } from "./api.ts";
import { listenersOf } from "./frontends.ts";
import type { Balancer } from "./octavia.ts";
import { findBalancer, listBalancers, whenIdle } from "./octavia.ts";
import type { BalancerSpec, Identity } from "./spec.ts";
import { isAnothers, MARK_PREFIX, markedFor } from "./spec.ts";

// A balancer that a lost deployment of this charm has left for the same machines.

/** One that was made for this consumer under a name that we do not know, and that leads to one of its members. */
export async function formerBalancer(
  cloud: Cloud,
  { mark, name, consumer, frontends }: BalancerSpec,
): Promise<Balancer | undefined> {
  const isWanted = (
    { address, protocol_port: port, subnet_id: subnet }: Member,
    { vip_subnet_id: own }: Balancer,
  ): boolean =>
    (subnet ?? own) === own &&
    frontends.some(({ members }) => members.some((it) => it.address === address && it.port === port));
  const others = (await listBalancers(cloud)).filter(({ description = "", name: other = "" }) => {
    // Our names start with the end of the model's id, so an adoption that was cut short is found again too.
    const isOfOtherModel = description.startsWith(MARK_PREFIX) && other.split("-")[2] !== name.split("-")[2];
    return description.endsWith(` for ${consumer}`) && (isAnothers(description, mark) || isOfOtherModel);
  });
  for (const balancer of others) {
    const pools = (await listenersOf(cloud, balancer)).flatMap(({ default_pool_id: id }) => id ?? []);
    const members = await Promise.all(pools.map((id) => cloud.octavia.list<Member>(`pools/${id}/members`)));
    if (members.flat().some((it) => isWanted(it, balancer))) return balancer;
  }
  return undefined;
}

interface Member extends CloudObject {
  readonly address: string;
  readonly protocol_port: number;
  readonly subnet_id?: string | null;
}

/** Gives the balancer, its groups and its floating IP our mark. The balancer is last, so that this can be run again. */
export async function takeOverBalancer(cloud: Cloud, { name, mark }: Identity, consumer: string): Promise<void> {
  const { neutron, octavia, project } = cloud;
  const balancer = await findBalancer(cloud, name);
  if (!balancer) return;
  for (const group of [name, `${name}-members`])
    for (const { id, description } of await neutron.list<CloudObject>("security-groups", { ...project, name: group }))
      if (isAnothers(description, mark)) await neutron.update("security-groups", id, { description: mark });
  for (const { id, description } of await neutron.list<CloudObject>("floatingips", { port_id: balancer.vip_port_id }))
    if (isAnothers(description, mark)) await neutron.update("floatingips", id, { description: markedFor(mark, name) });
  await untilIdle(cloud, balancer);
  await octavia.update("loadbalancers", balancer.id, { description: markedFor(mark, consumer) });
  await untilIdle(cloud, balancer);
}

/** Octavia shows the new mark only once its worker has made the change, which can outlast a hook's patience. */
async function untilIdle(cloud: Cloud, balancer: Balancer): Promise<void> {
  const { finding } = await attemptAsync(() => whenIdle(cloud, balancer.id));
  if (finding?.reason === "BalancerPending" && !cloud.deadline.passed) return untilIdle(cloud, balancer);
  if (finding) throw new CloudError(finding);
}

/** Why no new balancer is made beside the former one. */
export function formerFinding({ name = "", vip_address: address }: Balancer): Finding {
  const message = `${sanitize(name, 80)} at ${address} already serves these units; take it over with the adopt action`;
  return blocked("BalancerChangeRefused", message, { cause: "FormerBalancer", object: name });
}
