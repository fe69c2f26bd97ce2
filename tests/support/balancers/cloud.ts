import type { Json } from "../openstack/http.ts";
import type { Cloud, Project } from "../openstack/index.ts";

export const MACHINES = ["10.0.0.11", "10.0.0.12", "10.0.0.13"];
export type Site = Awaited<ReturnType<typeof newSite>>;

const byText = (items: string[]) => items.toSorted();

/** A project of its own with a routed network and three machines. */
export async function newSite(cloud: Cloud) {
  const project = await cloud.newProject();
  const net = await project.createNetwork();
  const machines = await project.createMachines(net, MACHINES);
  return { ...project, net, machines, picture: () => pictureOf(project) };
}

/** All that a balancer can leave in a project, in words that a test can state. */
async function pictureOf({ member: { neutron, octavia }, account }: Project) {
  const owned = (client: typeof neutron, path: string) => client.list(`${path}?project_id=${account.projectId}`);
  const groups = await owned(neutron, "/security-groups");
  const ports = await owned(neutron, "/ports");
  const pools = await owned(octavia, "/pools");
  const rules = ({ security_group_rules: all }: Json) =>
    byText(
      all
        .filter((rule: Json) => rule.remote_ip_prefix)
        .map((rule: Json) => `${rule.protocol} ${rule.port_range_min} from ${rule.remote_ip_prefix}`),
    );
  const addressesIn = ({ id }: Json) =>
    byText(ports.filter((port) => port.security_groups.includes(id)).map((port) => port.fixed_ips[0].ip_address));

  async function describe(listener: Json) {
    const front = `${listener.protocol} ${listener.protocol_port}`;
    const pool = pools.find(({ id }) => id === listener.default_pool_id);
    if (!pool) return front;
    const members = (await octavia.list(`/pools/${pool.id}/members`)).map(
      (it) => `${it.address}:${it.protocol_port}${it.monitor_port ? `/${it.monitor_port}` : ""}`,
    );
    const monitor = pool.healthmonitor_id && (await octavia.get(`/healthmonitors/${pool.healthmonitor_id}`));
    const { type, url_path, delay, timeout, max_retries } = monitor?.healthmonitor ?? {};
    const check = monitor ? `${type}${url_path ?? ""} ${delay}/${timeout}/${max_retries}` : "unchecked";
    return `${front} ${pool.lb_algorithm}${pool.session_persistence ? " sticky" : ""} ${check} ${byText(members).join(" ")}`;
  }

  const listeners = await owned(octavia, "/listeners");
  const balancers = await owned(octavia, "/loadbalancers");
  const floating = await owned(neutron, "/floatingips");
  return {
    balancers: byText(balancers.map(({ name }) => name)),
    listeners: byText(await Promise.all(listeners.map(async (it) => `${it.name}: ${await describe(it)}`))),
    pools: byText(pools.map(({ name }) => name)),
    groups: byText(
      groups
        .filter(({ name }) => name !== "default")
        .map((group) => `${group.name}: ${rules(group).join(", ")} on ${addressesIn(group).join(" ") || "nothing"}`),
    ),
    floatingIps: byText(
      floating.map(({ port_id }) => balancers.find((it) => it.vip_port_id === port_id)?.name ?? "loose"),
    ),
    ports: ports.filter(({ device_owner }) => !/^(compute:nova$|network:)/.test(device_owner)).length > 0,
  };
}

export const NO_TRACE = { balancers: [], listeners: [], pools: [], groups: [], floatingIps: [], ports: false };

export async function balancerCalled({ member }: Project, name: string): Promise<Json> {
  const [balancer] = await member.octavia.list(`/loadbalancers?name=${name}`);
  const [floating] = await member.neutron.list(`/floatingips?port_id=${balancer.vip_port_id}`);
  return { ...balancer, floating };
}

/**
 * The requests that the earlier openstack-integrator makes through the `openstack` command, in its order.
 * `steps` ends it early, as a failed hook would.
 */
export async function buildAsEarlierCharm(cloud: Cloud, site: Site, name: string, members: string[], steps = Infinity) {
  const { octavia, neutron } = site.member;
  const { subnet, external } = site.net;
  const made: Json = {};
  const post = (client: typeof octavia, path: string, key: string, fields: () => object) => async () => {
    made[key] = (await client.post(path.replace(":pool", made.pool?.id), { [key]: fields() }))[key];
    await cloud.settled(made.loadbalancer.id);
  };
  const join = (address: string) => async () => {
    const { id } = site.machines.find((port) => port.fixed_ips[0].ip_address === address);
    const { port } = await neutron.get(`/ports/${id}`);
    await neutron.put(`/ports/${id}`, { port: { security_groups: [...port.security_groups, made.security_group.id] } });
  };
  const group = `${name}-members`;
  const monitor = { name, type: "TLS-HELLO", delay: 5, timeout: 10, max_retries: 4 };
  const rule = { direction: "ingress", protocol: "tcp", port_range_min: 6443, port_range_max: 6443 };
  const all = [
    post(octavia, "/loadbalancers", "loadbalancer", () => ({ name, vip_subnet_id: subnet.id })),
    post(octavia, "/listeners", "listener", () => ({
      name,
      protocol: "HTTPS",
      protocol_port: 443,
      loadbalancer_id: made.loadbalancer.id,
    })),
    post(octavia, "/pools", "pool", () => ({
      name,
      protocol: "HTTPS",
      lb_algorithm: "ROUND_ROBIN",
      listener_id: made.listener.id,
    })),
    post(neutron, "/floatingips", "floatingip", () => ({
      floating_network_id: external.id,
      port_id: made.loadbalancer.vip_port_id,
      fixed_ip_address: made.loadbalancer.vip_address,
    })),
    post(neutron, "/security-groups", "security_group", () => ({ name: group, description: group })),
    post(octavia, "/healthmonitors", "healthmonitor", () => ({ ...monitor, pool_id: made.pool.id })),
    ...members.flatMap((address) => [
      post(octavia, "/pools/:pool/members", "member", () => ({
        name: address,
        address,
        protocol_port: 6443,
        subnet_id: subnet.id,
      })),
      join(address),
    ]),
    post(neutron, "/security-group-rules", "security_group_rule", () => ({
      ...rule,
      security_group_id: made.security_group.id,
      remote_ip_prefix: subnet.cidr,
    })),
  ];
  for (const step of all.slice(0, steps)) await step();
  return made;
}
