import { isIPv6 } from "node:net";
import { type Cloud, type CloudObject, theOnly, tolerating } from "./api.ts";
import { type Port, portsAt, type Subnet } from "./networks.ts";
import type { Balancer } from "./octavia.ts";
import type { BalancerSpec, Member } from "./spec.ts";

interface Rule extends CloudObject {
  readonly direction: string;
  readonly protocol: string | null;
  readonly port_range_min: number | null;
  readonly remote_ip_prefix: string | null;
}

interface Group extends CloudObject {
  readonly security_group_rules: readonly Rule[];
}

/** The group named like the balancer admits its subnet to the front ports, and `-members` to the back ports. */
export async function convergeGroups(
  cloud: Cloud,
  balancer: Balancer,
  spec: BalancerSpec,
  members: readonly Member[],
): Promise<void> {
  const { neutron } = cloud;
  const subnet = await neutron.get<Subnet>("subnets", balancer.vip_subnet_id);
  const network = await neutron.get<{ port_security_enabled?: boolean }>("networks", subnet.network_id);
  if (network.port_security_enabled === false) return;

  const backPorts = members.map(({ port }) => port);
  const group = await convergeGroup(cloud, spec, `${spec.name}-members`, subnet, backPorts);
  const addresses = [...new Set(members.map(({ address }) => address))];
  const ports = (await Promise.all(addresses.map((address) => memberPort(cloud, address, subnet)))).flat();
  for (const port of ports) await attach(cloud, port, group);
  for (const port of await portsIn(cloud, group))
    if (!ports.some(({ id }) => id === port.id)) await detach(cloud, port, group);

  if (!spec.manageGroups) return deleteGroup(cloud, spec.name);
  const front = await convergeGroup(
    cloud,
    spec,
    spec.name,
    subnet,
    spec.frontends.map(({ port }) => port),
  );
  // Under the amphora provider the port has a group of Octavia's, which admits the listeners. Neutron refuses to
  // add to a list that holds it, and replacing the list would cut the balancer off.
  await neutron
    .get<Port>("ports", balancer.vip_port_id)
    .then((port) => attach(cloud, port, front))
    .catch(tolerating(403, 404));
}

export async function deleteGroup(cloud: Cloud, name: string): Promise<void> {
  const group = await findGroup(cloud, name);
  if (!group) return;
  for (const port of await portsIn(cloud, group)) await detach(cloud, port, group);
  await cloud.neutron.delete("security-groups", group.id);
}

async function findGroup({ neutron, project }: Cloud, name: string): Promise<Group | undefined> {
  return theOnly(await neutron.list<Group>("security-groups", { ...project, name }), `security groups called ${name}`);
}

async function convergeGroup(
  cloud: Cloud,
  spec: BalancerSpec,
  name: string,
  { cidr }: Subnet,
  ports: readonly number[],
): Promise<Group> {
  const { neutron } = cloud;
  const group =
    (await findGroup(cloud, name)) ??
    (await neutron.create<Group>("security-groups", { name, description: spec.mark }));
  const protocol = spec.frontends[0]?.protocol === "UDP" ? "udp" : "tcp";
  const admits = (rule: Rule, port: number): boolean =>
    rule.direction === "ingress" &&
    rule.protocol === protocol &&
    rule.port_range_min === port &&
    rule.remote_ip_prefix === cidr;
  const rules = group.security_group_rules;
  for (const port of new Set(ports)) {
    if (rules.some((rule) => admits(rule, port))) continue;
    await neutron.create("security-group-rules", {
      security_group_id: group.id,
      description: spec.mark,
      direction: "ingress",
      ethertype: isIPv6(cidr.replace(/\/.*/, "")) ? "IPv6" : "IPv4",
      protocol,
      port_range_min: port,
      port_range_max: port,
      remote_ip_prefix: cidr,
    });
  }
  const stale = rules.filter((rule) => rule.description === spec.mark && !ports.some((port) => admits(rule, port)));
  for (const { id } of stale) await neutron.delete("security-group-rules", id);
  return group;
}

/** None for a member that is no port of this project, or that no group applies to. */
async function memberPort(cloud: Cloud, address: string, subnet: Subnet): Promise<Port[]> {
  const ports = await portsAt(cloud, address);
  const nearby = ports.filter((port) => port.network_id === subnet.network_id);
  return (ports.length > 1 ? nearby : ports).filter((port) => port.port_security_enabled !== false);
}

async function portsIn({ neutron }: Cloud, { id }: Group): Promise<Port[]> {
  return (await neutron.list<Port>("ports", { security_groups: id })).filter((port) =>
    port.security_groups.includes(id),
  );
}

async function attach({ neutron }: Cloud, port: Port, { id }: Group): Promise<void> {
  if (!port.security_groups.includes(id))
    await neutron.update("ports", port.id, { security_groups: [...port.security_groups, id] });
}

function detach({ neutron }: Cloud, port: Port, { id }: Group): Promise<void> {
  return neutron.update("ports", port.id, { security_groups: port.security_groups.filter((other) => other !== id) });
}
