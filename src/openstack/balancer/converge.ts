import { blocked } from "../../base/finding.ts";
import { type Cloud, CloudError, type CloudObject, pending } from "./api.ts";
import { convergeFrontends, wholeListeners } from "./frontends.ts";
import { convergeGroups, deleteGroup } from "./groups.ts";
import { byNameOrId, type FloatingIp, type Subnet, subnetHolding } from "./networks.ts";
import { type Balancer, findBalancer, requireSound, whenIdle } from "./octavia.ts";
import { type BalancerSpec, floatingMark, MARK_PREFIX } from "./spec.ts";

const RELATE_AGAIN = "remove the relation and add it again to get a new address";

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
  const [firstMember] = spec.frontends.flatMap(({ members }) => members);
  if (!found && published) throw refused(`it is gone from the cloud, and with it ${published}`, RELATE_AGAIN);
  if (found && isAnothers(found, spec))
    throw refused("another application manages a balancer of that name", "use one integrator for it");
  if (found && subnet && found.vip_subnet_id !== subnet.id)
    throw refused("lb-subnet would recreate it on another subnet", "set the option back");
  if (!firstMember && !(found && spec.addOnly)) {
    throw found
      ? refused("the request would empty its pool", "add a unit to its consumer")
      : pending("its consumer has no units yet");
  }
  const made = found ?? (await create(cloud, spec, subnet ?? (await subnetHolding(cloud, firstMember?.address ?? ""))));
  const balancer = made.provisioning_status === "ACTIVE" ? made : await whenIdle(cloud, made.id);
  if (!balancer) throw pending("its namesake has just been deleted");
  requireSound("load balancer", balancer);

  const [floating] = await cloud.neutron.list<FloatingIp>("floatingips", { port_id: balancer.vip_port_id });
  const current = floatingNetwork ? floating?.floating_ip_address : balancer.vip_address;
  if (floatingNetwork && floating && floating.floating_network_id !== floatingNetwork.id) {
    throw refused(
      `lb-floating-network would replace its address ${floating.floating_ip_address}`,
      "set the option back",
    );
  }
  if (published && published !== current) {
    const lost = floatingNetwork && published !== balancer.vip_address;
    throw lost
      ? refused(
          `its floating IP ${published} was taken off it`,
          `attach it to port ${balancer.vip_port_id}, or ${RELATE_AGAIN}`,
        )
      : refused(`lb-floating-network would change its address ${published}`, `set the option back, or ${RELATE_AGAIN}`);
  }
  const members = await convergeFrontends(cloud, balancer, spec);
  await convergeGroups(cloud, balancer, spec, members);
  if (current) return current;
  const fields = {
    floating_network_id: floatingNetwork?.id,
    port_id: balancer.vip_port_id,
    description: floatingMark(spec),
  };
  return (await cloud.neutron.create<FloatingIp>("floatingips", fields)).floating_ip_address;
}

/** Deletes the balancer, its two groups and the floating IP that we made. It can be called again until it returns. */
export async function deleteBalancer(cloud: Cloud, identity: Pick<BalancerSpec, "name" | "mark">): Promise<void> {
  const found = await findBalancer(cloud, identity.name);
  if (found && isAnothers(found, identity)) return;
  if (found && (await whenIdle(cloud, found.id))) {
    await cloud.octavia.delete("loadbalancers", found.id, { cascade: "true" });
    const left = await whenIdle(cloud, found.id);
    if (left) requireSound("load balancer", left);
    if (left) throw pending("Octavia has not deleted it yet");
  }
  const description = floatingMark(identity);
  const floating = await cloud.neutron.list<FloatingIp>("floatingips", { ...cloud.project, description });
  // One that an operator has since put to another use stays.
  for (const { id } of floating.filter((it) => it.description === description && !it.port_id))
    await cloud.neutron.delete("floatingips", id);
  await deleteGroup(cloud, `${identity.name}-members`);
  await deleteGroup(cloud, identity.name);
}

/** The names of all balancers that carry this mark. */
export async function markedBalancers({ octavia, project }: Cloud, mark: string): Promise<string[]> {
  const found = await octavia.list<Balancer>("loadbalancers", { ...project, description: mark });
  return found
    .filter((it) => it.description === mark && it.provisioning_status !== "DELETED")
    .flatMap(({ name }) => name ?? []);
}

function create({ octavia }: Cloud, spec: BalancerSpec, { id }: Subnet): Promise<Balancer> {
  const fields = { name: spec.name, description: spec.mark, vip_subnet_id: id, listeners: wholeListeners(spec, id) };
  return octavia.create("loadbalancers", fields);
}

function isAnothers({ description = "" }: CloudObject, { mark }: Pick<BalancerSpec, "mark">): boolean {
  return description.startsWith(MARK_PREFIX) && description !== mark;
}

function refused(fault: string, cure: string): CloudError {
  return new CloudError(blocked("BalancerChangeRefused", fault, { cure }));
}
