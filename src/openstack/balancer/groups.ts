import { CloudError, type CloudObject, tolerating } from "../service.ts";
import { inSubnet } from "../transport.ts";
import { refused } from "./address.ts";
import { type Cloud, theOnly } from "./api.ts";
import { type Port, portsAt, type Subnet } from "./networks.ts";
import type { Balancer } from "./octavia.ts";
import { OVN } from "./providers.ts";
import type { Sources } from "./sources.ts";
import { type BalancerSpec, type Frontend, type Identity, isAnothers, MARK_PREFIX } from "./spec.ts";

interface Rule extends CloudObject {
  readonly direction: string;
  readonly protocol: string | null;
  readonly port_range_min: number | null;
  readonly remote_ip_prefix: string | null;
}

interface Group extends CloudObject {
  readonly security_group_rules: readonly Rule[];
}

interface Opening {
  readonly protocol: "tcp" | "udp";
  readonly port: number;
}

const MOST_TRIES = 3;

let lastTurn: Promise<unknown> = Promise.resolve();

/** The group named like the balancer admits its subnet to the front ports, and `-members` to the back ports. */
export async function convergeGroups(
  cloud: Cloud,
  balancer: Balancer,
  spec: BalancerSpec,
  subnet: Subnet,
  admitted: Sources,
): Promise<void> {
  const { neutron } = cloud;
  const isOvn = balancer.provider === OVN;
  const network = await neutron.get<{ port_security_enabled?: boolean }>("networks", subnet.network_id);
  if (network.port_security_enabled === false) {
    if (!isOvn || !spec.allowedSources || admitted.length === 0) return;
    throw refused("OVN cannot limit its sources on a network without port security", "unset lb-allowed-sources");
  }

  // OVN keeps a client's own address, where an amphora speaks from the subnet.
  const anywhere = subnet.cidr.includes(":") ? "::/0" : "0.0.0.0/0";
  const sources = isOvn ? (admitted.length > 0 ? admitted : [anywhere]) : [subnet.cidr];
  const back = await convergeGroup(cloud, membersGroup(spec), sources, spec.frontends.flatMap(backOpenings));
  // Neutron lets a new group send anywhere, which would widen what the members' own groups allow.
  for (const { id } of back.security_group_rules.filter(isDefaultEgress))
    await neutron.delete("security-group-rules", id);
  const addresses = new Set(spec.frontends.flatMap(({ members }) => members.map(({ address }) => address)));
  await inTurn(async () => {
    const ports = (await Promise.all([...addresses].map((address) => memberPorts(cloud, address, subnet)))).flat();
    for (const port of ports) await attach(cloud, port, back);
    for (const port of await portsIn(cloud, back))
      if (!ports.some(({ id }) => id === port.id)) await detach(cloud, port, back);
  });

  // Under the amphora provider the balancer's port has a group of Octavia's, which admits the listeners. Neutron
  // refuses a member any list that holds it, and a list without it would cut the balancer off.
  const unlessOctavias = tolerating(403, 404);
  if (!spec.manageGroups) return deleteGroup(cloud, spec).catch(unlessOctavias);
  const openings = spec.frontends.map(({ protocol, port }) => opening(protocol, port));
  const front = await convergeGroup(cloud, spec, sources, openings);
  await neutron
    .get<Port>("ports", balancer.vip_port_id)
    .then((port) => attach(cloud, port, front))
    .catch(unlessOctavias);
}

/** What our rules in the members' group admit. Undefined if there is none. */
export async function sourcesOfGroup(cloud: Cloud, identity: Identity): Promise<Sources | undefined> {
  const rules = (await findGroup(cloud, membersGroup(identity)))?.security_group_rules ?? [];
  const cidrs = rules.flatMap((rule) => (isOurRule(rule) && rule.remote_ip_prefix) || []);
  return cidrs.length > 0 ? cidrs : undefined;
}

export async function deleteGroups(cloud: Cloud, identity: Identity): Promise<void> {
  await inTurn(() => deleteGroup(cloud, membersGroup(identity)));
  await deleteGroup(cloud, identity);
}

/** A port's groups can only be replaced as a whole, so two balancers with one member would undo each other's work. */
function inTurn(work: () => Promise<void>): Promise<void> {
  const turn = lastTurn.then(work, work);
  lastTurn = turn;
  return turn;
}

/** A rule cannot be changed, so one of an adopted group keeps the former deployment's mark. */
function isOurRule({ description = "" }: Rule): boolean {
  return description.startsWith(MARK_PREFIX);
}

