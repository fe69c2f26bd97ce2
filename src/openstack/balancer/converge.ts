import { CloudError, pending, tolerating } from "../service.ts";
import { planAddress, RELATE_AGAIN, refused } from "./address.ts";
import type { Cloud } from "./api.ts";
import { formerBalancer, formerFinding } from "./former.ts";
import { convergeFrontends, listenersOf, sourcesOfListeners, wholeListeners } from "./frontends.ts";
import { convergeGroups, deleteGroups, sourcesOfGroup } from "./groups.ts";
import { byNameOrId, type Subnet, subnetHolding } from "./networks.ts";
import { type Balancer, change, findBalancer, hasFailed, inError, whenIdle } from "./octavia.ts";
import { forProvider, isAmphora, OVN } from "./providers.ts";
import type { Sources } from "./sources.ts";
import { chooseSources, subnetsOf } from "./sources.ts";
import { type BalancerSpec, type Identity, isAnothers, MARK_PREFIX, markedFor } from "./spec.ts";

export interface ConvergedBalancer {
  readonly address: string;
  /** Its sources, where they are not what a new balancer would get. */
  readonly keptSources?: string[];
}

/**
 * Reads the cloud and makes it match, from wherever an earlier hook stopped.
 * `published` is the address that its consumer already has: nothing here may change that.
 */
export async function convergeBalancer(
  cloud: Cloud,
  spec: BalancerSpec,
  published: string | undefined,
): Promise<ConvergedBalancer> {
  const [found, subnet, floatingNetwork] = await Promise.all([
    findBalancer(cloud, spec.name),
    spec.subnet ? byNameOrId<Subnet>(cloud, "lb-subnet", "subnets", spec.subnet) : undefined,
    spec.floatingNetwork ? byNameOrId(cloud, "lb-floating-network", "networks", spec.floatingNetwork) : undefined,
  ]);
  if (found) requireHarmless(found, spec, subnet);
  else if (published) throw refused(`it is gone from the cloud, and with it ${published}`, RELATE_AGAIN);
  const former = !found && (await formerBalancer(cloud, spec));
  if (former) throw new CloudError(formerFinding(former));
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
  const own = await cloud.neutron.get<Subnet>("subnets", balancer.vip_subnet_id);
  const listeners = await listenersOf(cloud, balancer);
  const isOvn = balancer.provider === OVN;
  const existing = isOvn ? await sourcesOfGroup(cloud, spec) : sourcesOfListeners(listeners, spec);
  const { sources, isKept } = await sourcesFor(cloud, spec, balancer.provider, own, existing);
  const wanted = forProvider(spec, balancer.provider);
  const frontends = await convergeFrontends(cloud, balancer, wanted, listeners, isOvn ? [] : sources);
  await convergeGroups(cloud, balancer, { ...spec, frontends }, own, sources);
  return { address: await giveAddress(), keptSources: isKept ? [...sources] : undefined };
}

async function sourcesFor(
  cloud: Cloud,
  spec: BalancerSpec,
  provider: string | undefined,
  own: Subnet,
  existing: Sources | undefined,
): Promise<ReturnType<typeof chooseSources>> {
  const { allowedSources: allowed = [], floatingNetwork } = spec;
  return chooseSources({
    allowed,
    hasFloatingIp: floatingNetwork !== "",
    subnets: await subnetsOf(cloud, own, spec),
    // Another provider may refuse a listener with sources, so it gets them only when the operator asks.
    existing: provider === OVN || isAmphora(provider) ? existing : (existing ?? []),
  });
}

/**
 * Deletes the balancer and its two groups. It can be called again until it returns. With `consumer`, it spares a
 * namesake that was made for another. The floating IP stays, as an address that is released never comes back.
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
  const subnet = chosen ?? (await subnetHolding(cloud, spec.frontends[0]?.members[0]?.address ?? ""));
  // Octavia does not say which provider is its default. Where that may not be amphora, the listeners wait until the balancer tells.
  const providers = spec.provider ? [] : await cloud.octavia.list("providers").catch(tolerating(403, 404));
  const isProviderKnown = providers?.every(({ name }) => isAmphora(name));
  const sources =
    spec.provider === OVN ? [] : (await sourcesFor(cloud, spec, spec.provider, subnet, undefined)).sources;
  return cloud.octavia.create("loadbalancers", {
    provider: spec.provider,
    name: spec.name,
    description: markedFor(spec.mark, spec.consumer),
    vip_subnet_id: subnet.id,
    listeners: isProviderKnown ? wholeListeners(forProvider(spec, spec.provider), subnet.id, sources) : undefined,
  });
}
