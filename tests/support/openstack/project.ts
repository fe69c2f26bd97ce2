import type { Client, Json } from "./http.ts";
import type { Account } from "./keystone.ts";

type Clients = { neutron: Client; octavia: Client };
export type Network = { network: Json; subnet: Json; router?: Json; external?: Json };
export type Project = ReturnType<typeof projectOf>;

/** Neutron picks addresses at random, so they are kept away from those that tests give to machines. */
function upperAddresses(cidr: string) {
  const prefix = cidr.slice(0, cidr.lastIndexOf("."));
  return Number(cidr.split("/")[1]) <= 24 ? [{ start: `${prefix}.200`, end: `${prefix}.254` }] : undefined;
}

export function projectOf(account: Account, member: Clients, admin: Clients) {
  const { projectId } = account;

  async function externalNetwork(name: string) {
    const [found] = await admin.neutron.list(`/networks?router:external=true&name=${encodeURIComponent(name)}`);
    if (found) return found;
    const { network } = await admin.neutron.post("/networks", { network: { name, "router:external": true } });
    const subnet = { name, network_id: network.id, cidr: "203.0.113.0/24", ip_version: 4, enable_dhcp: false };
    await admin.neutron.post("/subnets", { subnet });
    return network;
  }

  return {
    account,
    options: account.options,
    member,

    /** `external` names the shared floating network that a router leads to; with false there is no router. */
    async createNetwork({
      name = "cluster",
      cidr = "10.0.0.0/24",
      portSecurity = true,
      external = "public" as string | false,
    } = {}): Promise<Network> {
      const { network } = await member.neutron.post("/networks", {
        network: { name, port_security_enabled: portSecurity },
      });
      const family = cidr.includes(":") ? { ip_version: 6 } : { ip_version: 4, allocation_pools: upperAddresses(cidr) };
      const { subnet } = await member.neutron.post("/subnets", {
        subnet: { name: `${name}-subnet`, network_id: network.id, cidr, ...family },
      });
      if (external === false) return { network, subnet };
      const outside = await externalNetwork(external);
      const { router } = await member.neutron.post("/routers", {
        router: { name: `${name}-router`, external_gateway_info: { network_id: outside.id } },
      });
      await member.neutron.put(`/routers/${router.id}/add_router_interface`, { subnet_id: subnet.id });
      return { network, subnet, router, external: outside };
    },

    /** One port for each address, owned by an instance as Nova would leave it. */
    async createMachines({ network, subnet }: Network, addresses: string[]): Promise<Json[]> {
      const ports = addresses.map((ip_address) => ({
        network_id: network.id,
        fixed_ips: [{ subnet_id: subnet.id, ip_address }],
        device_owner: "compute:nova",
        device_id: crypto.randomUUID(),
      }));
      return (await member.neutron.post("/ports", { ports })).ports;
    },

    /** In each API's own names; -1 is no limit. */
    async setQuotas({ neutron, octavia }: { neutron?: Record<string, number>; octavia?: Record<string, number> }) {
      if (neutron) await admin.neutron.put(`/quotas/${projectId}`, { quota: neutron });
      if (octavia) await admin.octavia.put(`/quotas/${projectId}`, { quota: octavia });
    },

    /** Everything that the project owns, sorted by id. */
    async inventory() {
      const owned = async (service: Client, path: string) =>
        (await service.list(`${path}?project_id=${projectId}`)).sort((a, b) => a.id.localeCompare(b.id));
      const pools = await owned(admin.octavia, "/pools");
      const members = await Promise.all(pools.map(({ id }) => owned(admin.octavia, `/pools/${id}/members`)));
      return {
        networks: await owned(admin.neutron, "/networks"),
        subnets: await owned(admin.neutron, "/subnets"),
        routers: await owned(admin.neutron, "/routers"),
        ports: await owned(admin.neutron, "/ports"),
        securityGroups: await owned(admin.neutron, "/security-groups"),
        floatingIps: await owned(admin.neutron, "/floatingips"),
        loadBalancers: await owned(admin.octavia, "/loadbalancers"),
        listeners: await owned(admin.octavia, "/listeners"),
        pools,
        members: members.flat(),
        healthMonitors: await owned(admin.octavia, "/healthmonitors"),
      };
    },
  };
}