function isDefaultEgress({ direction, protocol, remote_ip_prefix }: Rule): boolean {
  return direction === "egress" && !protocol && !remote_ip_prefix;
}

function membersGroup({ name, mark }: Identity): Identity {
  return { name: `${name}-members`, mark };
}

function opening(protocol: string, port: number): Opening {
  return { protocol: protocol.startsWith("UDP") ? "udp" : "tcp", port };
}

function backOpenings({ protocol, members, monitor, monitorPort }: Frontend): Opening[] {
  return members.flatMap(({ port }) => [opening(protocol, port), opening(monitor.type, monitorPort ?? port)]);
}

async function findGroup({ neutron, project }: Cloud, { name, mark }: Identity): Promise<Group | undefined> {
  const found = await neutron.list<Group>("security-groups", { ...project, name });
  const ours = found.filter((group) => group.name === name && !isAnothers(group.description, mark));
  return theOnly(ours, `security groups called ${name}`);
}

async function deleteGroup(cloud: Cloud, identity: Identity): Promise<void> {
  const group = await findGroup(cloud, identity);
  if (!group) return;
  for (const port of await portsIn(cloud, group)) await detach(cloud, port, group);
  await cloud.neutron.delete("security-groups", group.id);
}

async function convergeGroup(
  cloud: Cloud,
  identity: Identity,
  cidrs: readonly string[],
  ports: readonly Opening[],
): Promise<Group> {
  const { neutron } = cloud;
  const { name, mark: description } = identity;
  const group =
    (await findGroup(cloud, identity)) ?? (await neutron.create<Group>("security-groups", { name, description }));
  const openings = ports.flatMap((it) => cidrs.map((cidr) => ({ ...it, cidr })));
  const admits = (rule: Rule, { protocol, port, cidr }: (typeof openings)[number]): boolean =>
    rule.direction === "ingress" &&
    rule.protocol === protocol &&
    rule.port_range_min === port &&
    rule.remote_ip_prefix === cidr;
  const rules = [...group.security_group_rules];
  for (const wanted of openings) {
    if (rules.some((rule) => admits(rule, wanted))) continue;
    const fields = {
      security_group_id: group.id,
      description,
      direction: "ingress",
      ethertype: wanted.cidr.includes(":") ? "IPv6" : "IPv4",
      protocol: wanted.protocol,
      port_range_min: wanted.port,
      port_range_max: wanted.port,
      remote_ip_prefix: wanted.cidr,
    };
    rules.push(await neutron.create<Rule>("security-group-rules", fields));
  }
  const stale = rules.filter((rule) => isOurRule(rule) && !openings.some((it) => admits(rule, it)));
  for (const { id } of stale) await neutron.delete("security-group-rules", id);
  return group;
}

/** None for a member that is no port of this project, or that no group applies to. */
async function memberPorts(cloud: Cloud, address: string, subnet: Subnet): Promise<Port[]> {
  const ports = await portsAt(cloud, address);
  // Private ranges repeat, so a port on another network is the member only if nothing else can be.
  const isRouted = ports.length === 1 && !inSubnet(address, subnet.cidr);
  return ports.filter((it) => (isRouted || it.network_id === subnet.network_id) && it.port_security_enabled !== false);
}

async function portsIn({ neutron }: Cloud, { id }: Group): Promise<Port[]> {
  const ports = await neutron.list<Port>("ports", { security_groups: id });
  return ports.filter((port) => port.security_groups.includes(id));
}

async function attach(cloud: Cloud, port: Port, { id }: Group): Promise<void> {
  if (!port.security_groups.includes(id)) await changeGroups(cloud, port, (groups) => [...new Set([...groups, id])]);
}

function detach(cloud: Cloud, port: Port, { id }: Group): Promise<void> {
  return changeGroups(cloud, port, (groups) => groups.filter((other) => other !== id));
}

/** The cloud controller writes these lists too. If it has since we read the port, Neutron refuses, and we read it again. */
async function changeGroups(
  cloud: Cloud,
  port: Port,
  change: (groups: readonly string[]) => string[],
  tries = 1,
): Promise<void> {
  try {
    await cloud.neutron.update(
      "ports",
      port.id,
      { security_groups: change(port.security_groups) },
      port.revision_number,
    );
  } catch (error) {
    if (!(error instanceof CloudError && error.status === 412) || tries === MOST_TRIES) throw error;
    await changeGroups(cloud, await cloud.neutron.get<Port>("ports", port.id), change, tries + 1);
  }
}
