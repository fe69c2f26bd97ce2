import type { Deadline } from "../base/deadline.ts";
import type { Finding } from "../base/finding.ts";
import { attemptAsync, findingsOf } from "../base/result.ts";
import type { Session } from "./keystone.ts";
import type { Listed, Named, ResourceKind } from "./needs.ts";
import { type CloudObject, Service, tolerating } from "./service.ts";

/** Nodes without a zone label are asked for one by one, up to this many. */
const MOST_SERVERS_READ = 12;

/** What identifies a node in Nova. */
export interface NodeIdentity {
  readonly name: string;
  /** From its provider id. The cloud controller then goes by this alone. */
  readonly serverId?: string;
  /** The machine's own UUID, which on most hypervisors is its server's id. */
  readonly machineId?: string;
  readonly zone?: string;
}

export interface Survey {
  readonly listed: Listed;
  /** The nodes that are no server of this project. Unset if Nova did not say. */
  readonly unknownNodes?: readonly string[];
  /** The nodes that the cloud controller will not find, as it looks for a server of their name. */
  readonly misnamedNodes?: readonly string[];
  /** Why some of it could not be listed. */
  readonly faults: readonly Finding[];
  readonly novaFault?: Finding;
}

type Open = (name: ConstructorParameters<typeof Service>[0]) => Service;

const LISTS: Readonly<Record<ResourceKind, (open: Open, session: Session) => Promise<Named[] | undefined>>> = {
  subnet: (open) => open("Neutron").list("subnets"),
  network: (open) => open("Neutron").list("networks"),
  "external network": (open) => open("Neutron").list("networks", { "router:external": "true" }),
  provider: (open) => open("Octavia").list("providers"),
  flavor: (open) => open("Octavia").list("flavors"),
  "load balancer zone": (open) => open("Octavia").list("availabilityzones", {}, "availability_zones"),
  "volume type": (open) => open("Cinder").list("types", { is_public: "None" }, "volume_types"),
  "volume zone": async (open) => (await zonesOf(open("Cinder"))).map((name) => ({ name })),
  // These come with the servers.
  "server zone": async () => undefined,
  service: async (_, { account }) => account.services.map((name) => ({ name })),
};

/** Lists these kinds, and looks for the nodes in Nova. It only reads. */
export async function survey(
  session: Session,
  kinds: readonly ResourceKind[],
  nodes: readonly NodeIdentity[],
  deadline: Deadline,
): Promise<Survey> {
  const open: Open = (name) => new Service(name, session, deadline);
  const [servers, ...lists] = await Promise.all([
    attemptAsync(() =>
      findServers(open("Nova"), nodes, kinds.includes("volume zone") || kinds.includes("server zone")),
    ),
    ...kinds.map((kind) => attemptAsync(() => LISTS[kind](open, session))),
  ]);
  const { unknownNodes, misnamedNodes, ...zones } = servers.value ?? {};
  const listed = Object.fromEntries(kinds.map((kind, index) => [kind, lists[index]?.value]));
  return {
    listed: { ...listed, ...zones, "server zone": servers.value?.serverZones?.map((name) => ({ name })) },
    unknownNodes,
    misnamedNodes,
    novaFault: servers.finding,
    faults: findingsOf(servers, ...lists),
  };
}

async function zonesOf(service: Service): Promise<string[]> {
  type Zone = Named & { readonly zoneName: string; readonly zoneState?: { readonly available?: boolean } };
  const zones = await service.list<Zone>("os-availability-zone", {}, "availabilityZoneInfo");
  return zones.filter(({ zoneState }) => zoneState?.available !== false).map(({ zoneName }) => zoneName);
}

async function findServers(
  nova: Service,
  nodes: readonly NodeIdentity[],
  needsZones: boolean,
): Promise<Pick<Survey, "unknownNodes" | "misnamedNodes"> & Pick<Listed, "nodeZones" | "serverZones">> {
  const servers = await nova.list<CloudObject>("servers");
  const ids = new Set(servers.map(({ id }) => id));
  const byName = new Map(servers.map(({ id, name }) => [name, id]));
  const serverOf = ({ name, serverId, machineId }: NodeIdentity): string | undefined =>
    (serverId ? [serverId] : [byName.get(name), machineId]).find((id) => id && ids.has(id));
  const names = (some: readonly NodeIdentity[]): string[] => some.map(({ name }) => name).sort();
  const found = {
    unknownNodes: names(nodes.filter((node) => !serverOf(node))),
    misnamedNodes: names(nodes.filter(({ name, serverId }) => !serverId && !byName.has(name))),
  };
  if (!needsZones) return found;
  const unlabelled = nodes.flatMap((node) => (node.zone ? [] : (serverOf(node) ?? []))).slice(0, MOST_SERVERS_READ);
  const zoneOf = async (id: string): Promise<string | undefined> =>
    (await nova.get<Record<string, string>>("servers", id).catch(tolerating(404)))?.["OS-EXT-AZ:availability_zone"];
  const [offered = [], ...read] = await Promise.all([
    zonesOf(nova).catch(tolerating(403, 404)),
    ...unlabelled.map(zoneOf),
  ]);
  const nodeZones = [...new Set([...nodes.map(({ zone }) => zone), ...read].flatMap((zone) => zone || []))].sort();
  return { ...found, nodeZones, serverZones: [...new Set([...nodeZones, ...offered])].sort() };
}
