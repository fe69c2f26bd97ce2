import { invalidOption } from "../../base/finding.ts";
import { sanitize } from "../../base/redact.ts";
import type { CloudObject } from "../service.ts";
import { inSubnet } from "../transport.ts";
import type { Cloud } from "./api.ts";

export interface Subnet extends CloudObject {
  readonly cidr: string;
  readonly network_id: string;
}

export interface Port extends CloudObject {
  readonly network_id: string;
  readonly revision_number?: number;
  readonly port_security_enabled?: boolean;
  readonly security_groups: readonly string[];
  readonly fixed_ips: readonly { readonly ip_address: string; readonly subnet_id: string }[];
}

export async function byNameOrId<T extends CloudObject>(
  { neutron }: Cloud,
  option: string,
  path: string,
  name: string,
): Promise<T> {
  const byId = await neutron.list<T>(path, { id: name });
  const [only, ...others] = byId.length > 0 ? byId : await neutron.list<T>(path, { name });
  if (!only)
    throw invalidOption(
      option,
      `the project sees none of its ${path} called ${sanitize(name, 40)}`,
      "give a name or an id",
    );
  if (others.length > 0) throw invalidOption(option, `several ${path} are called ${sanitize(name, 40)}`, "give the id");
  return only;
}

export function portsAt({ neutron }: Cloud, address: string): Promise<Port[]> {
  return neutron.list<Port>("ports", { fixed_ips: `ip_address=${address}` });
}

export async function subnetHolding(cloud: Cloud, address: string): Promise<Subnet> {
  const candidates = (await cloud.neutron.list<Subnet>("subnets")).filter(({ cidr }) => inSubnet(address, cidr));
  // Private ranges repeat from network to network. The member's own port tells which one is meant.
  const ports = candidates.length > 1 ? await portsAt(cloud, address) : undefined;
  const [only, ...others] = candidates.filter(
    ({ id }) => ports?.some((port) => port.fixed_ips.some((ip) => ip.subnet_id === id)) ?? true,
  );
  if (only && others.length === 0) return only;
  throw invalidOption(
    "lb-subnet",
    `${candidates.length === 0 ? "no subnet holds" : "several subnets hold"} member ${address}`,
    "set it",
  );
}
