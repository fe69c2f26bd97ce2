import { blocked } from "../../base/finding.ts";
import { CloudError, type CloudObject } from "../service.ts";
import type { Cloud } from "./api.ts";
import type { Balancer } from "./octavia.ts";
import { type Identity, markedFor } from "./spec.ts";

export const RELATE_AGAIN = "relate again for a new address";

interface FloatingIp extends CloudObject {
  readonly floating_ip_address: string;
  readonly floating_network_id: string;
  readonly port_id: string | null;
}

export function refused(fault: string, cure: string): CloudError {
  return new CloudError(blocked("BalancerChangeRefused", fault, { cure }));
}

/**
 * Refuses whatever would change the `published` address, before anything is written. Returns the step that
 * gives the balancer its address: its own, or with `network` a floating IP.
 */
export async function planAddress(
  cloud: Cloud,
  balancer: Balancer,
  identity: Identity,
  network: CloudObject | undefined,
  published: string | undefined,
): Promise<() => Promise<string>> {
  const { vip_address: own, vip_port_id: port } = balancer;
  const floating = network && (await floatingIpOf(cloud, balancer, identity, network));
  const address = network ? floating?.floating_ip_address : own;
  if (published && published !== address) {
    throw network && published !== own
      ? refused(`its floating IP ${published} was taken off it`, `attach it to ${own}, or ${RELATE_AGAIN}`)
      : refused(`lb-floating-network or the request would change its address ${published}`, "undo that change");
  }
  if (floating && floating.floating_network_id !== network?.id)
    throw refused(`lb-floating-network would change its address ${address}`, "set the option back");
  return async () => {
    if (floating && !floating.port_id) await cloud.neutron.update("floatingips", floating.id, { port_id: port });
    if (address) return address;
    const description = markedFor(identity.mark, identity.name);
    const fields = { floating_network_id: network?.id, port_id: port, description };
    return (await cloud.neutron.create<FloatingIp>("floatingips", fields)).floating_ip_address;
  };
}

/** One that an operator has since put to another use stays. */
export async function releaseFloatingIps(cloud: Cloud, identity: Identity): Promise<void> {
  for (const { id } of await looseFloatingIps(cloud, identity)) await cloud.neutron.delete("floatingips", id);
}

/** The names of the balancers whose floating IP we made, and that no longer have it. */
export async function namesOfLooseAddresses({ neutron, project }: Cloud, mark: string): Promise<string[]> {
  const prefix = markedFor(mark, "");
  const loose = (await neutron.list<FloatingIp>("floatingips", project)).filter((it) => !it.port_id);
  return loose.flatMap(({ description = "" }) =>
    description.startsWith(prefix) ? description.slice(prefix.length) : [],
  );
}

/** The one on its port, else one that we made for it and that has come off. */
async function floatingIpOf(
  cloud: Cloud,
  { vip_port_id: port }: Balancer,
  identity: Identity,
  network: CloudObject,
): Promise<FloatingIp | undefined> {
  const [attached] = await cloud.neutron.list<FloatingIp>("floatingips", { port_id: port });
  return attached ?? (await looseFloatingIps(cloud, identity)).find((it) => it.floating_network_id === network.id);
}

export async function looseFloatingIps({ neutron, project }: Cloud, { mark, name }: Identity): Promise<FloatingIp[]> {
  const description = markedFor(mark, name);
  const found = await neutron.list<FloatingIp>("floatingips", { ...project, description });
  return found.filter((it) => it.description === description && !it.port_id);
}
