import { pending, tolerating } from "../service.ts";
import { planAddress, RELATE_AGAIN, refused, releaseFloatingIps } from "./address.ts";
import type { Cloud } from "./api.ts";
import { convergeFrontends, wholeListeners } from "./frontends.ts";
import { convergeGroups, deleteGroups } from "./groups.ts";
import { byNameOrId, type Subnet, subnetHolding } from "./networks.ts";
import { type Balancer, change, findBalancer, hasFailed, inError, whenIdle } from "./octavia.ts";
import { forProvider, OVN } from "./providers.ts";
import { type BalancerSpec, type Identity, isAnothers, MARK_PREFIX, markedFor } from "./spec.ts";

/**
 * Reads the cloud and makes it match, from wherever an earlier hook stopped. Returns the balancer's address.
 * `published` is the address that its consumer already has: nothing here may change that.
 */
export async function convergeBalancer(
  cloud: Cloud,
  spec: BalancerSpec,
  published: string | undefined,
): Promise<string> {
  const [found, subnet, floatingNetwork] = await Promise.all([
    findBalancer(cloud, spec.name),
    spec.subnet ? byNameOrId<Subnet>(cloud, "lb-subnet", "subnets", spec.subnet) : undefined,
    spec.floatingNetwork ? byNameOrId(cloud, "lb-floating-network", "networks", spec.floatingNetwork) : undefined,
  ]);
  if (found) requireHarmless(found, spec, subnet);
  else if (published) throw refused(`it is gone from the cloud, and with it ${published}`, RELATE_AGAIN);
  const made = found ?? (await create(cloud, spec, subnet));
  const balancer = made.provisioning_status === "ACTIVE" ? made : await whenIdle(cloud, made.id);
  if (!balancer) throw pending("its namesake has just been deleted");
  if (hasFailed(balancer))
    throw published ? inError(balancer) : inError(balancer, "it", "have it failed over, or delete it to get a new one");

  const giveAddress = await planAddress(cloud, balancer, spec, floatingNetwork, published);
  // An earlier charm's balancer has no mark, and without one it would pass for any consumer's.
  const description = markedFor(spec.mark, spec.consumer);
  if (!balancer.description)
    await change(cloud, balancer, () => cloud.octavia.update("loadbalancers", balancer.id, { description }));
  const frontends = await convergeFrontends(cloud, balancer, forProvider(spec, balancer.provider));
  await convergeGroups(cloud, balancer, { ...spec, frontends });
  return giveAddress();
}

/**
 * Deletes the balancer, its two groups and the floating IP that we made. It can be called again until it returns.
 * With `consumer`, it spares a namesake that was made for another.
 */
export async function deleteBalancer(cloud: Cloud, identity: Identity, consumer?: string): Promise<void> {
  const found = await findBalancer(cloud, identity.name);
  const description = found?.description ?? "";
  const isForAnother =
    consumer && description.startsWith(MARK_PREFIX) && description !== markedFor(identity.mark, consumer);
  if (isAnothers(description, identity.mark) || isForAnother) return;
  if (found && (await whenIdle(cloud, found.id))) {
    await cloud.octavia.delete("loadbalancers", found.id, { cascade: "true" });
    const left = await whenIdle(cloud, found.id);
    if (left && hasFailed(left)) throw inError(left, "it", "ask the cloud's operator to delete it");
    if (left) throw pending("Octavia has not deleted it yet");
  }
  await releaseFloatingIps(cloud, identity);
  await deleteGroups(cloud, identity);
}

function requireHarmless(found: Balancer, spec: BalancerSpec, subnet: Subnet | undefined): void {
  if (isAnothers(found.description, spec.mark))
    throw refused("another application made it", "if that one is gone, clear the balancer's description");
  if (subnet && found.vip_subnet_id !== subnet.id)
    throw refused("lb-subnet would recreate it on another subnet", "set the option back");
  if (!spec.addOnly && spec.frontends.some(({ members }) => members.length === 0))
    throw refused("the request would empty its pool", `add a unit to ${spec.consumer}`);
}

async function create(cloud: Cloud, spec: BalancerSpec, chosen: Subnet | undefined): Promise<Balancer> {
  const { id } = chosen ?? (await subnetHolding(cloud, spec.frontends[0]?.members[0]?.address ?? ""));
  // Octavia does not say which provider is its default. Where that may be OVN, the listeners wait until the balancer tells.
  const providers = spec.provider ? [] : await cloud.octavia.list("providers").catch(tolerating(403, 404));
  const isProviderKnown = providers?.every(({ name }) => name !== OVN);
  return cloud.octavia.create("loadbalancers", {
    provider: spec.provider,
    name: spec.name,
    description: markedFor(spec.mark, spec.consumer),
    vip_subnet_id: id,
    listeners: isProviderKnown ? wholeListeners(forProvider(spec, spec.provider), id) : undefined,
  });
}
